// The whole cluster over time.
import { useApi } from "../api";
import { Chart } from "../chart";
import { Await, Card, Page, type View } from "../parts";
import { type Period, PeriodBar, PeriodContext, usePeriod } from "../period";
import { peak, timesOf, useSeries, valuesOf } from "../series";
import type { Gpus, Series } from "../types";
import { BYTES, NUMBER, PERCENT, SECONDS, WATTS } from "../units";
import { EventList, useEvents } from "./events";
import { linesOf } from "./gpu-charts";
import { StandIns } from "./gpus";
import { FullnessChart } from "./node";

function TypeChart({ type, period }: { type: string; period: Period }): View {
    const { data } = useSeries(`kind=gpu&combine=1&type=${encodeURIComponent(type)}`, period);
    if (!data) return null;
    const lines = linesOf(data.series[0], { busy: "Busy" });
    return <Chart title={`${type} GPUs busy`} unit={PERCENT} times={timesOf(data)} lines={lines} />;
}

function GpuCharts({ queue, types, period }: { queue: Series; types: string[]; period: Period }): View {
    const { data } = useSeries("kind=gpu&combine=1", period);
    const counts = linesOf(
        queue.series[0],
        { gpus_allocated: "In use", gpus_out: "Out of service", gpus: "All" },
        "gpus",
    );
    const [all] = data?.series ?? [];
    const times = data ? timesOf(data) : [];
    return (
        <>
            <Chart title="GPUs that jobs have" unit={NUMBER} times={timesOf(queue)} lines={counts} />
            {data && <Chart title="GPUs busy" unit={PERCENT} times={times} lines={linesOf(all, { busy: "Busy" })} />}
            {types.length > 1 && types.map((type) => <TypeChart key={type} type={type} period={period} />)}
            {data && (
                <Chart title="Power of the GPUs" unit={WATTS} times={times} lines={linesOf(all, { power: "Drawn" })} />
            )}
        </>
    );
}

function QueueCharts({ queue }: { queue: Series }): View {
    const [cluster] = queue.series;
    const times = timesOf(queue);
    return (
        <>
            <Chart
                title="Jobs"
                unit={NUMBER}
                times={times}
                lines={linesOf(cluster, { running: "Running", waiting: "Waiting" })}
            />
            <Chart
                title="Waits of the jobs in the queue"
                unit={SECONDS}
                times={times}
                lines={linesOf(cluster, { wait_mean: "Wait", wait_longest: "Longest" })}
            />
        </>
    );
}

function StorageCharts({ period }: { period: Period }): View {
    const { data } = useSeries("kind=area", period);
    if (!data?.series.length) return null;
    const lines = data.series.flatMap((area) => linesOf(area, { used: area.name }));
    return (
        <>
            <Chart title="Storage used" unit={BYTES} times={timesOf(data)} lines={lines} />
            <FullnessChart title="Storage full" of={data} />
        </>
    );
}

export function ClusterHistory(): View {
    const period = usePeriod();
    const present = useApi<Gpus>("/gpus").data;
    const queue = useSeries("kind=cluster", period);
    const types = [...new Set(present?.gpus.map((gpu) => gpu.type ?? ""))];
    return (
        <Page title="History">
            <PeriodContext.Provider value={period}>
                <PeriodBar period={period} />
                <Await from={queue}>
                    {(found) => (
                        <div class="charts">
                            {Boolean(types.length || peak(valuesOf(found.series[0], "gpus"))) && (
                                <GpuCharts queue={found} types={types.filter(Boolean)} period={period} />
                            )}
                            <QueueCharts queue={found} />
                            <StorageCharts period={period} />
                        </div>
                    )}
                </Await>
                <StandIns />
                <EventList events={useEvents("", period)} withNodes />
                {Boolean(present?.machines.length) && (
                    <Card title="Each machine">
                        <nav class="row machines" aria-label="Machines">
                            {present?.machines.map((name) => (
                                <a href={`/nodes/${name}${location.search}`}>{name}</a>
                            ))}
                        </nav>
                    </Card>
                )}
            </PeriodContext.Provider>
        </Page>
    );
}
