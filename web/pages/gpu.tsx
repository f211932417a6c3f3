// One GPU: what it does now, and its figures, jobs and events over time.
import { useApi } from "../api";
import { Chart } from "../chart";
import { Await, Card, Details, Empty, Page, type View } from "../parts";
import { PeriodBar, PeriodContext, usePeriod } from "../period";
import { timesOf, useSeries } from "../series";
import type { Gpu, Gpus, Series } from "../types";
import { BYTES, CELSIUS, COUNT, figure, PERCENT, type Unit, WATTS } from "../units";
import { EventList, marksOf, PastJobs, useEvents } from "./events";
import { linesOf } from "./gpu-charts";
import { describeMemory, GpuState, StandIns } from "./gpus";
import { Holders } from "./node";

const CHARTS: [string, Unit, Record<string, string>][] = [
    ["Busy", PERCENT, { busy: "Busy" }],
    ["Memory", BYTES, { memory: "Used", memory_size: "Size" }],
    ["Power", WATTS, { power: "Drawn" }],
    ["Temperature", CELSIUS, { temperature: "Temperature", temperature_peak: "Hottest" }],
    ["Time slowed down", PERCENT, { throttled: "Throttled", capped: "At power limit" }],
    ["Errors", COUNT, { corrected: "Corrected", uncorrected: "Uncorrected", xids: "Xids" }],
];

function Now({ gpu }: { gpu: Gpu }): View {
    const { sample } = gpu;
    const limit = sample?.power_limit ? ` of ${WATTS.show(sample.power_limit)}` : "";
    return (
        <div class="halves">
            <Card title="Now">
                <Holders gpu={gpu} />
                {sample ? (
                    <Details
                        rows={{
                            Busy: figure(PERCENT, sample.busy),
                            Memory: describeMemory(gpu),
                            Power: figure(WATTS, sample.power) + limit,
                            Temperature: figure(CELSIUS, sample.temperature) + (sample.throttled ? ", throttled" : ""),
                        }}
                    />
                ) : (
                    <p class="faint">Its node has sent no recent figures.</p>
                )}
            </Card>
            <Card title="Device">
                <Details
                    rows={{
                        Node: <a href={`/nodes/${gpu.node}`}>{gpu.node}</a>,
                        Type: gpu.type,
                        Model: sample?.product,
                        UUID: sample?.uuid,
                        "PCI bus": sample?.bus_id,
                        Slices: gpu.slices?.map((slice) => slice.type).join(", "),
                    }}
                />
                <StandIns />
            </Card>
        </div>
    );
}

const Charts = ({ of, marks }: { of: Series; marks: number[] }): View => (
    <div class="charts">
        {CHARTS.map(([title, unit, names]) => (
            <Chart
                {...{ title, unit, marks }}
                times={timesOf(of)}
                lines={linesOf(of.series[0], names, "memory_size")}
            />
        ))}
    </div>
);

/** A GPU that has left the cluster still has its history. */
function History({ node, index, isPresent }: { node: string; index: number; isPresent: boolean }): View {
    const period = usePeriod();
    const series = useSeries(`kind=gpu&node=${node}&name=${index}`, period);
    const events = useEvents(node, period);
    if (!isPresent && !series.data?.series.length) return null;
    return (
        <PeriodContext.Provider value={period}>
            <PeriodBar period={period} />
            <Await from={series}>{(found) => <Charts of={found} marks={marksOf(events, index)} />}</Await>
            <div class="halves">
                <PastJobs node={node} gpu={index} period={period} />
                <EventList events={events} gpu={index} />
            </div>
        </PeriodContext.Provider>
    );
}

export function GpuPage({ node, index }: { node: string; index: string }): View {
    const present = useApi<Gpus>(`/gpus?node=${node}`, 5);
    const gpu = present.data?.gpus.find((each) => String(each.index) === index);
    const absent = (
        <Card>
            <Empty>
                The cluster has no such GPU now. <a href="/gpus">GPUs</a> lists them all.
            </Empty>
        </Card>
    );
    return (
        <Page title={`${node}, GPU ${index}`} actions={gpu && <GpuState gpu={gpu} />}>
            <Await from={present}>{() => (gpu ? <Now gpu={gpu} /> : absent)}</Await>
            {/^\d+$/.test(index) && <History node={node} index={Number(index)} isPresent={Boolean(gpu)} />}
        </Page>
    );
}
