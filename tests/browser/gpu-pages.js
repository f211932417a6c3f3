// The pages of GPUs, nodes, jobs and the cluster, on the site of tests/e2e/charts.bats. It takes a running job of demo1's.
import assert from "node:assert/strict";
import { as, finish, follow, inspect, portal, press, see, tarn, until, visitor } from "./browser.js";
import { chart, deliver, HOUR, legend, NOW } from "./history.js";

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

await page.goto(`${portal}/jobs/${job}`);
const rows = page.getByRole("region", { name: "Each GPU" }).getByRole("row");
await rows.getByText("less busy").waitFor();
assert.deepEqual([await rows.count(), await rows.locator(".badge").count()], [17, 1]);
assert.match(await rows.nth(1).textContent(), /^gpu02, GPU 5 less busy/);
await until(async () => /^GPU 5 of gpu02 \d+%; The other 15 /.test(await legend(chart(page, "GPUs busy"))));
await inspect(page, "job-gpus");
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

const gpus = [{ index: 0, type: "h100", busy: 40, power: 300 }];
for (const node of ["gpu03", "gpu04"])
    deliver(node, [{ at: NOW - 48 * HOUR, seconds: 24 * HOUR, gpus, cluster: node === "gpu03" ? { running: 7, waiting: 30 } : undefined }]);
const root = await visitor(tarn("portal", "url"));
await root.goto(`${portal}/history?zoom=${NOW - 70 * HOUR}-${NOW - 50 * HOUR}`);
for (const [title, text] of Object.entries({ Jobs: "Running 7; Waiting 30", "h100 GPUs busy": "Busy 40%", "Power of the GPUs": "Drawn 600 W" }))
    await until(async () => (await legend(chart(root, title))) === text);
await inspect(root, "history");

await root.route("**/plot.js", (route) => route.abort());
await root.reload();
await see(root, "The charts could not be loaded");
await finish();
