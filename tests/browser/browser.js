// What the browser tests share. With $SCREENSHOTS, a directory, each page that is inspected is saved there.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { setTimeout } from "node:timers/promises";
import axe from "axe-core";
import { launch } from "./launch.js";

export const tarn = (...args) => execFileSync(process.env.TARN, args, { encoding: "utf8", timeout: 120_000 }).trim();
export const as = (user, ...command) => tarn("rehearse", "exec", "--user", user, "--", ...command);
export const portal = process.env.PORTAL;
export { onlyInChromium, print } from "./launch.js";

const browser = await launch();
const patience = Number(process.env.WAIT ?? 90) * 1000;
const troubles = [];
const answers = [];

process.on("uncaughtException", async (error) => {
    console.error(error, troubles);
    for (const [number, page] of browser.contexts().flatMap((context) => context.pages()).entries()) await picture(page, `failure-${number}`);
    process.exit(1);
});

/** A page in a browser of its own, signed in by LINK if there is one. */
export async function visitor(link) {
    const context = await browser.newContext({ viewport: { width: 1280, height: 800 }, locale: "en-GB" });
    context.setDefaultTimeout(patience);
    const page = await context.newPage();
    page.on("dialog", (dialog) => answers.push(dialog.accept()));
    page.on("pageerror", (error) => troubles.push(error.stack));
    page.on("console", (message) => message.text().includes("Content Security Policy") && troubles.push(message.text()));
    page.on("request", (request) => /^(data|blob):/.test(request.url()) || request.url().startsWith(portal) || troubles.push(request.url()));
    await page.goto(link ?? portal);
    return page;
}

export const press = (page, name) => page.getByRole("button", { name, exact: true }).last().click();
export const follow = (page, name) => page.getByRole("link", { name, exact: true }).first().click();
export const see = (page, text) => page.getByText(text).first().waitFor();

export async function fill(page, values) {
    for (const [label, value] of Object.entries(values)) await page.getByLabel(label, { exact: true }).last().fill(value);
}

export async function until(isTrue) {
    for (const end = Date.now() + patience; !(await isTrue()); await setTimeout(300)) assert(Date.now() < end, `never true: ${isTrue}`);
}

/** Hiding the caret would take an inline style, which the portal forbids. */
export async function picture(page, name) {
    if (process.env.SCREENSHOTS) await page.screenshot({ path: `${process.env.SCREENSHOTS}/${name}.png`, caret: "initial" });
}

/**
 * On a desk in the light, and on a phone in the dark: nothing serious for axe-core, and no scrolling sideways.
 * Firefox's driver cannot ask for the dark, so it has both in the light.
 */
export async function inspect(page, name) {
    await page.locator(".loading").first().waitFor({ state: "detached" });
    await page.evaluate(axe.source);
    for (const [colorScheme, width] of [["dark", 390], ["light", 1280]]) {
        await page.emulateMedia({ colorScheme });
        await page.setViewportSize({ width, height: 800 });
        await picture(page, `${name}-${colorScheme}`);
        const { violations } = await page.evaluate(() => window.axe.run({ iframes: false, resultTypes: ["violations"] }));
        for (const { id, impact, nodes } of violations)
            if (["serious", "critical"].includes(impact)) troubles.push(`${name}, ${colorScheme}: ${id}: ${nodes[0].html}`);
        if (await page.evaluate(() => document.documentElement.scrollWidth > innerWidth)) troubles.push(`${name} is wider than ${width}`);
    }
}

/** From the first page to the overview, as a newcomer whom root approves. */
export async function signUp(project, look = async () => {}) {
    const code = JSON.parse(tarn("project", "code", project, "--json")).code;
    const page = await visitor();
    await see(page, "New here?");
    await look(page, "sign-in");
    await follow(page, "Sign up");
    await fill(page, { "Full name": "Ada Byron", Email: "ada@example.org" });
    await press(page, "Send me a link");
    await see(page, "on its way");
    await page.goto(JSON.parse(tarn("outbox", "list", "--json")).at(-1).body.match(/https:\S+/)[0]);
    await fill(page, { "New password": "tall green ladder" });
    await press(page, "Continue");
    await fill(page, { Project: project, "Join code": code });
    await look(page, "sign-up");
    await press(page, "Ask to join");
    await see(page, "have your request");

    const root = await visitor(tarn("portal", "url"));
    await follow(root, "Requests");
    await see(root, "Ada Byron");
    await look(root, "requests");
    await root.getByRole("button", { name: /^Approve/ }).click();
    await see(root, "is approved");

    await page.reload();
    await see(page, `Your request to join ${project} is approved.`);
    await follow(page, "Sign in");
    await fill(page, { "User name or email": "ada@example.org", Password: "tall green ladder" });
    await page.keyboard.press("Enter");
    await page.getByRole("heading", { name: "Overview" }).waitFor();
    return { page, root };
}

/** Gives the tab that turns into the app. */
export async function startApp(page, title, look = async () => {}) {
    await follow(page, "Apps");
    await page.locator("button.app", { hasText: title }).click();
    await see(page, "It runs as a job");
    await look(page, "app-form");
    const [tab] = await Promise.all([page.context().waitForEvent("page"), press(page, "Start")]);
    await tab.waitForURL(/apps\.localhost/, { waitUntil: "commit" });
    return tab;
}

export async function finish() {
    await Promise.all(answers);
    await browser.close();
    assert.deepEqual(troubles, []);
}
