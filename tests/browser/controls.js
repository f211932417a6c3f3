// Setting the portal's forms and controls. tests/browser/coverage.js requires a call of fillForm for each form of web/,
// and one of control for each other control.
import assert from "node:assert/strict";
import { readdirSync, readFileSync, statSync } from "node:fs";
import { basename } from "node:path";
import { until } from "./browser.js";
import { browserName } from "./launch.js";

export const control = (page, name) => page.locator(`:is(input, select, textarea)[name="${name}"]`);

const read = (form) =>
    form.locator("input, select, textarea").evaluateAll((controls) =>
        controls.map((each) => ({
            name: each.name,
            type: each.type,
            value: each.type === "checkbox" ? each.checked : each.value,
            isSecret: each.type === "password" || each.autocomplete === "one-time-code",
        })),
    );

/**
 * Sets the form NAME to VALUES, which has the name of each of its controls, in order.
 * With REOPEN, which leads from the page back to the form, it then checks that a reload loses nothing but secrets.
 */
export async function fillForm(page, name, values, reopen) {
    const form = page.locator(`form[name="${name}"]`);
    const set = async (field, value) => {
        const found = control(form, field);
        // Firefox's driver would append to a number.
        if ((await found.getAttribute("type")) === "number") for (const key of ["Control+a", "Delete"]) await found.press(key);
        if (typeof value === "boolean") await found.setChecked(value);
        else if ((await found.evaluate((element) => element.localName)) === "select") await found.selectOption(value);
        else await found.fill(value);
    };
    for (const [field, value] of Object.entries(values)) await set(field, value);
    const controls = await read(form);
    assert.deepEqual(controls.map((each) => each.name).sort(), Object.keys(values).sort(), `the controls of ${name}`);
    if (!reopen) return form;

    await page.reload();
    await reopen();
    const expected = JSON.stringify(controls.map((each) => (each.isSecret ? { ...each, value: "" } : each)));
    await until(async () => JSON.stringify(await read(form)) === expected);
    for (const secret of controls.filter((each) => each.isSecret)) await set(secret.name, secret.value);
    return form;
}

/** Presses a button of FORM, and waits until the server has accepted the change. */
export async function submit(form, label) {
    const isChange = (response) => response.request().method() !== "GET" && !/\/(check|auth\/(projects|status))$/.test(response.url());
    const [response] = await Promise.all([form.page().waitForResponse(isChange), form.getByRole("button", { name: label, exact: true }).click()]);
    assert(response.ok(), await response.text());
}

/** Chooses FOLDER in INPUT. Firefox's driver cannot, so there a script stands in for the dialog, and hands over the same files. */
export async function chooseFolder(input, folder) {
    if (browserName === "chromium") return input.setInputFiles(folder);
    const names = readdirSync(folder, { recursive: true }).filter((name) => statSync(`${folder}/${name}`).isFile());
    const files = names.map((name) => [`${basename(folder)}/${name}`, [...readFileSync(`${folder}/${name}`)]]);
    await input.evaluate((element, files) => {
        const chosen = new DataTransfer();
        for (const [path, bytes] of files)
            chosen.items.add(Object.defineProperty(new File([new Uint8Array(bytes)], path.split("/").at(-1)), "webkitRelativePath", { value: path }));
        element.files = chosen.files;
        element.dispatchEvent(new Event("change"));
    }, files);
}
