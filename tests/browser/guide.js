// The user guide, as a visitor who has not signed in.
import assert from "node:assert/strict";
import { finish, follow, inspect, portal, see, visitor } from "./browser.js";

const page = await visitor(`${portal}/guide`);
await page.getByRole("heading", { name: "About jade2" }).waitFor();
await inspect(page, "guide-index");
for (const title of ["Hardware and network", "Your first job", "Partitions and limits"]) {
    await follow(page, title);
    await page.getByRole("heading", { name: title }).waitFor();
    await page.waitForLoadState();
    await inspect(page, `guide-${title.split(" ")[0]}`);
    assert(await page.evaluate(() => [...document.images].every((image) => image.naturalWidth)));
}

await page.getByRole("searchbox").fill("Job memory");
await see(page, /^\d+ results?$/);
await inspect(page, "guide-search");
for (const [question, title] of [["Where to keep data?", /^Storage/], ["getting started", /^Your first job/], ["why is my job pendng", /^Common trouble/], ["first GPU job", /^Your first job/]]) {
    await page.getByRole("searchbox").fill(question);
    assert.match(await page.locator("#found a").first().textContent(), title);
}
await page.keyboard.press("Enter");
await page.waitForURL(/first-job/);
await page.goBack();
await see(page, /^\d+ results?$/);
assert.equal(await page.getByRole("searchbox").inputValue(), "first GPU job");
await page.getByRole("searchbox").fill("zzyzx");
await page.getByRole("link", { name: "get help", exact: true }).click();
await page.getByRole("heading", { name: "Getting help" }).waitFor();
await page.getByRole("searchbox").fill("aardvark");
await page.keyboard.press("Enter");
await page.waitForURL(/house-rules/);
await see(page, "No <b>aardvarks</b>.");
await finish();
