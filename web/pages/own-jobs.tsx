// How the user's jobs are doing, for the first page. Each task of an array counts as a job.
import { useEffect, useState } from "preact/hooks";
import { useApi } from "../api";
import { Icon, type IconName } from "../icons";
import { Card, type Tone, useMe, type View } from "../parts";
import type { Jobs } from "../types";
import { FAILED_STATES } from "./job-list";
import { JobTable, useReloadOn } from "./jobs";

const ROWS = 5;
const DAYS = 7;
/** Reading the accounting costs much more than reading the queue, so a change in the queue causes it at most this often. */
const PAST_SECONDS = 15;
const RUNNING_STATES = ["RUNNING", "CONFIGURING", "COMPLETING", "SUSPENDED"];

export interface OwnJobs {
    queue?: Jobs;
    /** The jobs of the last days. */
    past?: Jobs;
    /** Whether the accounting has answered, or has failed to. */
    isLoaded: boolean;
}

export function useOwnJobs(): OwnJobs {
    const { operator } = useMe();
    const queue = useApi<Jobs>(operator ? null : `/jobs?limit=${ROWS}&arrays=1`, 5).data;
    const past = useApi<Jobs>(operator ? null : `/history?limit=${ROWS}&arrays=1&days=${DAYS}`);
    const [isStale, setStale] = useState(false);
    useReloadOn(queue && JSON.stringify(queue.tasks), () => setStale(true));
    useEffect(() => {
        if (!isStale) return;
        const timer = setTimeout(() => (setStale(false), past.reload()), PAST_SECONDS * 1000);
        return () => clearTimeout(timer);
    }, [isStale]);
    return { queue, past: past.data, isLoaded: Boolean(past.data ?? past.error) };
}

const FIRST_STEPS: [address: string, icon: IconName, title: string, text: string][] = [
    ["/guide/first-job.html", "book", "Read about your first job", "The guide has an example that runs here."],
    ["/apps", "apps", "Work in the browser", "Start a notebook or an editor on a node."],
    ["/files", "folder", "Bring your code and data", "Upload files, or whole folders."],
    ["/compose", "write", "Submit a script", "It is checked before it waits."],
];

const FirstSteps = (): View => (
    <Card title="Where to start">
        <ul class="first-steps">
            {FIRST_STEPS.map(([address, icon, title, text]) => (
                <li>
                    <a href={address}>
                        <Icon name={icon} />
                        <strong>{title}</strong>
                        <span class="faint small">{text}</span>
                    </a>
                </li>
            ))}
        </ul>
    </Card>
);

export function JobCounts({ own: { queue, past, isLoaded } }: { own: OwnJobs }): View {
    if (queue?.total === 0 && past?.total === 0) return <FirstSteps />;
    const counts: [from: Jobs | undefined, states: string[], tone: Tone, label: string, view: string][] = [
        [queue, RUNNING_STATES, "info", "running", "state=running"],
        [queue, ["PENDING"], "warn", "waiting", "state=waiting"],
        [past, ["COMPLETED"], "good", `completed in ${DAYS} days`, "show=month&state=completed"],
        [past, FAILED_STATES, "bad", `failed in ${DAYS} days`, "show=month&state=failed"],
    ];
    return (
        <Card title="Your jobs">
            <ul class="counts" aria-busy={!isLoaded}>
                {counts.map(([from, states, tone, label, view]) => {
                    const number = from?.tasks && states.reduce((sum, state) => sum + (from.tasks?.[state] ?? 0), 0);
                    return (
                        <li>
                            <a class={number ? tone : "plain"} href={`/jobs?${view}`}>
                                <strong>{number?.toLocaleString() ?? "–"}</strong> {label}
                            </a>
                        </li>
                    );
                })}
            </ul>
        </Card>
    );
}

export function LatestJobs({ own: { queue, past } }: { own: OwnJobs }): View {
    const current = queue?.jobs ?? [];
    // The accounting is read less often, so it may still have a job that has since ended as waiting or running.
    const ended = (past?.jobs ?? []).filter(
        (job) => !current.some(({ id }) => id === job.id) && !["PENDING", ...RUNNING_STATES].includes(job.state),
    );
    const jobs = [...current, ...ended].slice(0, ROWS);
    return jobs.length ? (
        <Card title="Latest jobs" actions={<a href="/jobs">All your jobs</a>}>
            <JobTable jobs={jobs} />
        </Card>
    ) : null;
}
