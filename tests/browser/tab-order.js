// On every page, with each of its tabs and dialogs, Tab reaches all that can be clicked. The pages are found by their links.
import assert from "node:assert/strict";
import { as, finish, portal, tarn } from "./browser.js";
import { activate, expectAllReachable, expectFocusOn, typist } from "./keys.js";

/** These links are downloads, or lead out of the portal. */
const NO_PAGE = /^\/(api|open|sso|metrics|ca\.crt|status\.)|\.(md|txt)$/;
/** These buttons open a dialog and change nothing. */
const OPENS_DIALOG = /^(New (folder|file|request|project|endpoint)|(Rename|Share|Drain) \S+|Mirror.*)$/;

/** Pages that differ only in a name or a number are of one kind. */
const kindOf = (address) => new URL(address).pathname.replace(/^(\/[^/]*\/).+/, "$1*");

async function checkTabsAndDialogs(page) {
    for (const tab of await page.locator("main .tabs button[aria-pressed=false]").elementHandles()) {
        if (!(await tab.isVisible())) continue;
        await tab.press("Enter");
        await expectAllReachable(page);
    }
    const opener = page.getByRole("button", { name: OPENS_DIALOG }).first();
    if (!(await opener.count())) return;
    await activate(opener);
    await page.getByRole("dialog").waitFor();
    await expectAllReachable(page);
    await page.keyboard.press("Escape");
    await expectFocusOn(opener);
}

const seen = new Set();

/** It leaves out the kinds of page that an earlier call has seen at this WIDTH, except for those in AGAIN. */
async function crawl(link, width, again = []) {
    const page = await typist(link);
    await page.setViewportSize({ width, height: 800 });
    for (const kind of again) seen.delete(`${width} ${kind}`);
    seen.add(`${width} /`);
    const addresses = [portal];
    for (const address of addresses) {
        console.log(`${address} at ${width} pixels`);
        await page.goto(address);
        if (kindOf(address) === "/terminal") await expectFocusOn(page.locator("iframe"));
        await expectAllReachable(page, { withNavigation: address === portal });
        for (const found of await page.locator("a[href]").evaluateAll((links) => links.map((each) => each.href))) {
            const key = `${width} ${kindOf(found)}`;
            if (!found.startsWith(portal) || NO_PAGE.test(new URL(found).pathname) || seen.has(key)) continue;
            seen.add(key);
            addresses.push(found);
        }
        if (width > 760) await checkTabsAndDialogs(page);
    }
    await page.context().close();
}

/** The check itself must notice a control that only a mouse can use. */
async function checkTheCheck() {
    const page = await typist();
    await page.locator("h1").evaluate((title) => title.addEventListener("click", () => {}));
    await assert.rejects(expectAllReachable(page), /Tab does not reach <h1/);
    await page.context().close();
}

as("demo1", "sh", "-c", "mkdir -p data; echo text >notes.txt; echo '{\"cells\": []}' >study.ipynb; sbatch --gres=gpu:1 --wrap 'echo begun; sleep 900'");
await checkTheCheck();
await crawl(undefined, 1280);
await crawl(tarn("portal", "url", "--user", "demo1"), 1280);
await crawl(tarn("portal", "url"), 1280, ["/projects", "/projects/*", "/requests", "/requests/*", "/limits"]);
await crawl(tarn("portal", "url", "--user", "demo1"), 390);
for (const kind of ["/signup", "/jobs/*", "/edit", "/view", "/backups", "/nodes/*", "/gpus/*", "/projects/*", "/admin", "/guide/*", "/status"])
    assert(seen.has(`1280 ${kind}`), `no link led to ${kind}`);
await finish();
