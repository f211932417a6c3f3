// Lists of jobs that can be searched, filtered and sorted. The address has the view.
import { useEffect, useState } from "preact/hooks";
import { useApi, useLastAnswer } from "../api";
import { Await, Card, Notice, Page, Pager, Tabs, useMe, type View } from "../parts";
import { setView, viewOf } from "../router";
import type { Jobs, Reply } from "../types";
import { JobTable, useReloadOn } from "./jobs";

const STEP = 50;
const SORT_KEYS = { Job: "id", Name: "name", User: "user", State: "state", Submitted: "submit", Time: "time" };

export const FAILED_STATES = ["FAILED", "TIMEOUT", "OUT_OF_MEMORY", "NODE_FAIL", "BOOT_FAIL", "DEADLINE", "PREEMPTED"];
const STATES: Record<string, string[]> = {
    waiting: ["PENDING"],
    running: ["RUNNING", "CONFIGURING", "COMPLETING", "SUSPENDED"],
    completed: ["COMPLETED"],
    failed: FAILED_STATES,
    cancelled: ["CANCELLED"],
};

function Filters(): View {
    const search = viewOf("search");
    const [typed, setTyped] = useState(search);
    useEffect(() => setTyped(search), [search]);
    useEffect(() => {
        const timer = setTimeout(() => typed !== search && setView({ search: typed, offset: "" }), 400);
        return () => clearTimeout(timer);
    }, [typed, search]);
    return (
        <div class="row filters" role="search">
            <input
                type="search"
                name="job-search"
                aria-label="Search jobs"
                placeholder="Search by number, name, project or node"
                value={typed}
                onInput={(event) => setTyped(event.currentTarget.value)}
            />
            <select
                name="job-state"
                aria-label="State"
                value={viewOf("state")}
                onChange={(event) => setView({ state: event.currentTarget.value, offset: "" })}
            >
                <option value="">Any state</option>
                {Object.keys(STATES).map((name) => (
                    <option value={name}>{name.replace(/^./, (letter) => letter.toUpperCase())}</option>
                ))}
            </select>
        </div>
    );
}

/** PATH ends where a parameter can follow. The list loads again every SECONDS, and when VERSION changes. */
export function JobList({ path, seconds, version }: { path: string; seconds: number; version?: unknown }): View {
    const offset = Math.max(Math.floor(Number(viewOf("offset"))) || 0, 0);
    const query = new URLSearchParams({
        search: viewOf("search"),
        state: Object.hasOwn(STATES, viewOf("state")) ? String(STATES[viewOf("state")]) : "",
        sort: viewOf("sort"),
    });
    const page = useApi<Jobs>(
        `${path}${query.toString().replaceAll("+", "%20")}&limit=${STEP}&offset=${offset}`,
        seconds,
    );
    useReloadOn(version, page.reload);
    const sorting = { keys: SORT_KEYS, by: viewOf("sort"), onSort: (sort: string) => setView({ sort, offset: "" }) };
    const shown = useLastAnswer(page);
    return (
        <>
            <Filters />
            <Await from={shown}>
                {(found) => (
                    <div class="stack" aria-busy={!page.data}>
                        <JobTable
                            jobs={found.jobs}
                            withUsers={path.includes("all")}
                            sorting={sorting}
                            empty={viewOf("search") || viewOf("state") ? "No job here matches that." : undefined}
                        />
                        <Pager
                            offset={offset}
                            step={STEP}
                            total={found.total}
                            onMove={(to) => setView({ offset: to ? String(to) : "" })}
                        />
                    </div>
                )}
            </Await>
        </>
    );
}

/** The jobs that a crash of Slurm's controller has lost. No list of Slurm's has them. */
function LostJobs(): View {
    const isTold = useApi<{ notices: { kind: string }[] }>("/notices").data?.notices.some(
        ({ kind }) => kind === "jobs",
    );
    const notices = useApi<Reply<{ job: string; name?: string; again?: string }[]>>(isTold ? "/lost-jobs" : null);
    const open = notices.data?.result.filter(({ again }) => !again) ?? [];
    if (!open.length) return null;
    return (
        <Notice tone="warn">
            Slurm forgot these jobs when it failed. Open one to see what became of it, and whether you can resubmit it:
            {open.map(({ job, name }, index) => (
                <>
                    {index ? ", " : " "}
                    <a href={`/jobs/${job}`}>{name ? `${job} (${name})` : job}</a>
                </>
            ))}
        </Notice>
    );
}

export function JobsPage(): View {
    const me = useMe();
    const lists = [
        ...(me.operator
            ? []
            : [
                  { show: "now", title: "Now", path: "/jobs?" },
                  { show: "month", title: "Last 30 days", path: "/history?" },
                  { show: "year", title: "Last year", path: "/history?days=366&" },
              ]),
        ...(me.administrator && !me.cluster.personal
            ? [{ show: "all", title: "Everyone's", path: "/jobs?all=1&" }]
            : []),
    ];
    const { title = "", path = "" } = lists.find(({ show }) => show === viewOf("show")) ?? lists[0] ?? {};
    return (
        <Page
            title="Jobs"
            actions={
                !me.operator && (
                    <a class="button primary" href="/compose">
                        New job
                    </a>
                )
            }
        >
            {!me.operator && <LostJobs />}
            <Card>
                <Tabs
                    names={lists.map((list) => list.title)}
                    chosen={title}
                    onChoose={(name) => setView({ show: lists.find((list) => list.title === name)?.show, offset: "" })}
                />
                <JobList key={path} path={`${path}arrays=1&`} seconds={path.startsWith("/jobs") ? 3 : 0} />
            </Card>
        </Page>
    );
}
