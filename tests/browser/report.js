// report.js FIRST_DAY LAST_DAY FILE: the report in the portal, and as a downloaded file on a phone and on paper.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { inflateSync } from "node:zlib";
import { as, finish, follow, inspect, onlyInChromium, print, see, tarn, visitor } from "./browser.js";
import { fillForm } from "./controls.js";

const [from, until, file] = process.argv.slice(2);

/** Firefox puts the objects of a PDF into compressed streams. */
function countSheets(pdf) {
    const text = pdf.toString("latin1");
    const packed = [...text.matchAll(/\/Type \/ObjStm.*?stream\r?\n(.*?)endstream/gs)].map(([, data]) => inflateSync(Buffer.from(data, "latin1")));
    return [text, ...packed].join("").match(/\/Type \/Page\b/g).length;
}

const leader = await visitor(as("demo1", "tarn", "portal", "url"));
await follow(leader, "Report");
await see(leader, "Hours by person");
assert.deepEqual(await leader.locator("select[name=project] option").allTextContents(), ["All that you lead", "sight"]);

const page = await visitor(tarn("portal", "url"));
await follow(page, "Report");
await see(page, "Largest outages");
await page.reload();
await fillForm(page, "report", { from, until, project: "sight" });
await see(page, "used 57 GPU hours");
assert.equal(await page.locator("path.main").first().evaluate((bar) => getComputedStyle(bar).fill), "rgb(11, 107, 120)");
await inspect(page, "report");

const download = page.waitForEvent("download");
await follow(page, "Download the page");
await (await download).saveAs(file);
await page.goto("about:blank");
await page.setContent(readFileSync(file, "utf8"));
await see(page, '"<img src=x>"');
await inspect(page, "report-file");
// These are the widths between the margins of each paper, in pixels.
for (const [format, width] of [["A4", 672], ["Letter", 695]]) {
    await onlyInChromium(`the width of the page on ${format}`, async () => {
        await page.emulateMedia({ media: "print" });
        await page.setViewportSize({ width, height: 900 });
        assert(await page.evaluate(() => document.documentElement.scrollWidth <= innerWidth), `the page is wider than ${format}`);
    });
    const sheets = countSheets(await print(page, format));
    assert(sheets >= 2 && sheets <= 4, `${sheets} sheets of ${format}`);
}
await finish();
