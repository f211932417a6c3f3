// Copying, moving and unpacking. The server does the work, so it goes on when the page is closed.
import { useEffect } from "preact/hooks";
import { call, type Loaded, useAction, useApi } from "../api";
import { useDraft } from "../draft";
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

export function CopyDialog(props: {
    entry: Entry;
    isWritable: boolean;
    places: Place[];
    onStart: () => void;
    onClose: () => void;
}): View {
    const { entry, isWritable, places } = props;
    const here = parentOf(entry.path);
    // A name from an earlier try would be taken along to another place unnoticed.
    const draft = useDraft("copy", entry.path);
    useEffect(() => draft.forget, [draft]);
    const send = ({ place, name }: Values, kind: string): Promise<unknown> => {
        draft.forget();
        return startOperation(
            kind,
            entry.path,
            name === entry.name ? `${place}${entry.path.slice(here.length)}` : pathIn(String(place), String(name)),
        );
    };
    const choices = places.flatMap(({ name, destinations }) =>
        destinations
            .filter((path) => path !== here)
            .sort()
            .map((path): [string, string] => [path, `${name} (${readable(path)})`]),
    );
    if (isWritable) choices.unshift([here, "This folder"]);
    return (
        <Dialog title={`Copy or move ${entry.name}`} onClose={props.onClose}>
            <Form
                name="copy"
                draft={draft}
                send={send}
                after={() => (props.onStart(), props.onClose())}
                extra={
                    <>
                        <button class="primary" value="copy">
                            Copy
                        </button>
                        {isWritable && <button value="move">Move</button>}
                    </>
                }
            >
                <Field label="To" name="place" choices={choices} />
                <Field
                    label="As"
                    name="name"
                    initial={entry.name}
                    hint="A new name, or a folder that is already there, such as results/. Nothing is replaced."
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
    const ended = list.data.operations.filter((each) => !isActive(each));
    const dismissAll = (): Promise<void> =>
        action.run(() => Promise.all(ended.map(({ id }) => call("DELETE", `/files/operations/${id}`))));
    return (
        <Card
            title="Copies and moves"
            actions={
                ended.length > 1 && (
                    <button class="link" onClick={dismissAll}>
                        Dismiss all that have ended
                    </button>
                )
            }
        >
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
