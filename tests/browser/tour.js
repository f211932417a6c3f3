// Every page, used as a newcomer and as the administrator would.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { as, fill, finish, follow, inspect, portal, press, see, signUp, startApp, tarn } from "./browser.js";

const MARKUP = "<img src=x onerror=alert(1)>";
const { page, root } = await signUp("vision", inspect);
const user = JSON.parse(tarn("user", "list", "--json")).find((each) => each.email === "ada@example.org").user;

await follow(page, "New job");
const script = page.getByLabel("Script", { exact: true });
await script.fill("#!/bin/bash\n#SBATCH --gres=gpu:9\nmodule load nothing\n");
await see(page, "9 GPUs on a node");
await inspect(page, "compose");
await script.fill(`#!/bin/bash\n#SBATCH --gres=gpu:2 --time=60 -J train\necho '${MARKUP}'\nfor i in {1..600}; do echo "step $i"; sleep 1; done\n`);
await see(page, "Nothing is wrong");
await press(page, "Submit job");
await page.getByRole("log").getByText(MARKUP).waitFor();
const job = page.url();
await follow(page, "Jobs");
await see(page, "train");
await inspect(page, "jobs");

await follow(page, "Files");
await press(page, "New file");
await fill(page, { Name: `${MARKUP}.txt` });
await page.keyboard.press("Enter");
await fill(page, { Text: "première ligne\n" });
await page.keyboard.press("Control+s");
await page.getByText("Saved", { exact: true }).waitFor();
assert.equal(as(user, "cat", `${MARKUP}.txt`), "première ligne");
await inspect(page, "editor");
await follow(page, "Its folder");
// The second of three pieces is lost once.
let pieces = 0;
await page.route(/uploads.*offset/, (route) => (++pieces === 2 ? route.abort() : route.continue()));
await page.locator("input[type=file]").setInputFiles({ name: "data.bin", mimeType: "text/html", buffer: Buffer.alloc(17 << 20, "tarn") });
await see(page, "17 MB");
await page.getByRole("link", { name: "data.bin", exact: true }).waitFor();
assert.deepEqual([pieces, as(user, "sh", "-c", "sed s/tarn//g data.bin; wc -c <data.bin")], [4, String(17 << 20)]);
const [download] = await Promise.all([page.waitForEvent("download"), follow(page, "Download data.bin")]);
assert.equal(download.suggestedFilename(), "data.bin");
await inspect(page, "files");

await follow(page, "Terminal");
const terminal = page.frameLocator("iframe");
await terminal.getByText(`${user}@`).waitFor();
await page.keyboard.type("echo $((6 * 7))th\n");
await terminal.getByText("42th").waitFor();
assert.equal(await terminal.locator("textarea").evaluate((field) => getComputedStyle(field).opacity), "0");
await inspect(page, "terminal");

const app = await startApp(page, "Mirror", inspect);
await see(app, `${user} plain`);
assert.equal(await app.evaluate((url) => fetch(url, { credentials: "include" }).then(() => "read", () => "kept out"), `${portal}/api/v1/me`), "kept out");
await follow(page, "Overview");
await page.getByRole("link", { name: "Open" }).waitFor();
await inspect(page, "overview");
await follow(page, "Apps");
await page.getByRole("link", { name: "Open" }).waitFor();
await inspect(page, "apps");
await press(page, "Stop");
await page.locator(".run").waitFor({ state: "detached" });

await follow(page, "Storage");
await see(page, "due to be purged");
await inspect(page, "storage");
await follow(page, "Ask for more");
await fill(page, { "The area, such as scratch": "scratch", "The new size, such as 2 TB": "2 TB", Details: MARKUP });
await press(page, "Send");
await fill(page, { "Your answer": "It is for a dataset." });
await press(page, "Reply");
await page.locator(".message").getByText("It is for a dataset.").waitFor();
await inspect(page, "request");

await follow(page, "Account");
await press(page, "Set it up");
const secret = await page.locator("form code").textContent();
await inspect(page, "account");
await fill(page, { Code: execFileSync("oathtool", ["--totp", "-b", secret], { encoding: "utf8" }).trim() });
await press(page, "Verify");
const [spare] = (await page.locator("pre").textContent()).split("\n");
await press(page, "Sign out");
await fill(page, { "User name or email": user, Password: "tall green ladder" });
await press(page, "Sign in");
await fill(page, { Code: spare });
await press(page, "Verify");
await follow(page, "Usage");
await see(page, "by month");
await inspect(page, "usage");
await page.goto(job);
await page.getByRole("img", { name: /^Memory over time/ }).waitFor();
await inspect(page, "job");
await press(page, "Cancel job");
await see(page, "its owner");

await follow(root, "Projects");
await see(root, "speech");
await inspect(root, "projects");
await follow(root, "vision");
await root.locator("input[type=file]").setInputFiles({ name: "class.csv", mimeType: "text/csv", buffer: Buffer.from("Email\ncy@example.org\n") });
await press(root, "Enrol 1");
await root.getByRole("region", { name: "Members" }).getByText("cy@example.org").waitFor();
await fill(root, { "GPU hours": "500" });
await press(root, "Set it");
await see(root, "GPU hours left");
await inspect(root, "project");
await follow(root, "Administration");
await press(root, "Drain gpu2");
await fill(root, { Reason: "A fan is loud" });
await press(root, "Drain");
await root.getByRole("button", { name: "Resume gpu2" }).waitFor();
await inspect(root, "nodes");
await press(root, "Incidents");
await fill(root, { Title: "gpu2 is out for repair", Text: MARKUP });
await press(root, "Post");
await see(root, "is posted");
await inspect(root, "incidents");
for (const [tab, text] of [["People", "Ada Byron"], ["Audit log", "A fan is loud"]]) {
    await press(root, tab);
    await see(root, text);
    await inspect(root, tab.split(" ")[0].toLowerCase());
}
await follow(root, "Status");
await see(root, MARKUP);
await inspect(root, "status");
await finish();
