// advice.js [STEP...]: jobs, apps and refusals speak to somebody who has no terminal, and offer a link or a button.
import assert from "node:assert/strict";
import { as, finish, follow, inspect, portal, press, see, startApp, tarn, until } from "./browser.js";
import { control } from "./controls.js";
import { readPlain, runSteps, signedIn } from "./steps.js";

const name = `u${process.pid}`;
tarn("project", "create", name, "--leader", "demo2");
tarn("user", "add", name, "--email", `${name}@example.org`, "--project", name);
const user = (...command) => as(name, ...command);
const submit = (...options) => user("sbatch", "-Q", "--parsable", ...options) || user("squeue", "-h", "--me", "-t", "all", "--sort=-i", "-o", "%A").split("\n")[0];
const page = await signedIn(name);
const findings = page.locator(".findings");
const openApp = async () => (await page.goto(`${portal}/apps`), page.locator("button.app", { hasText: "Mirror" }).click());

await runSteps({
    async heldJob() {
        const first = submit("--hold", "--wrap", "true");
        const second = submit(`--dependency=afterok:${first}`, "--wrap", "exit 3");
        await page.goto(`${portal}/jobs/${second}`);
        await readPlain(findings, `It waits for job ${first} to complete.`);
        await follow(page, `See job ${first}`);
        await readPlain(findings, "It is held.");
        await inspect(page, "held");
        await press(page, "Release it");
        await readPlain(findings, `Job ${first} completed`);
        await page.goto(`${portal}/jobs/${second}`);
        await readPlain(findings, `Job ${second} failed`);
        assert.match(user("tarn", "why", second), /ended as FAILED/);
    },

    async outOfMemory() {
        const job = submit("--mem=100M", "--wrap", "head -c 400M /dev/zero | tail");
        await page.goto(`${portal}/jobs/${job}`);
        await readPlain(findings, /Ask for more, such as \d+MB/);
        await inspect(page, "out-of-memory");
        await follow(page, "Resubmit with that");
        await until(async () => /--mem=100M.* --mem=[2-9]00M$/.test(await control(page, "options").inputValue()));
        await page.goto(`${portal}/compose?from=${job}&add=--wrap=reboot`);
        await until(async () => /--mem=100M[^=]*$/.test(await control(page, "options").inputValue()));
    },

    async knownFailure() {
        await page.goto(`${portal}/jobs/${submit("--array=1-2", "--wrap", "echo 'cp: Disk quota exceeded' >&2; exit 1")}`);
        await readPlain(findings, "2 tasks failed (1-2). The first: A disk quota was full.");
        await page.locator("tbody a").first().click();
        await findings.getByRole("link", { name: "See your storage" }).waitFor();
        await see(page, "Download all of it");
    },

    async waitingApp() {
        tarn("limit", "set", "--user", name, "--jobs", "1");
        const running = submit("--wrap", "sleep 600");
        await until(() => user("squeue", "-h", "-j", running, "-o", "%T") === "RUNNING");
        await openApp();
        const [tab] = await Promise.all([page.context().waitForEvent("page"), press(page, "Start")]);
        await readPlain(page.locator(".run"), "See your limits");
        await inspect(page, "app-waits");
        await press(page, "Stop");
        await see(tab, "That session was stopped");
        await tab.close();
        user("scancel", running);
    },

    async endedApp() {
        await page.goto(portal);
        const tab = await startApp(page, "Mirror");
        await see(tab, name);
        user("scancel", "--me");
        await until(async () => (await tab.reload()).status() === 502);
        await inspect(tab, "app-gone");
        await tab.getByRole("link", { name: /^Go to your apps/ }).click();
        await tab.waitForURL(`${portal}/apps`);
        await tab.close();
    },

    async refusals() {
        tarn("project", "budget", name, "0.1");
        await openApp();
        await control(page, "gpus").selectOption("1");
        await press(page, "Start");
        await readPlain(page.getByRole("alert"), /GPU hours/);
        await inspect(page, "app-refused");
        await page.goto(`${portal}/compose`);
        await control(page, "code").fill("#!/bin/bash\n#SBATCH --gpus=1 --time=60\ntrue\n");
        await press(page, "Submit job");
        await page.getByRole("alert").getByText(/Line 2: .*more on the page Requests$/).waitFor();
        await inspect(page, "job-refused");
        await page.goto(`${portal}/requests?kind=quota`);
        for (const [field, value] of Object.entries({ subject: "scratch", amount: "200", reason: "Data" })) await control(page, field).fill(value);
        await press(page, "Send");
        await readPlain(page.getByRole("alert"), /200/);
        await page.goto(`${portal}/usage`);
        await control(page, "from").fill("2999-01-01");
        await readPlain(page.getByRole("alert"), /first day/);
    },
});
await finish();
