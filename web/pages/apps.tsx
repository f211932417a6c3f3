// The menus of apps, and the form that starts one.
import { useState } from "preact/hooks";
import { ApiError, call, useApi } from "../api";
import { Field, Form, type Values } from "../form";
import { Icon, type IconName } from "../icons";
import { Await, Dialog, Empty, Page, useMe, type View } from "../parts";
import { go } from "../router";
import type { App, Launch, Menu, Offers } from "../types";
import { Launches } from "./launches";
import { type Booking, useOwnRoom } from "./own-room";
import { type Choices, usePlacement } from "./resources";

const APP_ICONS: Record<string, IconName> = { jupyter: "notebook", vscode: "code", desktop: "screen" };

function StartForm({
    app,
    menu,
    offers,
    bookings,
    onStart,
}: {
    app: App;
    menu: Menu;
    offers: Offers;
    bookings: Booking[];
    onStart: () => void;
}): View {
    const memo = `${useMe().user} ${app.name}`;
    const last = JSON.parse(localStorage.getItem(memo) ?? "{}") as Choices;
    const placement = usePlacement(offers, menu.partitions, { gpus: app.gpus, seconds: 7200 }, last, bookings);
    const { account, offer } = placement;
    // With it, pressing Start again after a lost reply does not start a second session.
    const [key] = useState(() => crypto.getRandomValues(new Uint32Array(4)).join("-"));
    if (!offer)
        return (
            <Empty>
                None of your projects may use the partitions of this app. <a href="/projects">Join one that may</a>.
            </Empty>
        );
    const start = async (values: Values): Promise<void> => {
        // A browser lets a page open a tab only at the click.
        const tab = window.open("");
        const fields = Object.fromEntries(app.fields.map(({ name }) => [name, values[`field-${name}`]]));
        try {
            const launch = await call<Launch>("POST", "/launches", {
                app: app.name,
                ...placement.request(values),
                reservation: values.reservation ?? "none",
                fields,
                key,
            });
            const choices = Object.entries(values).map(([name, value]) => [name, String(value)]);
            localStorage.setItem(memo, JSON.stringify(Object.fromEntries(choices)));
            if (!tab) return go(`/starting/${launch.id}`);
            tab.opener = null;
            tab.location = `${location.origin}/starting/${launch.id}`;
        } catch (error) {
            tab?.close();
            if (!(error instanceof ApiError) || ![0, 200, 502, 504].includes(error.status)) throw error;
            throw new Error(
                "It is not known whether the app was started. Press Start again: it will not start twice.",
                { cause: error },
            );
        }
    };
    return (
        <Form name="launch" about={app.name} submit="Start" send={start} after={onStart}>
            {placement.fields}
            {app.fields.map((field) => (
                <Field
                    label={field.label}
                    name={`field-${field.name}`}
                    initial={last[`field-${field.name}`] ?? field.default}
                />
            ))}
            <p class="faint small">
                It runs as a job of the project {account}
                {offer.name && `, in ${offer.name}`}, until you stop it or its time is up.
            </p>
        </Form>
    );
}

export function Apps(): View {
    const me = useMe();
    const menus = useApi<{ menus: Menu[] }>("/apps");
    const offers = useApi<Offers>("/offers");
    const { room, isSettled } = useOwnRoom(offers.data, 30);
    const [chosen, choose] = useState<{ app: App; menu: Menu }>();
    const [starts, setStarts] = useState(0);
    return (
        <Page title="Apps">
            <Launches key={starts} />
            <Await from={menus}>
                {(found) =>
                    found.menus.map((menu) => (
                        <section class="stack">
                            <h2>{menu.title === "Apps" ? "Start one" : menu.title}</h2>
                            <div class="apps">
                                {menu.apps.map((app) => (
                                    <button
                                        class="card app"
                                        disabled={app.missing !== null}
                                        onClick={() => choose({ app, menu })}
                                    >
                                        <span class={`glyph ${app.name}`} aria-hidden="true">
                                            <Icon name={APP_ICONS[app.name] ?? "apps"} />
                                        </span>
                                        <strong>{app.title}</strong>
                                        <span class="faint">
                                            {!app.missing ? (
                                                app.about
                                            ) : me.administrator ? (
                                                <>
                                                    Not installed. On the head node: <code>{app.missing}</code>
                                                </>
                                            ) : (
                                                "Not installed."
                                            )}
                                        </span>
                                    </button>
                                ))}
                            </div>
                            {!me.administrator && menu.apps.some((app) => app.missing) && (
                                <p class="faint small">
                                    If you need an app that is not installed,{" "}
                                    <a href="/requests?kind=software">ask for it</a>.
                                </p>
                            )}
                        </section>
                    ))
                }
            </Await>
            {chosen && (
                <Dialog title={chosen.app.title} onClose={() => choose(undefined)}>
                    <Await from={isSettled ? offers : { ...offers, data: undefined }}>
                        {(found) => (
                            <StartForm
                                {...chosen}
                                offers={found}
                                bookings={room?.bookings ?? []}
                                onStart={() => (choose(undefined), setStarts(starts + 1))}
                            />
                        )}
                    </Await>
                </Dialog>
            )}
        </Page>
    );
}
