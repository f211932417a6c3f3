// What a job used over time, with each of its GPUs apart.
import { useApi } from "../api";
import { Chart } from "../chart";
import { now, sentence } from "../format";
import { Badge, Card, Empty, Table, type View } from "../parts";
import { PeriodBar, PeriodContext, readPeriod } from "../period";
import type { Span, Values } from "../plot";
import { known, mean, peak, usePeriodApi, valuesOf } from "../series";
import type { GpuUse, Series, Subject, Why } from "../types";
import { BYTES, CELSIUS, CORES, figure, PERCENT, WATTS } from "../units";
import { GpuCharts } from "./gpu-charts";
import { Gauge, gpuLink, StandIns } from "./gpus";

/** A GPU stands out if it is this many percentage points from the median of the job's others. */
const APART = 20;
/** It also does if it was throttled for this percentage of the time. */
const THROTTLED = 5;
const LINES_MAX = 8;
const POINTS_IN_ALL = 6000;

interface Use {
    cpu: { at: number; bytes: number; millicores: number | null }[];
    gpu: { at: number; node: string; percent: number | null }[];
}
type JobGpus = Series & { gpus: GpuUse[] };

/** `tarn why` gives its times as ISO 8601 text. */
const secondsOf = (at?: string | number): number => Math.floor(Date.parse(String(at)) / 1000);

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

function GpuTable({ data, verdicts }: { data: JobGpus; verdicts: string[] }): View {
    const rows = data.series.map((gpu, place) => ({ ...gpu, verdict: verdicts[place] }));
    const timeOf = (gpu: Subject): string => {
        const own = data.gpus.filter((use) => use.node === gpu.node && String(use.gpu) === gpu.name);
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
            {data.gpus.some((use) => use.shared) && (
                <p class="faint small">
                    The job has a slice or a share. These figures are the whole GPU's, with other jobs' use.
                </p>
            )}
            <StandIns />
        </Card>
    );
}

export function JobUse({ id, why, runs }: { id: string; why: Why; runs: boolean }): View {
    const start = secondsOf(why.details.start) || Math.floor(now());
    const whole: Span = [start, Math.max((!runs && secondsOf(why.details.end)) || Math.ceil(now()), start + 60)];
    const period = readPeriod(whole);
    const devices = Number(why.details.gpus) || 1;
    const points = Math.round(Math.min(Math.max(POINTS_IN_ALL / devices, 60), 360));
    const { data: use, error } = useApi<Use>(`/jobs/${id}/use`, runs ? 15 : 0);
    const { data } = usePeriodApi<JobGpus>(`/jobs/${id}/gpus?points=${points}`, { ...period, refresh: runs ? 30 : 0 });
    const gpus = data?.series ?? [];
    if (!use || (!use.cpu.length && !use.gpu.length && !gpus.length && !period.isZoomed))
        return (
            <Card title="Use over time">
                <Empty>
                    {use
                        ? `Nothing was measured${runs ? " yet. The first figures come within a minute." : "."}`
                        : sentence(error ?? "Loading…")}
                </Empty>
            </Card>
        );
    const verdicts = findStragglers(gpus, Boolean(data?.gpus.some((each) => each.shared)));
    const named = gpus.filter((_, place) => gpus.length <= LINES_MAX || verdicts[place]).slice(0, LINES_MAX);
    const hasOneNode = gpus.every((gpu) => gpu.node === gpus[0]?.node);
    const describe = (gpu: Subject) => ({
        label: hasOneNode ? `GPU ${gpu.name}` : `GPU ${gpu.name} of ${gpu.node}`,
        colour: Math.max(named.indexOf(gpu), 0),
        isMuted: !named.includes(gpu),
    });
    return (
        <PeriodContext.Provider value={period}>
            <section class="stack">
                <h2>Use over time</h2>
                <PeriodBar period={period} />
                {data && gpus.length > 0 && <GpuTable data={data} verdicts={verdicts} />}
                <div class="charts">
                    {data && gpus.length > 0 ? (
                        <GpuCharts of={data} describe={describe} />
                    ) : (
                        <NodeMeans use={use} start={start} />
                    )}
                    <CpuCharts use={use} why={why} start={start} />
                </div>
            </section>
        </PeriodContext.Provider>
    );
}
