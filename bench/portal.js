// The measurements of bench/portal that need a browser.
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import http2 from "node:http2";
import net from "node:net";
import { text } from "node:stream/consumers";
import { setTimeout } from "node:timers/promises";
import { as, follow, press, see, startApp, tarn, visitor } from "../tests/browser/browser.js";

const MINUTE = 60_000;
const median = (values) => Math.round(values.sort((a, b) => a - b)[values.length >> 1]);
const linkOf = (user) => tarn("portal", "url", "--user", user);
const isUsable = (tab) => tab.locator(".jp-LauncherCard").first().click({ trial: true });

async function throughThePortal() {
    const page = await visitor(linkOf("demo1"));
    let start;
    // The pause spreads the clicks over the controller's tick.
    await isUsable(await startApp(page, "JupyterLab", () => setTimeout(2000 + Math.random() * 1000).then(() => (start = performance.now()))));
    const took = performance.now() - start;
    await press(page, "Stop");
    await page.locator(".run").waitFor({ state: "detached" });
    await page.context().close();
    return took;
}

/** On the same node, in a shell that has the module loaded, with a socket that is forwarded to the browser. */
async function byItself() {
    const home = execFileSync("find", [`${process.env.TARN_STATE}/rehearsal/sites`, "-maxdepth", "4", "-path", "*/home/demo1"], { encoding: "utf8" }).trim();
    const forward = net.createServer((near) => {
        const far = net.connect(`${home}/socket`).on("error", () => near.destroy());
        near.on("error", () => far.destroy()).pipe(far).pipe(near);
    });
    await once(forward.listen(0, "127.0.0.1"), "listening");
    const page = await visitor("about:blank");
    const shell = spawn(process.env.TARN, ["rehearse", "exec", "--user", "demo1", "--on", "gpu", "--", "bash", "-lc",
        `module load jupyter; rm -f socket; echo; read; jupyter-lab --no-browser --sock ~/socket --IdentityProvider.token= --ServerApp.allow_remote_access=1 2>/dev/null &
        until [ -S socket ]; do sleep 0.02; done; sleep 0.02; echo; read; kill $!; wait`]);
    await once(shell.stdout, "data");
    await setTimeout(2000);
    const start = performance.now();
    shell.stdin.write("\n");
    await once(shell.stdout, "data");
    await page.goto(`http://localhost:${forward.address().port}/`);
    await isUsable(page);
    const took = performance.now() - start;
    await page.context().close();
    shell.stdin.end();
    await once(shell, "exit");
    forward.close();
    return took;
}

/** All that the controller was asked, but for this count and what the nodes say. */
const countCalls = () =>
    [...as("root", "sdiag").matchAll(/^\s*REQUEST_(?!STATS)\w+ .*count:(\d+)/gm)].reduce((sum, match) => sum + Number(match[1]), 0);

/** A signed-in user on one HTTP/2 connection, as a browser keeps. */
async function connect(link) {
    const connection = http2.connect(link.origin);
    const get = async (path, headers) => {
        const stream = connection.request({ ":path": path, ...headers });
        const [answer] = await once(stream, "response");
        const body = await text(stream);
        if (answer[":status"] >= 400) throw new Error(`${path}: ${body}`);
        return answer;
    };
    const cookie = (await get(link.pathname))["set-cookie"][0].split(";")[0];
    return (path) => get(path, { cookie });
}

/** Calls a minute, while COUNT users each send what a real page sent. */
async function replay(requests, count) {
    // The links come first: on a slow machine, nginx would close the first connections as idle before the last link was made.
    const links = Array.from({ length: count }, (_, index) => new URL(linkOf(`s${index + 1}`)));
    const users = [];
    for (const link of links) users.push(await connect(link));
    const before = countCalls();
    await Promise.all(users.flatMap((get, number) => requests.map(async ({ path, at }) => {
        await setTimeout((at + number * 601) % (2 * MINUTE));
        await get(path);
    })).concat(setTimeout(2 * MINUTE)));
    return (countCalls() - before) / 2;
}

const measures = {
    async weight() {
        const page = await visitor(linkOf("demo1"));
        await see(page, "Wait for one GPU");
        await page.waitForLoadState("networkidle");
        return [await page.evaluate(() => Math.ceil(performance.getEntries().reduce((sum, entry) => sum + (entry.transferSize ?? 0), 0) / 1000))];
    },

    async jupyter() {
        const times = [[], []];
        for (let round = 0; round < 7; round++)
            for (const [side, start] of [throughThePortal, byItself].entries()) times[side].push(await start());
        return times.map(median);
    },

    async dashboards() {
        const page = await visitor(linkOf("demo1"));
        await follow(page, "Account");
        const requests = [];
        const start = performance.now();
        page.on("request", (request) => request.url().includes("/api/") && requests.push({ path: request.url().slice(process.env.PORTAL.length), at: performance.now() - start }));
        await follow(page, "Overview");
        await setTimeout(2 * MINUTE);
        await page.context().close();
        return [await replay(requests, 200), await replay(requests, 1)];
    },
};

console.log((await measures[process.argv[2]]()).join(" "));
process.exit();
