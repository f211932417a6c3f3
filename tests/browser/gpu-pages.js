// The pages of GPUs, nodes, jobs and the cluster, on the site of tests/e2e/charts.bats. It takes a running job of demo1's.
import assert from "node:assert/strict";
import { as, finish, follow, inspect, picture, portal, press, see, tarn, until, visitor } from "./browser.js";
import { control } from "./controls.js";
import { chart, deliver, hasLine, HOUR, legend, NOW, zoomOf } from "./history.js";

const [job] = process.argv.slice(2);
const page = await visitor(as("demo1", "tarn", "portal", "url"));
const cells = () => page.locator(".cell").count();

await follow(page, "GPUs");
await until(async () => (await cells()) === 24 && (await page.getByText(/^8 GPUs down/).count()) === 23);
await see(page, "demo2");
await inspect(page, "gpus-208");
await press(page, "Yours");
await page.reload();
await until(async () => (await cells()) === 16);

// The page of GPUs, with a made-up answer for the kinds of GPU that this site lacks.
const held = { state: "used", reason: "", end: Date.now() / 1000 + 7200, jobs: [{ job: "9", number: 9, user: "ada", project: "p", end: null }] };
const slices = ["used", "free", "free"].map((state) => ({ type: "h100_2g.20gb", state }));
const mixed = [
    { ...held, type: "a6000", sample: { busy: 90, temperature: 91, throttled: 100 } },
    { ...held, type: "h100", state: "shared", slices },
    { ...held, type: "l4", state: "shared", shares: { total: 4, used: 1 } },
].map((gpu, index) => ({ ...gpu, node: "mix1", index }));
const waiting = [{ user: "ada", jobs: 0, gpus: 0, blocked: 2, since: null, start: null }];
const json = { gpus: [...mixed, { ...held, node: "gpu01", index: 0, type: "a100" }], waiting, machines: [], private: false };
await page.route("**/api/v1/gpus", (route) => route.fulfill({ json }));
tarn("node", "drain", "--reason", "new fans", "gpu01");
await page.goto(`${portal}/gpus`);
await see(page, "draining new fans");
tarn("node", "resume", "gpu01");
const texts = async (selector) => (await page.locator(selector).allInnerTexts()).map((text) => text.replace(/\s+/g, " "));
assert.deepEqual((await texts(".figure")).slice(1, 3), ["h100_2g.20gb slices 2 free 1 in use", "l4 GPUs 0 free 1 in use, with 3 shares free"]);
assert.match((await texts(".cell")).join("; "), /ada a6000 2 h left 90% 91°C throttled; .* h100 2 slices free; .* l4 3 shares free; .* ada 2 h left$/);
assert.deepEqual(await texts("tbody tr"), ["ada 2 jobs waiting for a limit, a hold, a start time or another job "]);
await inspect(page, "gpus-mixed");
await page.unroute("**/api/v1/gpus");

await page.goto(`${portal}/jobs/${job}`);
const rows = page.getByRole("region", { name: "Each GPU" }).getByRole("row");
await rows.getByText("less busy").waitFor();
assert.deepEqual([await rows.count(), await rows.locator(".badge").count()], [17, 1]);
assert.match(await rows.nth(1).textContent(), /^gpu02, GPU 5 less busy/);
await until(async () => /^GPU 5 of gpu02 \d+%; The other 15 /.test(await legend(chart(page, "GPUs busy"))));
await until(() => hasLine(chart(page, "GPUs busy"), 0.35));
await until(async () => /^Used \d/.test(await legend(chart(page, "Memory"))));
assert.deepEqual((await texts("main h2")).slice(-3), ["Each of its 16 GPUs", "Log", "Use over time"]);
await inspect(page, "job-gpus");
await chart(page, "Power").scrollIntoViewIfNeeded();
await picture(page, "job-charts");
await follow(page, "gpu02, GPU 5");
await page.getByRole("region", { name: "Jobs in this time" }).getByRole("link", { name: job, exact: true }).waitFor();
await inspect(page, "gpu");

await page.goto(`${portal}/nodes/gpu24`);
await chart(page, "GPUs busy").getByText("Nothing was measured").waitFor();
await inspect(page, "node-empty");
await page.goto(`${portal}/nodes/nothing?range=soon&zoom=9-1`);
await see(page, "no machine of this name");
await page.goto(`${portal}/gpus/gpu01/8`);
await see(page, "no such GPU");
assert.equal(await page.getByRole("group", { name: "Time shown" }).count(), 0);

await page.goto(`${portal}/nodes/gpu02`);
await page.getByRole("button", { name: "1h", pressed: true }).waitFor();
await inspect(page, "node-young");
await press(page, "Zoom in");
await until(() => zoomOf(page));
assert.deepEqual(zoomOf(page).map((at) => Math.round((Date.now() / 1000 - at) / 600)), [3, 0]);

// The job gets an earlier attempt.
const attempt = { job: Number(job), user: "demo1", gpu: 0, from: NOW - 3 * HOUR, until: NOW - 2 * HOUR, running: true, shared: false };
deliver("gpu05", [{ at: attempt.until, seconds: HOUR, gpus: [{ index: 0, type: "h100", busy: 55 }], jobs: [attempt] }]);
await page.goto(`${portal}/jobs/${job}`);
await see(page, "Each of its 16 GPUs");
await control(page, "attempt").selectOption("1");
await until(async () => (await legend(chart(page, "GPUs busy"))) === "GPU 0 55%");
assert.match((await rows.allTextContents()).slice(1).join("; "), /^gpu05, GPU 0 55%[^;]*$/);
await inspect(page, "job-attempt");

const gpus = [{ index: 0, type: "h100", busy: 40, power: 300 }];
for (const node of ["gpu03", "gpu04"])
    deliver(node, [{ at: NOW - 48 * HOUR, seconds: 24 * HOUR, gpus, cluster: node === "gpu03" ? { running: 7, waiting: 30 } : undefined }]);
const root = await visitor(tarn("portal", "url"));
await root.goto(`${portal}/nodes/gpu02`);
await root.getByRole("link", { name: job, exact: true }).first().click();
await see(root, "This job is demo1's");
await until(async () => (await legend(chart(root, "GPUs busy"))).includes("GPU 5 of gpu02"));
await inspect(root, "job-of-another");
await root.goto(`${portal}/history?zoom=${NOW - 70 * HOUR}-${NOW - 50 * HOUR}`);
for (const [title, text] of Object.entries({ Jobs: "Running 7; Waiting 30", "h100 GPUs busy": "Busy 40%", "Power of the GPUs": "Drawn 600 W" }))
    await until(async () => (await legend(chart(root, title))) === text);
await inspect(root, "history");

await root.route("**/plot.js", (route) => route.abort());
await root.reload();
await see(root, "The charts could not be loaded");
await finish();
