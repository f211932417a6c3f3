// Editing a text file.
import type { RefObject } from "preact";
import { useMemo, useRef, useState } from "preact/hooks";
import { ApiError, call, useApi } from "../api";
import { type Draft, useDraft } from "../draft";
import { Form } from "../form";
import { nameOf, parentOf } from "../format";
import { Await, Card, Page, type View } from "../parts";
import { rawQuery } from "../router";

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
                name="code"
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

const CONFLICT = 409;

/** A text field knows only LF. This gives the lines of TEXT the ends that they have in ORIGINAL, and a new line the commonest. */
function withLineEnds(text: string, original: string): string {
    const old = original.split(/(\r\n|\r|\n)/);
    const ends = new Map<string, string[]>();
    for (let index = old.length - 3; index >= 0; index -= 2) {
        const line = old[index] ?? "";
        if (!ends.has(line)) ends.set(line, []);
        ends.get(line)?.push(old[index + 1] ?? "");
    }
    const usual = 4 * old.filter((part) => part === "\r\n").length > old.length - 1 ? "\r\n" : "\n";
    return text.replace(/([^\n]*)\n/gy, (_, line: string) => line + (ends.get(line)?.pop() ?? usual));
}

/** A draft has the text, and the version of the file that it started from: a later change is not overwritten. */
function Editing({ path, file, draft }: { path: string; file: File; draft: Draft }): View {
    const [saved, setSaved] = useState({ text: file.text.replace(/\r\n?/g, "\n"), version: file.version });
    const [hasConflict, setConflict] = useState(false);
    const text = draft.texts.text ?? saved.text;
    const isUnsaved = text !== saved.text;
    const version = (isUnsaved && draft.texts.version) || saved.version;
    const edit = (typed: string): void => (typed === saved.text ? draft.forget() : draft.set({ text: typed, version }));
    const save = async (button: string): Promise<void> => {
        const condition = button === "overwrite" ? "overwrite=true" : `version=${version}`;
        try {
            const written = await call<File>(
                "PUT",
                `/files/content?path=${path}&${condition}`,
                withLineEnds(text, file.text),
            );
            setSaved({ text, version: written.version });
            draft.set({ version: written.version });
            setConflict(false);
        } catch (error) {
            setConflict(error instanceof ApiError && error.status === CONFLICT);
            throw error;
        }
    };
    const onKeyDown = (event: KeyboardEvent): void => {
        if (event.key !== "s" || !(event.ctrlKey || event.metaKey)) return;
        event.preventDefault();
        (event.target as HTMLTextAreaElement).form?.requestSubmit();
    };
    const buttons = (
        <>
            <button class="primary" disabled={!file.writable}>
                Save
            </button>
            {hasConflict && (
                <button class="danger" value="overwrite">
                    Save over it
                </button>
            )}
            <span class="faint" role="status">
                {!file.writable ? "You may only read this file." : isUnsaved ? "Not saved" : "Saved"}
            </span>
        </>
    );
    return (
        <div class="tall" onKeyDown={onKeyDown}>
            <Form name="editor" draft={draft} send={(_, button) => save(button)} extra={buttons}>
                <Code label="Text" value={text} onInput={edit} />
            </Form>
        </div>
    );
}

/** Stands in for a file that cannot be read any more, so that its draft can still be copied or saved. */
const UNREAD: File = { text: "", version: "", writable: true };

export function Editor(): View {
    const path = rawQuery("path");
    const file = useApi<File>(`/files/text?path=${path}`);
    const draft = useDraft("editor", path);
    const [hadDraft] = useState(draft.isRestored);
    return (
        <Page
            title={nameOf(path)}
            actions={
                <>
                    {file.data?.text.startsWith("#!") && draft.texts.text === undefined && (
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
                <Await from={file}>{(found) => <Editing path={path} file={found} draft={draft} />}</Await>
                {!file.data && file.error && hadDraft && <Editing path={path} file={UNREAD} draft={draft} />}
            </Card>
        </Page>
    );
}
