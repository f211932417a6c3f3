// One machine: its GPUs now, and its figures, jobs and events over time.
import { useApi } from "../api";
import { Chart } from "../chart";
import { size } from "../format";
import { Await, Badge, Card, Empty, Notice, Page, Table, type View } from "../parts";
import { PeriodBar, PeriodContext, usePeriod } from "../period";
import { timesOf, useSeries, valuesOf } from "../series";
import type { Gpu, Gpus, Node, Nodes, Series } from "../types";
import { BYTES, CELSIUS, figure, PERCENT, RATE, WATTS } from "../units";
import { EventList, marksOf, PastJobs, useEvents } from "./events";
import { GpuCharts, linesOf } from "./gpu-charts";
import { describeMemory, describeParts, Gauge, gpuLink, GpuState, JobNumber, StandIns, timeLeft } from "./gpus";
import { describeNodeState } from "./node-tiles";

/** The jobs on a GPU that the caller may see, or else why it has none. */
export const Holders = ({ gpu }: { gpu: Gpu }): View => (
    <div class="name">
        {gpu.jobs.map((job) => (
            <div>
                Job <JobNumber {...job} /> of {job.user}
                {job.end && ","} <span class="faint unbroken">{timeLeft(job.end)}</span>
            </div>
        ))}
        <span class="faint">
            {[describeParts(gpu), !gpu.jobs.length && timeLeft(gpu.end), gpu.reason].filter(Boolean).join(", ")}
        </span>
    </div>
);

/** How full each disk or area is. */
export function FullnessChart({ title, of, marks }: { title: string; of: Series; marks?: number[] }): View {
    const lines = of.series.map((disk) => ({
        label: disk.name,
        covered: valuesOf(disk, "covered"),
        // As in df, the blocks that are reserved for root are neither used nor free.
        values: valuesOf(disk, "used").map((used, index) => {
            const free = valuesOf(disk, "free")[index] ?? null;
            return used === null || free === null || !(used + free) ? null : (100 * used) / (used + free);
        }),
    }));
    return <Chart title={title} unit={PERCENT} times={timesOf(of)} lines={lines} marks={marks} />;
}

function MachineCharts({ of, marks }: { of: Series; marks: number[] }): View {
    const shared = { times: timesOf(of), marks };
    const [node] = of.series;
    const memory = linesOf(node, { memory: "Used", memory_size: "Size" }, "memory_size");
    return (
        <>
            <Chart title="Cores busy" unit={PERCENT} lines={linesOf(node, { cpu: "Busy" })} {...shared} />
            <Chart title="Memory" unit={BYTES} lines={memory} {...shared} />
            <Chart title="Network" unit={RATE} lines={linesOf(node, { received: "In", sent: "Out" })} {...shared} />
            <Chart
                title="Disk traffic"
                unit={RATE}
                lines={linesOf(node, { disk_read: "Read", disk_written: "Written" })}
                {...shared}
            />
        </>
    );
}

function History({ name, hasGpus }: { name: string; hasGpus: boolean }): View {
    const period = usePeriod();
    const gpus = useSeries(`kind=gpu&node=${name}`, period).data;
    const machine = useSeries(`kind=node&node=${name}`, period);
    const disks = useSeries(`kind=disk&node=${name}`, period).data;
    const events = useEvents(name, period);
    const marks = marksOf(events);
    return (
        <PeriodContext.Provider value={period}>
            <PeriodBar period={period} />
            <Await from={machine}>
                {(found) => (
                    <div class="charts">
                        {gpus && (hasGpus || gpus.series.length > 0) && (
                            <GpuCharts
                                of={gpus}
                                describe={(gpu) => ({ label: `GPU ${gpu.name}`, colour: Number(gpu.name) })}
                                marks={marks}
                            />
                        )}
                        <MachineCharts of={found} marks={marks} />
                        {disks && <FullnessChart title="Disks full" of={disks} marks={marks} />}
                    </div>
                )}
            </Await>
            <div class="halves">
                {hasGpus && <PastJobs node={name} period={period} />}
                <EventList events={events} />
            </div>
        </PeriodContext.Provider>
    );
}

const Now = ({ node, gpus }: { node: Node; gpus: Gpu[] }): View => (
    <Card
        title="Now"
        actions={
            <span class="faint small">
                Jobs have {node.used_cores} of {node.cores} cores, and {size(node.used_megabytes * 2 ** 20)} of{" "}
                {size(node.megabytes * 2 ** 20)} of memory
            </span>
        }
    >
        <Table
            label="GPUs"
            rows={gpus}
            empty="This node has no GPUs."
            columns={{
                GPU: (gpu) => (
                    <a class="unbroken" href={gpuLink(gpu.node, gpu.index)}>
                        GPU {gpu.index}
                    </a>
                ),
                "-Type": (gpu) => gpu.type,
                State: (gpu) => (
                    <div class="state-and-holders">
                        <GpuState gpu={gpu} />
                        <Holders gpu={{ ...gpu, reason: gpu.state === "down" ? "" : gpu.reason }} />
                    </div>
                ),
                Busy: (gpu) => <Gauge label={`GPU ${gpu.index} busy`} percent={gpu.sample?.busy} />,
                "-#Memory": describeMemory,
                "-#Power": (gpu) => figure(WATTS, gpu.sample?.power),
                "-#Temperature": (gpu) => (
                    <>
                        {Boolean(gpu.sample?.throttled) && <Badge tone="warn">throttled</Badge>}{" "}
                        {figure(CELSIUS, gpu.sample?.temperature)}
                    </>
                ),
            }}
        />
        <StandIns />
    </Card>
);

export function NodePage({ name }: { name: string }): View {
    const nodes = useApi<Nodes>("/nodes", 5).data;
    const present = useApi<Gpus>(`/gpus?node=${name}`, 5);
    const node = nodes?.nodes.find((each) => each.name === name);
    const gpus = present.data?.gpus ?? [];
    const isUnknown = nodes && present.data && !node && !present.data.machines.includes(name);
    return (
        <Page
            title={name}
            actions={node && <Badge tone={node.works ? "good" : "bad"}>{describeNodeState(node)}</Badge>}
        >
            {node?.reason && <Notice tone="warn">{node.reason}</Notice>}
            <Await from={present}>{() => node && <Now node={node} gpus={gpus} />}</Await>
            {isUnknown ? (
                <Card>
                    <Empty>
                        The cluster has no machine of this name. <a href="/history">History</a> lists them all.
                    </Empty>
                </Card>
            ) : (
                <History name={name} hasGpus={gpus.length > 0} />
            )}
        </Page>
    );
}
