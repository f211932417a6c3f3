// Every form: each control is set, the page is reloaded, the form is sent, and the stored result is read elsewhere.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { as, finish, inspect, picture, portal, press, see, tarn, until, visitor } from "./browser.js";
import { control, fillForm, submit } from "./controls.js";

const json = (...args) => JSON.parse(tarn(...args, "--json"));
const project = (name) => json("project", "list").find((each) => each.name === name);
const lastRequest = () => json("request", "list").at(-1);
const lastLink = (email) => json("outbox", "list").findLast((mail) => mail.to === email).body.match(/https:\S+/)[0];
const has = (actual, expected) => assert.deepEqual(Object.fromEntries(Object.keys(expected).map((key) => [key, actual[key]])), expected);
const stay = async () => {};

/** Goes to PATH, and presses the BUTTONS that lead to a form. Gives the function that presses them again. */
async function open(page, path, ...buttons) {
    const reopen = async () => {
        for (const button of buttons) await press(page, button);
    };
    await page.goto(portal + path);
    await reopen();
    return reopen;
}

async function administration(root) {
    let reopen = await open(root, "/projects", "New project");
    await submit(await fillForm(root, "new-project", { project: "ml101", title: "Learning", leader: "demo1", ends: "2099-05-31", course: true }, reopen), "Make it");
    has(project("ml101"), { title: "Learning", leaders: ["demo1"], ends: "2099-05-31", course: true });

    reopen = await open(root, "/admin", "People");
    await submit(await fillForm(root, "add-user", { user: "bo", name: "Bo Lind", email: "bo@example.org", project: "speech", ends: "2099-01-31" }, reopen), "Add");
    has(json("user", "list").find((each) => each.user === "bo"), { name: "Bo Lind", email: "bo@example.org", projects: ["speech"], ends: "2099-01-31" });
    await control(root, "search").fill("lind");
    await until(async () => (await root.locator("tbody tr").count()) === 1);

    reopen = await open(root, "/admin", "Incidents");
    await submit(await fillForm(root, "new-incident", { title: "Slow disks", text: "Since noon.\nWe are looking." }, reopen), "Post");
    has(json("incident", "list")[0], { title: "Slow disks", text: "Since noon.\nWe are looking." });
    const update = () => root.getByRole("row", { name: "Slow disks" }).getByRole("button", { name: "Update" }).click();
    await update();
    await submit(await fillForm(root, "update-incident", { text: "A cable." }, () => reopen().then(update)), "Update");
    has(json("incident", "list")[0], { title: "Slow disks", text: "A cable." });

    reopen = await open(root, "/admin", "Drain gpu1");
    await submit(await fillForm(root, "drain-node", { reason: "New memory" }, reopen), "Drain");
    assert.equal(as("root", "sinfo", "-hn", "gpu1", "-o", "%E"), "New memory");
    tarn("node", "resume", "gpu1");
}

async function projectTools(root) {
    await open(root, "/projects/speech");
    await submit(await fillForm(root, "add-member", { user: "demo2", leader: true }, stay), "Add");
    assert.deepEqual(project("speech").leaders, ["demo2"]);
    await until(async () => !(await control(root, "leader").isChecked()));

    await control(root, "roster").setInputFiles({ name: "class.csv", mimeType: "text/csv", buffer: Buffer.from("Email\ndi@example.org\n") });
    await press(root, "Enrol 1");
    await see(root, "Enrolled 1");
    assert(json("project", "members", "speech").some((each) => each.email === "di@example.org"));
    has(project("speech"), { course: false });

    const days = { budget_first_day: "2098-01-10", budget_last_day: "2098-05-31" };
    await submit(await fillForm(root, "budget", { hours: "12.5", per: "quarter", from: "2098-01-10", until: "2098-05-31" }, stay), "Set it");
    has(project("speech"), days);
    has(project("speech").budget, { minutes: 750, per: "quarter" });

    // A change of the hours alone keeps a term's budget what it is.
    tarn("project", "budget", "ml101", "500", "--from", "2098-01-10", "--until", "2098-05-31");
    const term = project("ml101").budget;
    await open(root, "/projects/ml101");
    await control(root, "hours").fill("600");
    await submit(root.locator("form[name=budget]"), "Set it");
    assert.deepEqual(project("ml101").budget, { ...term, minutes: 36000 });
    await root.locator("form[name=budget]").scrollIntoViewIfNeeded();
    await picture(root, "budget");

    await open(root, "/usage");
    const asked = root.waitForResponse((response) => response.url().endsWith("/usage?from=2020-01-01&until=2020-02-29"));
    await fillForm(root, "usage-period", { from: "2020-01-01", until: "2020-02-29" });
    assert.match((await (await asked).json()).from, /^2020-01-01/);
}

async function projectState(root) {
    await open(root, "/projects/speech");
    await see(root, "renamed_from: speech");

    tarn("project", "create", "robots", "--leader", "demo1");
    await open(root, "/projects/robots");
    await submit(await fillForm(root, "rename-project", { name: "Robotics" }, stay), "Rename");
    await see(root, "Project robotics");
    has(project("robotics"), { leaders: ["demo1"], former_names: ["robots"] });

    await press(root, "Close the project");
    await see(root, "State: closed");
    has(project("robotics"), { state: "closed" });
    await root.locator("form[name=rename-project]").scrollIntoViewIfNeeded();
    await picture(root, "project-state");
    await press(root, "Reopen the project");
    await see(root, "State: open");
    has(project("robotics"), { state: "open" });
}

/** Gives the newcomer's page, signed in. */
async function signingUp() {
    const email = "el@example.org";
    const page = await visitor(`${portal}/signup`);
    await submit(await fillForm(page, "sign-up", { name: "El Moss", email }, stay), "Send me a link");
    await page.goto(lastLink(email));
    const confirm = async () => submit(await fillForm(page, "sign-up-password", { password: "first of three words" }), "Continue");
    await confirm();
    const { code } = json("project", "code", "vision");
    await submit(await fillForm(page, "sign-up-join", { project: "vision ", code, reason: "A thesis" }, stay), "Ask to join");
    has(lastRequest(), { kind: "membership", name: "El Moss", email, project: "vision", reason: "A thesis" });
    const id = String(lastRequest().id);
    await page.goto(portal);
    await (await fillForm(page, "sign-in", { user: email, password: "first of three words" })).getByRole("button", { name: "Sign in" }).click();
    await see(page, "request to join vision is still waiting");
    tarn("request", "reply", id, "Who supervises it?");
    await page.goto(lastLink(email));
    await see(page, "Who supervises it?");
    await inspect(page, "newcomer");
    await submit(await fillForm(page, "sign-up-reply", { text: "My professor" }, stay), "Send");
    has(json("request", "show", id).replies.at(-1), { author: email, text: "My professor" });
    tarn("request", "approve", id);

    const signIn = async (password) => {
        await page.goto(portal);
        await submit(await fillForm(page, "sign-in", { user: email, password }, stay), "Sign in");
    };
    await signIn("first of three words");
    await open(page, "/account");
    await submit(await fillForm(page, "set-password", { old: "first of three words", password: "second of three words" }, stay), "Set password");
    await see(page, "Your password is changed");
    await signIn("second of three words");

    await open(page, "/account", "Set it up");
    const secret = await page.locator("form code").textContent();
    await submit(await fillForm(page, "set-up-second-factor", { code: execFileSync("oathtool", ["--totp", "-b", secret], { encoding: "utf8" }).trim() }), "Verify");
    const [spare, proof] = (await page.locator("pre").textContent()).split("\n");
    has(json("user", "list").find((each) => each.email === email), { totp: true });

    await open(page, "/forgot");
    await submit(await fillForm(page, "forgot-password", { email }, stay), "Send me a link");
    await page.goto(lastLink(email));
    await submit(await fillForm(page, "reset-password", { password: "third of three words" }), "Set it");
    await signIn("third of three words");
    await see(page, "Lost your phone?");
    await submit(await fillForm(page, "sign-in-code", { code: spare }), "Verify");
    await page.getByRole("heading", { name: "Overview" }).waitFor();
    await open(page, "/account");
    await see(page, "9 recovery codes left");
    await submit(await fillForm(page, "remove-second-factor", { code: proof }), "Remove it");
    has(json("user", "list").find((each) => each.email === email), { totp: false });
    assert.match(json("outbox", "list").findLast((mail) => mail.to === email).subject, /second factor was removed/);
    assert.doesNotMatch(await page.evaluate(() => JSON.stringify([localStorage, sessionStorage])), /three words/);
    return page;
}

async function account(page, user) {
    const key = as(user, "sh", "-c", "ssh-keygen -q -t ed25519 -N '' -C laptop -f key && cat key.pub");
    await open(page, "/account");
    await submit(await fillForm(page, "add-key", { key }, stay), "Add key");
    assert.deepEqual(json("user", "key", "list", "--user", user).map((each) => each.comment), ["laptop"]);
    await submit(await fillForm(page, "new-token", { name: "a script", days: "7", metrics: true }, stay), "Make a token");
    const [token] = JSON.parse(as(user, "tarn", "portal", "token", "list", "--json"));
    assert.deepEqual([token.name, token.scope, Math.round((Date.parse(token.expires) - Date.parse(token.created)) / 86400e3)], ["a script", "metrics", 7]);

    const reopen = await open(page, "/projects", "Join a project");
    await submit(await fillForm(page, "join-project", { project: "ml101", code: json("project", "code", "ml101").code, reason: "Auditing" }, reopen), "Ask to join");
    has(lastRequest(), { kind: "membership", user, project: "ml101", reason: "Auditing" });
}

async function files(page, user) {
    await submit(await fillForm(page, "new-folder", { name: "my notes" }, await open(page, "/files", "New folder")), "New folder");
    const folder = "/files?path=my%20notes";
    await submit(await fillForm(page, "new-file", { name: "a&b.txt" }, await open(page, folder, "New file")), "New file");
    await submit(await fillForm(page, "editor", { code: "first\n" }, stay), "Save");
    await submit(await fillForm(page, "rename", { name: "kept.txt" }, await open(page, folder, "Rename a&b.txt")), "Rename");
    assert.equal(as(user, "cat", "my notes/kept.txt"), "first");

    await control(page, "upload").setInputFiles({ name: ".hidden", mimeType: "text/plain", buffer: Buffer.from("uploaded") });
    await control(page, "hidden-files").check();
    await page.getByRole("link", { name: ".hidden", exact: true }).waitFor();
    assert.equal(as(user, "cat", "my notes/.hidden"), "uploaded");

    await submit(await fillForm(page, "share", { user: "demo1", write: true }, await open(page, "/files", "Share my notes")), "Share it");
    as("demo1", "touch", `/home/${user}/my notes/kept.txt`);
    await press(page, `Stop sharing /home/${user}/my notes with demo1`);
    await see(page, "no longer shared");
    assert.equal(as(user, "tarn", "share", "list", "--json"), "[]");
}

/** Gives the number of a job that stays in the queue. */
async function composer(page, user) {
    await open(page, "/compose");
    const code = '#!/bin/bash\necho "$1|$SLURM_JOB_NAME|$PWD" >said\nsleep 600\n';
    const values = { template: "No GPU", code, directory: "~/my notes", options: "-J 'run 2' -t 20", arguments: "'a red cat'" };
    await submit(await fillForm(page, "compose", values, stay), "Submit job");
    await page.waitForURL(/jobs\/\d+/);
    await until(() => as(user, "sh", "-c", "cat 'my notes/said' 2>/dev/null || true") === `a red cat|run 2|/home/${user}/my notes`);
    return page.url().split("/").at(-1);
}

async function requests(page, root, user, job) {
    tarn("project", "budget", "vision", "100");
    const ids = {};
    for (const [values, stored] of [
        [{ kind: "help", subject: "It hangs" }],
        [{ kind: "gpu-hours", project: "vision", amount: "20" }, { amount: 1200 }],
        [{ kind: "job-time", subject: job, amount: "2h" }, { amount: 120 }],
        [{ kind: "quota", project: "vision", subject: "project", amount: "2 TB" }, { amount: 2 ** 41 }],
        [{ kind: "domain", project: "vision", subject: "example.org" }],
        [{ kind: "software", subject: "GROMACS 2026" }],
    ]) {
        const reason = `Why I need\n${values.kind}`;
        await submit(await fillForm(page, "new-request", { ...values, reason }, await open(page, "/requests", "New request")), "Send");
        const request = lastRequest();
        has(request, { ...values, ...stored, reason, user });
        ids[values.kind] = String(request.id);
    }
    as(user, "scancel", job);

    const answer = async (who, kind, text, button) => {
        await open(who, `/requests/${ids[kind]}`);
        await submit(await fillForm(who, "answer-request", { text }, stay), button);
        return json("request", "show", ids[kind]);
    };
    has(await answer(root, "quota", "Enjoy", "Approve"), { state: "approved", verdict: "Enjoy" });
    assert.equal(json("quota", user).find((each) => each.path === "/project/vision").byte_limit, 2 ** 41);
    has(await answer(root, "software", "No licence", "Deny, for that reason"), { state: "denied", verdict: "No licence" });
    has(await answer(root, "help", "Use srun", "Close it"), { state: "closed", verdict: "Use srun" });
    const ticket = await answer(page, "help", "It still hangs", "Reply");
    assert.deepEqual([ticket.state, ...ticket.replies.map((reply) => reply.text)], ["pending", "Use srun", "It still hangs"]);
    await page.locator(".message").getByText("It still hangs").waitFor();
    await inspect(page, "ticket");
}

async function limits(page, root, user) {
    const amounts = { gpus: "1", cores: "3", memory: "5 GB", time: "2h", jobs: "4", gpu_hours: "7.5", per: "month", until: "2099-05-22" };
    const stored = { gpus: 1, cores: 3, megabytes: 5120, minutes: 120, jobs: 4, gpu_hours: 7.5, per: "month", until: "2099-05-22" };
    const ask = { ...amounts, type: "", project: "vision", each_member: true, reason: "A deadline" };
    await submit(await fillForm(page, "ask-limit", ask, await open(page, "/limits", "Ask for more")), "Send");
    has(lastRequest(), { kind: "limit", project: "vision", reason: "A deadline", user });

    const values = { ...amounts, type: "", user, project: "", each_member: false };
    await submit(await fillForm(root, "set-limit", values, await open(root, "/limits", "Set a limit")), "Set it");
    has(json("limit", "list")[0], { ...stored, user });
    await open(page, "/limits");
    await see(page, "4 running jobs");
    await inspect(page, "limits");
    await inspect(root, "limits-set");
    await press(root, `Remove the limit for ${user}`);
    await see(root, "No limit differs");
    assert.deepEqual(json("limit", "list"), []);
}

const root = await visitor(tarn("portal", "url"));
await administration(root);
await projectTools(root);
await projectState(root);
const page = await signingUp();
const { user } = json("user", "list").find((each) => each.email === "el@example.org");
await account(page, user);
await files(page, user);
await requests(page, root, user, await composer(page, user));
await limits(page, root, user);
await finish();
