// Looks at every page on the site of tests/e2e/busy_site.bats. $PAGES, a regular expression, chooses pages by their names.
import assert from "node:assert/strict";
import axe from "axe-core";
import { as, finish, portal, press, tarn, visitor } from "./browser.js";
import { fillAbsentNodes, inventHistory } from "./busy-nodes.js";

const [student, leader, project, long] = process.argv.slice(2);
const VIEWS = [
    { view: "phone-dark", width: 360, colorScheme: "dark", runsAxe: true },
    { view: "phone-light", width: 360, colorScheme: "light" },
    { view: "tablet", width: 800, colorScheme: "light" },
    { view: "desk-dark", width: 1280, colorScheme: "dark" },
    { view: "desk-light", width: 1280, colorScheme: "light", runsAxe: true },
];
const faults = [];

/** Runs in the page. Only code may scroll sideways: a table that does hides its last columns. */
function findOverflow() {
    const found = document.documentElement.scrollWidth > innerWidth ? ["the page scrolls sideways"] : [];
    for (const box of document.querySelectorAll(".card, .notice, .tile, dialog, :is(.frame, .status) .scroll"))
        if (box.scrollWidth > box.clientWidth + 1)
            found.push(`${box.scrollWidth - box.clientWidth} px stick out of "${box.ariaLabel ?? box.textContent.slice(0, 40)}"`);
    return found;
}

async function look(page, name) {
    await page.locator("h1").waitFor();
    // What a page has loaded may start further loads.
    for (let round = 0; round < 3; round++) {
        await page.waitForFunction(() => !document.querySelector(".loading, [aria-busy=true]"));
        await page.waitForTimeout(200);
    }
    await page.evaluate(axe.source);
    for (const { view, width, colorScheme, runsAxe } of VIEWS) {
        await page.emulateMedia({ colorScheme });
        await page.setViewportSize({ width, height: 800 });
        await page.evaluate(() => new Promise((resolve) => requestAnimationFrame(() => requestAnimationFrame(resolve))));
        if (process.env.SCREENSHOTS) await page.screenshot({ path: `${process.env.SCREENSHOTS}/${name}-${view}.png`, fullPage: true });
        for (const fault of await page.evaluate(findOverflow)) faults.push(`${name}, ${view}: ${fault}`);
        if (!runsAxe) continue;
        const { violations } = await page.evaluate(() => window.axe.run({ iframes: false, resultTypes: ["violations"] }));
        for (const { id, nodes } of violations) faults.push(`${name}, ${view}: ${id}: ${nodes[0].html.slice(0, 200)}`);
    }
}

/** PAGES has an address for each name, or an address and what to do there. Without a USER, nobody is signed in. */
async function tour(role, user, pages) {
    const chosen = Object.entries(pages).filter(([name]) => new RegExp(process.env.PAGES ?? "").test(`${role}-${name}`));
    if (!chosen.length) return;
    const page = await visitor(user && tarn("portal", "url", ...(user === "root" ? [] : ["--user", user])));
    await fillAbsentNodes(page);
    for (const [name, steps] of chosen) {
        const [address, act] = [steps].flat();
        await page.goto(portal + address);
        await act?.(page);
        await look(page, `${role}-${name}`);
    }
    await page.context().close();
}

/** The accounting lacks a job that is held, and the queue soon forgets one that has ended. */
function jobNamed(name) {
    const [id] = (as(student, "squeue", "-ho", "%F", "--name", name) || as(student, "sacct", "-nXPo", "jobid", "--name", name)).split("\n");
    assert.match(id, /^\d+$/);
    return id;
}

const folder = `/home/${student}/experiments`;
const pressing = (name) => (page) => press(page, name);
const openApp = async (page) => {
    await page.locator("button.app", { hasText: "Mirror" }).click();
    await page.getByText("It runs as a job").waitFor();
};
const checkLongPath = async (page) => {
    await page.getByLabel("Script", { exact: true }).fill(`#!/bin/bash\npython ${long}.py\n`);
    await page.getByText(`${long}.py does not exist`).waitFor();
};
const onPhone = (act) => async (page) => {
    await page.setViewportSize({ width: 360, height: 800 });
    await act(page);
};
const seeTrash = onPhone(async (page) => {
    tarn("purge", "--as-of", "in 100 days");
    await page.reload();
    const path = await page.getByRole("region", { name: "Items" }).getByText(`${long}.tar`).boundingBox();
    assert(path.width > 250, `a path has ${path.width} px`);
});
const seeWaits = onPhone(async (page) => {
    const wait = await page.getByRole("cell", { name: /^up to/ }).first().boundingBox();
    assert(wait.x + wait.width <= 360);
    assert.doesNotMatch(await page.locator(".services").innerText(), /Up 0\.00%/);
});
const seeCopy = onPhone(async (page) => {
    const button = page.getByRole("button", { name: "Copy" }).first();
    await button.waitFor();
    assert(await button.evaluate((element) => element.checkVisibility({ checkOpacity: true })));
});

inventHistory();
await tour("student", student, {
    overview: "/",
    menu: ["/", onPhone(pressing("Menu"))],
    jobs: "/jobs",
    "past-jobs": "/jobs?show=month",
    job: `/jobs/${jobNamed(long)}`,
    "failed-job": `/jobs/${jobNamed("evaluate")}`,
    "waiting-job": `/jobs/${jobNamed(`summarize-${long}`)}`,
    array: `/jobs/${jobNamed("sweep")}`,
    compose: ["/compose", checkLongPath],
    apps: "/apps",
    "app-form": ["/apps", openApp],
    endpoints: "/endpoints",
    terminal: "/terminal",
    files: `/files?path=${folder}`,
    editor: `/edit?path=${folder}/${long}.csv`,
    notebook: `/view?path=${folder}/results.ipynb`,
    backups: `/backups?path=${folder}`,
    storage: ["/storage", seeTrash],
    usage: "/usage",
    limits: "/limits",
    projects: "/projects",
    requests: "/requests",
    "new-request": "/requests?kind=gpu-hours",
    request: "/requests/2",
    gpus: "/gpus",
    gpu: "/gpus/rg01/0",
    node: "/nodes/rg01?range=24h",
    history: "/history?range=24h",
    account: "/account",
});
await tour("newcomer", "newcomer", { overview: "/", jobs: "/jobs" });
await tour("leader", leader, { overview: "/", project: `/projects/${project}`, requests: "/requests", request: "/requests/1", usage: "/usage", report: "/report" });
await tour("administrator", "administrator", {
    jobs: "/jobs?show=all",
    projects: "/projects",
    project: `/projects/${project}`,
    limits: "/limits",
    report: "/report",
    nodes: "/admin",
    ...Object.fromEntries(["Incidents", "People", "Leaving", "Audit log"].map((tab) => [tab.toLowerCase().replace(" ", "-"), ["/admin", pressing(tab)]])),
});
await tour("root", "root", { overview: "/" });
await tour("visitor", undefined, { "sign-in": "/", "sign-up": "/signup", status: ["/status", seeWaits], guide: ["/guide/first-job.html", seeCopy] });
await finish();
assert.deepEqual(faults, []);
