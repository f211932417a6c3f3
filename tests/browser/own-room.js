// A student with a limit of one GPU and 4 hours, on the site of tests/e2e/own_room.bats.
import assert from "node:assert/strict";
import { as, finish, follow, picture, see, tarn, until, visitor } from "./browser.js";
import { control, fillForm, submit } from "./controls.js";

const page = await visitor(tarn("portal", "url", "--user", "marie"));
const says = (selector, pattern) => until(async () => pattern.test((await page.locator(selector).allInnerTexts()).join(" ").replace(/\s+/g, " ")));

await says(".answer", /^Yes A job of 4 h with one GPU would start at once\.$/);
await says(".supply", /^Free l40s GPUs 4 of 4$/);
assert.equal(await page.getByText("owned-vision").count(), 0);

tarn("reserve", "--name", "class", "--gpus", "3", "--project", "cs101", "--from", "now", "--for", "1h");
await says(".answer", /You can also use the booking class until/);
await says(".supply", /^Free l40s GPUs 1 of 4$/);
await picture(page, "own-booking");
await follow(page, "GPUs");
await says(".figures", /l40s GPUs 1 free 0 in use, 3 booked/);

await follow(page, "Apps");
await page.locator("button.app", { hasText: "Mirror" }).click();
await see(page, "It runs as a job");
assert.deepEqual(await control(page, "time").locator("option").allInnerTexts(), ["30 min", "1 h", "2 h", "4 h"]);
assert.equal(await control(page, "reservation").inputValue(), "class");
await picture(page, "own-form");
const values = { time: "7200s", gpus: "1", reservation: "class", cores: "1", memory: "1", "field-word": "lab" };
await submit(await fillForm(page, "launch", values), "Start");
await until(() => as("marie", "squeue", "--me", "-h", "-o", "%v %T") === "class RUNNING");

await page.bringToFront();
await follow(page, "GPUs");
await says(".figures", /l40s GPUs 1 free 1 in use, 2 booked/);
await follow(page, "Overview");
await says(".answer", /^You are at a limit A job with one GPU would not start now: you have reached your limit of 1 GPU\. See your limits/);
await finish();
