// Model endpoints: their states, how to call them, and who may.
import { useState } from "preact/hooks";
import { call, useAction, useApi } from "../api";
import { Field, Form } from "../form";
import { now, span } from "../format";
import { Await, Badge, Card, Dialog, Empty, Notice, Outcome, Page, Table, type Tone, useMe, type View } from "../parts";
import type { Endpoint, Why } from "../types";
import { StartDialog } from "./endpoint-start";
import { Findings } from "./job-findings";
import { useReloadOn } from "./jobs";
import { Log } from "./log";

interface Access {
    token: string;
    authority: string;
}

interface DialogProps {
    endpoint: Endpoint;
    onChange: () => void;
    onClose: () => void;
}

const TONES: Record<Endpoint["state"], Tone> = {
    waiting: "warn",
    starting: "info",
    ready: "good",
    unknown: "warn",
    stopping: "plain",
    idle: "plain",
    retrying: "warn",
    failed: "bad",
    stopped: "plain",
};

const pathOf = ({ owner, name }: Endpoint): string => `/endpoints/${encodeURIComponent(owner)}/${name}`;
const isOver = ({ state }: Endpoint): boolean => state === "failed" || state === "stopped";

const example = ({ url, name }: Endpoint): string => `from openai import OpenAI

client = OpenAI(base_url="${url}/v1")  # reads OPENAI_API_KEY
reply = client.chat.completions.create(
    model="${name}", messages=[{"role": "user", "content": "Hello"}])
print(reply.choices[0].message.content)`;

function Copy({ label, text }: { label: string; text: string }): View {
    const [copied, setCopied] = useState<string>();
    return (
        <button
            aria-label={`Copy the ${label}`}
            onClick={() => void navigator.clipboard.writeText(text).then(() => setCopied(text))}
        >
            {copied === text ? "Copied" : "Copy"}
        </button>
    );
}

function ConnectDialog({ endpoint, onClose }: DialogProps): View {
    const access = useApi<{ result: Access }>(`${pathOf(endpoint)}/token`);
    const action = useAction(access.reload);
    const rotate = (): void =>
        void (
            confirm("Replace your token? Whatever uses the present one stops working.") &&
            action.run(() => call("POST", `${pathOf(endpoint)}/token`))
        );
    return (
        <Dialog title={`Connect to ${endpoint.name}`} onClose={onClose}>
            <Await from={access}>
                {({ result }) => (
                    <div class="stack">
                        <h3>Base URL, for OpenAI's clients</h3>
                        <div class="copyable">
                            <code>{endpoint.url}/v1</code>
                            <Copy label="base URL" text={`${endpoint.url}/v1`} />
                        </div>
                        <h3>Your token, which is the API key</h3>
                        <div class="copyable">
                            <code>{result.token}</code>
                            <Copy label="token" text={result.token} />
                        </div>
                        <p class="faint small">
                            It is yours alone, and opens only this endpoint.{" "}
                            <button class="link" onClick={rotate}>
                                Replace it
                            </button>
                        </p>
                        <Outcome of={action} />
                        {result.authority && (
                            <Notice tone="info">
                                Your client must trust this cluster's own certificate.{" "}
                                <a href="/ca.crt" download="ca.crt">
                                    Download it
                                </a>
                                , and set <code>SSL_CERT_FILE</code> to its path.
                            </Notice>
                        )}
                        <pre tabIndex={0}>{example(endpoint)}</pre>
                    </div>
                )}
            </Await>
        </Dialog>
    );
}

function ShareDialog({ endpoint, onChange, onClose }: DialogProps): View {
    const action = useAction(onChange);
    const path = `${pathOf(endpoint)}/shares`;
    const shares = [
        ...endpoint.users.map((name) => ({ kind: "user", name })),
        ...endpoint.projects.map((name) => ({ kind: "project", name })),
    ];
    return (
        <Dialog title={`Share ${endpoint.name}`} onClose={onClose}>
            <div class="stack">
                <Table
                    label="Shared with"
                    rows={shares}
                    empty="Only you can call it."
                    columns={{
                        "Shared with": ({ kind, name }) => (kind === "user" ? name : `The members of ${name}`),
                        "": ({ kind, name }) => (
                            <button
                                class="link"
                                aria-label={`Stop sharing with ${name}`}
                                onClick={() =>
                                    void action.run(() => call("DELETE", `${path}?${kind}=${encodeURIComponent(name)}`))
                                }
                            >
                                Stop sharing
                            </button>
                        ),
                    }}
                />
                <Outcome of={action} />
                <Form
                    name="endpoint-share"
                    about={endpoint.name}
                    submit="Share it"
                    send={(values) => call("POST", path, values)}
                    after={onChange}
                    clears
                >
                    <div class="fields">
                        <Field label="With the users" name="user" hint="Separate names with commas." />
                        <Field label="With the projects" name="project" />
                    </div>
                    <p class="faint small">
                        Each person gets a token of their own. The hours are still charged to you.
                    </p>
                </Form>
            </div>
        </Dialog>
    );
}

function WaitingReason({ endpoint }: { endpoint: Endpoint }): View {
    const why = useApi<Why>(`/jobs/${endpoint.job}`);
    useReloadOn(endpoint.reason, why.reload);
    return why.data ? <Findings id={String(endpoint.job)} why={why.data} onChange={why.reload} /> : null;
}

function factsOf(endpoint: Endpoint, isOwn: boolean): string {
    const shared = [...endpoint.users, ...endpoint.projects.map((name) => `the project ${name}`)];
    return [
        !isOwn && `Owned by ${endpoint.owner}`,
        endpoint.host && `On ${endpoint.host}`,
        endpoint.retry_at > now() && `Next try in ${span(endpoint.retry_at - now())}`,
        endpoint.idle_seconds > 0 && `Idle after ${span(endpoint.idle_seconds)}`,
        shared.length > 0 && `Shared with ${shared.join(", ")}`,
    ]
        .map((fact) => (fact ? ` · ${fact}` : ""))
        .join("");
}

function EndpointCard({ endpoint, onChange }: { endpoint: Endpoint; onChange: () => void }): View {
    const me = useMe();
    const action = useAction(onChange);
    const [dialog, open] = useState<"connect" | "share">();
    const [wantsLog, showLog] = useState(false);
    const { name, owner, state, job } = endpoint;
    const isOwn = owner === me.user;
    const path = pathOf(endpoint);
    const start = (): void => void action.run(() => call("POST", "/endpoints", { name }));
    const stop = (): void =>
        void (
            confirm(`Stop ${name}? It keeps its address and its tokens.`) &&
            action.run(() => call("POST", `${path}/stop`))
        );
    const remove = (): void =>
        void (confirm(`Remove ${name}? Its tokens will work no more.`) && action.run(() => call("DELETE", path)));
    const props = { endpoint, onChange, onClose: () => open(undefined) };
    return (
        <section class="card stack run" aria-label={`Endpoint ${name} of ${owner}`}>
            <header class="spread">
                <div>
                    <h2>
                        {name} <Badge tone={TONES[state]}>{state}</Badge>
                    </h2>
                    <p class="faint">
                        {isOwn ? <a href={`/jobs/${job}`}>Job {job}</a> : `Job ${job}`}
                        {factsOf(endpoint, isOwn)}
                    </p>
                </div>
                <div class="row">
                    {isOwn && (
                        <button aria-expanded={wantsLog} onClick={() => showLog(!wantsLog)}>
                            Log
                        </button>
                    )}
                    {isOwn && !me.cluster.personal && <button onClick={() => open("share")}>Share</button>}
                    {isOwn && (isOver(endpoint) || state === "idle" || state === "retrying") && (
                        <button onClick={start}>Start</button>
                    )}
                    {isOwn &&
                        (isOver(endpoint) ? (
                            <button onClick={remove}>Remove</button>
                        ) : (
                            <button onClick={stop}>Stop</button>
                        ))}
                    <button class="primary" onClick={() => open("connect")}>
                        Connect
                    </button>
                </div>
            </header>
            <code class="address">{endpoint.url}</code>
            <Outcome of={action} />
            {isOwn && state === "waiting" ? (
                <WaitingReason endpoint={endpoint} />
            ) : (
                endpoint.reason && (
                    <p>{endpoint.state === "waiting" ? "Its job waits in the queue." : endpoint.reason}</p>
                )
            )}
            {endpoint.detail && <p class="lines">{endpoint.detail}</p>}
            {wantsLog && (
                <Log key={`${job} ${state === "waiting"}`} path={`${path}/log?`} follows={!isOver(endpoint)} />
            )}
            {dialog === "connect" && <ConnectDialog {...props} />}
            {dialog === "share" && <ShareDialog {...props} />}
        </section>
    );
}

export function Endpoints(): View {
    const endpoints = useApi<{ result: Endpoint[] }>("/endpoints", 3);
    const [isAdding, setAdding] = useState(false);
    return (
        <Page
            title="Endpoints"
            actions={
                <button class="primary" onClick={() => setAdding(true)}>
                    New endpoint
                </button>
            }
        >
            <Await from={endpoints}>
                {({ result }) =>
                    result.length ? (
                        result.map((endpoint) => (
                            <EndpointCard key={endpoint.url} endpoint={endpoint} onChange={endpoints.reload} />
                        ))
                    ) : (
                        <Card>
                            <Empty>
                                An endpoint serves a model at a lasting address, for you and for the people you share it
                                with. You have none yet.
                            </Empty>
                        </Card>
                    )
                }
            </Await>
            {isAdding && <StartDialog onStart={endpoints.reload} onClose={() => setAdding(false)} />}
        </Page>
    );
}
