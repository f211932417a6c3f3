// One project: its members and, for its leaders, their tools.
import { useState } from "preact/hooks";
import { call, useAction, useApi } from "../api";
import { Field, Form, type Values } from "../form";
import { Await, Badge, Card, Outcome, Page, Pager, Table, useMe, type View } from "../parts";
import { go } from "../router";
import type { Person, Project, Reply, Usage } from "../types";
import { ProjectListing } from "./project-listing";
import { ProjectState } from "./project-state";
import { Roster } from "./roster";
import { Budgets, Report } from "./usage";

const STEP = 50;

interface BudgetedProject extends Project {
    budget: { minutes: number; per: string; grants: unknown[] } | null;
    budget_first_day: string | null;
    budget_last_day: string | null;
}

const PERIODS: [string, string][] = [
    ["", "The whole time"],
    ["month", "Each month"],
    ["quarter", "Each quarter"],
    ["year", "Each year"],
];

/** The call replaces the whole budget, so the form starts from all of the present one. */
function BudgetForm({ name, onChange }: { name: string; onChange: () => void }): View {
    const projects = useApi<Reply<BudgetedProject[]>>("/projects");
    const send = (values: Values): Promise<unknown> =>
        call("POST", `/projects/${name}/budget`, values.hours === "none" ? { hours: "none" } : values);
    return (
        <Await from={projects}>
            {({ result }) => {
                const project = result.find((each) => each.name === name.toLowerCase());
                const budget = project?.budget;
                return (
                    <Form
                        name="budget"
                        about={name}
                        submit="Set it"
                        send={send}
                        after={() => (projects.reload(), onChange())}
                    >
                        <div class="fields">
                            <Field
                                label="GPU hours"
                                name="hours"
                                initial={budget ? Number((budget.minutes / 60).toFixed(2)) : ""}
                                hint="Or none."
                                required
                            />
                            <Field label="For" name="per" initial={budget?.per} choices={PERIODS} />
                        </div>
                        <div class="fields">
                            <Field
                                label="First day"
                                name="from"
                                type="date"
                                initial={project?.budget_first_day ?? ""}
                                hint="Empty to start now."
                            />
                            <Field
                                label="Last day"
                                name="until"
                                type="date"
                                initial={project?.budget_last_day ?? ""}
                                hint="Empty for no end."
                            />
                        </div>
                        {!!budget?.grants.length && (
                            <p class="faint small">This replaces the hours that requests have added.</p>
                        )}
                    </Form>
                );
            }}
        </Await>
    );
}

function Tools({ name, onChange }: { name: string; onChange: () => void }): View {
    const path = `/projects/${name}`;
    const code = useAction();
    return (
        <div class="halves">
            <Card title="Add a member">
                <Form
                    name="add-member"
                    about={name}
                    submit="Add"
                    send={(values) => call("POST", `${path}/members`, values)}
                    after={onChange}
                    clears
                >
                    <Field label="User name" name="user" required />
                    <Field label="As a leader" name="leader" type="checkbox" />
                </Form>
            </Card>
            <Card title="Join code">
                <p class="faint">With it, people can ask to join. It is shown once, and a new one ends the old.</p>
                <Outcome of={code} />
                <div class="row">
                    <button onClick={() => code.run(() => call("POST", `${path}/code`))}>Make a new code</button>
                    <button onClick={() => code.run(() => call("POST", `${path}/code`, { off: true }))}>
                        Turn it off
                    </button>
                </div>
            </Card>
            <Roster path={path} onDone={onChange} />
            {useMe().administrator ? (
                <Card title="Budget">
                    <BudgetForm name={name} onChange={onChange} />
                </Card>
            ) : (
                <Card title="Budget">
                    <p>
                        An administrator sets it.{" "}
                        <a href={`/requests?kind=gpu-hours&project=${name}`}>Ask for more hours</a>.
                    </p>
                </Card>
            )}
        </div>
    );
}

export function ProjectPage({ name }: { name: string }): View {
    const me = useMe();
    const path = `/projects/${name}`;
    const members = useApi<Reply<Person[]>>(`${path}/members`);
    const usage = useApi<Usage>(`/usage?project=${name}`);
    const [offset, setOffset] = useState(0);
    const action = useAction(members.reload);
    const leads = me.administrator || me.leads.includes(name);
    const remove = (user: string): void =>
        void (confirm(`Take ${user} out of ${name}?`) && action.run(() => call("DELETE", `${path}/members/${user}`)));
    const leave = (): void =>
        void (
            confirm(`Leave ${name}? Your waiting jobs in it are cancelled, and its directories close to you.`) &&
            action.run(() => call("DELETE", `${path}/members/${me.user}`).then(() => go("/projects")))
        );
    return (
        <Page
            title={`Project ${name}`}
            actions={
                <>
                    {members.data?.result.some(({ user }) => user === me.user) && (
                        <button onClick={leave}>Leave this project</button>
                    )}
                    <a class="button" href={`/api/v1/usage.csv?project=${name}`} download>
                        Export usage as CSV
                    </a>
                </>
            }
        >
            {usage.data && <Budgets usage={usage.data} />}
            <Card title="Members">
                <Outcome of={action} />
                <Await from={members}>
                    {({ result }) => (
                        <>
                            <Table
                                label="Members"
                                rows={result.slice(offset, offset + STEP)}
                                empty="It has no members yet."
                                columns={{
                                    User: (person) => (
                                        <>
                                            {person.user} {person.leader && <Badge tone="info">leader</Badge>}{" "}
                                            {person.disabled && <Badge tone="plain">disabled</Badge>}
                                        </>
                                    ),
                                    Name: (person) => person.name,
                                    "-Email": (person) => person.email,
                                    "": (person) =>
                                        leads && (
                                            <button
                                                class="link"
                                                aria-label={`Remove ${person.user}`}
                                                onClick={() => remove(person.user)}
                                            >
                                                Remove
                                            </button>
                                        ),
                                }}
                            />
                            <Pager offset={offset} step={STEP} total={result.length} onMove={setOffset} />
                        </>
                    )}
                </Await>
            </Card>
            {leads && members.data && <Tools name={name} onChange={() => (members.reload(), usage.reload())} />}
            {members.data && <ProjectListing name={name} leads={leads} />}
            {me.administrator && <ProjectState key={name} name={name} />}
            {usage.data && <Report usage={usage.data} />}
        </Page>
    );
}
