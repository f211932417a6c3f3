// One job: why, what it uses, and what it prints.
import { useEffect, useState } from "preact/hooks";
import { call, useAction, useApi } from "../api";
import { count, encoded, moment, now, size, span } from "../format";
import { Await, Card, Details, Outcome, Page, Tabs, useMe, type View } from "../parts";
import { go } from "../router";
import type { Jobs, Why } from "../types";
import { submitJob } from "./compose";
import { Findings } from "./job-findings";
import { FAILED_STATES, JobList } from "./job-list";
import { JobUse } from "./job-use";
import { describeGpus, JobState, useReloadOn } from "./jobs";
import { Log } from "./log";

const ACTIVE = ["PENDING", "RUNNING", "CONFIGURING", "SUSPENDED"];

function JobDetails({ id, why: { details, tasks } }: { id: string; why: Why }): View {
    const array = id.includes("_") && id.split("_")[0];
    const number = (key: string): number => Number(details[key] ?? 0);
    const rows = {
        Name: details.name,
        Array: array && <a href={`/jobs/${array}`}>Job {array}</a>,
        Project: details.account,
        Partition: details.partition,
        Nodes: !tasks && details.hosts,
        [tasks ? "Each task" : "Request"]:
            details.limit !== undefined &&
            [
                describeGpus({
                    gpus: number("gpus"),
                    shards: number("shards"),
                    slices: number("slices"),
                    slice_type: "",
                }),
                count(number("cores"), "core"),
                size(number("megabytes") * 2 ** 20),
                span(number("limit")),
            ]
                .filter(Boolean)
                .join(", "),
        Submitted: moment(details.submit ?? 0),
        Started: !tasks && moment(details.start ?? 0),
        Ended: !tasks && moment(details.end ?? 0),
        Folder: details.directory && (
            <a href={`/files?path=${encoded(String(details.directory))}`}>{details.directory}</a>
        ),
    };
    return <Details rows={rows} />;
}

function Output({ id, why, isActive }: { id: string; why: Why; isActive: boolean }): View {
    const [stream, setStream] = useState("Output");
    return (
        <JobUse id={id} why={why} runs={isActive}>
            <Card title="Log" actions={<Tabs names={["Output", "Error"]} chosen={stream} onChoose={setStream} />}>
                <Log key={stream} path={`/jobs/${id}/log?stream=${stream.toLowerCase()}&`} follows={isActive} />
            </Card>
        </JobUse>
    );
}

export function JobPage({ id }: { id: string }): View {
    // The queue costs Slurm nothing, and `why` does. So that is asked again only when a state in the queue changes.
    const queue = useApi<Jobs>(`/jobs?id=${encodeURIComponent(id.replace(/_.*/, ""))}&limit=1`, 2);
    const why = useApi<Why>(`/jobs/${id}`);
    const known = why.data?.state;
    // What a job waits for also changes without its state, so that is asked again each minute.
    const waiting = queue.data?.tasks?.PENDING && [queue.data.jobs[0]?.reason, Math.floor(now() / 60)];
    const version = queue.error ?? (queue.data && JSON.stringify([queue.data.tasks, waiting]));
    useReloadOn(version, why.reload);
    // The job can change between the first two answers, and then the queue never shows a change.
    const isBehind = Boolean(known && queue.data?.total && ACTIVE.includes(known) && !queue.data.tasks?.[known]);
    useEffect(() => void (isBehind && why.reload()), [isBehind, why.reload]);
    const isActive = ACTIVE.includes(known ?? "");
    // While Slurm is silent, the last answer about a job that had not ended may no longer be true.
    const state = isActive && (queue.error ?? why.error) ? "UNKNOWN" : known;
    const tasks = why.data?.tasks;
    const action = useAction(why.reload);
    const question = tasks ? `Cancel all tasks of job ${id} that have not ended?` : `Cancel job ${id}?`;
    const cancel = (): void => void (confirm(question) && action.run(() => call("DELETE", `/jobs/${id}`)));
    // A job of srun, of an app or of an endpoint cannot be submitted again.
    const script = useApi<object>(`/jobs/${id}/script`);
    const canRepeat = script.data && why.data && !why.data.findings.some(({ kind }) => kind === "endpoint");
    const failed = FAILED_STATES.reduce((sum, each) => sum + (tasks?.[each] ?? 0), 0);
    const [key] = useState(() => crypto.randomUUID());
    const rerun = async (): Promise<void> =>
        go(`/jobs/${await submitJob({ ...(await call<object>("GET", `/jobs/${id}/script?failed=1`)), key })}`);
    const me = useMe();
    const mayBeOthers = me.administrator && !why.data && why.error;
    const held = useApi<{ gpus: { user: string }[] }>(mayBeOthers ? `/jobs/${id}/gpus?points=2` : null);
    const owner = held.data?.gpus[0]?.user;
    if (owner && owner !== me.user)
        return (
            <Page title={`Job ${id}`}>
                <p class="faint">This job is {owner}'s. As an administrator, you see the use of its GPUs.</p>
                <JobUse id={id} />
            </Page>
        );
    return (
        <Page
            title={`Job ${id}`}
            actions={
                <>
                    {tasks && state !== "UNKNOWN"
                        ? Object.entries(tasks).map(([each, number]) => <JobState state={each} tasks={number} />)
                        : state && <JobState state={state} />}
                    {isActive && (
                        <button class="danger" onClick={cancel}>
                            Cancel job
                        </button>
                    )}
                    {canRepeat && (
                        <a class="button" href={`/compose?from=${id}`}>
                            Resubmit
                        </a>
                    )}
                    {canRepeat && failed > 0 && (
                        <button class="primary" aria-busy={action.busy} onClick={() => action.run(rerun)}>
                            Rerun {count(failed, "failed task")}
                        </button>
                    )}
                </>
            }
        >
            <Outcome of={action} />
            <Await from={why}>
                {(found) => (
                    <>
                        <div class="halves">
                            <Card
                                title={state === "PENDING" ? "Why it waits" : "What happened"}
                                actions={
                                    isActive && (
                                        <button class="link" onClick={why.reload}>
                                            Refresh
                                        </button>
                                    )
                                }
                            >
                                <Findings id={id} why={found} canRepeat={Boolean(canRepeat)} onChange={why.reload} />
                            </Card>
                            <Card title="Details">
                                <JobDetails id={id} why={found} />
                            </Card>
                        </div>
                        {tasks ? (
                            <Card title="Tasks">
                                <JobList path={`/history?id=${id}&`} seconds={0} version={found} />
                            </Card>
                        ) : known === "PENDING" ? (
                            <JobUse id={id} runs={false} />
                        ) : (
                            (found.details.start || isActive) && <Output id={id} why={found} isActive={isActive} />
                        )}
                    </>
                )}
            </Await>
        </Page>
    );
}
