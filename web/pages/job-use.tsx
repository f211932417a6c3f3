// What a job used over time, with each of its GPUs apart.
import type { ComponentChildren } from "preact";
import { useEffect, useState } from "preact/hooks";
import { useApi } from "../api";
import { Chart } from "../chart";
import { moment, now, sentence } from "../format";
import { Badge, Card, Empty, Table, type View } from "../parts";
import { type Period, PeriodBar, PeriodContext, readPeriod } from "../period";
import type { Span, Values } from "../plot";
import { setView, viewOf } from "../router";
import { known, mean, peak, usePeriodApi, valuesOf } from "../series";
import type { GpuUse, Series, Subject, Why } from "../types";
import { BYTES, CELSIUS, CORES, figure, PERCENT, WATTS } from "../units";
import { GpuCharts } from "./gpu-charts";
import { Gauge, gpuLink, StandIns } from "./gpus";

/** A GPU stands out if it is this many percentage points from the median of the job's others. */
const APART = 20;
/** It also does if it was throttled for this percentage of the time. */
const THROTTLED = 5;
/** Times with GPUs that are at most this many seconds apart are one attempt. */
const PAUSE_MAX = 30;
const LINES_MAX = 8;
const POINTS_IN_ALL = 6000;

interface Use {
    cpu: { at: number; bytes: number; millicores: number | null }[];
    gpu: { at: number; node: string; percent: number | null }[];
}
type JobGpus = Series & { gpus: GpuUse[] };

/** `tarn why` gives its times as ISO 8601 text. */
const secondsOf = (at?: string | number): number => (at ? Math.floor(Date.parse(String(at)) / 1000) : 0);

const isUseOf = (use: GpuUse, gpu: Subject): boolean => use.node === gpu.node && String(use.gpu) === gpu.name;

const meanOf = (gpu: Subject, name: string): number | null => mean(valuesOf(gpu, name), valuesOf(gpu, "covered"));

function median(values: number[]): number {
    const sorted = [...values].sort((a, b) => a - b);
    return mean(sorted.slice((sorted.length - 1) >> 1, (sorted.length >> 1) + 1)) ?? NaN;
}

/** Returns how each GPU differs from the job's others, or "". The one that all others wait for may be the busiest. */
function findStragglers(gpus: Subject[], isShared: boolean): string[] {
    const busy = gpus.map((gpu) => meanOf(gpu, "busy"));
    return gpus.map((gpu, place) => {
        if ((meanOf(gpu, "throttled") ?? 0) >= THROTTLED) return "throttled";
        const others = known(busy.filter((_, other) => other !== place));
        const lead = (busy[place] ?? NaN) - median(others);
        const isNear = (value: number): boolean => Math.abs(value - (busy[place] ?? NaN)) < APART;
        if (isShared || 2 * others.filter(isNear).length >= others.length) return "";
        return lead <= -APART ? "less busy" : lead >= APART && others.length > 1 ? "busier" : "";
    });
}

/** The sampling of a job slows down as it ages. A pause of several times the usual one becomes a gap. */
function withGaps<T extends { at: number }>(points: T[], start: number): (T | { at: number })[] {
    return points.flatMap((point, index) => {
        const last = points[index - 1]?.at ?? point.at;
        return point.at - last > 3 * Math.max(120, (point.at - start) / 60) ? [{ at: last + 1 }, point] : [point];
    });
}

function CpuCharts({ use, why, start }: { use: Use; why: Why; start: number }): View {
    const points = withGaps(use.cpu, start);
    const times = points.map((point) => point.at);
    const cores: Values = points.map((point) =>
        "bytes" in point && point.millicores !== null ? point.millicores / 1000 : null,
    );
    const bytes: Values = points.map((point) => ("bytes" in point ? point.bytes : null));
    const covered = times.map((at, index) => at - (times[index - 1] ?? at - 1));
    const lines = (values: Values, limit: number) => [
        { label: "Used", values, covered },
        ...(limit ? [{ label: "Requested", values: times.map(() => limit), isLimit: true }] : []),
    ];
    return (
        <>
            <Chart title="Cores busy" unit={CORES} times={times} lines={lines(cores, Number(why.details.cores))} />
            <Chart
                title="Memory"
                unit={BYTES}
                times={times}
                lines={lines(bytes, Number(why.details.megabytes) * 2 ** 20)}
            />
        </>
    );
}

/** For a job of which the history has no single GPUs, the meter's figure for each node. */
function NodeMeans({ use, start }: { use: Use; start: number }): View {
    return (
        <>
            {[...new Set(use.gpu.map((point) => point.node))].slice(0, LINES_MAX).map((node) => {
                const points = withGaps(
                    use.gpu.filter((point) => point.node === node),
                    start,
                );
                const values = points.map((point) => ("percent" in point ? point.percent : null));
                const times = points.map((point) => point.at);
                return (
                    <Chart
                        title={`GPUs busy on ${node}`}
                        unit={PERCENT}
                        times={times}
                        lines={[{ label: "Busy", values }]}
                    />
                );
            })}
        </>
    );
}

function GpuTable({ data, verdicts, period }: { data: JobGpus; verdicts: string[]; period: Period }): View {
    const rows = data.series.map((gpu, place) => ({ ...gpu, verdict: verdicts[place] }));
    const timeOf = (gpu: Subject): string => {
        const own = data.gpus.filter((use) => isUseOf(use, gpu));
        return `${Math.min(...own.map((use) => use.from)) - 300}-${Math.max(...own.map((use) => use.until)) + 300}`;
    };
    return (
        <Card title={rows.length > 1 ? `Each of its ${rows.length} GPUs` : "Its GPU"}>
            <div class="tall-table">
                <Table
                    label="Each GPU"
                    rows={rows.sort((a, b) => Number(!a.verdict) - Number(!b.verdict))}
                    empty=""
                    columns={{
                        GPU: (gpu) => (
                            <span class="name">
                                <a href={`${gpuLink(gpu.node, gpu.name)}?zoom=${timeOf(gpu)}`}>
                                    {gpu.node}, GPU {gpu.name}
                                </a>{" "}
                                {gpu.verdict && <Badge tone="warn">{gpu.verdict}</Badge>}
                            </span>
                        ),
                        Busy: (gpu) => (
                            <Gauge label={`${gpu.node}, GPU ${gpu.name} busy`} percent={meanOf(gpu, "busy")} />
                        ),
                        "-#Most memory": (gpu) => figure(BYTES, peak(valuesOf(gpu, "memory"))),
                        "-#Power": (gpu) => figure(WATTS, meanOf(gpu, "power")),
                        "-#Hottest": (gpu) => figure(CELSIUS, peak(valuesOf(gpu, "temperature_peak"))),
                        "-#Throttled": (gpu) => figure(PERCENT, meanOf(gpu, "throttled")),
                    }}
                />
            </div>
            {period.isZoomed && (
                <p class="faint small">
                    These figures are for the time that the charts show, {period.span.map(moment).join(" to ")}.
                </p>
            )}
            {data.gpus.some((use) => use.shared) && (
                <p class="faint small">
                    The job has a slice or a share. These figures are the whole GPU's, with other jobs' use.
                </p>
            )}
            <StandIns />
        </Card>
    );
}

/** The times in which the job ran, oldest first. A requeued job has several. */
function attemptsOf(uses: GpuUse[], why: Why | undefined, runs: boolean): Span[] {
    const present = Math.ceil(now());
    const spans = uses.map((use): Span => [use.from, use.until]);
    const start = secondsOf(why?.details.start);
    if (start) spans.push([start, Math.max(runs ? present : secondsOf(why?.details.end), start)]);
    const attempts: Span[] = [];
    for (const [from, until] of spans.sort((a, b) => a[0] - b[0])) {
        const last = attempts.at(-1);
        if (last && from <= last[1] + PAUSE_MAX) last[1] = Math.max(last[1], until);
        else attempts.push([from, until]);
    }
    // The history knows a start only to within one sample.
    const last = attempts.at(-1);
    if (last && start) last[0] = start;
    return attempts;
}

/** Leaves out the GPUs that the job had only in other attempts. */
function keepAttempt(data: JobGpus, [from, until]: Span): JobGpus {
    const gpus = data.gpus.filter((use) => use.from <= until && use.until >= from);
    return { ...data, gpus, series: data.series.filter((gpu) => gpus.some((use) => isUseOf(use, gpu))) };
}

function AttemptChoice({ attempts, chosen }: { attempts: Span[]; chosen: number }): View {
    const choose = (event: Event): void => setView({ show: (event.target as HTMLSelectElement).value, zoom: "" });
    return (
        <select name="attempt" aria-label="Attempt" value={chosen + 1} onChange={choose}>
            {attempts.map(([from], place) => (
                <option value={place + 1}>
                    Attempt {place + 1} of {attempts.length}, from {moment(from)}
                </option>
            ))}
        </select>
    );
}

/**
 * CHILDREN come between the table of GPUs and the charts. WHY describes the attempt that runs or ran last. Without it, as
 * for a job that waits again or is somebody else's, this shows only what the history has of its GPUs.
 */
export function JobUse(props: { id: string; why?: Why; runs?: boolean; children?: ComponentChildren }): View {
    const { id, why } = props;
    const [uses, setUses] = useState<GpuUse[]>([]);
    const runs = props.runs ?? uses.some((each) => each.running);
    const attempts = attemptsOf(uses, why, runs);
    const asked = Number(viewOf("show")) - 1;
    const chosen = attempts[asked] ? asked : attempts.length - 1;
    const isLast = chosen === attempts.length - 1;
    const attempt = attempts[chosen] ?? [Math.floor(now()), 0];
    const [start] = attempt;
    const period = readPeriod([start, Math.max(attempt[1], start + 60)]);
    const whole = attempts.length ? `from=${start - 1}${isLast ? "" : `&until=${attempt[1]}`}` : "";
    const devices = Math.max(Number(why?.details.gpus) || 1, uses.length / Math.max(attempts.length, 1));
    const points = Math.round(Math.min(Math.max(POINTS_IN_ALL / devices, 60), 360));
    const { data: metered, error } = useApi<Use>(why ? `/jobs/${id}/use` : null, runs ? 15 : 0);
    // The meter keeps only the last attempt.
    const use = isLast ? metered : undefined;
    const { data: all } = usePeriodApi<JobGpus>(`/jobs/${id}/gpus?points=${points}`, {
        ...period,
        query: period.isZoomed ? period.query : whole,
        refresh: runs ? 30 : 0,
    });
    useEffect(() => void (all && setUses(all.gpus)), [all]);
    const data = all && keepAttempt(all, attempt);
    const gpus = data?.series ?? [];
    const hasGpus = data && gpus.length > 0;
    const verdicts = findStragglers(gpus, Boolean(data?.gpus.some((each) => each.shared)));
    const named = gpus.filter((_, place) => gpus.length <= LINES_MAX || verdicts[place]).slice(0, LINES_MAX);
    const hasOneNode = gpus.every((gpu) => gpu.node === gpus[0]?.node);
    const describe = (gpu: Subject) => ({
        label: hasOneNode ? `GPU ${gpu.name}` : `GPU ${gpu.name} of ${gpu.node}`,
        colour: Math.max(named.indexOf(gpu), 0),
        isMuted: !named.includes(gpu),
    });
    const nothing = `Nothing was measured${runs ? " yet. The first figures come within a minute." : "."}`;
    return (
        <PeriodContext.Provider value={period}>
            {attempts.length > 1 && (
                <div class="row">
                    <AttemptChoice attempts={attempts} chosen={chosen} />
                </div>
            )}
            {hasGpus && <GpuTable data={data} verdicts={verdicts} period={period} />}
            {props.children}
            {hasGpus || (use && (use.cpu.length || use.gpu.length || period.isZoomed)) ? (
                <section class="stack">
                    <h2>Use over time</h2>
                    <PeriodBar period={period} />
                    <div class="charts">
                        {hasGpus ? (
                            <GpuCharts of={data} describe={describe} />
                        ) : (
                            use && <NodeMeans use={use} start={start} />
                        )}
                        {use && why && <CpuCharts use={use} why={why} start={start} />}
                    </div>
                </section>
            ) : (
                why && (
                    <Card title="Use over time">
                        <Empty>{use ? nothing : sentence(error ?? "Loading…")}</Empty>
                    </Card>
                )
            )}
        </PeriodContext.Provider>
    );
}
