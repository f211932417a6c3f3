// Every GPU as it is now, and who waits for one.
import { useApi } from "../api";
import { count, jobLink, moment, now, span } from "../format";
import { Await, Badge, Card, Empty, Meter, Page, Table, Tabs, type Tone, useMe, type View } from "../parts";
import { rawQuery, setView } from "../router";
import type { Gpu, GpuJob, Gpus, Node, Nodes } from "../types";
import { BYTES, figure, PERCENT } from "../units";
import { describeNodeState } from "./node-tiles";

const TONES: Record<Gpu["state"], Tone> = {
    free: "good",
    used: "info",
    shared: "info",
    disabled: "bad",
    down: "plain",
};

export const gpuLink = (node: string, index: number | string): string => `/gpus/${node}/${index}`;
/** An unused GPU has a reason only if it is booked. */
const isBooked = (gpu: Gpu): boolean => gpu.state === "free" && Boolean(gpu.reason);
const toneOf = (gpu: Gpu): Tone => (isBooked(gpu) ? "plain" : TONES[gpu.state]);
export const describeState = (gpu: Gpu): string =>
    isBooked(gpu) ? "booked" : gpu.state === "used" ? "in use" : gpu.state;
export const GpuState = ({ gpu }: { gpu: Gpu }): View => <Badge tone={toneOf(gpu)}>{describeState(gpu)}</Badge>;

export function timeLeft(end: number | null): string {
    const seconds = Math.max((end ?? 0) - now(), 0);
    const unit = seconds > 3 * 86400 ? 86400 : seconds > 3600 ? 3600 : 1;
    return end ? `${span(Math.round(seconds / unit) * unit)} left` : "";
}

export const describeMemory = ({ sample }: Gpu): string =>
    figure(BYTES, sample?.memory) + (sample?.memory_size ? ` of ${BYTES.show(sample.memory_size)}` : "");

/** The slices or shares that a further job could get. A GPU with a reason is not open to every job. */
const freeParts = ({ slices, shares, reason }: Gpu): number =>
    slices?.length
        ? slices.filter((slice) => slice.state === "free" && !reason).length
        : shares?.used && !reason
          ? shares.total - shares.used
          : 0;

/** Such as "3 slices free", or "" for a GPU that jobs get whole. */
export function describeParts(gpu: Gpu): string {
    const part = gpu.slices?.length ? "slice" : gpu.shares?.used && "share";
    return part ? `${count(freeParts(gpu), part)} free` : "";
}

export const Gauge = ({ label, percent }: { label: string; percent?: number | null }): View => (
    <div class="gauge">
        <span class="number">{figure(PERCENT, percent)}</span>
        {typeof percent === "number" && <Meter label={label} percent={percent} />}
    </div>
);

/** Its owner can open a job's page, and an administrator the part about its GPUs. */
export function JobNumber({ job, number, user }: Pick<GpuJob, "job" | "number" | "user">): View {
    const me = useMe();
    if (user === me.user) return <a href={jobLink(job)}>{job}</a>;
    return me.administrator ? <a href={`/jobs/${number}`}>{job}</a> : <>{job}</>;
}

export const StandIns = (): View =>
    useMe().cluster.stand_in ? (
        <p class="faint small">This is a rehearsal: its GPUs and their figures are stand-ins.</p>
    ) : null;

function Cell({ gpu, withType }: { gpu: Gpu; withType: boolean }): View {
    const users = [...new Set(gpu.jobs.map((job) => job.user))];
    const { busy, temperature, throttled } = gpu.sample ?? {};
    const isHeld = gpu.state === "used" || gpu.state === "shared";
    const holder = users.length === 1 ? users[0] : describeState(gpu);
    const isThrottled = Boolean(throttled) && gpu.state !== "disabled";
    const detail =
        (gpu.state === "disabled" && gpu.reason) || describeParts(gpu) || (isHeld && timeLeft(gpu.end)) || gpu.reason;
    const hint = [
        `${gpu.node}, GPU ${gpu.index}: ${gpu.type ?? ""} ${describeState(gpu)}`,
        gpu.reason,
        describeParts(gpu),
        ...gpu.jobs.map((job) => `Job ${job.job} of ${job.user} (${job.project}) ${timeLeft(job.end)}`),
        gpu.sample?.memory !== undefined && `Memory: ${describeMemory(gpu)}`,
    ];
    return (
        <a
            class={`cell ${isThrottled ? "warn" : toneOf(gpu)}`}
            href={gpuLink(gpu.node, gpu.index)}
            title={hint.filter(Boolean).join("\n")}
        >
            <span>
                <span class="unseen">{gpu.node} GPU </span>
                <span class="faint">{gpu.index}</span> <b>{holder}</b>
            </span>
            {withType && <span>{gpu.type}</span>}
            <span class={detail === describeParts(gpu) ? "faint parts" : "faint"}>{detail || "\u00a0"}</span>
            {gpu.sample && (
                <span>
                    {figure(PERCENT, busy)}
                    {temperature !== undefined && ` ${Math.round(temperature)}°C`}
                </span>
            )}
            {isThrottled && <strong>throttled</strong>}
            {isHeld && busy !== undefined && <Meter label="Busy" percent={busy} />}
        </a>
    );
}

/** CLOSED has the nodes that take no new jobs. */
function NodeRows({ gpus, all, closed }: { gpus: Gpu[]; all: Gpu[]; closed: Map<string, Node> }): View {
    const isMixed = (node: string): boolean =>
        new Set(all.filter((gpu) => gpu.node === node).map((gpu) => gpu.type)).size > 1;
    const isAllDown = (own: Gpu[]): boolean => own.every((gpu) => gpu.state === "down" && !gpu.jobs.length);
    const describeClosed = (node?: Node): View =>
        node ? (
            <span class="small">
                <Badge tone="warn">{node.maintenance ? "maintenance" : describeNodeState(node)}</Badge> {node.reason}
            </span>
        ) : null;
    const byNode = new Map<string, Gpu[]>();
    for (const gpu of gpus) byNode.set(gpu.node, [...(byNode.get(gpu.node) ?? []), gpu]);
    if (!gpus.length) return <Empty>There is no such GPU now.</Empty>;
    return (
        <ul class="node-rows">
            {[...byNode].map(([node, own]) => (
                <li key={node}>
                    <div>
                        <a href={`/nodes/${node}`}>
                            <strong>{node}</strong>
                        </a>
                        <span class="faint small">{[...new Set(own.map((gpu) => gpu.type))].join(", ")}</span>
                        {own[0]?.owner && <span class="faint small">owned by {own[0].owner}</span>}
                        {!isAllDown(own) && describeClosed(closed.get(node))}
                    </div>
                    {isAllDown(own) ? (
                        <p class="faint">
                            {count(own.length, "GPU")} down{own[0]?.reason && `: ${own[0].reason}`}
                        </p>
                    ) : (
                        <ul class="cells">
                            {own.map((gpu) => (
                                <li key={gpu.index}>
                                    <Cell gpu={gpu} withType={isMixed(node)} />
                                </li>
                            ))}
                        </ul>
                    )}
                </li>
            ))}
        </ul>
    );
}

/** A sliced GPU counts as its slices, since no job gets it whole. */
function Totals({ gpus }: { gpus: Gpu[] }): View {
    const devices = gpus.flatMap((gpu) =>
        gpu.slices?.length
            ? gpu.slices.map(({ type, state }) => ({
                  kind: `${type} slices`,
                  state: state === "free" && gpu.reason ? "booked" : state,
                  shares: 0,
              }))
            : { kind: `${gpu.type ?? ""} GPUs`, state: isBooked(gpu) ? "booked" : gpu.state, shares: freeParts(gpu) },
    );
    return (
        <div class="figures">
            {[...new Set(devices.map((device) => device.kind))].map((kind) => {
                const own = devices.filter((device) => device.kind === kind);
                const number = (...states: string[]): number =>
                    own.filter(({ state }) => states.includes(state)).length;
                const out = number("disabled", "down");
                const shares = own.reduce((sum, device) => sum + device.shares, 0);
                return (
                    <div class="card figure">
                        <span class="faint">{kind}</span>
                        <strong>
                            {number("free")} <small>free</small>
                        </strong>{" "}
                        <span class="faint small">
                            {number("used", "shared")} in use{shares > 0 && `, with ${count(shares, "share")} free`}
                            {number("booked") > 0 && `, ${number("booked")} booked`}
                            {out > 0 && `, ${out} out of service`}
                        </span>
                        <Meter label={`${kind} in use`} percent={(100 * number("used", "shared")) / own.length} />
                    </div>
                );
            })}
        </div>
    );
}

const describeWaiting = ({ jobs, gpus, blocked, since }: Gpus["waiting"][number]): View => (
    <>
        {jobs > 0 && (
            <div>
                {count(jobs, "job")} in line for {count(gpus, "GPU")}
                {since > 0 && `, for ${span(now() - since)} so far`}
            </div>
        )}
        {blocked > 0 && (
            <div class="faint">{count(blocked, "job")} waiting for a limit, a hold, a start time or another job</div>
        )}
    </>
);

const Waiting = ({ cluster }: { cluster: Gpus }): View => (
    <Card title="Who waits">
        <Table
            label="Who waits"
            rows={cluster.waiting}
            empty={cluster.private ? "You have no job that waits for a GPU." : "Nobody waits for a GPU."}
            columns={{
                User: (row) => <span class="name">{row.user}</span>,
                Jobs: describeWaiting,
                "Next start": (row) => (row.start && row.start > now() ? `by ${moment(row.start)}` : ""),
            }}
        />
    </Card>
);

function Everything({ cluster }: { cluster: Gpus }): View {
    const me = useMe();
    const nodes = useApi<Nodes>("/nodes", 5).data?.nodes ?? [];
    const closed = new Map(nodes.filter((node) => !node.works).map((node) => [node.name, node]));
    const filters: Record<string, (gpu: Gpu) => boolean> = {
        All: () => true,
        Free: (gpu) => (gpu.state === "free" && !isBooked(gpu)) || freeParts(gpu) > 0,
        ...(!me.operator && { Yours: (gpu: Gpu) => gpu.jobs.some((job) => job.user === me.user) }),
        Idle: (gpu) => gpu.state === "used" && (gpu.sample?.busy ?? 100) < 5,
        Trouble: (gpu) =>
            gpu.state === "disabled" || gpu.state === "down" || closed.has(gpu.node) || Boolean(gpu.sample?.throttled),
    };
    const chosen = Object.keys(filters).find((name) => name.toLowerCase() === rawQuery("show")) ?? "All";
    if (!cluster.gpus.length)
        return (
            <Card>
                <Empty>This cluster has no GPUs.</Empty>
            </Card>
        );
    return (
        <>
            <div class="gpu-summary short-table">
                <Totals gpus={cluster.gpus} />
                <Waiting cluster={cluster} />
            </div>
            <Card>
                <Tabs
                    names={Object.keys(filters)}
                    chosen={chosen}
                    onChoose={(name) => setView({ show: name === "All" ? "" : name.toLowerCase() })}
                />
                <NodeRows
                    gpus={cluster.gpus.filter((gpu) => filters[chosen]?.(gpu))}
                    all={cluster.gpus}
                    closed={closed}
                />
                <p class="faint small">
                    The percentage says how busy a GPU is.
                    {cluster.private && " This site shows you only your own jobs."}
                </p>
                <StandIns />
            </Card>
        </>
    );
}

export const GpusPage = (): View => (
    <Page title="GPUs">
        <Await from={useApi<Gpus>("/gpus", 5)}>{(cluster) => <Everything cluster={cluster} />}</Await>
    </Page>
);
