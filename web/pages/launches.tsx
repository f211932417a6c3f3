// The cards of app sessions.
import { useEffect, useState } from "preact/hooks";
import { call, type Loaded, useAction, useApi } from "../api";
import { moment, now, sentence, span } from "../format";
import { Await, Badge, Card, Empty, Outcome, Page, type Tone, type View } from "../parts";
import type { Job, Jobs, Launch, Why } from "../types";
import { Findings } from "./job-findings";
import { describeGpus, describeReason, useReloadOn } from "./jobs";
import { Log } from "./log";

interface Run extends Launch {
    job?: Job;
}

const TONES: Record<Launch["state"], Tone> = {
    waiting: "warn",
    starting: "info",
    ready: "good",
    stopping: "plain",
    ended: "plain",
    failed: "bad",
    unknown: "warn",
};
const FAILURES: Record<string, string> = {
    TIMEOUT: "out of time",
    OUT_OF_MEMORY: "out of memory",
    NODE_FAIL: "node failed",
    PREEMPTED: "preempted",
};

const isOver = (run: Launch): boolean => run.state === "ended" || run.state === "failed";

function useRuns(): Loaded<Run[]> {
    const [isBrisk, setBrisk] = useState(false);
    const launches = useApi<{ launches: Launch[] }>("/launches", isBrisk ? 0.2 : 5);
    const hasAny = Boolean(launches.data?.launches.length);
    const queue = useApi<Jobs>("/jobs?name=app-&limit=1000", hasAny ? 2 : 0).data;
    const runs = launches.data?.launches.map((launch): Run => {
        const job = queue?.jobs.find((each) => each.id === launch.id);
        if (!launches.error || isOver(launch)) return { ...launch, job };
        return { ...launch, state: "unknown", reason: sentence(launches.error) };
    });
    const isStarting =
        runs?.some((run) => run.state === "starting" || (run.state === "waiting" && run.job?.state === "RUNNING")) ??
        false;
    useEffect(() => setBrisk(isStarting), [isStarting]);
    return { ...launches, data: runs };
}

function Reason({ run }: { run: Run }): View {
    const why = useApi<Why>(`/jobs/${run.id}`);
    useReloadOn(run.reason, why.reload);
    const start = run.job?.start ?? 0;
    return (
        <>
            {start > now() && <p>It should start within {span(start - now())}.</p>}
            {why.data ? (
                <Findings id={run.id} why={why.data} onChange={why.reload} />
            ) : (
                <p class="faint">{describeReason(run.reason)}</p>
            )}
            <p class="faint small">A session with fewer GPUs or less time may start sooner.</p>
        </>
    );
}

function RunCard({ run, onStop }: { run: Run; onStop: () => void }): View {
    const action = useAction(onStop);
    const [wantsLog, showLog] = useState(false);
    const mayHoldWork = run.state === "ready" || run.state === "unknown";
    const stop = (): void =>
        void (
            (!mayHoldWork || confirm(`Stop ${run.title}? What is not saved is lost.`)) &&
            action.run(() => call("DELETE", `/launches/${run.id}`))
        );
    const facts = isOver(run)
        ? [`Started ${moment(run.submitted)}`]
        : [
              run.host && `On ${run.host}`,
              run.job && describeGpus(run.job),
              run.state !== "unknown" && run.job?.state === "RUNNING" && `${span(run.job.end - now())} left`,
          ];
    return (
        <section class="card stack run" aria-label={`${run.title}, job ${run.id}`}>
            <header class="spread">
                <div>
                    <h2>
                        {run.title} <Badge tone={TONES[run.state]}>{FAILURES[run.job_state] ?? run.state}</Badge>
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
                    <button onClick={stop}>{isOver(run) ? "Dismiss" : "Stop"}</button>
                    {run.state === "ready" && (
                        <a class="button primary" href={`/open/${run.id}`} target="_blank" rel="noopener">
                            Open
                        </a>
                    )}
                </div>
            </header>
            <Outcome of={action} />
            {run.state === "waiting" ? <Reason run={run} /> : run.reason && <p>{run.reason}</p>}
            {(wantsLog || run.state === "failed") && <Log path={`/launches/${run.id}/log?`} follows={!isOver(run)} />}
        </section>
    );
}

export function Launches({ onlyActive }: { onlyActive?: boolean }): View {
    const runs = useRuns();
    return (
        <>
            {runs.data?.map(
                (run) => (!onlyActive || !isOver(run)) && <RunCard key={run.id} run={run} onStop={runs.reload} />,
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
        <Page title={run && isOver(run) ? `${run.title} has ended` : `Starting ${run?.title ?? "an app"}`}>
            <Await from={runs}>
                {() =>
                    run ? (
                        <>
                            <RunCard run={run} onStop={runs.reload} />
                            <p class="faint">
                                {isOver(run)
                                    ? "You can start it again under "
                                    : "This page turns into the app when it is ready. You may close it, and come back through "}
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
