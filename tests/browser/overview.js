// What the first page says on the site of tests/e2e/busy_site.bats.
import assert from "node:assert/strict";
import { finish, follow, picture, press, see, tarn, until, visitor } from "./browser.js";
import { fillAbsentNodes } from "./busy-nodes.js";

const [student, leader] = process.argv.slice(2);
const open = (user) => visitor(tarn("portal", "url", "--user", user));
const says = (page, selector, pattern) => until(async () => pattern.test((await page.locator(selector).allInnerTexts()).join(" ").replace(/\s+/g, " ")));

// Beside an array of 200 tasks, of which 4 run, one job runs and one is held.
const page = await open(student);
await says(page, ".counts", /^5 running 197 waiting 1 completed in 7 days 1 failed in 7 days$/);
await says(page, ".answer", /^Yes A job of 1 h with one GPU would start at once\. One of 12 h would wait up to \d+ h\.$/);
await says(page, ".supply", /^Free h200 GPUs 3 of 24$/);
await see(page, "Jobs on the cluster: 7 running, 199 waiting");
await page.getByRole("link", { name: /failed in 7 days/ }).click();
await says(page, "tbody tr", /^\d+ evaluate failed[^,]*, [^,]*, [^,]*$/);

const demo = await open("demo1");
await fillAbsentNodes(demo);
await demo.setViewportSize({ width: 1280, height: 900 });
await demo.reload();
await says(demo, ".counts", /^1 running 1 waiting 1 completed in 7 days 1 failed in 7 days$/);
await says(demo, ".answer", /^Yes/);
assert.equal(await demo.locator(".tile").count(), 26);
await picture(demo, "overview");
await demo.setViewportSize({ width: 1280, height: 760 });
await follow(demo, "New job");
await demo.getByLabel("Script", { exact: true }).fill("#!/bin/bash\n#SBATCH --job-name=train\n#SBATCH --gres=gpu:9\n#SBATCH --time=4:00:00\n\npython train.py\n");
await see(demo, "9 GPUs on a node");
await picture(demo, "compose");
await demo.context().close();

const newcomer = await open("newcomer");
await newcomer.getByRole("link", { name: /^Read about your first job/ }).click();
await newcomer.getByRole("heading", { name: "Your first job" }).waitFor();

const head = await open(leader);
await see(head, "1 request waits for your answer");
await head.setViewportSize({ width: 360, height: 800 });
await press(head, "Menu");
await follow(head, "Requests");
await head.getByRole("navigation", { name: "Pages" }).waitFor({ state: "hidden" });

await follow(page, "Overview");
tarn("node", "drain", "--reason", "a test", "rg[01-03]");
await says(page, ".answer", /^Not now No node takes new jobs/);
await until(async () => (await page.evaluate(async () => (await fetch("/status.json")).json())).services[1].not_working === 3);
tarn("node", "resume", "rg[01-03]");
await says(page, ".answer", /^Yes/);
assert.equal(await page.getByText("Where to start").count(), 0);
await finish();
