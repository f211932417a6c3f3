// Before one has signed in.
import { useEffect, useState } from "preact/hooks";
import { call, useApi } from "../api";
import { Field, Form, type Values } from "../form";
import { Await, Card, Notice, type View } from "../parts";
import type { Cluster } from "../types";
import { Application } from "./application";
import { CodeField, NewPassword, RecoveryCodes, Secret } from "./factor";
import { ProjectFinder } from "./project-listing";

interface Answer {
    second_factor?: { enrolled: boolean; secret?: string };
    recovery_codes?: string[];
}

function SignIn({ cluster, onSignIn }: { cluster: Cluster; onSignIn: () => void }): View {
    const [given, setGiven] = useState<Values>({});
    const [answer, setAnswer] = useState<Answer>({});
    const [notice] = useState(() => sessionStorage.getItem("signed-out"));
    useEffect(() => sessionStorage.removeItem("signed-out"), []);
    const send = async (values: Values): Promise<void> => {
        const reply = await call<Answer>("POST", "/auth/sign-in", { ...given, ...values });
        setGiven(values);
        setAnswer(reply);
        if (!reply.second_factor && !reply.recovery_codes) onSignIn();
    };
    if (cluster.personal)
        return (
            <Card title="Sign in">
                <p>
                    Run <code>tarn portal url</code> on this machine, and open the link that it prints.
                </p>
            </Card>
        );
    if (answer.recovery_codes)
        return (
            <Card title="Recovery codes">
                <RecoveryCodes codes={answer.recovery_codes} onDone={onSignIn} />
            </Card>
        );
    if (answer.second_factor)
        return (
            <Card key="code" title="Second factor">
                <Form name="sign-in-code" submit="Verify" send={send}>
                    {answer.second_factor.secret && (
                        <Secret secret={answer.second_factor.secret} account={`${cluster.name}:${given.user}`} />
                    )}
                    <CodeField />
                    {answer.second_factor.enrolled && (
                        <p class="faint small">
                            Lost your phone? Type one of your recovery codes. If you have none,{" "}
                            <a href="/guide/help.html">ask an administrator</a> to remove your second factor.
                        </p>
                    )}
                </Form>
            </Card>
        );
    return (
        <Card title="Sign in">
            {notice && <Notice tone="good">{notice}</Notice>}
            {cluster.sso && (
                <a class="button primary" href="/sso">
                    Sign in through your institution
                </a>
            )}
            <Form name="sign-in" submit="Sign in" send={send} extra={<a href="/forgot">No password, or forgot it?</a>}>
                <Field label="User name or email" name="user" autocomplete="username" required />
                <Field label="Password" name="password" type="password" autocomplete="current-password" required />
            </Form>
            <p class="faint small">
                {cluster.sign_up && (
                    <>
                        New here? <a href="/signup">Sign up</a>.{" "}
                    </>
                )}
                With ssh, <code>tarn portal url</code> prints a link that signs you in.
            </p>
        </Card>
    );
}

function pageOf(page: string, token: string | undefined, cluster: Cluster, onSignIn: () => void): View {
    const back = <a href="/">Sign in</a>;
    if (page === "signup" && token) return <Application token={token} />;
    if (page === "signup")
        return (
            <Card key={page} title="Sign up">
                <Form
                    name="sign-up"
                    submit="Send me a link"
                    send={(values) => call("POST", "/auth/sign-up", values)}
                    extra={back}
                >
                    <Field label="Full name" name="name" autocomplete="name" required />
                    <Field label="Email" name="email" type="email" autocomplete="email" required />
                </Form>
                <ProjectFinder isVisitor />
            </Card>
        );
    if (page === "forgot")
        return (
            <Card key={page} title="Get a new password">
                <Form
                    name="forgot-password"
                    submit="Send me a link"
                    send={(values) => call("POST", "/auth/forgotten", values)}
                    extra={back}
                >
                    <Field label="Email" name="email" type="email" autocomplete="email" required />
                </Form>
            </Card>
        );
    if (page === "reset")
        return (
            <Card key={page} title="Choose a password">
                <Form
                    name="reset-password"
                    submit="Set it"
                    send={(values) => call("POST", "/auth/reset", { ...values, secret: token })}
                    extra={back}
                >
                    <NewPassword />
                </Form>
            </Card>
        );
    return <SignIn cluster={cluster} onSignIn={onSignIn} />;
}

export function Lobby({ page, token, onSignIn }: { page: string; token?: string; onSignIn: () => void }): View {
    const cluster = useApi<Cluster>("/cluster");
    useEffect(() => void (document.title = cluster.data?.name ?? document.title), [cluster.data]);
    return (
        <main class="lobby">
            <Await from={cluster}>
                {(found) => (
                    <>
                        <h1 class="brand">
                            <img src="/assets/icon.svg" alt="" />
                            {found.name}
                        </h1>
                        {pageOf(page, token, found, onSignIn)}
                        <p class="row small">
                            <a href="/guide/">User guide</a>
                            <a href="/status">Status of the cluster</a>
                        </p>
                    </>
                )}
            </Await>
        </main>
    );
}
