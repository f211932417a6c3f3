// A newcomer's way from the mailed link to an account: a password, a project, and the talk with its leaders.
import { useEffect, useState } from "preact/hooks";
import { call, failureOf, type Loaded } from "../api";
import { Field, Form, type Values } from "../form";
import { Await, Badge, Card, Notice, type View } from "../parts";
import type { Reply } from "../types";
import { NewPassword } from "./factor";
import { JoinFields, WithFinder } from "./project-listing";
import { Message } from "./requests";

interface OwnRequest {
    id: number;
    project: string;
    state: string;
    reason: string;
    verdict: string;
    created: string;
    replies: { author: string; at: string; text: string }[];
}
interface Status {
    /** With an account, a request has only its id, project and state. */
    has_account?: boolean;
    has_password: boolean;
    requests: OwnRequest[];
}

/** The token is a secret, so it goes in a body and not in a query. */
function useStatus(token: string): Loaded<Status> {
    const [state, setState] = useState<Omit<Loaded<Status>, "reload">>({});
    const reload = (): void =>
        void call<Reply<Status>>("POST", "/auth/status", { token }).then(
            ({ result }) => setState({ data: result }),
            (error) => setState(failureOf(error)),
        );
    useEffect(reload, [token]);
    return { ...state, reload };
}

function RequestCard({ request, token, onReply }: { request: OwnRequest; token: string; onReply: () => void }): View {
    const waits = request.state === "pending";
    return (
        <Card
            title={`Joining ${request.project}`}
            actions={<Badge tone={waits ? "warn" : "bad"}>{waits ? "waiting" : request.state}</Badge>}
        >
            {waits && (
                <p>
                    The project's leaders have your request. You get mail when they ask you something, and when they
                    have decided. You can then sign in.
                </p>
            )}
            {request.reason && <Message author="You" at={request.created} text={request.reason} />}
            {request.replies.map((reply) => (
                <Message {...reply} author={reply.author.includes("@") ? "You" : reply.author} />
            ))}
            {request.verdict && <Message author="The decision" text={request.verdict} />}
            {waits && (
                <Form
                    name="sign-up-reply"
                    about={String(request.id)}
                    submit="Send"
                    send={({ text }) => call("POST", "/auth/reply", { token, text, request: String(request.id) })}
                    after={onReply}
                    clears
                >
                    <Field label="A message to the leaders" name="text" rows={3} required />
                </Form>
            )}
        </Card>
    );
}

/** The token confirms the address. Somebody who was invited has an account already, and only chooses a password. */
export function Application({ token }: { token: string }): View {
    const status = useStatus(token);
    const [done, setDone] = useState("");
    const confirm = async (values: Values): Promise<void> => {
        const reply = await call<Reply<{ user: string } | null>>("POST", "/auth/confirm", { ...values, token });
        if (reply.result) setDone(reply.said?.join(" ") ?? "");
        else status.reload();
    };
    if (done)
        return (
            <Card title="Done">
                <Notice tone="good">{done}</Notice>
                <a href="/">Sign in</a>
            </Card>
        );
    if (status.data?.has_account)
        return (
            <Card title="You have an account">
                {status.data.requests.map(({ id, project, state }) => (
                    <p key={id}>
                        Your request to join {project} is {state === "pending" ? "still waiting" : state}.
                    </p>
                ))}
                <p>Sign in with your email address and the password that you chose.</p>
                <a class="button primary" href="/">
                    Sign in
                </a>
            </Card>
        );
    const nextStep = (hasPassword: boolean): View =>
        hasPassword ? (
            <Card key="join" title="Join a project">
                <WithFinder isVisitor>
                    <Form
                        name="sign-up-join"
                        submit="Ask to join"
                        send={(values) => call("POST", "/auth/join", { ...values, token })}
                        after={status.reload}
                    >
                        <JoinFields />
                    </Form>
                </WithFinder>
            </Card>
        ) : (
            <Card key="password" title="Choose a password">
                <Form name="sign-up-password" submit="Continue" send={confirm}>
                    <NewPassword />
                </Form>
            </Card>
        );
    return (
        <>
            <Await from={status}>
                {({ has_password, requests }) => (
                    <>
                        {requests.map((request) => (
                            <RequestCard key={request.id} request={request} token={token} onReply={status.reload} />
                        ))}
                        {!requests.some(({ state }) => state === "pending") && nextStep(has_password)}
                    </>
                )}
            </Await>
            <p>
                <a href="/">Sign in</a>, if you have an account by now.
            </p>
        </>
    );
}
