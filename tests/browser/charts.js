// The charts of a node, by mouse, keyboard and touch. Its history is made up: 4 hours, a gap of 2, and 4 more.
import assert from "node:assert/strict";
import { as, finish, follow, inspect, onlyInChromium, portal, press, see, until, visitor } from "./browser.js";
import { chart, deliver, hasLine, HOUR, legend, NOW, placeIn, zoomOf } from "./history.js";

const START = NOW - 12 * HOUR;
const gpus = (busy) => [0, 1].map((index) => ({ index, type: "l40s", busy: busy + index, power: 200, temperature: 60, memory: 2 ** 30 }));
// The other two GPUs are named only in a sample from before the time shown.
deliver("gpu1", [
    { at: START - HOUR, seconds: 60, gpus: [2, 3].map((index) => ({ index, type: "l40s", busy: 0 })) },
    { at: START + 4 * HOUR, seconds: 4 * HOUR, gpus: gpus(20), events: [{ at: START + HOUR, gpu: 1, kind: "xid", text: "Xid 79 <b>" }] },
    { at: START + 10 * HOUR, seconds: 4 * HOUR, gpus: gpus(80) },
]);

const page = await visitor(as("demo1", "tarn", "portal", "url"));
await follow(page, "GPUs");
await page.getByRole("link", { name: /^gpu1 GPU 3/ }).waitFor();
assert(!(await page.evaluate(() => performance.getEntriesByType("resource").some((each) => each.name.endsWith("plot.js")))));
await inspect(page, "gpus");

const whole = `${portal}/nodes/gpu1?zoom=${START}-${START + 10 * HOUR}`;
await page.goto(whole);
const busy = chart(page, "GPUs busy");
const reads = (text, figure = busy) => until(async () => (await legend(figure)).startsWith(`${text};`));
const spans = (from, to) => until(() => zoomOf(page)?.every((at, end) => Math.abs(at - START - [from, to][end] * HOUR) < 600));
await reads("GPU 0 50%; GPU 1 51%");
await see(page, "Xid 79 <b>");
await until(() => hasLine(busy, 0.2));
assert.deepEqual([await hasLine(busy, 0.5), await hasLine(busy, 0.8)], [false, true]);
await inspect(page, "node");

async function hover(part) {
    const { x, y } = await placeIn(busy, part);
    await page.mouse.move(x, y, { steps: 2 });
}
await hover(0.2);
await reads("GPU 0 20%; GPU 1 21%");
await hover(0.5);
await reads("GPU 0 –; GPU 1 –");
await reads("GPU 0 –; GPU 1 –", chart(page, "Power"));
await hover(0.7);
await page.mouse.down();
await hover(0.9);
await page.mouse.up();
await spans(7, 9);
await page.mouse.move(0, 0);
await reads("GPU 0 80%; GPU 1 81%");
await page.goBack();
await reads("GPU 0 50%; GPU 1 51%");

await busy.getByRole("application").focus();
await page.keyboard.press("Home");
await reads("GPU 0 20%; GPU 1 21%");
await busy.getByText(/: GPU 0 20%, GPU 1 21%, GPU 2 not measured/).waitFor({ state: "attached" });
await page.keyboard.press("+");
await spans(0, 5);
await page.keyboard.press("Shift+ArrowRight");
await spans(2.5, 7.5);
await page.keyboard.press("0");
await until(() => !zoomOf(page));
await press(page, "7d");
await page.reload();
await page.getByRole("button", { name: "7d", pressed: true }).waitFor();

await onlyInChromium("touching a chart", async () => {
    await page.setViewportSize({ width: 390, height: 800 });
    const device = await page.context().newCDPSession(page);
    await device.send("Emulation.setTouchEmulationEnabled", { enabled: true, maxTouchPoints: 2 });
    await page.goto(whole);
    async function touch(type, ...parts) {
        const touchPoints = [];
        for (const part of parts) touchPoints.push({ id: touchPoints.length, ...(await placeIn(busy, part)) });
        await device.send("Input.dispatchTouchEvent", { type, touchPoints });
    }
    await reads("GPU 0 50%; GPU 1 51%");
    await touch("touchStart", 0.8);
    await touch("touchEnd");
    await reads("GPU 0 80%; GPU 1 81%");
    await touch("touchStart", 0.3, 0.7);
    await touch("touchMove", 0.1, 0.9);
    await touch("touchEnd");
    await spans(2.5, 7.5);
});
await finish();
