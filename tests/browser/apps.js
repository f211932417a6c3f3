// apps.js APP: works in that app, as its user would.
import assert from "node:assert/strict";
import { as, finish, follow, picture, portal, press, see, signUp, startApp, tarn, until, visitor } from "./browser.js";

const demo = () => visitor(tarn("portal", "url", "--user", "demo1"));

async function runCell(tab, kernel, code, result) {
    await tab.locator(".jp-LauncherCard[data-category=Notebook]:visible").getByTitle(kernel).click();
    await tab.getByText(new RegExp(`^${kernel.source.replace(/[$^]/g, "")}.* \\| Idle`)).waitFor();
    await tab.locator(".jp-Cell .cm-content:visible").fill(code);
    await tab.keyboard.press("Shift+Enter");
    await tab.locator(".jp-OutputArea-output", { hasText: result }).waitFor();
}

async function browseScratch(tab) {
    const entry = (name) => tab.locator(".jp-DirListing-itemText").getByText(name, { exact: true });
    as("abyron", "bash", "-lc", 'echo 1 >"$SCRATCH/loss.txt"');
    await tab.locator(".jp-BreadCrumbs-home").click();
    await entry("home").waitFor();
    await picture(tab, "jupyter-places");
    await entry("scratch").dblclick();
    await entry("loss.txt").waitFor();
    assert.equal(await tab.evaluate(async () => (await fetch("/api/contents/scratch/loss.txt", { method: "DELETE", headers: { "X-XSRFToken": document.cookie.match(/_xsrf=([^;]*)/)[1] } })).status), 204);
}

const apps = {
    async jupyter() {
        const { page } = await signUp("scholar");
        const own = JSON.stringify({ argv: ["true"], language: "python", display_name: "Mine for ARCH" });
        for (const architecture of ["x86_64", "aarch64"])
            as("abyron", "sh", "-c", 'mkdir -p "$0"; echo "$1" >"$0/kernel.json"', `.local/share/jupyter/kernels/mine-${architecture}`, own.replace("ARCH", architecture));
        const first = await startApp(page, "JupyterLab");
        await see(first, "Mine for aarch64");
        assert.equal(await first.getByText("Mine for x86_64").count(), 0);
        await runCell(first, /^Python/, "import os; kept = 6 * 7; print(os.environ['SLURMD_NODENAME'], os.environ['USER'])", "scholar-l000 abyron");
        await picture(first, "jupyter");
        await first.locator(".lm-TabBar-addButton:visible").click();
        await runCell(first, /^R$/, 'cat(sum(1:100), Sys.getenv("SLURM_JOB_NAME"))', "5050 app-jupyter");
        await browseScratch(first);
        await first.getByRole("menuitem", { name: "File" }).click();
        await first.getByRole("menuitem", { name: "Log Out" }).click();
        // Jupyter first asks for a name for each new notebook.
        const save = first.getByRole("button", { name: "Rename and Save" });
        await until(async () => (await save.click({ timeout: 1000 }).catch(() => {}), first.url() === `${portal}/apps`));
        await first.close();
        const [again] = await Promise.all([page.context().waitForEvent("page"), follow(page, "Open")]);
        await again.locator("#jp-main-dock-panel").waitFor();
        assert.equal(await again.evaluate(async () => (await (await fetch("/api/kernels")).json()).length), 2);
        return page;
    },

    async vscode() {
        as("demo1", "sh", "-c", "echo >notes.md");
        const page = await demo();
        const tab = await startApp(page, "VS Code");
        await tab.getByRole("treeitem", { name: "notes.md" }).dblclick();
        await tab.locator(".editor-instance .view-lines").click();
        await tab.keyboard.insertText("# Written on a node");
        await tab.keyboard.press("Control+s");
        await until(() => as("demo1", "cat", "notes.md") === "# Written on a node");
        await tab.getByRole("button", { name: /^Open Preview to the Side/ }).click();
        await tab.frameLocator("iframe.webview").frameLocator("#active-frame").getByRole("heading", { name: "Written on a node" }).waitFor();
        await picture(tab, "vscode");
        return page;
    },

    async desktop() {
        const page = await demo();
        const tab = await startApp(page, "Desktop");
        const colours = (canvas) => new Set(new Uint32Array(canvas.getContext("2d").getImageData(0, 0, 1200, 700).data.buffer)).size;
        await until(async () => (await tab.locator("#noVNC_container canvas").evaluate(colours)) > 500);
        await until(async () => {
            await tab.mouse.click(640, 400);
            await tab.keyboard.press("Control+Alt+t");
            await tab.waitForTimeout(3000);
            await tab.keyboard.type("hostname | tee typed\n");
            return as("demo1", "sh", "-c", "sleep 1; cat typed 2>/dev/null || true") === "scholar-l000";
        });
        await picture(tab, "desktop");
        return page;
    },

    async tensorboard() {
        as("demo1", "mkdir", "-p", "runs");
        const page = await demo();
        await see(await startApp(page, "TensorBoard"), "/home/demo1/runs");
        return page;
    },
};

const page = await apps[process.argv[2]]();
await press(page, "Stop");
await page.getByRole("link", { name: "Open" }).waitFor({ state: "detached" });
await finish();
