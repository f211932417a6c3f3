// The cards of app sessions.
import { useEffect, useState } from "preact/hooks";
import { call, type Loaded, useAction, useApi } from "../api";
import { count, moment, now, span } from "../format";
import { Await, Badge, Card, Empty, Outcome, Page, type Tone, type View } from "../parts";
import type { Job, Jobs, Launch, Why } from "../types";
import { Findings } from "./job";
import { Log } from "./log";

type State = "waiting" | "starting" | "ready" | "ended" | "failed";
interface Run extends Launch {
    state: State;
    job?: Job;
}

const TONES: Record<State, Tone> = { waiting: "warn", starting: "info", ready: "good", ended: "plain", failed: "bad" };
const SIGNALLED = [137, 143];

/** The job's own word comes first; the queue, taken AT that moment, may be some seconds old. */
function stateOf(launch: Launch, job: Job | undefined, at: number | undefined): State {
    if (launch.phase === "ended")
        return launch.status && (!SIGNALLED.includes(launch.status) || job?.state === "OUT_OF_MEMORY")
            ? "failed"
            : "ended";
    if (job && !["PENDING", "RUNNING", "CONFIGURING"].includes(job.state))
        return ["COMPLETED", "COMPLETING", "CANCELLED", "TIMEOUT"].includes(job.state) ? "ended" : "failed";
    if (!job && at !== undefined && at > launch.submitted + 2) return "ended";
    if (launch.phase !== "submitted") return launch.phase;
    return job?.state === "PENDING" && job.reason ? "waiting" : "starting";
}

function useRuns(): Loaded<Run[]> {
    const [isBrisk, setBrisk] = useState(false);
    const launches = useApi<{ launches: Launch[] }>("/launches", isBrisk ? 0.2 : 5);
    const hasAny = Boolean(launches.data?.launches.length);
    const queue = useApi<Jobs & { at: number }>("/jobs?name=app-&limit=1000", hasAny ? 2 : 0).data;
    const runs = launches.data?.launches.map((launch) => {
        const job = queue?.jobs.find((each) => each.id === launch.id);
        return { ...launch, job, state: stateOf(launch, job, queue?.at) };
    });
    const isStarting = runs?.some((run) => run.state === "starting") ?? false;
    useEffect(() => setBrisk(isStarting), [isStarting]);
    return { ...launches, data: runs };
}

function Reason({ run }: { run: Run }): View {
    const why = useApi<Why>(`/jobs/${run.id}?state=${run.state}-${run.job?.reason ?? ""}`).data;
    return why ? <Findings why={why} /> : <p class="faint">{run.job?.reason}</p>;
}

function RunCard({ run, onStop }: { run: Run; onStop: () => void }): View {
    const action = useAction(onStop);
    const [wantsLog, showLog] = useState(false);
    const isOver = run.state === "ended" || run.state === "failed";
    const stop = (): void =>
        void (
            (run.state !== "ready" || confirm(`Stop ${run.title}? What is not saved is lost.`)) &&
            action.run(() => call("DELETE", `/launches/${run.id}`))
        );
    const gpus = run.job ? run.job.gpus + run.job.shards : 0;
    const facts = isOver
        ? [`Started ${moment(run.submitted)}`]
        : [
              run.host && `On ${run.host}`,
              gpus && count(gpus, "GPU"),
              run.job?.state === "RUNNING" && `${span(run.job.end - now())} left`,
          ];
    return (
        <section class="card stack run" aria-label={`${run.title}, job ${run.id}`}>
            <header class="spread">
                <div>
                    <h2>
                        {run.title} <Badge tone={TONES[run.state]}>{run.state}</Badge>
                    </h2>
                    <p class="faint">
                        <a href={`/jobs/${run.id}`}>Job {run.id}</a>
                        {facts.map((fact) => (fact ? ` · ${fact}` : ""))}
                    </p>
                </div>
                <div class="row">
                    {run.state !== "waiting" && run.state !== "failed" && (
                        <button aria-expanded={wantsLog} onClick={() => showLog(!wantsLog)}>
                            Log
                        </button>
                    )}
                    <button onClick={stop}>{isOver ? "Dismiss" : "Stop"}</button>
                    {run.state === "ready" && (
                        <a class="button primary" href={`/open/${run.id}`} target="_blank" rel="noopener">
                            Open
                        </a>
                    )}
                </div>
            </header>
            <Outcome of={action} />
            {run.state === "waiting" && <Reason run={run} />}
            {(wantsLog || run.state === "failed") && <Log path={`/launches/${run.id}/log?`} follows={!isOver} />}
        </section>
    );
}

export function Launches({ onlyActive }: { onlyActive?: boolean }): View {
    const runs = useRuns();
    return (
        <>
            {runs.data?.map(
                (run) =>
                    (!onlyActive || !["ended", "failed"].includes(run.state)) && (
                        <RunCard key={run.id} run={run} onStop={runs.reload} />
                    ),
            )}
        </>
    );
}

/** The tab that a start opens. It turns into the app. */
export function Starting({ id }: { id: string }): View {
    const runs = useRuns();
    const run = runs.data?.find((each) => each.id === id);
    useEffect(() => void (run?.state === "ready" && location.replace(`/open/${id}`)), [run?.state, id]);
    return (
        <Page title={`Starting ${run?.title ?? "an app"}`}>
            <Await from={runs}>
                {() =>
                    run ? (
                        <>
                            <RunCard run={run} onStop={runs.reload} />
                            <p class="faint">
                                This page turns into the app when it is ready. You may close it, and come back through{" "}
                                <a href="/apps">Apps</a>.
                            </p>
                        </>
                    ) : (
                        <Card>
                            <Empty>
                                That session was stopped. <a href="/apps">Start another</a>.
                            </Empty>
                        </Card>
                    )
                }
            </Await>
        </Page>
    );
}
