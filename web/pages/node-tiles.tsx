// A tile for each node, with a box for each of its GPUs.
import { count, size } from "../format";
import { Card, useMe, type View } from "../parts";
import type { Devices, Node, Nodes } from "../types";

export const isAbsent = (node: Node): boolean => /^(not live in this rehearsal|has not joined)$/.test(node.reason);

export const describeGpusOut = (node: Node): string[] =>
    node.gpus_out.map(({ index, state, reason }) =>
        state === "returning"
            ? `GPU ${index} returns when the node is next idle`
            : `GPU ${index} is out of service: ${reason}`,
    );

/** Such as "2 of 6 h100, 1 of 14 h100_1g.10gb slices". A GPU of which a job has a share is in use. */
export const describeUse = (node: Node): string =>
    [
        ...node.gpu_types.map(({ type, total, used, shared = 0 }) => `${used + shared} of ${total} ${type}`.trim()),
        ...node.slice_types.map(({ type, total, used }) => `${used} of ${total} ${type} slices`),
    ].join(", ");

const STATES: Record<string, string> = {
    mixed: "partly in use",
    allocated: "in use",
    completing: "in use",
    planned: "idle",
    inval: "invalid",
    maint: "maintenance",
};

/** Slurm's state in plain words, and without the signs that it appends. */
export function describeNodeState({ state }: Node): string {
    const word = state.replace(/[^a-z_].*/, "");
    return STATES[word] ?? word.replaceAll("_", " ");
}

function summarize(node: Node): string {
    if (!node.responding) return "not responding";
    if (node.maintenance) return "in maintenance";
    return node.works ? `${node.used_cores} of ${node.cores} cores` : describeNodeState(node);
}

function Boxes({ node, devices, noun }: { node: Node; devices: Devices; noun: string }): View {
    const { type, total, used, shared = 0, free } = devices;
    // A GPU can be unused and still not free: its node may be reserved, or out of cores or memory.
    const classOf = (index: number): string => {
        if (!node.works) return "off";
        if (index < used) return "taken";
        if (index < used + shared) return "shared";
        return index < used + shared + free ? "" : "off";
    };
    const label = `${used + shared} of ${count(total, `${type} ${noun}`.trim())} in use, ${free} free`;
    return (
        <>
            {(node.gpu_types.length > 1 || node.slice_types.length > 0) && <span class="small">{type}</span>}
            <span class={noun === "slice" ? "gpus slices" : "gpus"} role="img" aria-label={label}>
                {Array.from({ length: total }, (_, index) => (
                    <i class={classOf(index)} />
                ))}
            </span>
        </>
    );
}

function Tile({ node }: { node: Node }): View {
    const detail = node.works
        ? `${size(node.used_megabytes * 2 ** 20)} of ${size(node.megabytes * 2 ** 20)} of memory in use`
        : node.reason;
    return (
        <li class={node.works ? "tile" : "tile off"} title={detail}>
            <a href={`/nodes/${node.name}`}>
                <strong>{node.name}</strong>
            </a>
            {node.gpu_types.map((devices) => devices.total > 0 && <Boxes node={node} devices={devices} noun="GPU" />)}
            {node.slice_types.map(
                (devices) => devices.total > 0 && <Boxes node={node} devices={devices} noun="slice" />,
            )}
            <span class="faint small">{summarize(node)}</span>
            {node.gpus_out.length > 0 && (
                <span class="faint small" title={describeGpusOut(node).join("\n")}>
                    {count(node.gpus_out.length, "GPU")} out of service
                </span>
            )}
        </li>
    );
}

export function NodeTiles({ cluster }: { cluster: Nodes }): View {
    const present = cluster.nodes.filter((node) => !isAbsent(node));
    const absent = cluster.nodes.length - present.length;
    const isRehearsal = useMe().cluster.stand_in;
    return (
        <Card
            title="Nodes"
            actions={
                <span class="gpus legend small faint">
                    {Object.entries({ free: "", shared: "shared", "in use": "taken", "not available": "off" }).map(
                        ([text, kind]) => (
                            <span>
                                <i class={kind} /> {text}
                            </span>
                        ),
                    )}
                </span>
            }
        >
            <ul class="tiles">
                {present.map((node) => (
                    <Tile key={node.name} node={node} />
                ))}
            </ul>
            {(absent > 0 || isRehearsal) && (
                <p class="faint small">
                    {isRehearsal && "This is a rehearsal: its GPUs are stand-ins. "}
                    {absent > 0 &&
                        `The site declares ${count(absent, "more node")}, ${isRehearsal ? "not live here" : "not joined yet"}.`}
                </p>
            )}
        </Card>
    );
}
