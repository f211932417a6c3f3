// chores.js [STEP...]: everyday tasks with jobs, files, the terminal and apps, at the edges where they can go wrong.
import assert from "node:assert/strict";
import { as, finish, follow, inspect, portal, press, see, tarn, until } from "./browser.js";
import { control, fillForm, submit } from "./controls.js";
import { readPlain, runSteps, signedIn } from "./steps.js";

const name = `v${process.pid}`;
tarn("user", "add", name, "--email", `${name}@example.org`, "--project", "blue");
const shell = (script) => as(name, "bash", "-lec", script);
const page = await signedIn(name);
const openApp = async (title) => (await page.goto(`${portal}/apps`), page.locator("button.app", { hasText: title }).click());
const startApp = async () => (await Promise.all([page.context().waitForEvent("page"), press(page, "Start")]))[0];

await runSteps({
    async largeArray() {
        const array = shell("sbatch --parsable --hold --array=1-196 --wrap true");
        await page.goto(portal);
        await page.getByRole("row", { name: array }).getByText("196 waiting").waitFor();
        await inspect(page, "array-waits");
        await follow(page, "Jobs");
        await page.getByRole("columnheader", { name: "Submitted" }).waitFor();
        await readPlain(page.locator("tbody"), "held by its owner");
        assert.equal(await page.locator("tbody tr").count(), 1);
        shell(`scancel ${array}`);
    },

    async longLog() {
        const job = shell("sbatch --parsable --wrap 'seq 200000'");
        await page.goto(`${portal}/jobs/${job}`);
        await see(page, `This is the end of /home/${name}/slurm-${job}.out`);
        const link = page.getByRole("link", { name: "Download all of it" });
        assert.equal(await link.evaluate(async ({ href }) => (await (await fetch(href)).text()).split("\n").length), 200001);
        await page.getByRole("link", { name: "Resubmit", exact: true }).waitFor();
    },

    async jobOfSrun() {
        const job = shell("srun -Q printenv SLURM_JOB_ID");
        await Promise.all([page.waitForResponse(/\/script$/), page.goto(`${portal}/jobs/${job}`)]);
        await readPlain(page.locator(".findings"), `Job ${job}`);
        assert.equal(await page.getByRole("link", { name: /Resubmit/ }).count(), 0);
    },

    async moveAndSave() {
        shell("mkdir -p work/sub; cd work; touch one two; echo old >text; ln text link");
        await page.goto(`${portal}/files?path=work`);
        await press(page, "Rename one");
        await submit(await fillForm(page, "rename", { name: "sub/" }), "Rename");
        await press(page, "Rename two");
        await fillForm(page, "rename", { name: "sub" });
        await press(page, "Rename");
        await readPlain(page.getByRole("alert"), "That name is taken");
        await press(page, "Close");
        await until(() => shell("ls work/sub") === "one");
        await follow(page, "text");
        await control(page, "code").fill("new\n");
        await submit(page.locator("form[name=editor]"), "Save");
        assert.equal(shell("cat work/link"), "new");
    },

    async purgedName() {
        const path = `"$SCRATCH/$(printf 'caf\\351')"`;
        shell(`echo kept >${path}`);
        tarn("purge", "--as-of", "in 29 days");
        await Promise.all([page.waitForResponse(/\/purge\/seen$/), page.goto(portal)]);
        tarn("purge", "--as-of", "in 60 days");
        shell(`test ! -e ${path}`);
        await follow(page, "Storage");
        await press(page, "Bring it back");
        await until(() => shell(`cat ${path} 2>/dev/null || :`) === "kept");
    },

    async networkCut() {
        await follow(page, "Terminal");
        const terminal = page.frameLocator("iframe");
        await terminal.getByText(`${name}@`).first().waitFor();
        await page.route(/\/terminals\/\d+\?columns/, (route) => route.abort());
        await terminal.locator("textarea").pressSequentially("ls");
        await see(terminal, "The connection is lost");
        await page.unrouteAll();
        await terminal.locator("textarea").pressSequentially("srun -Q --gpus=1 sleep 600\n");
        await until(() => shell("squeue -h --me -t running -n sleep") !== "");
        const [question] = await Promise.all([page.waitForEvent("dialog"), press(page, "Close")]);
        assert.match(question.message(), /ends srun, and your interactive job with it/);
        await until(() => shell("squeue -h --me") === "");
    },

    async appFolder() {
        as("root", "sh", "-c", `echo '{version: 1, title: Place, fields: {at: {label: Folder, folder: true}}, run: "echo $at"}' >place.yaml; tarn app add place.yaml`);
        await openApp("Place");
        await see(page, "The partition long gives up to 2 d");
        await control(page, "field-at").fill("~/tpyo");
        await press(page, "Start");
        await readPlain(page.getByRole("alert"), /Folder: .*tpyo/);
        await control(page, "field-at").fill("$SCRATCH");
        const tab = await startApp();
        await tab.getByRole("heading", { name: "Place has ended" }).waitFor();
        await press(tab, "Log");
        await tab.getByRole("log").getByText(`/scratch/${name}`).waitFor();
        await press(tab, "Dismiss");
        await see(tab, "That session was stopped");
        await tab.close();
        shell("grep -q scratch .local/state/tarn-apps/lab/*.log");
    },

    async appCountsDown() {
        const other = as("demo2", "sbatch", "--parsable", "--cpus-per-task=8", "--gpus=1", "--time=20", "--wrap", "sleep 600");
        await until(() => as("demo2", "squeue", "-h", "-j", other, "-o", "%T") === "RUNNING");
        await openApp("Mirror");
        await (await startApp()).close();
        await readPlain(page.locator(".run"), /It should start within (1\d|2\d) min/);
        await inspect(page, "app-counts-down");
        await press(page, "Stop");
        as("demo2", "scancel", other);
    },
});
await finish();
