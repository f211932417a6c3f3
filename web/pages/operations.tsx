// Copying, moving and unpacking. The server does the work, so it goes on when the page is closed.
import { useEffect, useState } from "preact/hooks";
import { call, type Loaded, useAction, useApi } from "../api";
import { Field, Form, type Values } from "../form";
import { encoded, nameOf, parentOf, readable, sentence, size } from "../format";
import { Badge, Card, Dialog, Outcome, type View } from "../parts";
import type { Entry, Place } from "../types";
import { useReloadOn } from "./jobs";

interface Operation {
    id: number;
    kind: "copy" | "move" | "unpack";
    path: string;
    to: string;
    state: "waiting" | "running" | "done" | "failed" | "cancelled";
    bytes: number;
    total: number;
    message: string;
}
type Operations = Loaded<{ operations: Operation[] }>;

export const ARCHIVE_SUFFIX = /\.(zip|7z|tar(\.(gz|bz2|xz|zst|lz4))?|tgz|tbz2|txz)$/i;
const VERBS = { copy: "Copy", move: "Move", unpack: "Unpack" };
const isActive = ({ state }: Operation): boolean => state === "waiting" || state === "running";

/** Calls ON_END whenever an operation ends. */
export function useOperations(onEnd: () => void): Operations {
    const list = useApi<{ operations: Operation[] }>("/files/operations");
    useEffect(() => {
        if (!list.data?.operations.some(isActive)) return;
        const timer = setTimeout(list.reload, 700);
        return () => clearTimeout(timer);
    }, [list.data, list.error, list.reload]);
    useReloadOn(list.data?.operations.flatMap((each) => (isActive(each) ? [] : each.id)).join(), onEnd);
    return list;
}

/** A name is relative to FOLDER, unless it starts with / or ~/. */
export const pathIn = (folder: string, name: string): string =>
    /^(\/|~(\/|$))/.test(name) ? encoded(name) : `${folder}/${encoded(name)}`;

export const startOperation = (kind: string, path: string, to: string): Promise<unknown> =>
    call("POST", `/files/operations?kind=${kind}&path=${path}&to=${to}`);

export function CopyDialog(props: { entry: Entry; places: Place[]; onStart: () => void; onClose: () => void }): View {
    const { entry, places } = props;
    const here = parentOf(entry.path);
    const [place, setPlace] = useState(here);
    const send = ({ name }: Values, kind: string): Promise<unknown> =>
        startOperation(
            kind,
            entry.path,
            name === entry.name ? `${place}${entry.path.slice(here.length)}` : pathIn(place, String(name)),
        );
    const others = places.filter(({ path }) => path !== here);
    return (
        <Dialog title={`Copy or move ${entry.name}`} onClose={props.onClose}>
            <Form
                name="copy"
                about={entry.path}
                send={send}
                after={() => (props.onStart(), props.onClose())}
                extra={
                    <>
                        <button class="primary" value="copy">
                            Copy
                        </button>
                        <button value="move">Move</button>
                    </>
                }
            >
                <Field
                    label="To"
                    name="place"
                    choices={[
                        [here, "This folder"],
                        ...others.map(({ name, path }): [string, string] => [path, `${name} (${readable(path)})`]),
                    ]}
                    onChange={setPlace}
                />
                <Field
                    label="As"
                    name="name"
                    initial={entry.name}
                    hint="A new name, or a folder there to put it in. Nothing is replaced."
                    required
                />
            </Form>
        </Dialog>
    );
}

function describeProgress({ state, bytes, total }: Operation): View {
    if (state === "running")
        return <span class="faint">{total ? `${size(bytes)} of ${size(total)}` : "Counting"}</span>;
    return <Badge tone={state === "done" ? "good" : state === "failed" ? "bad" : "plain"}>{state}</Badge>;
}

export function OperationList({ list }: { list: Operations }): View {
    const action = useAction(list.reload);
    if (!list.data?.operations.length) return null;
    return (
        <Card title="Copies and moves">
            <Outcome of={action} />
            {list.data.operations.map((each) => (
                <div key={each.id}>
                    <div class="spread">
                        <span class="name">
                            {VERBS[each.kind]} {nameOf(each.path)} to{" "}
                            <a href={`/files?path=${parentOf(each.to)}`}>{readable(each.to)}</a>
                        </span>
                        <span class="row">
                            {describeProgress(each)}
                            <button
                                class="link"
                                onClick={() => action.run(() => call("DELETE", `/files/operations/${each.id}`))}
                            >
                                {isActive(each) ? "Cancel" : "Dismiss"}
                            </button>
                        </span>
                    </div>
                    {isActive(each) && (
                        <progress aria-label={nameOf(each.path)} value={each.bytes} max={each.total || 1} />
                    )}
                    {each.state === "failed" && (
                        <p class="prose" role="alert">
                            {sentence(each.message)}.
                        </p>
                    )}
                </div>
            ))}
        </Card>
    );
}
