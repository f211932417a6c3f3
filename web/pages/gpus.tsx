// Every GPU as it is now, and who waits for one.
import { useApi } from "../api";
import { count, jobLink, moment, now, span } from "../format";
import { Await, Badge, Card, Empty, Meter, Page, Table, Tabs, type Tone, useMe, type View } from "../parts";
import { rawQuery, setView } from "../router";
import type { Gpu, GpuJob, Gpus } from "../types";
import { BYTES, figure, PERCENT } from "../units";

const TONES: Record<Gpu["state"], Tone> = {
    free: "good",
    used: "info",
    shared: "info",
    disabled: "bad",
    down: "plain",
};

export const gpuLink = (node: string, index: number | string): string => `/gpus/${node}/${index}`;
export const describeState = (gpu: Gpu): string => (gpu.state === "used" ? "in use" : gpu.state);
export const GpuState = ({ gpu }: { gpu: Gpu }): View => <Badge tone={TONES[gpu.state]}>{describeState(gpu)}</Badge>;

export function timeLeft(end: number | null): string {
    const seconds = Math.max((end ?? 0) - now(), 0);
    const unit = seconds > 3 * 86400 ? 86400 : seconds > 3600 ? 3600 : 1;
    return end ? `${span(Math.round(seconds / unit) * unit)} left` : "";
}

export const describeMemory = ({ sample }: Gpu): string =>
    figure(BYTES, sample?.memory) + (sample?.memory_size ? ` of ${BYTES.show(sample.memory_size)}` : "");

/** Such as "3/7 slices" where three are in use, or "" for a GPU that jobs get whole. */
export function describeParts({ slices, shares }: Gpu): string {
    if (slices?.length)
        return `${slices.filter((slice) => slice.state === "used").length}/${count(slices.length, "slice")}`;
    return shares?.used ? `${shares.used}/${count(shares.total, "share")}` : "";
}

export const Gauge = ({ label, percent }: { label: string; percent?: number | null }): View => (
    <div class="gauge">
        <span class="number">{figure(PERCENT, percent)}</span>
        {typeof percent === "number" && <Meter label={label} percent={percent} />}
    </div>
);

/** Only its owner can open a job's page. */
export const JobNumber = ({ job, user }: Pick<GpuJob, "job" | "user">): View =>
    user === useMe().user ? <a href={jobLink(job)}>{job}</a> : <>{job}</>;

export const StandIns = (): View =>
    useMe().cluster.stand_in ? (
        <p class="faint small">This is a rehearsal: its GPUs and their figures are stand-ins.</p>
    ) : null;

function Cell({ gpu }: { gpu: Gpu }): View {
    const users = [...new Set(gpu.jobs.map((job) => job.user))];
    const { busy, temperature, throttled } = gpu.sample ?? {};
    const isHeld = gpu.state === "used" || gpu.state === "shared";
    const holder = users.length === 1 ? users[0] : describeState(gpu);
    const detail =
        (throttled && gpu.state !== "disabled" ? "throttled" : describeParts(gpu)) ||
        (isHeld ? timeLeft(gpu.end) : "") ||
        gpu.reason;
    const hint = [
        `${gpu.node}, GPU ${gpu.index}: ${gpu.type ?? ""} ${describeState(gpu)}`,
        gpu.reason,
        describeParts(gpu),
        ...gpu.jobs.map((job) => `Job ${job.job} of ${job.user} (${job.project}) ${timeLeft(job.end)}`),
        gpu.sample?.memory !== undefined && `Memory: ${describeMemory(gpu)}`,
    ];
    return (
        <a
            class={`cell ${detail === "throttled" ? "warn" : TONES[gpu.state]}`}
            href={gpuLink(gpu.node, gpu.index)}
            title={hint.filter(Boolean).join("\n")}
        >
            <span>
                <span class="unseen">{gpu.node} GPU </span>
                <span class="faint">{gpu.index}</span> <b>{holder}</b>
            </span>
            <span class="faint">{detail || "\u00a0"}</span>
            {gpu.sample && (
                <span>
                    {figure(PERCENT, busy)}
                    {temperature !== undefined && ` ${Math.round(temperature)}°C`}
                </span>
            )}
            {isHeld && busy !== undefined && <Meter label="Busy" percent={busy} />}
        </a>
    );
}

function NodeRows({ gpus }: { gpus: Gpu[] }): View {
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
                    </div>
                    {own.every((gpu) => gpu.state === "down" && !gpu.jobs.length) ? (
                        <p class="faint">
                            {count(own.length, "GPU")} down{own[0]?.reason && `: ${own[0].reason}`}
                        </p>
                    ) : (
                        <ul class="cells">
                            {own.map((gpu) => (
                                <li key={gpu.index}>
                                    <Cell gpu={gpu} />
                                </li>
                            ))}
                        </ul>
                    )}
                </li>
            ))}
        </ul>
    );
}

function Totals({ gpus }: { gpus: Gpu[] }): View {
    return (
        <div class="figures">
            {[...new Set(gpus.map((gpu) => gpu.type))].map((type) => {
                const number = (...states: string[]): number =>
                    gpus.filter((gpu) => gpu.type === type && states.includes(gpu.state)).length;
                const out = number("disabled", "down");
                return (
                    <div class="card figure">
                        <span class="faint">{type} GPUs</span>
                        <strong>
                            {number("free")}{" "}
                            <small>
                                free, {number("used", "shared")} in use{out > 0 && `, ${out} out of service`}
                            </small>
                        </strong>
                    </div>
                );
            })}
        </div>
    );
}

const Waiting = ({ cluster }: { cluster: Gpus }): View => (
    <Card title="Who waits">
        <Table
            label="Who waits"
            rows={cluster.waiting}
            empty={cluster.private ? "You have no job that waits for a GPU." : "Nobody waits for a GPU."}
            columns={{
                User: (row) => <span class="name">{row.user}</span>,
                "#Jobs": (row) => row.jobs,
                "#GPUs": (row) => row.gpus,
                "-#Cannot start yet": (row) => row.blocked || "",
                For: (row) => (row.since ? span(now() - row.since) : ""),
                "-Next start": (row) => (row.start && row.start > now() ? `by ${moment(row.start)}` : ""),
            }}
        />
    </Card>
);

function Everything({ cluster }: { cluster: Gpus }): View {
    const me = useMe();
    const filters: Record<string, (gpu: Gpu) => boolean> = {
        All: () => true,
        Free: (gpu) =>
            gpu.state === "free" ||
            (gpu.state === "shared" &&
                (gpu.slices?.some((slice) => slice.state === "free") ||
                    (gpu.shares?.used ?? 0) < (gpu.shares?.total ?? 0))),
        ...(!me.operator && { Yours: (gpu: Gpu) => gpu.jobs.some((job) => job.user === me.user) }),
        Idle: (gpu) => gpu.state === "used" && (gpu.sample?.busy ?? 100) < 5,
        Trouble: (gpu) => gpu.state === "disabled" || gpu.state === "down" || Boolean(gpu.sample?.throttled),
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
            <Totals gpus={cluster.gpus} />
            <Card>
                <Tabs
                    names={Object.keys(filters)}
                    chosen={chosen}
                    onChoose={(name) => setView({ show: name === "All" ? "" : name.toLowerCase() })}
                />
                <NodeRows gpus={cluster.gpus.filter((gpu) => filters[chosen]?.(gpu))} />
                <p class="faint small">
                    The percentage says how busy a GPU is.
                    {cluster.private && " This site shows you only your own jobs."}
                </p>
                <StandIns />
            </Card>
            <Waiting cluster={cluster} />
        </>
    );
}

export const GpusPage = (): View => (
    <Page title="GPUs">
        <Await from={useApi<Gpus>("/gpus", 5)}>{(cluster) => <Everything cluster={cluster} />}</Await>
    </Page>
);
