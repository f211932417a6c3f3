// The first page: notices, what is free, and what one has running.
import { useApi } from "../api";
import { count, moment, size, span } from "../format";
import { Await, Card, Notice, Page, useMe, type View } from "../parts";
import type { Jobs, Node, Nodes, Status } from "../types";
import { JobTable } from "./jobs";
import { Launches } from "./launches";
import { Warnings } from "./warnings";

export const isAbsent = (node: Node): boolean => /^(not live in this rehearsal|has not joined)$/.test(node.reason);

function Tile({ node }: { node: Node }): View {
    const taken = node.used_gpus + (node.shards ? (node.used_shards / node.shards) * node.gpus : 0);
    const summary = node.works ? `${node.used_cores} of ${node.cores} cores` : node.state.replace(/\W/g, "");
    const detail = node.works
        ? `${size(node.used_megabytes * 2 ** 20)} of ${size(node.megabytes * 2 ** 20)} of memory in use`
        : node.reason;
    return (
        <li class={node.works ? "tile" : "tile off"} title={detail}>
            <strong>{node.name}</strong>
            {node.gpus > 0 && (
                <span class="gpus" role="img" aria-label={`${Math.ceil(taken)} of ${count(node.gpus, "GPU")} in use`}>
                    {Array.from({ length: node.gpus }, (_, index) => (
                        <i class={!node.works ? "off" : index + 1 <= taken ? "taken" : index < taken ? "shared" : ""} />
                    ))}
                </span>
            )}
            <span class="faint small">{summary}</span>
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
                    <i /> free <i class="shared" /> shared <i class="taken" /> in use <i class="off" /> out of service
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

function Figures({ cluster }: { cluster: Nodes }): View {
    const sum = (key: "running" | "waiting"): number =>
        cluster.partitions.reduce((total, partition) => total + partition[key], 0);
    const waits = cluster.partitions.flatMap((partition) => partition.wait_seconds ?? []);
    const wait = Math.min(...waits);
    return (
        <div class="figures">
            {cluster.gpus.map((type) => (
                <div class="card figure">
                    <span class="faint">Free {type.type} GPUs</span>
                    <strong>
                        {type.free} <small>of {type.total - type.unavailable}</small>
                    </strong>
                </div>
            ))}
            <div class="card figure">
                <span class="faint">Jobs on the cluster</span>
                <strong>
                    {sum("running")} <small>run, {sum("waiting")} wait</small>
                </strong>
            </div>
            <div class="card figure">
                <span class="faint">Shortest wait</span>
                <strong>{!waits.length ? "Not known" : wait ? span(wait) : "None"}</strong>
            </div>
        </div>
    );
}

export function Overview(): View {
    const me = useMe();
    const status = useApi<Status>("/status?brief=1", 10).data;
    const cluster = useApi<Nodes>("/nodes", 5);
    const jobs = useApi<Jobs>(me.operator ? null : "/jobs?limit=6", 5).data;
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
            {status?.maintenance.map((window) => (
                <Notice tone="warn">
                    <strong>Maintenance</strong> of {window.nodes} from {moment(window.start)} until{" "}
                    {moment(window.end)}. {window.reason}
                </Notice>
            ))}
            {!me.operator && !me.cluster.personal && <Warnings />}
            <Await from={cluster}>{(found) => <Figures cluster={found} />}</Await>
            {!me.operator && <Launches onlyActive />}
            {jobs && (
                <Card title="Your jobs" actions={<a href="/jobs">All, and past ones</a>}>
                    <JobTable jobs={jobs.jobs} />
                </Card>
            )}
            {cluster.data && <Map cluster={cluster.data} />}
        </Page>
    );
}
