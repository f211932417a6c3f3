// Files: folders that are uploaded, copies, moves, archives, previews, backups, and the terminal.
import assert from "node:assert/strict";
import { mkdirSync, writeFileSync } from "node:fs";
import { as, finish, follow, inspect, portal, press, see, tarn, until, visitor } from "./browser.js";
import { chooseFolder, control, fillForm, submit } from "./controls.js";

const shell = (script) => as("demo2", "bash", "-ec", script);
const page = await visitor(tarn("portal", "url", "--user", "demo2"));
const PICTURE = "iVBORw0KGgoAAAANSUhEUgAAAAIAAAABCAIAAAB7QOjdAAAAD0lEQVR4nGP4z8DA8J8BAAf/Af8BEKUkAAAAAElFTkSuQmCC";

async function uploadFolder() {
    const folder = `${process.env.HOME}/my results`;
    const outputs = [{ text: ["loss ", "0.25"] }, { data: { "image/png": PICTURE } }, { data: { "text/html": "<b>bold</b>", "text/plain": "<b>as text</b>" } }];
    mkdirSync(`${folder}/run 1/deep`, { recursive: true });
    writeFileSync(`${folder}/run 1/deep/a&b.txt`, "one\r\ntwo\nthree\r\n");
    writeFileSync(`${folder}/loss.PNG`, Buffer.from(PICTURE, "base64"));
    writeFileSync(`${folder}/study.ipynb`, JSON.stringify({ cells: [{ cell_type: "code", source: ["train()"], outputs }] }));
    await follow(page, "Files");
    await chooseFolder(control(page, "upload-folder"), folder);
    await page.getByRole("link", { name: "my results", exact: true }).waitFor();
    assert.equal(shell("find 'my results' -type f | sort | paste -sd,"), "my results/loss.PNG,my results/run 1/deep/a&b.txt,my results/study.ipynb");
}

async function previews() {
    const hasPicture = () => page.locator("img.preview").evaluate((image) => image.naturalWidth === 2);
    await follow(page, "my results");
    await follow(page, "loss.PNG");
    await until(hasPicture);
    await follow(page, "Its folder");
    await follow(page, "study.ipynb");
    await see(page, "loss 0.25");
    await see(page, "<b>as text</b>");
    await until(hasPicture);
    await inspect(page, "notebook");
}

async function mixedLineEnds() {
    await page.goto(`${portal}/edit?path=my%20results/run%201/deep/a%26b.txt`);
    await control(page, "code").fill("one\nnew\ntwo\nthree\n");
    await submit(page.locator("form[name=editor]"), "Save");
    assert.equal(shell("cat -A 'my results/run 1/deep/a&b.txt' | paste -sd' '"), "one^M$ new^M$ two$ three^M$");
}

async function copyAndUnpack() {
    shell("tar -czf data.tar.gz 'my results'");
    await page.goto(`${portal}/files`);
    await press(page, "Unpack data.tar.gz");
    await submit(await fillForm(page, "unpack", { name: "again" }), "Unpack into a new folder");
    await follow(page, "data.tar.gz");
    await page.getByRole("link", { name: "Download", exact: true }).waitFor();
    await submit(await fillForm(page, "unpack", { name: "opened" }), "Unpack");
    await page.getByRole("link", { name: "opened", exact: true }).waitFor();
    await press(page, "Dismiss all that have ended");
    await page.getByText("Copies and moves").waitFor({ state: "detached" });
    await page.goto(`${portal}/edit?path=data.tar.gz`);
    await see(page, "not UTF-8 text");
    assert.equal(await page.getByRole("button", { name: "Try again" }).count(), 0);
    await follow(page, "Files");

    await press(page, "Copy or move again");
    const offered = () => control(page, "place").locator("option").evaluateAll((options) => options.map(({ value }) => value).join());
    await until(async () => (await offered()).includes("/scratch"));
    assert.deepEqual((await offered()).split(",").sort(), ["/home/demo2", shell("echo $PROJECT"), "/scratch/demo2"]);
    await control(page, "name").fill("results/");
    await press(page, "Move");
    await see(page, "There is no folder /home/demo2/results");
    await page.keyboard.press("Escape");
    await press(page, "Copy or move again");
    assert.equal(await control(page, "name").inputValue(), "again");
    const form = await fillForm(page, "copy", { place: "/scratch/demo2", name: "moved" });
    await inspect(page, "copy");
    await submit(form, "Move");
    await page.getByRole("link", { name: "again", exact: true }).waitFor({ state: "detached" });
    shell("diff -r 'my results' /scratch/demo2/moved");
    await inspect(page, "operations");
    await follow(page, "scratch");
    await page.getByRole("link", { name: "moved", exact: true }).waitFor();
    assert.equal(await page.getByRole("link", { name: "Backups" }).count(), 0);
}

async function brokenOffUpload() {
    const file = `${process.env.HOME}/large.bin`;
    writeFileSync(file, Buffer.alloc(9 << 20, 1));
    await follow(page, "home");
    await page.route(/offset=8388608/, (route) => route.abort());
    await control(page, "upload").setInputFiles(file);
    await see(page, "The connection was lost");
    await page.reload();
    await see(page, "large.bin broke off at 8 MB of 9 MB");
    await press(page, "Discard it");
    await until(() => shell("find . -name '.tarn-upload-*'") === "");
}

async function backups() {
    tarn("backup");
    const first = JSON.parse(shell("tarn restore --list . --json")).made;
    await until(() => Date.now() / 1000 > first + 2);
    shell("rm 'my results/loss.PNG'; echo later >'my results/study.ipynb'");
    tarn("backup");
    await follow(page, "my results");
    await page.getByRole("link", { name: "run 1", exact: true }).waitFor();
    await follow(page, "Backups");
    await control(page, "backup-date").selectOption(String(first));
    await page.getByRole("row", { name: "loss.PNG deleted" }).waitFor();
    assert.equal(await page.locator(".crumbs").textContent(), "/home/demo2/my results");
    await inspect(page, "backups");
    for (const [name, how] of [["loss.PNG", "missing"], ["study.ipynb", "replace"]]) {
        await press(page, `Restore ${name}`);
        await submit(await fillForm(page, "restore", { how }), "Restore");
        await press(page, "Close");
    }
    shell("diff -r 'my results' /scratch/demo2/moved");
}

async function terminal() {
    await follow(page, "Terminal");
    await page.locator("iframe").waitFor();
    await press(page, "New terminal");
    await page.waitForURL(/shell=2/);
    await page.reload();
    await page.getByRole("button", { name: "Shell 2", pressed: true }).waitFor();
    await page.frameLocator("iframe").getByText("demo2@").first().waitFor();
    await page.frameLocator("iframe").locator("textarea").pressSequentially("sleep 600\n");
    await until(() => shell("pgrep -u demo2 -cx sleep || :") === "1");
    const [question] = await Promise.all([page.waitForEvent("dialog"), press(page, "Close")]);
    assert.match(question.message(), /ends sleep/);
}

await uploadFolder();
await previews();
await mixedLineEnds();
await copyAndUnpack();
await brokenOffUpload();
await backups();
await terminal();
await finish();
