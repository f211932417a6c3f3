// The ways in which typed text could be lost. forms.js reloads each form; this takes two of them through the others.
import assert from "node:assert/strict";
import { as, finish, follow, inspect, portal, press, see, until, visitor } from "./browser.js";
import { control } from "./controls.js";

const link = (user) => as(user, "tarn", "portal", "url");
const shows = (tab, text) => until(async () => (await control(tab, "code").inputValue()) === text);
const page = await visitor(link("demo2"));
const editor = `${portal}/edit?path=/home/demo2/draft.txt`;
const stored = () => as("demo2", "cat", "draft.txt");

// The composer: a change of template, a link, Back, and a second tab with a draft of its own.
const script = "#!/bin/bash\necho mine\n";
await page.goto(`${portal}/compose`);
await control(page, "template").selectOption("No GPU");
await until(async () => (await control(page, "code").inputValue()).includes("job-name=cpu"));
await control(page, "code").fill(script);
await control(page, "template").selectOption("An array");
await see(page, "so it stays as it is");
await follow(page, "Files");
await page.goBack();
await shows(page, script);
await inspect(page, "compose-draft");
const second = await page.context().newPage();
await second.goto(`${portal}/compose`);
await shows(second, script);
await control(second, "code").fill("another");
await page.reload();
await shows(page, script);
await second.close();

// A submission that gets no answer keeps the text, and so does one that is refused.
await page.route("**/api/v1/jobs", (route) => route.abort(), { times: 1 });
await press(page, "Submit job");
await see(page, "It is not known whether");
await control(page, "options").fill("--partition=nowhere");
await press(page, "Submit job");
await page.getByRole("alert").getByText("nowhere").waitFor();
await shows(page, script);
await press(page, "Replace it with this template");
await until(async () => (await control(page, "code").inputValue()).includes("--array"));
await press(page, "Discard it");
await until(async () => (await control(page, "options").inputValue()) === "");

// The editor: Back, and a sign-in that ends. Another user of the browser does not get the draft.
as("demo2", "sh", "-c", "echo old >draft.txt");
await follow(page, "Files");
await follow(page, "draft.txt");
await control(page, "code").fill("typed");
await page.goBack();
await page.goForward();
await shows(page, "typed");
await page.context().clearCookies();
await press(page, "Save");
await see(page, "User name or email");
as("demo2", "sh", "-c", "echo changed meanwhile >draft.txt");
const later = await page.context().newPage();
await later.goto(link("demo1"));
await later.goto(editor);
await see(later, "Permission denied");
assert.equal(await control(later, "code").count(), 0);
await later.goto(link("demo2"));
await later.goto(editor);
await shows(later, "typed");

// The draft does not overwrite a later change unasked, and it outlives its file.
await press(later, "Save");
await see(later, "has changed since");
assert.equal(stored(), "changed meanwhile");
await inspect(later, "editor-conflict");
as("demo2", "rm", "draft.txt");
await later.reload();
await shows(later, "typed");
await press(later, "Save");
await press(later, "Save over it");
await later.getByText("Saved", { exact: true }).waitFor();
assert.equal(stored(), "typed");

// What is typed while a save is under way stays a draft, and saves without a conflict.
await later.route(/files\/content/, (route) => control(later, "code").fill("typed on").then(() => route.continue()), { times: 1 });
await control(later, "code").fill("typed o");
await Promise.all([later.waitForResponse(/files\/content/), press(later, "Save")]);
await shows(later, "typed on");
assert.equal(stored(), "typed o");
await until(async () => (await press(later, "Save"), stored() === "typed on"));

// If the browser's storage is full, links keep the text, and a reload asks first.
await page.goto(editor);
await page.evaluate(() => (Storage.prototype.setItem = () => { throw new DOMException("full", "QuotaExceededError"); }));
await control(page, "code").fill("in memory");
await follow(page, "Its folder");
await page.goBack();
await shows(page, "in memory");
const [question] = await Promise.all([page.waitForEvent("dialog"), page.reload()]);
assert.equal(question.type(), "beforeunload");

// A private key is not stored.
await later.goto(`${portal}/account`);
await control(later, "key").fill("-----BEGIN OPENSSH PRIVATE KEY-----\nnot a real one");
assert.doesNotMatch(await later.evaluate(() => JSON.stringify([localStorage, sessionStorage])), /not a real one/);

// Signing out offers to delete the drafts.
await control(page, "code").fill("private");
await press(page, "Sign out");
await see(page, "User name or email");
assert.doesNotMatch(await page.evaluate(() => JSON.stringify([localStorage, sessionStorage])), /private/);
await finish();
