// Jobs and their states, as a table shows them.
import { useEffect, useRef } from "preact/hooks";
import { count, jobLink, moment, now, span } from "../format";
import { Badge, type Sorting, Table, type Tone, useMe, type View } from "../parts";
import type { Job } from "../types";

const ID_SHOWN = 30;
const TONES: Record<string, Tone> = {
    RUNNING: "info",
    PENDING: "warn",
    COMPLETED: "good",
    COMPLETING: "plain",
    CANCELLED: "plain",
    REQUEUED: "plain",
    CONFIGURING: "info",
    SUSPENDED: "warn",
    UNKNOWN: "warn",
};

/** With TASKS, it says how many are in that state. */
export const JobState = ({ state, tasks }: { state: string; tasks?: number }): View => (
    <Badge tone={TONES[state] ?? "bad"}>
        {tasks !== undefined && `${tasks} `}
        {state === "PENDING" ? "waiting" : state.toLowerCase().replaceAll("_", " ")}
    </Badge>
);

/** A list of tasks can be of any length. */
const shortId = (id: string): string => (id.length > ID_SHOWN ? `${id.slice(0, ID_SHOWN)}…]` : id);

const REASONS: [RegExp, string][] = [
    [/^$/, "about to be looked at"],
    [/^Priority/, "other jobs are ahead"],
    [/^(Resources|Licenses)/, "until enough is free"],
    [/^DependencyNever/, "needs a job that failed"],
    [/^Dependency/, "until another job ends"],
    [/^BeginTime/, "until its time to start"],
    [/^JobHeldUser/, "held by its owner"],
    [/held/i, "held until somebody releases it"],
    [/^JobArrayTaskLimit/, "at the array's limit on running tasks"],
    [/^QOSMax(GRES|License)PerUser/, "at the cap on one user's GPUs"],
    [/^QOSMaxCpuPerUser/, "at the cap on one user's cores"],
    [/^QOSMaxMemoryPerUser/, "at the cap on one user's memory"],
    [/MaxJobs/, "at the cap on running jobs"],
    [/^AssocGrp(GRES|License)Minutes/, "too few GPU hours are left"],
    [/^(Invalid|AccountNotAllowed|QOSNotAllowed)/, "its project may not run it"],
    [/^(QOS|Assoc|Max)/, "at a limit"],
    [/^Reservation/, "until its booking begins"],
    [/^(ReqNodeNotAvail|Nodes required|NodeDown)/, "its nodes are down or booked"],
    [/^Partition(Down|Inactive)/, "its partition is closed"],
    [/^(BadConstraints|Partition)/, "no node can run it"],
];

/** Slurm's reason why a job waits, in plain words. The job's page says more. */
export const describeReason = (reason: string): string =>
    REASONS.find(([pattern]) => pattern.test(reason))?.[1] ?? "cannot start yet";

/** A job's whole GPUs, share or slices, or "" if it has none. */
export const describeGpus = (job: Pick<Job, "gpus" | "shards" | "slices" | "slice_type">): string =>
    [
        job.gpus && count(job.gpus, "GPU"),
        job.shards && (job.shards > 1 ? `${job.shards} shared GPUs` : "a shared GPU"),
        job.slices && count(job.slices, `${job.slice_type || "GPU"} slice`),
    ]
        .filter(Boolean)
        .join(", ");

function timeOf(job: Job): string {
    if (job.state === "PENDING")
        return job.start > now() ? `starts by ${moment(job.start)}` : describeReason(job.reason);
    if (job.state === "RUNNING" && job.states) return `${span(now() - job.start)} so far`;
    if (job.state === "RUNNING") return `${span(now() - job.start)} of ${span(job.limit)}`;
    return job.start && job.end ? span(job.end - job.start) : "";
}

const statesOf = (job: Job): View =>
    job.states ? (
        <span class="row">
            {Object.entries(job.states).map(([state, tasks]) => (
                <JobState state={state} tasks={tasks} />
            ))}
        </span>
    ) : (
        <JobState state={job.state} tasks={job.tasks > 1 ? job.tasks : undefined} />
    );

export function JobTable(props: { jobs: Job[]; withUsers?: boolean; sorting?: Sorting; empty?: string }): View {
    const { jobs, withUsers, sorting } = props;
    const me = useMe();
    return (
        <Table
            label="Jobs"
            rows={jobs}
            sorting={sorting}
            empty={
                props.empty ??
                (withUsers ? (
                    "The queue is empty."
                ) : (
                    <>
                        No jobs here. <a href="/compose">Write one</a>, or <a href="/apps">start an app</a>.
                    </>
                ))
            }
            columns={{
                Job: (job) =>
                    job.user === me.user ? <a href={jobLink(job.id)}>{shortId(job.id)}</a> : shortId(job.id),
                Name: (job) => (
                    <span class="name">
                        {job.name} {job.states && <Badge tone="plain">array</Badge>}
                    </span>
                ),
                ...(withUsers && { User: (job: Job) => job.user }),
                State: statesOf,
                ...(sorting && { "-Submitted": (job: Job) => moment(job.submit) }),
                "-Time": timeOf,
                "-Has": (job) => [describeGpus(job), count(job.cores, "core")].filter(Boolean).join(", "),
                "-Where": (job) => job.hosts || `in ${job.partition}`,
            }}
        />
    );
}

/** Calls RELOAD when VERSION changes from one value that is defined to another. */
export function useReloadOn(version: unknown, reload: () => void): void {
    const seen = useRef(version);
    useEffect(() => {
        if (seen.current !== undefined && version !== undefined && seen.current !== version) reload();
        seen.current = version ?? seen.current;
    }, [version, reload]);
}
