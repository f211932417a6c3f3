// Requests and tickets: one's own, and those that one decides.
import { useState } from "preact/hooks";
import { call, useAction, useApi } from "../api";
import { useDraft } from "../draft";
import { Field, Form, type Values } from "../form";
import { count, moment } from "../format";
import { Await, Badge, Card, Dialog, Notice, Outcome, Page, Table, type Tone, useMe, type View } from "../parts";
import { go, rawQuery } from "../router";
import type { Me, Project, Reply, Request } from "../types";

const TONES: Record<string, Tone> = { pending: "warn", approved: "good", denied: "bad" };

/** Its title, and the labels of its subject and amount. */
const KINDS: Record<string, [string, string, string]> = {
    help: ["Help", "What is it about?", ""],
    "gpu-hours": ["More GPU hours", "", "Hours"],
    "job-time": ["More time for a job", "The job's number", "How much, such as 12h"],
    quota: ["A larger quota", "The area, such as scratch", "The new size, such as 2 TB"],
    domain: ["A domain for jobs to reach", "Domain", ""],
    software: ["Software", "Its name and version", ""],
};

const decides = (me: Me, request: Request): boolean =>
    request.state === "pending" &&
    !["help", "ticket"].includes(request.kind) &&
    (me.administrator || (request.kind === "membership" && me.leads.includes(request.project ?? "")));
const State = ({ request }: { request: Request }): View => (
    <Badge tone={TONES[request.state] ?? "plain"}>{request.state}</Badge>
);

function NewRequest({ initial }: { initial: string }): View {
    const [kind, setKind] = useState(initial);
    const projects = useApi<Reply<Project[]>>("/projects").data?.result ?? [];
    const [, subject, amount] = KINDS[kind] ?? [];
    return (
        <Form
            name="new-request"
            about={initial}
            submit="Send"
            send={(values) =>
                call<Reply<Request>>("POST", "/requests", values).then(({ result }) => go(`/requests/${result.id}`))
            }
        >
            <Field
                label="I need"
                name="kind"
                initial={initial}
                choices={Object.entries(KINDS).map(([name, [title]]) => [name, title])}
                onChange={setKind}
            />
            {["gpu-hours", "domain", "quota"].includes(kind) && (
                <Field
                    key={`project ${kind}`}
                    label="For"
                    name="project"
                    initial={rawQuery("project") || undefined}
                    choices={[
                        ...(kind === "quota" ? [["", "Myself"] as [string, string]] : []),
                        ...projects.map(({ name }) => name),
                    ]}
                    hint={kind === "quota" ? "A project has a quota only in an area for projects." : undefined}
                />
            )}
            {subject && <Field key={`subject ${kind}`} label={subject} name="subject" required />}
            {amount && <Field key={`amount ${kind}`} label={amount} name="amount" required />}
            <Field label="Details" name="reason" rows={4} required />
        </Form>
    );
}

/** For the overview of somebody who decides requests. */
export function WaitingRequests(): View {
    const me = useMe();
    const list = useApi<Reply<Request[]>>("/requests", 60).data?.result ?? [];
    const waiting = list.filter((each) => decides(me, each) || (me.administrator && each.state === "pending")).length;
    if (!waiting) return null;
    return (
        <Notice tone="info">
            <a href="/requests">{count(waiting, "request")}</a> {waiting > 1 ? "wait" : "waits"} for your answer.
        </Notice>
    );
}

export function Requests(): View {
    const me = useMe();
    const list = useApi<Reply<Request[]>>("/requests", 20);
    const [kind, setKind] = useState(rawQuery("kind"));
    const action = useAction(list.reload);
    const order = (a: Request, b: Request): number =>
        Number(b.state === "pending") - Number(a.state === "pending") || b.id - a.id;
    return (
        <Page
            title="Requests"
            actions={
                !me.operator && (
                    <button class="primary" onClick={() => setKind("help")}>
                        New request
                    </button>
                )
            }
        >
            <Outcome of={action} />
            <Card>
                <Await from={list}>
                    {({ result }) => (
                        <Table
                            label="Requests"
                            rows={[...result].sort(order)}
                            empty="There are no requests. Ask here for help, hours, space or software."
                            columns={{
                                Request: (request) => (
                                    <a class="name" href={`/requests/${request.id}`}>
                                        {request.id}: {request.summary}
                                    </a>
                                ),
                                From: (request) => request.name || request.from,
                                State: (request) => <State request={request} />,
                                "-Made": (request) => moment(request.created),
                                "": (request) =>
                                    decides(me, request) && (
                                        <button
                                            class="link"
                                            aria-label={`Approve request ${request.id}`}
                                            onClick={() =>
                                                action.run(() => call("POST", `/requests/${request.id}/approve`))
                                            }
                                        >
                                            Approve
                                        </button>
                                    ),
                            }}
                        />
                    )}
                </Await>
            </Card>
            {kind && (
                <Dialog title="New request" onClose={() => setKind("")}>
                    <NewRequest initial={kind} />
                    <p class="faint small">
                        For more GPUs at once, or longer jobs, ask on the page <a href="/limits">Limits</a>.
                    </p>
                </Dialog>
            )}
        </Page>
    );
}

export const Message = ({ author, at, text }: { author: string; at?: string; text: string }): View => (
    <article class="message">
        <p>
            <strong>{author}</strong> <span class="faint">{at && moment(at)}</span>
        </p>
        <p class="prose">{text}</p>
    </article>
);

export function RequestPage({ id }: { id: string }): View {
    const me = useMe();
    const found = useApi<Reply<Request>>(`/requests/${id}`, 20);
    const draft = useDraft("answer-request", id);
    const send = ({ text }: Values, verb: string): Promise<unknown> =>
        call("POST", `/requests/${id}/${verb}`, verb === "reply" ? { text } : { reason: text });
    const buttonsFor = (request: Request): View => (
        <>
            <button value="reply" disabled={!draft.texts.text}>
                Reply
            </button>
            {decides(me, request) && (
                <>
                    <button value="approve" class="primary">
                        Approve
                    </button>
                    <button value="deny" class="danger" disabled={!draft.texts.text}>
                        Deny, for that reason
                    </button>
                </>
            )}
            {request.state === "pending" && <button value="close">Close it</button>}
        </>
    );
    return (
        <Page title={`Request ${id}`} actions={found.data && <State request={found.data.result} />}>
            <Await from={found}>
                {({ result: request }) => (
                    <Card title={request.summary.charAt(0).toUpperCase() + request.summary.slice(1)}>
                        <Message
                            author={request.name ? `${request.name} (${request.from})` : request.from}
                            at={request.created}
                            text={request.reason}
                        />
                        {request.replies?.map((reply) => (
                            <Message {...reply} />
                        ))}
                        {request.decider && (
                            <Message
                                author={`${request.decider} has ${request.state} it`}
                                text={request.verdict ?? ""}
                            />
                        )}
                        <Form
                            name="answer-request"
                            draft={draft}
                            send={send}
                            after={found.reload}
                            extra={buttonsFor(request)}
                            clears
                        >
                            <Field label="Your answer" name="text" rows={3} />
                        </Form>
                    </Card>
                )}
            </Await>
        </Page>
    );
}
