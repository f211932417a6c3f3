// Editing a text file.
import type { RefObject } from "preact";
import { useEffect, useMemo, useRef, useState } from "preact/hooks";
import { call, useAction, useApi } from "../api";
import { parentOf, readable } from "../format";
import { Await, Card, Outcome, Page, type View } from "../parts";
import { guard, rawQuery } from "../router";

interface File {
    text: string;
    version: string;
    writable: boolean;
}

export function Code({
    label,
    value,
    onInput,
    area,
}: {
    label: string;
    value: string;
    onInput: (text: string) => void;
    area?: RefObject<HTMLTextAreaElement | null>;
}): View {
    const gutter = useRef<HTMLDivElement>(null);
    const lines = value.split("\n").length;
    const numbers = useMemo(() => Array.from({ length: lines }, (_, index) => index + 1).join("\n"), [lines]);
    return (
        <div class="code">
            <div ref={gutter} aria-hidden="true">
                {numbers}
            </div>
            <textarea
                ref={area}
                aria-label={label}
                value={value}
                wrap="off"
                spellcheck={false}
                autocapitalize="off"
                onInput={(event) => onInput(event.currentTarget.value)}
                onScroll={(event) => gutter.current?.scrollTo(0, event.currentTarget.scrollTop)}
            />
        </div>
    );
}

function Editing({ path, file }: { path: string; file: File }): View {
    // A text field knows only LF, and the file keeps the line ends that it had.
    const lineEnd = file.text.includes("\r\n") ? "\r\n" : "\n";
    const [saved, setSaved] = useState({ text: file.text.replaceAll("\r\n", "\n"), version: file.version });
    const [text, setText] = useState(saved.text);
    const action = useAction();
    guard.isUnsaved = text !== saved.text;
    useEffect(() => () => void (guard.isUnsaved = false), []);
    const save = (condition: string): void =>
        void action.run(async () => {
            const { version } = await call<File>(
                "PUT",
                `/files/content?path=${path}&${condition}`,
                text.replaceAll("\n", lineEnd),
            );
            setSaved({ text, version });
        });
    const onKeyDown = (event: KeyboardEvent): void => {
        if (event.key !== "s" || !(event.ctrlKey || event.metaKey)) return;
        event.preventDefault();
        save(`version=${saved.version}`);
    };
    return (
        <div class="stack tall" onKeyDown={onKeyDown}>
            <Code label="Text" value={text} onInput={setText} />
            <Outcome of={action} />
            <div class="row">
                <button class="primary" disabled={!file.writable} onClick={() => save(`version=${saved.version}`)}>
                    Save
                </button>
                {action.error.includes("has changed") && (
                    <button class="danger" onClick={() => save("overwrite=1")}>
                        Save over it
                    </button>
                )}
                <span class="faint" role="status">
                    {!file.writable ? "You may only read this file." : guard.isUnsaved ? "Not saved" : "Saved"}
                </span>
            </div>
        </div>
    );
}

export function Editor(): View {
    const path = rawQuery("path");
    const file = useApi<File>(`/files/text?path=${path}`);
    return (
        <Page
            title={readable(path.slice(path.lastIndexOf("/") + 1))}
            actions={
                <>
                    {file.data?.text.startsWith("#!") && (
                        <a class="button" href={`/compose?path=${path}`}>
                            Submit as a job
                        </a>
                    )}
                    <a class="button" href={`/api/v1/files/content?path=${path}`}>
                        Download
                    </a>
                    <a class="button" href={`/files?path=${parentOf(path)}`}>
                        Its folder
                    </a>
                </>
            }
        >
            <Card>
                <Await from={file}>{(found) => <Editing path={path} file={found} />}</Await>
            </Card>
        </Page>
    );
}
