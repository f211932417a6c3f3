// What happened to nodes and GPUs in a period, and the jobs that had them.
import { useState } from "preact/hooks";
import type { Loaded } from "../api";
import { moment, now, span } from "../format";
import { Await, Badge, Card, Pager, Table, type Tone, useMe, type View } from "../parts";
import type { Period } from "../period";
import { usePeriodApi } from "../series";
import type { GpuUse, NodeEvent } from "../types";
import { gpuLink, JobNumber } from "./gpus";

const STEP = 15;
const ROWS_MAX = 1000;
const KINDS: Record<string, [string, Tone]> = {
    drain: ["drained", "warn"],
    down: ["down", "bad"],
    resume: ["resumed", "good"],
    disabled: ["disabled", "bad"],
    enabled: ["enabled", "good"],
    xid: ["Xid", "bad"],
    test: ["tested", "info"],
    boot: ["booted", "plain"],
};

type Events = Loaded<{ events: NodeEvent[] }>;
type Use = GpuUse & { job: number; user: string };

/** Without a node, these are the whole cluster's. */
export const useEvents = (node: string, period: Period): Events => usePeriodApi(`/events?node=${node}`, period);

/** With GPU, only its own events and those of its whole node. */
const eventsOf = (events: Events, gpu?: number): NodeEvent[] =>
    (events.data?.events ?? []).filter((event) => gpu === undefined || (event.gpu ?? gpu) === gpu);

/** The charts mark the events that tell of trouble. */
export const marksOf = (events: Events, gpu?: number): number[] =>
    eventsOf(events, gpu).flatMap((event) => (["bad", "warn"].includes(KINDS[event.kind]?.[1] ?? "") ? event.at : []));

function PagedTable<T>(props: Parameters<typeof Table<T>>[0] & { isCut: boolean }): View {
    const [wanted, setOffset] = useState(0);
    const offset = wanted < props.rows.length ? wanted : 0;
    return (
        <>
            <Table {...props} rows={props.rows.slice(offset, offset + STEP)} />
            <Pager offset={offset} step={STEP} total={props.rows.length} onMove={setOffset} />
            {props.isCut && <p class="faint small">These are only the newest. Zoom in to see earlier ones.</p>}
        </>
    );
}

export function EventList({ events, gpu, withNodes }: { events: Events; gpu?: number; withNodes?: boolean }): View {
    const describe = (event: NodeEvent): View => {
        const [word, tone] = KINDS[event.kind] ?? [event.kind, "plain"];
        return (
            <span class="name">
                <Badge tone={tone}>{word}</Badge> {withNodes && <a href={`/nodes/${event.node}`}>{event.node}</a>}{" "}
                {event.gpu !== null && gpu === undefined && (
                    <a href={gpuLink(event.node, event.gpu)}>GPU {event.gpu}</a>
                )}{" "}
                {event.text}
            </span>
        );
    };
    return (
        <Card title="Events">
            <Await from={events}>
                {(found) => (
                    <PagedTable
                        label="Events"
                        rows={eventsOf(events, gpu)}
                        isCut={found.events.length >= ROWS_MAX}
                        empty="Nothing was recorded in this time."
                        columns={{ When: (event) => <span class="whole">{moment(event.at)}</span>, What: describe }}
                    />
                )}
            </Await>
        </Card>
    );
}

/** Joins the uses of one run of a job into one row. */
function runsOf(uses: Use[]): (Use & { gpus: number[] })[] {
    const runs: (Use & { gpus: number[] })[] = [];
    for (const use of uses) {
        const run = runs.find((each) => each.job === use.job && each.from <= use.until && use.from <= each.until);
        if (run) run.gpus = [...new Set([...run.gpus, use.gpu])].sort((a, b) => a - b);
        else runs.push({ ...use, gpus: [use.gpu] });
    }
    return runs;
}

export function PastJobs({ node, gpu, period }: { node: string; gpu?: number; period: Period }): View {
    const seesAll = useMe().administrator;
    const uses = usePeriodApi<{ jobs: Use[] }>(`/gpu-jobs?node=${node}`, period);
    return (
        <Card title={seesAll ? "Jobs in this time" : "Your jobs in this time"}>
            <Await from={uses}>
                {({ jobs }) => (
                    <PagedTable
                        label="Jobs in this time"
                        rows={runsOf(jobs.filter((use) => gpu === undefined || use.gpu === gpu))}
                        isCut={jobs.length >= ROWS_MAX}
                        empty={`No job ${seesAll ? "" : "of yours "}had ${gpu === undefined ? "a GPU here" : "this GPU"}.`}
                        columns={{
                            Job: (run) => <JobNumber job={String(run.job)} number={run.job} user={run.user} />,
                            ...(seesAll && { User: (run: Use) => <span class="name">{run.user}</span> }),
                            ...(gpu === undefined && { "-GPUs": (run: { gpus: number[] }) => run.gpus.join(", ") }),
                            Started: (run) => (
                                <button
                                    class="link"
                                    title="Show this time in the charts"
                                    onClick={() => period.zoom([run.from - 60, run.until + 60])}
                                >
                                    {moment(run.from)}
                                </button>
                            ),
                            For: (run) =>
                                run.running ? `${span(now() - run.from)} so far` : span(run.until - run.from),
                        }}
                    />
                )}
            </Await>
        </Card>
    );
}
