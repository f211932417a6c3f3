// One job: why, what it uses, and what it prints.
import { useState } from "preact/hooks";
import { call, useAction, useApi } from "../api";
import { Lines } from "../chart";
import { count, encoded, moment, size, span } from "../format";
import { Await, Card, Empty, Outcome, Page, Tabs, type View } from "../parts";
import type { Jobs, Why } from "../types";
import { JobState } from "./jobs";
import { Log } from "./log";

interface Use {
    cpu: { at: number; bytes: number; millicores: number | null }[];
    gpu: { at: number; node: string; percent: number | null }[];
}

export const Findings = ({ why }: { why: Why }): View => (
    <div class="findings">
        {why.findings.map(({ kind, text }) => (kind === "header" ? <code>{text}</code> : <p>{text}</p>))}
    </div>
);

function Charts({ id, why, runs }: { id: string; why: Why; runs: boolean }): View {
    const use = useApi<Use>(`/jobs/${id}/use`, runs ? 15 : 0).data;
    if (!use?.cpu.length && !use?.gpu.length)
        return <Empty>Nothing was measured{runs ? " yet. The first figures come within a minute." : "."}</Empty>;
    const nodes = [...new Set(use.gpu.map((point) => point.node))];
    return (
        <div class="charts">
            <Lines
                title="GPUs busy"
                most={100}
                show={(value) => `${value}%`}
                lines={nodes.map((node) =>
                    use.gpu.filter((point) => point.node === node).map((point) => [point.at, point.percent ?? 0]),
                )}
            />
            <Lines
                title="Cores busy"
                most={Number(why.details.cores)}
                show={(value) => value.toFixed(1)}
                lines={[
                    use.cpu
                        .filter((point) => point.millicores !== null)
                        .map((point) => [point.at, (point.millicores ?? 0) / 1000]),
                ]}
            />
            <Lines
                title="Memory"
                most={Number(why.details.megabytes) * 2 ** 20}
                show={size}
                lines={[use.cpu.map((point) => [point.at, point.bytes])]}
            />
        </div>
    );
}

function Details({ details }: { details: Why["details"] }): View {
    const number = (key: string): number => Number(details[key] ?? 0);
    const rows = {
        Name: details.name,
        Project: details.account,
        Partition: details.partition,
        Nodes: details.hosts,
        Request: [
            number("gpus") + number("shards") > 0 && count(number("gpus") + number("shards"), "GPU"),
            count(number("cores"), "core"),
            size(number("megabytes") * 2 ** 20),
            span(number("limit")),
        ]
            .filter(Boolean)
            .join(", "),
        Submitted: moment(details.submit ?? 0),
        Started: moment(details.start ?? 0),
        Ended: moment(details.end ?? 0),
        Folder: details.directory && (
            <a href={`/files?path=${encoded(String(details.directory))}`}>{details.directory}</a>
        ),
    };
    return (
        <dl class="details">
            {Object.entries(rows).map(
                ([name, value]) =>
                    value && (
                        <div>
                            <dt>{name}</dt>
                            <dd>{value}</dd>
                        </div>
                    ),
            )}
        </dl>
    );
}

export function JobPage({ id }: { id: string }): View {
    // The queue costs Slurm nothing, and `why` does. So that is asked again only when the state changes.
    const queued = useApi<Jobs>(`/jobs?id=${id}&limit=1`, 2).data?.jobs[0];
    const isActive = ["PENDING", "RUNNING", "SUSPENDED"].includes(queued?.state ?? "");
    const why = useApi<Why>(`/jobs/${id}?state=${queued?.state ?? ""}`);
    const [stream, setStream] = useState("Output");
    const action = useAction(why.reload);
    const cancel = (): void => void (confirm(`Cancel job ${id}?`) && action.run(() => call("DELETE", `/jobs/${id}`)));
    const state = why.data?.state ?? queued?.state;
    return (
        <Page
            title={`Job ${id}`}
            actions={
                <>
                    {state && <JobState state={state} />}
                    {isActive && (
                        <button class="danger" onClick={cancel}>
                            Cancel job
                        </button>
                    )}
                    <a class="button" href={`/compose?from=${id}`}>
                        Resubmit
                    </a>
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
                                <Findings why={found} />
                            </Card>
                            <Card title="Details">
                                <Details details={found.details} />
                            </Card>
                        </div>
                        {state !== "PENDING" && (
                            <>
                                <Card title="Use over time">
                                    <Charts id={id} why={found} runs={isActive} />
                                </Card>
                                <Card
                                    title="Log"
                                    actions={<Tabs names={["Output", "Error"]} chosen={stream} onChoose={setStream} />}
                                >
                                    <Log
                                        key={stream}
                                        path={`/jobs/${id}/log?stream=${stream.toLowerCase()}&`}
                                        follows={isActive}
                                    />
                                </Card>
                            </>
                        )}
                    </>
                )}
            </Await>
        </Page>
    );
}
