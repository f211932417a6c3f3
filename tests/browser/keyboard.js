// A student's everyday tasks, with the keyboard alone.
import assert from "node:assert/strict";
import { writeFileSync } from "node:fs";
import { as, finish, onlyInChromium, see, tarn, until } from "./browser.js";
import { activate, button, choose, chooseFile, enter, expectAllReachable, expectFocusOn, expectVisibleFocus, field, heading, link, open, tabTo, type, typist } from "./keys.js";

const EMAIL = `kim${process.pid}@example.org`;
const PASSWORD = "tall green ladder";
const userOf = () => JSON.parse(tarn("user", "list", "--json")).find((each) => each.email === EMAIL).user;
const shell = (script) => as(userOf(), "bash", "-ec", script);

async function askToJoin(page, email) {
    await activate(link(page, "Sign up"));
    await expectFocusOn(field(page, "Full name"));
    await type(page, { "Full name": "Kim Keys", Email: email });
    await enter(page);
    await see(page, "on its way");
    await page.goto(JSON.parse(tarn("outbox", "list", "--json")).findLast((mail) => mail.to === email).body.match(/https:\S+/)[0]);
    await type(page, { "New password": PASSWORD });
    await enter(page);
    await expectFocusOn(field(page, "Project"));
    await type(page, { Project: "vision", "Join code": JSON.parse(tarn("project", "code", "vision", "--json")).code });
    await expectAllReachable(page);
    await activate(button(page, "Ask to join"));
    await see(page, "have your request");
    await expectVisibleFocus(page);
}

/** Another request arrives above the one that has the focus, and Enter must still approve the one that was meant. */
async function approve(root) {
    await open(root, "Requests");
    const approveButtons = root.getByRole("button", { name: /^Approve request/ });
    const meant = button(root, await approveButtons.first().getAttribute("aria-label"));
    const waiting = await approveButtons.count();
    await tabTo(meant);
    await askToJoin(await typist(), `other-${EMAIL}`);
    await until(async () => (await approveButtons.count()) > waiting);
    await expectFocusOn(meant);
    await enter(root);
    await meant.waitFor({ state: "detached" });
    await expectVisibleFocus(root);
    assert.equal(await root.locator("button:focus").count(), 0, "a second Enter would press another button");
}

async function signIn(page) {
    await activate(link(page, "Sign in"));
    await type(page, { "User name or email": EMAIL, Password: PASSWORD });
    await enter(page);
    await heading(page, "Overview").waitFor();
    await expectFocusOn(page.locator("main"));
}

async function navigate(page) {
    await page.reload();
    await heading(page, "Overview").waitFor();
    await page.keyboard.press("Tab");
    await expectFocusOn(link(page, "Skip to the page"));
    await enter(page);
    await expectFocusOn(page.locator("main"));
    await open(page, "Usage");
    await open(page, "Overview");

    await page.setViewportSize({ width: 390, height: 800 });
    await activate(button(page, "Menu"));
    await tabTo(link(page, "Files"));
    await page.keyboard.press("Escape");
    await expectFocusOn(button(page, "Menu"));
    await enter(page);
    await open(page, "Jobs");
    await activate(button(page, "Menu"));
    await open(page, "Jobs");
    await page.setViewportSize({ width: 1280, height: 800 });
}

async function jobs(page) {
    const badges = async () => (await page.locator("header.page .badge").allTextContents()).sort().join(", ");
    await open(page, "New job");
    await type(page, { Script: "#!/bin/bash\n#SBATCH --array=1-3 -J sweep -t 9\n[ $SLURM_ARRAY_TASK_ID = 3 ] && sleep 500\n" });
    await activate(button(page, "Submit job"));
    await until(async () => (await badges()) === "1 running, 2 failed");
    await expectFocusOn(page.locator("main"));
    const array = page.url().split("/").at(-1);
    await activate(button(page, "Cancel job"), "Space");
    await until(async () => (await badges()) === "1 cancelled, 2 failed");
    await expectVisibleFocus(page);

    shell("sbatch --hold -J other --wrap true");
    const listed = async (...ids) => (await page.locator("tbody td:first-child a").allTextContents()).join() === ids.join();
    await open(page, "Jobs");
    await activate(button(page, "Last 30 days"));
    await expectFocusOn(button(page, "Last 30 days"));
    await type(page, { "Search jobs": "sweep" });
    await until(() => page.url().includes("search=sweep") && listed(array));
    await expectFocusOn(field(page, "Search jobs"));
    await activate(button(page, "Name"));
    await page.locator("th[aria-sort=ascending]").waitFor();
    await expectFocusOn(button(page, "Name"));
    await open(page, array, `Job ${array}`);
    await choose(page.getByRole("combobox", { name: "State" }), "failed");
    await until(() => listed(`${array}_1`, `${array}_2`));
    await expectAllReachable(page);
    await open(page, `${array}_2`, `Job ${array}_2`);
    await expectAllReachable(page);
    await open(page, `Job ${array}`);
    await activate(button(page, "Rerun 2 failed tasks"));
    await page.waitForURL((url) => url.pathname !== `/jobs/${array}`);
    assert.equal(shell(`squeue -hr -t all -j ${page.url().split("/").at(-1)} -o %K | sort | xargs`), "1 2");
}

/** Tab stays out of the page behind a dialog, and closing it in any way returns to the button that opened it. */
async function dialogs(page) {
    const opener = button(page, "New folder");
    await open(page, "Files");
    await activate(opener);
    await expectFocusOn(field(page, "Name"));
    assert.equal(await page.locator("dialog:modal").count(), 1);
    // Past a dialog's ends, Tab goes to the browser's own toolbar, from which Firefox's driver cannot return.
    await onlyInChromium("Tab past the ends of a dialog", async () => {
        for (const key of ["Tab", "Shift+Tab"]) {
            for (let presses = 0; presses < 6; presses++) {
                await page.keyboard.press(key);
                assert(await page.evaluate(() => document.activeElement.matches("body, dialog, dialog *")), `${key} has left the dialog`);
            }
        }
    });
    await tabTo(field(page, "Name"));
    await page.keyboard.press("Escape");
    await expectFocusOn(opener);
    await enter(page);
    await activate(button(page, "Close"));
    await expectFocusOn(opener);
    await enter(page);
    await type(page, { Name: "results" });
    await enter(page);
    await link(page, "results").waitFor();
    await expectFocusOn(opener);
}

async function files(page) {
    writeFileSync(`${process.env.HOME}/notes.txt`, "first\n");
    await chooseFile(button(page, "Upload"), `${process.env.HOME}/notes.txt`);
    await activate(button(page, "Rename notes.txt"));
    await type(page, { Name: "plan.txt" });
    await enter(page);
    await link(page, "plan.txt").waitFor();
    await expectVisibleFocus(page);

    await activate(button(page, "Copy or move plan.txt"));
    await expectAllReachable(page);
    await type(page, { As: "copy.txt" });
    await activate(button(page, "Copy"));
    await link(page, "copy.txt").waitFor();
    await expectFocusOn(button(page, "Copy or move plan.txt"));
    await activate(button(page, "Copy or move copy.txt"));
    await choose(field(page, "To"), `/scratch/${userOf()}`);
    await activate(button(page, "Move"));
    await link(page, "copy.txt").waitFor({ state: "detached" });
    await expectVisibleFocus(page);
    assert.equal(shell("cat $SCRATCH/copy.txt"), "first");

    await open(page, "plan.txt");
    await type(page, { Text: "second\n" });
    await page.keyboard.press("Control+s");
    await until(() => shell("cat plan.txt") === "second");
    await expectAllReachable(page);
    await open(page, "Its folder", "Files");
}

async function deleteAndRestore(page) {
    const backUp = async () => {
        tarn("backup");
        const { made } = JSON.parse(shell("tarn restore --list . --json"));
        await until(() => Date.now() / 1000 > made + 2);
        return String(made);
    };
    const withFile = await backUp();
    await activate(button(page, "Delete plan.txt"));
    await link(page, "plan.txt").waitFor({ state: "detached" });
    await expectVisibleFocus(page);
    await backUp();
    await open(page, "Backups");
    const dates = page.locator("select[name=backup-date]");
    await tabTo(dates);
    await page.keyboard.press((await dates.evaluate((select) => select.selectedIndex)) ? "ArrowUp" : "ArrowDown");
    await button(page, "Restore plan.txt").waitFor();
    await expectFocusOn(dates);
    assert.equal(await dates.inputValue(), withFile);
    await expectAllReachable(page);
    await activate(button(page, "Restore plan.txt"));
    await activate(button(page, "Restore"));
    await until(() => shell("cat plan.txt 2>/dev/null || :") === "second");
    await page.keyboard.press("Escape");
    await expectFocusOn(button(page, "Restore plan.txt"));
}

async function app(page) {
    await open(page, "Apps");
    await activate(page.locator("button.app", { hasText: "Mirror" }));
    await see(page, "It runs as a job");
    await expectAllReachable(page);
    await tabTo(button(page, "Start"));
    const [tab] = await Promise.all([page.context().waitForEvent("page"), enter(page)]);
    await see(tab, `${userOf()} plain`);
    await tab.close();
    await page.bringToFront();
    await expectFocusOn(page.locator("button.app", { hasText: "Mirror" }));
    await link(page, "Open").waitFor();
    await expectAllReachable(page);
    await activate(button(page, "Stop"));
    await button(page, "Stop").waitFor({ state: "detached" });
    await expectVisibleFocus(page);
}

/** Tab belongs to the shell, so the page names another key that leads out. Browsers have their own use for that key. */
async function terminal(page) {
    const screen = page.frameLocator("iframe");
    await activate(link(page, "Terminal"));
    await screen.getByText(`${userOf()}@`).waitFor();
    await page.keyboard.type("cat pla");
    await page.keyboard.press("Tab");
    await enter(page);
    await screen.getByText("second").waitFor();
    await see(page, "Shift+Escape");
    await screen.locator("body").evaluate(() => addEventListener("keydown", (event) => (window.lastKey = event), true));
    await page.keyboard.press("Shift+Escape");
    await expectFocusOn(page.locator("main"));
    assert(await screen.locator("body").evaluate(() => window.lastKey.defaultPrevented), "the browser would open its task manager");
    await tabTo(page.locator("iframe"));
    await page.keyboard.type("echo $((6 * 7))th\n");
    await screen.getByText("42th").waitFor();
    await page.keyboard.press("Shift+Escape");
    await activate(button(page, "Close"));
    await see(page, "No terminal is open");
    await expectVisibleFocus(page);
}

const page = await typist();
const root = await typist(tarn("portal", "url"));
await askToJoin(page, EMAIL);
await approve(root);
for (const task of [signIn, navigate, jobs, dialogs, files, deleteAndRestore, app, terminal]) await task(page);
await activate(button(page, "Sign out"));
await field(page, "Password").waitFor();
await finish();
