// An array's page, Resubmit, replies that get lost, and the form that starts an app.
import assert from "node:assert/strict";
import { as, finish, follow, inspect, portal, press, see, tarn, until, visitor } from "./browser.js";
import { control, fillForm } from "./controls.js";

const user = (...command) => as("demo1", ...command);
const submit = (...options) => user("sbatch", "--parsable", ...options);
const page = await visitor(tarn("portal", "url", "--user", "demo1"));
const badges = async () => (await page.locator("header.page .badge").allTextContents()).sort().join(", ");

/** The page's next METHOD request to a URL that ends in ENDING succeeds at the server, but its reply does not come back. */
const loseReply = (method, ending = "") =>
    page.evaluate(([method, ending]) => {
        const send = window.fetch;
        window.fetch = async (url, options) => {
            if (options?.method !== method || !url.endsWith(ending)) return send(url, options);
            window.fetch = send;
            const { status } = await send(url, options);
            if (status !== 200) reportError(new Error(`${url} was answered with ${status}`));
            throw new TypeError("the reply is lost");
        };
    }, [method, ending]);

async function arrayPage() {
    const script = "case $SLURM_ARRAY_TASK_ID in 1|2) exit 1;; 3) sleep 600;; esac";
    const array = submit("--array=1-4", "-J", "sweep of rates", "--wrap", script);
    await page.goto(`${portal}/jobs/${array}`);
    await until(async () => (await badges()) === "1 completed, 1 running, 2 failed");
    await page.getByRole("link", { name: `${array}_3` }).waitFor();
    await inspect(page, "array");
    await press(page, "Cancel job");
    await until(async () => (await badges()) === "1 cancelled, 1 completed, 2 failed");
    assert.equal(JSON.parse(user("tarn", "why", "--json", array)).state, "FAILED");
    await follow(page, `${array}_2`);
    await until(async () => (await badges()) === "failed");
    await inspect(page, "task");
    return array;
}

async function resubmitTask(array) {
    await follow(page, "Resubmit");
    await see(page, "array of one");
    await inspect(page, "resubmit");
    await loseReply("POST", "/jobs");
    await press(page, "Submit job");
    await see(page, "not known whether");
    await press(page, "Submit job");
    await page.waitForURL(/\/jobs\/\d+$/);
    const again = page.url().split("/").at(-1);
    const tasks = user("squeue", "-hr", "-t", "all", "-n", "sweep of rates", "-o", "%i").split("\n");
    assert.deepEqual(tasks.filter((id) => !id.startsWith(`${array}_`)), [`${again}_2`]);
}

async function history() {
    const array = submit("--hold", "--array=1-50", "--wrap", "true");
    user("scancel", array);
    // The accounting hears of the end first, and of the tasks some seconds later.
    await until(() => user("sacct", "-XnP", "-j", array, "-o", "jobid,state").startsWith(`${array}_[1-50]|CANCELLED`));
    await follow(page, "Jobs");
    await press(page, "Last 30 days");
    await page.getByRole("row", { name: `${array} wrap array` }).getByText("50 cancelled").waitFor();
    await inspect(page, "history");
}

async function searchAndRerun(array) {
    const listed = async (...ids) => (await page.locator("tbody td:first-child a").allTextContents()).join() === ids.join();
    const task = user("squeue", "-h", "-t", "all", "-n", "sweep of rates", "-o", "%F", "--sort=-V").split("\n")[0];
    await control(page, "job-search").fill("RATES sweep");
    await control(page, "job-state").selectOption("failed");
    await until(async () => page.url().includes("search=") && (await page.reload(), await page.locator("tbody").waitFor(), listed(task, array)));
    await press(page, "Job");
    await until(() => listed(array, task));
    await follow(page, array);
    await control(page, "job-state").selectOption("failed");
    await until(() => listed(`${array}_1`, `${array}_2`));
    await page.goBack();
    await page.goBack();
    await until(() => listed(array, task));
    assert.equal(await control(page, "job-search").inputValue(), "RATES sweep");
    await follow(page, array);
    await press(page, "Rerun 2 failed tasks");
    await page.waitForURL((url) => url.pathname !== `/jobs/${array}`);
    const again = page.url().split("/").at(-1);
    assert.deepEqual(user("squeue", "-hr", "-t", "all", "-j", again, "-o", "%K").split("\n").sort(), ["1", "2"]);
}

async function composer() {
    const first = submit("--hold", "--wrap", "true");
    await page.goto(`${portal}/compose`);
    await control(page, "code").fill("#!/bin/bash\n#SBATCH --time=5\n#SBATCH --array=1-8\nsh evaluate.sh || :\n");
    await control(page, "options").fill("--time=7 --array=3 --gpu-kind=big");
    await see(page, "replaces this line's 5");
    await see(page, "in the options, sbatch has no option --gpu-kind");
    assert.equal(await page.getByText("replaces this line's").count(), 1);
    await control(page, "options").fill("--partition=none");
    await press(page, "Submit job");
    assert.doesNotMatch(await page.getByRole("alert").textContent(), /sbatch:|:\d+: error/);
    await inspect(page, "refused");
    await control(page, "code").fill("#!/bin/bash\n#SBATCH --time=5\nsh evaluate.sh || :\n");
    await page.getByRole("alert").waitFor({ state: "detached" });
    await control(page, "options").fill(`--dependency=afterok:${first}`);
    await control(page, "options").press("Enter");
    await control(page, "arguments").fill("last");
    await press(page, "Submit job");
    await page.waitForURL(/\/jobs\/\d+$/);
    assert.equal(user("squeue", "-h", "-n", "evaluate.sh", "-o", "%i"), page.url().split("/").at(-1));
    await follow(page, `See job ${first}`);
    await see(page, `Job ${first}`);
    user("scancel", "--me");
}

async function upload() {
    await follow(page, "Files");
    await loseReply("PATCH");
    await page.locator("input[type=file]").first().setInputFiles({ name: "once.txt", mimeType: "text/plain", buffer: Buffer.from("arrived") });
    await page.getByRole("link", { name: "once.txt" }).first().waitFor();
    await page.getByRole("heading", { name: "Uploads" }).waitFor({ state: "detached" });
    assert.equal(user("cat", "once.txt"), "arrived");
}

async function startApp() {
    await follow(page, "Apps");
    const open = () => page.locator("button.app", { hasText: "Mirror" }).click();
    await open();
    const request = { account: "speech", partition: "main", time: "28800s", gpus: "2", gpu_type: "a100", cores: "3", memory: "1.5" };
    await fillForm(page, "launch", { ...request, "field-word": "it's $HOME" }, open);
    await loseReply("POST");
    await press(page, "Start");
    await see(page, "not known whether");
    await inspect(page, "app-form");
    const [tab] = await Promise.all([page.context().waitForEvent("page"), press(page, "Start")]);
    await see(tab, "demo1 it's $HOME");
    await tab.close();
    assert.equal(user("squeue", "-h", "-n", "app-mirror", "-o", "%a %P %l %c %m"), "speech main 8:00:00 3 1.50G");
    assert.match(user("squeue", "-h", "-n", "app-mirror", "-o", "%b"), /gpu:a100:2$/);
}

async function loseNode() {
    const node = user("squeue", "-h", "-n", "app-mirror", "-o", "%N");
    as("root", "scontrol", "update", `nodename=${node}`, "state=down", "reason=test");
    await see(page, "Its node failed");
    await page.locator(".run .badge.bad", { hasText: "node failed" }).waitFor();
    await inspect(page, "app-failed");
    await press(page, "Dismiss");
    await page.locator(".run").waitFor({ state: "detached" });
}

const sweep = await arrayPage();
await resubmitTask(sweep);
await history();
await searchAndRerun(sweep);
await composer();
await upload();
await startApp();
await loseNode();
await finish();
