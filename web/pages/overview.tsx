// The first page: notices, what is free, and what one has running.
import { useApi } from "../api";
import { count, moment, size, span } from "../format";
import { Await, Card, Notice, Page, Table, useMe, type View } from "../parts";
import type { Devices, Jobs, Node, Nodes, Status } from "../types";
import { JobTable } from "./jobs";
import { Launches } from "./launches";
import { WaitingRequests } from "./requests";
import { Warnings } from "./warnings";

export const isAbsent = (node: Node): boolean => /^(not live in this rehearsal|has not joined)$/.test(node.reason);

export const describeGpusOut = (node: Node): string[] =>
    node.gpus_out.map(({ index, state, reason }) =>
        state === "returning"
            ? `GPU ${index} returns when the node is next idle`
            : `GPU ${index} is out of service: ${reason}`,
    );

function summarize(node: Node): string {
    if (!node.responding) return "not responding";
    if (node.maintenance) return "in maintenance";
    return node.works ? `${node.used_cores} of ${node.cores} cores` : node.state.replace(/\W/g, "");
}

/** Such as "2 of 6 h100, 1 of 14 h100_1g.10gb slices". A GPU of which a job has a share is in use. */
export const describeUse = (node: Node): string =>
    [
        ...node.gpu_types.map(({ type, total, used, shared = 0 }) => `${used + shared} of ${total} ${type}`.trim()),
        ...node.slice_types.map(({ type, total, used }) => `${used} of ${total} ${type} slices`),
    ].join(", ");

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

function Map({ cluster }: { cluster: Nodes }): View {
    const present = cluster.nodes.filter((node) => !isAbsent(node));
    const absent = cluster.nodes.length - present.length;
    const isRehearsal = useMe().cluster.stand_in;
    return (
        <Card
            title="Nodes"
            actions={
                <span class="gpus legend small faint">
                    <i /> free <i class="shared" /> shared <i class="taken" /> in use <i class="off" /> not available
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

const Free = ({ of, noun }: { of: Nodes["gpus"][number]; noun: string }): View => (
    <div class="card figure">
        <span class="faint">
            Free {of.type} {noun}
        </span>
        <strong>
            {of.free} <small>of {of.total - of.unavailable} in service</small>
        </strong>
    </div>
);

function Figures({ cluster }: { cluster: Nodes }): View {
    const sum = (key: "running" | "waiting"): number =>
        cluster.partitions.reduce((total, partition) => total + partition[key], 0);
    return (
        <div class="figures">
            {cluster.gpus.map((type) => (
                <Free of={type} noun="GPUs" />
            ))}
            {cluster.slices.map((type) => (
                <Free of={type} noun="slices" />
            ))}
            <div class="card figure">
                <span class="faint">Jobs on the cluster</span>
                <strong>
                    {sum("running")} <small>run, {sum("waiting")} wait</small>
                </strong>
            </div>
        </div>
    );
}

function describeWait(partition: Nodes["partitions"][number]): string {
    if (!partition.open) return "Closed: no job starts";
    if (partition.wait_seconds === null) return partition.nodes ? "Not known" : "No node takes jobs";
    return partition.wait_seconds ? `Up to ${span(Math.ceil(partition.wait_seconds / 60) * 60)}` : "None";
}

function Waits({ cluster }: { cluster: Nodes }): View {
    return (
        <Card title={cluster.gpus.length ? "Wait for one GPU" : "Wait for one core"}>
            <Table
                label="Waits"
                rows={cluster.partitions}
                columns={{
                    Partition: (partition) => partition.name,
                    "Expected wait": describeWait,
                    "For a job of": (partition) => span(partition.job_seconds),
                    "Jobs waiting": (partition) => partition.waiting,
                }}
                empty="The site has no partitions."
            />
        </Card>
    );
}

export function Overview(): View {
    const me = useMe();
    const status = useApi<Status>("/status?brief=1", 10).data;
    const cluster = useApi<Nodes>("/nodes", 5);
    const jobs = useApi<Jobs>(me.operator ? null : "/jobs?limit=6&arrays=1", 5).data;
    return (
        <Page
            title="Overview"
            actions={
                !me.operator && (
                    <>
                        <a class="button" href="/compose">
                            New job
                        </a>
                        <a class="button primary" href="/apps">
                            Start an app
                        </a>
                    </>
                )
            }
        >
            {status?.incidents.map(
                (incident) =>
                    !incident.ended && (
                        <Notice tone="bad">
                            <strong>{incident.title}</strong> {incident.text}
                        </Notice>
                    ),
            )}
            {status?.services.map(
                (service) =>
                    (service.state === "down" || service.state === "degraded") && (
                        <Notice tone={service.state === "down" ? "bad" : "warn"}>
                            <strong>{service.title}:</strong> {service.detail}
                        </Notice>
                    ),
            )}
            {status?.maintenance
                .filter((window) => window.active || !window.every)
                .map((window) => (
                    <Notice tone="warn">
                        <strong>Maintenance</strong> of {window.nodes} from {moment(window.start)} until{" "}
                        {moment(window.end)}
                        {window.every && `, and again every ${window.every}`}. {window.reason}
                    </Notice>
                ))}
            {!me.operator && !me.cluster.personal && <Warnings />}
            {!me.cluster.personal && (me.administrator || me.leads.length > 0) && <WaitingRequests />}
            <Await from={cluster}>{(found) => <Figures cluster={found} />}</Await>
            {!me.operator && <Launches onlyActive />}
            {jobs && (
                <Card title="Your jobs" actions={<a href="/jobs">All, and past ones</a>}>
                    <JobTable jobs={jobs.jobs} />
                </Card>
            )}
            {cluster.data && <Waits cluster={cluster.data} />}
            {Boolean(cluster.data?.nodes.length) && cluster.data && <Map cluster={cluster.data} />}
        </Page>
    );
}
