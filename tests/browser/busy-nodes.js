// Makes a rehearsal with three live nodes look like one in which all 26 are live and busy. The browser gives each absent node
// the answers of a live one, so those nodes are stand-ins. The history of the charts is made up too.
import { deliver, HOUR, NOW } from "./history.js";

const ABSENT = "not live in this rehearsal";
const DRAINED = "rg17";
const REASON = "a fan of the power supply is being replaced";

/** The same for a node every time, and in no visible order. */
const modelOf = (name, live) => live[(Number(name.slice(2)) ** 3 % 11) % live.length];

function fillNodes(cluster) {
    const live = cluster.nodes.filter((node) => node.reason !== ABSENT);
    const nodes = cluster.nodes.map((node) => (live.includes(node) ? node : { ...modelOf(node.name, live), name: node.name }));
    Object.assign(nodes.find((node) => node.name === DRAINED), { works: false, state: "draining", reason: REASON });
    const working = nodes.filter((node) => node.works);
    const free = working.reduce((sum, node) => sum + node.free_gpus, 0);
    const partitions = cluster.partitions.map((each) => ({ ...each, running: Math.round((each.running * nodes.length) / live.length) }));
    return { ...cluster, nodes, partitions, gpus: [{ ...cluster.gpus[0], free, unavailable: 8 * (nodes.length - working.length) }] };
}

function fillGpus(cluster) {
    const live = [...new Set(cluster.gpus.filter((gpu) => gpu.reason !== ABSENT).map((gpu) => gpu.node))];
    const twinOf = ({ node, index }) => cluster.gpus.find((gpu) => gpu.node === modelOf(node, live) && gpu.index === index);
    return { ...cluster, gpus: cluster.gpus.map((gpu) => (gpu.reason === ABSENT ? { ...twinOf(gpu), node: gpu.node } : gpu)) };
}

export async function fillAbsentNodes(page) {
    await page.addInitScript(`const [ABSENT, DRAINED, REASON] = ${JSON.stringify([ABSENT, DRAINED, REASON])};
        const modelOf = ${modelOf};
        const fills = { "/api/v1/nodes": ${fillNodes}, "/api/v1/gpus": ${fillGpus} };
        const realFetch = fetch;
        window.fetch = async (path, options) => {
            const response = await realFetch(path, options);
            return fills[path] && response.ok ? Response.json(fills[path](await response.json())) : response;
        };`);
}

export function inventHistory() {
    const wave = (hour, phase) => 0.6 + 0.3 * Math.sin(hour / 3 + phase) + 0.08 * Math.sin(hour * 2.3 + phase * 5);
    const sampleAt = (hour) => ({
        at: NOW - hour * HOUR,
        seconds: HOUR,
        gpus: Array.from({ length: 8 }, (_, index) => {
            const load = wave(hour, index / 4);
            return { index, type: "h200", busy: 100 * load, power: 700 * load, temperature: 40 + 40 * load, memory: 2 ** 37 * load };
        }),
        cluster: { running: Math.round(90 * wave(hour, 1)), waiting: Math.round(300 * wave(hour, 2)) },
    });
    deliver("rg01", Array.from({ length: 48 }, (_, hour) => sampleAt(48 - hour)));
}
