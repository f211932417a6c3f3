// One's own keys, shell, password, second factor and tokens.
import { useContext, useState } from "preact/hooks";
import { call, useAction, useApi } from "../api";
import { Field, Form, type Values } from "../form";
import { count, moment } from "../format";
import { Await, Card, Outcome, Page, Session, Table, useMe, type View } from "../parts";
import type { Person, Reply } from "../types";
import { CodeField, NewPassword, RecoveryCodes, Secret } from "./factor";
import { OwnLastDay } from "./leaving";

function Keys(): View {
    const keys = useApi<Reply<{ fingerprint: string; type: string; comment: string }[]>>("/me/keys");
    const action = useAction(keys.reload);
    return (
        <Card title="ssh keys">
            <Outcome of={action} />
            <Await from={keys}>
                {({ result }) => (
                    <Table
                        label="Keys"
                        rows={result}
                        empty="You have no key. The portal needs none."
                        columns={{
                            Key: (key) => key.comment || key.type,
                            "-Fingerprint": (key) => <code>{key.fingerprint}</code>,
                            "": (key) => (
                                <button
                                    class="link"
                                    onClick={() =>
                                        confirm("Remove this key?") &&
                                        action.run(() => call("DELETE", "/me/keys", { which: key.fingerprint }))
                                    }
                                >
                                    Remove
                                </button>
                            ),
                        }}
                    />
                )}
            </Await>
            <Form
                name="add-key"
                submit="Add key"
                send={(values) => call("POST", "/me/keys", values)}
                after={keys.reload}
                clears
            >
                <Field
                    label="A public key"
                    name="key"
                    rows={2}
                    placeholder="ssh-ed25519 AAAA…"
                    hint="The text of ~/.ssh/id_ed25519.pub on your computer."
                    required
                />
            </Form>
        </Card>
    );
}

function Shell(): View {
    const { user } = useMe();
    const people = useApi<Reply<Person[]>>("/users");
    const own = people.data?.result.find((person) => person.user === user);
    if (!own) return <></>;
    return (
        <Card title="Shell">
            {own.shell ? (
                <Form
                    name="set-shell"
                    submit="Set shell"
                    send={(values) => call("POST", "/me/shell", values)}
                    after={people.reload}
                >
                    <div class="fields">
                        <Field
                            label="Login shell"
                            name="shell"
                            choices={["bash", "zsh", "fish"]}
                            initial={own.shell}
                            hint="For ssh, the terminal and interactive jobs. A script keeps the shell of its first line."
                        />
                    </div>
                </Form>
            ) : (
                <p>Your shell is set in the directory server that has your account.</p>
            )}
        </Card>
    );
}

function SecondFactor(): View {
    const { me, refresh } = useContext(Session);
    const [secret, setSecret] = useState<string>();
    const [codes, setCodes] = useState<string[]>();
    const action = useAction(refresh);
    const begin = (): void =>
        void action.run(async () =>
            setSecret((await call<Reply<{ secret?: string }>>("POST", "/me/totp")).result.secret),
        );
    const finish = async (values: Values): Promise<void> => {
        setCodes(
            (await call<Reply<{ recovery_codes?: string[] }>>("POST", "/me/totp/confirm", values)).result
                .recovery_codes,
        );
        setSecret(undefined);
    };
    return (
        <Card title="Second factor">
            {codes ? (
                <RecoveryCodes codes={codes} onDone={() => setCodes(undefined)} />
            ) : secret ? (
                <Form name="set-up-second-factor" submit="Verify" send={finish} after={refresh}>
                    <Secret secret={secret} account={`${me.cluster.name}:${me.user}`} />
                    <CodeField />
                </Form>
            ) : me.totp ? (
                <Form
                    name="remove-second-factor"
                    send={(values) => call("DELETE", "/me/totp", values)}
                    after={refresh}
                    extra={<button class="danger">Remove it</button>}
                >
                    <p>
                        It is on: signing in with a password also takes a code from your app. You have{" "}
                        {count(me.recovery_codes, "recovery code")} left. To get new ones, remove it and set it up
                        again.
                    </p>
                    <CodeField />
                </Form>
            ) : (
                <>
                    <p>
                        It is off, so your password is enough to sign in. Once it is on, you also need a code from an
                        app on your phone.
                    </p>
                    {action.error && <Outcome of={action} />}
                    <div class="row">
                        <button onClick={begin}>Set it up</button>
                    </div>
                </>
            )}
        </Card>
    );
}

function Tokens(): View {
    const tokens = useApi<Reply<{ id: number; name: string; scope: string; expires: string }[]>>("/me/tokens");
    const action = useAction(tokens.reload);
    const make = async (values: Values): Promise<object> => ({
        said: [
            `Copy it now; it is not shown again:\n${(await call<Reply<{ token: string }>>("POST", "/me/tokens", values)).result.token}`,
        ],
    });
    return (
        <Card title="API tokens" actions={<a href="/api/v1/openapi.json">OpenAPI file</a>}>
            <Outcome of={action} />
            <Await from={tokens}>
                {({ result }) => (
                    <Table
                        label="Tokens"
                        rows={result}
                        empty="You have no token. One lets a script do all that these pages do."
                        columns={{
                            Name: (token) => token.name,
                            Opens: (token) => (token.scope === "metrics" ? "Only /metrics" : "Everything"),
                            Expires: (token) => moment(token.expires),
                            "": (token) => (
                                <button
                                    class="link"
                                    onClick={() => action.run(() => call("DELETE", `/me/tokens/${token.id}`))}
                                >
                                    Remove
                                </button>
                            ),
                        }}
                    />
                )}
            </Await>
            <Form name="new-token" submit="Make a token" send={make} after={tokens.reload} clears>
                <div class="fields">
                    <Field label="What it is for" name="name" required />
                    <Field label="Days that it lasts" name="days" type="number" initial={90} min={1} max={730} />
                </div>
                <Field label="Only for Prometheus: it opens /metrics and nothing else" name="metrics" type="checkbox" />
            </Form>
        </Card>
    );
}

export function Account(): View {
    const me = useMe();
    const { refresh } = useContext(Session);
    const setPassword = async (values: Values): Promise<unknown> => {
        const reply = await call<Reply<null>>("POST", "/me/password", values);
        // A change signs this browser out too, so the sign-in page says what happened.
        if (me.password) sessionStorage.setItem("signed-out", reply.said?.join(" ") ?? "");
        return reply;
    };
    return (
        <Page title="Account">
            <p class="faint">{[me.name, me.user, me.email].filter(Boolean).join(" · ")}</p>
            {!me.cluster.personal && <OwnLastDay />}
            {!me.cluster.personal && (
                <div class="halves">
                    <Card title="Password">
                        <Form name="set-password" submit="Set password" send={setPassword} after={refresh} clears>
                            {me.password && (
                                <Field
                                    label="Old password"
                                    name="old"
                                    type="password"
                                    autocomplete="current-password"
                                    required
                                />
                            )}
                            <NewPassword />
                        </Form>
                    </Card>
                    <SecondFactor />
                </div>
            )}
            {me.managed && <Keys />}
            {!me.cluster.personal && <Shell />}
            <Tokens />
        </Page>
    );
}
