// The administrator's pages.
import { useState } from "preact/hooks";
import { call, useAction, useApi } from "../api";
import { Field, Form } from "../form";
import { moment } from "../format";
import { Await, Badge, Card, Dialog, Empty, Outcome, Page, Pager, Table, Tabs, useMe, type View } from "../parts";
import { setView, viewOf } from "../router";
import type { Incident, Nodes, Person, Reply, Status } from "../types";
import { LastDay, Leaving } from "./leaving";
import { describeGpusOut, describeNodeState, describeUse, isAbsent } from "./node-tiles";

const STEP = 100;

function NodeList(): View {
    const cluster = useApi<Nodes>("/nodes", 2);
    const [drained, drain] = useState("");
    const action = useAction();
    return (
        <Card>
            <Outcome of={action} />
            <Await from={cluster}>
                {({ nodes }) => (
                    <Table
                        label="Nodes"
                        rows={nodes.filter((node) => !isAbsent(node))}
                        empty="No node has joined yet."
                        columns={{
                            Node: (node) => <a href={`/nodes/${node.name}`}>{node.name}</a>,
                            State: (node) => (
                                <Badge tone={node.works ? "good" : "bad"}>{describeNodeState(node)}</Badge>
                            ),
                            "-GPUs in use": describeUse,
                            Reason: (node) => [node.reason, ...describeGpusOut(node)].filter(Boolean).join("; "),
                            "": (node) =>
                                node.works ? (
                                    <button
                                        class="link"
                                        aria-label={`Drain ${node.name}`}
                                        onClick={() => drain(node.name)}
                                    >
                                        Drain
                                    </button>
                                ) : (
                                    <button
                                        class="link"
                                        aria-label={`Resume ${node.name}`}
                                        onClick={() => action.run(() => call("POST", `/nodes/${node.name}/resume`))}
                                    >
                                        Resume
                                    </button>
                                ),
                        }}
                    />
                )}
            </Await>
            {drained && (
                <Dialog title={`Drain ${drained}`} onClose={() => drain("")}>
                    <Form
                        name="drain-node"
                        about={drained}
                        submit="Drain"
                        send={(values) => call("POST", `/nodes/${drained}/drain`, values)}
                        after={() => drain("")}
                    >
                        <Field
                            label="Reason"
                            name="reason"
                            hint="Running jobs go on, and no new one starts. Users can read this."
                            required
                        />
                    </Form>
                </Dialog>
            )}
        </Card>
    );
}

function Incidents(): View {
    const status = useApi<Status>("/status?brief=1");
    const [edited, edit] = useState<Incident>();
    const action = useAction(status.reload);
    return (
        <div class="halves unequal">
            <Card title="Incidents">
                <Outcome of={action} />
                <Await from={status}>
                    {({ incidents }) => (
                        <Table
                            label="Incidents"
                            rows={incidents}
                            empty="There was none in the last 90 days."
                            columns={{
                                Title: (incident) => incident.title,
                                State: (incident) => (
                                    <Badge tone={incident.ended ? "good" : "bad"}>
                                        {incident.ended ? "resolved" : "open"}
                                    </Badge>
                                ),
                                "-Began": (incident) => moment(incident.began),
                                "": (incident) => (
                                    <>
                                        <button class="link" onClick={() => edit(incident)}>
                                            Update
                                        </button>
                                        {!incident.ended && (
                                            <button
                                                class="link"
                                                onClick={() =>
                                                    action.run(() => call("POST", `/incidents/${incident.id}/resolve`))
                                                }
                                            >
                                                Resolve
                                            </button>
                                        )}
                                    </>
                                ),
                            }}
                        />
                    )}
                </Await>
            </Card>
            <Card title="Post a notice">
                <Form
                    name="new-incident"
                    submit="Post"
                    send={(values) => call("POST", "/incidents", values)}
                    after={status.reload}
                    clears
                >
                    <Field label="Title" name="title" required />
                    <Field label="Text" name="text" rows={4} hint="The status page is public." />
                </Form>
            </Card>
            {edited && (
                <Dialog title={edited.title} onClose={() => edit(undefined)}>
                    <Form
                        name="update-incident"
                        about={String(edited.id)}
                        submit="Update"
                        send={(values) => call("POST", `/incidents/${edited.id}`, values)}
                        after={() => (edit(undefined), status.reload())}
                    >
                        <Field label="Text" name="text" rows={6} initial={edited.text} required />
                    </Form>
                </Dialog>
            )}
        </div>
    );
}

const Search = ({ onSearch }: { onSearch: (text: string) => void }): View => (
    <input
        name="search"
        type="search"
        aria-label="Search"
        placeholder="Search"
        onInput={(event) => onSearch(event.currentTarget.value)}
    />
);

const whyDisabled = ({ retired, ended }: Person): string => (retired ? "retired" : ended ? "ended" : "disabled");

function People(): View {
    const people = useApi<Reply<Person[]>>("/users");
    const [sought, seek] = useState("");
    const [offset, setOffset] = useState(0);
    const action = useAction(people.reload);
    const toggle = ({ user, disabled }: Person): void =>
        void (
            (disabled || confirm(`Disable ${user}? Their jobs and logins end.`)) &&
            action.run(() => call("POST", `/users/${user}/${disabled ? "enable" : "disable"}`))
        );
    const removeFactor = ({ user }: Person): void =>
        void (
            confirm(`Remove the second factor of ${user}? Make sure first that it is they who ask.`) &&
            action.run(() => call("DELETE", `/users/${user}/totp`))
        );
    const found =
        people.data?.result.filter((person) =>
            `${person.user} ${person.name} ${person.email ?? ""}`.toLowerCase().includes(sought.toLowerCase()),
        ) ?? [];
    return (
        <>
            <Card title="People" actions={<Search onSearch={(text) => (seek(text), setOffset(0))} />}>
                <Outcome of={action} />
                <Await from={people}>
                    {() => (
                        <>
                            <Table
                                label="People"
                                rows={found.slice(offset, offset + STEP)}
                                empty="Nobody matches."
                                columns={{
                                    User: (person) => (
                                        <>
                                            {person.user}{" "}
                                            {person.disabled && <Badge tone="plain">{whyDisabled(person)}</Badge>}
                                        </>
                                    ),
                                    Name: (person) => person.name,
                                    "-Email": (person) => person.email,
                                    "-Projects": (person) => person.projects?.join(", "),
                                    "Last day": (person) => <LastDay person={person} onChange={people.reload} />,
                                    "": (person) => (
                                        <>
                                            {person.totp && (
                                                <button
                                                    class="link"
                                                    aria-label={`Remove second factor of ${person.user}`}
                                                    onClick={() => removeFactor(person)}
                                                >
                                                    Remove second factor
                                                </button>
                                            )}
                                            <button
                                                class="link"
                                                aria-label={`${person.disabled ? "Enable" : "Disable"} ${person.user}`}
                                                onClick={() => toggle(person)}
                                            >
                                                {person.disabled ? "Enable" : "Disable"}
                                            </button>
                                        </>
                                    ),
                                }}
                            />
                            <Pager offset={offset} step={STEP} total={found.length} onMove={setOffset} />
                        </>
                    )}
                </Await>
            </Card>
            <Card title="Add somebody">
                <Form
                    name="add-user"
                    submit="Add"
                    send={(values) => call("POST", "/users", values)}
                    after={people.reload}
                    clears
                >
                    <div class="fields">
                        <Field label="User name" name="user" required />
                        <Field label="Full name" name="name" />
                        <Field label="Email" name="email" type="email" required />
                        <Field label="Project" name="project" placeholder="The site's first" />
                        <Field label="Last day" name="ends" type="date" />
                    </div>
                </Form>
            </Card>
        </>
    );
}

function Audit(): View {
    const [sought, seek] = useState("");
    const log = useApi<Reply<{ at: string; actor: string; action: string; detail: string }[]>>(
        `/audit?lines=200&about=${encodeURIComponent(sought)}`,
    );
    return (
        <Card title="The last 200 entries" actions={<Search onSearch={seek} />}>
            <Await from={log}>
                {({ result }) => (
                    <Table
                        label="Audit log"
                        rows={[...result].reverse()}
                        empty="Nothing matches."
                        columns={{
                            When: (line) => <span class="whole">{moment(line.at)}</span>,
                            Who: (line) => <span class="whole">{line.actor}</span>,
                            Action: (line) => line.action,
                            What: (line) => <span class="name">{line.detail}</span>,
                        }}
                    />
                )}
            </Await>
        </Card>
    );
}

export function Admin(): View {
    const parts: Record<string, () => View> = {
        Nodes: NodeList,
        Incidents,
        ...(!useMe().cluster.personal && { People, Leaving, "Audit log": Audit }),
    };
    const chosen = Object.hasOwn(parts, viewOf("show")) ? viewOf("show") : "Nodes";
    const Part = parts[chosen] ?? NodeList;
    if (!useMe().administrator)
        return (
            <Page title="Administration">
                <Card>
                    <Empty>This page is for the cluster's administrators.</Empty>
                </Card>
            </Page>
        );
    return (
        <Page title="Administration">
            <Tabs names={Object.keys(parts)} chosen={chosen} onChoose={(show) => setView({ show })} />
            <Part />
        </Page>
    );
}
