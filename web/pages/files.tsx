// Browsing files.
import { useRef, useState } from "preact/hooks";
import { call, useAction, useApi, useLastAnswer } from "../api";
import { Field, Form, type Values } from "../form";
import { moment, parentOf, size } from "../format";
import { Await, Card, Dialog, Outcome, Page, Pager, Table, useMe, type View } from "../parts";
import { go, rawQuery } from "../router";
import type { Entry, Listing, Place, Reply } from "../types";
import { Crumbs } from "./crumbs";
import { ARCHIVE_SUFFIX, CopyDialog, OperationList, pathIn, startOperation, useOperations } from "./operations";
import { hasPreview } from "./preview";
import { type Share, ShareDialog, Shares } from "./shares";
import { Warnings } from "./warnings";
import { upload, uploadDropped, Uploads } from "./uploads";

const STEP = 200;

interface Question {
    form: string;
    /** The file that it is about, if not the folder. */
    about?: string;
    title: string;
    initial?: string;
    hint?: string;
    send: (path: string) => Promise<unknown>;
}

/** Asks for a name in FOLDER, or for a whole path. */
function Ask({
    question,
    folder,
    onDone,
    onClose,
}: {
    question: Question;
    folder: string;
    onDone: () => void;
    onClose: () => void;
}): View {
    const send = (values: Values): Promise<unknown> => question.send(pathIn(folder, String(values.name)));
    return (
        <Dialog title={question.title} onClose={onClose}>
            <Form
                name={question.form}
                about={question.about ?? folder}
                submit={question.title}
                send={send}
                after={() => (onDone(), onClose())}
            >
                <Field label="Name" name="name" initial={question.initial} hint={question.hint} required />
            </Form>
        </Dialog>
    );
}

const NEW_FOLDER: Question = {
    form: "new-folder",
    title: "New folder",
    send: (path) => call("POST", `/files/folder?path=${path}`),
};
const NEW_FILE: Question = {
    form: "new-file",
    title: "New file",
    send: (path) => call("PUT", `/files/content?path=${path}`, "").then(() => go(`/edit?path=${path}`)),
};

function Entries({
    listing,
    ask,
    remove,
    copy,
    share,
}: {
    listing: Listing;
    ask: (question: Question) => void;
    remove: (entry: Entry) => void;
    copy: (entry: Entry) => void;
    share?: (entry: Entry) => void;
}): View {
    const rename = (entry: Entry): void =>
        ask({
            form: "rename",
            about: entry.path,
            title: "Rename",
            initial: entry.name,
            hint: "To move it into a folder, give the folder's name and a slash, such as results/",
            send: (to) =>
                parentOf(to) === listing.path
                    ? call("POST", `/files/move?path=${entry.path}&to=${to}`)
                    : startOperation("move", entry.path, to),
        });
    const unpack = (entry: Entry): void =>
        ask({
            form: "unpack",
            about: entry.path,
            title: "Unpack into a new folder",
            initial: entry.name.replace(ARCHIVE_SUFFIX, ""),
            send: (to) => startOperation("unpack", entry.path, to),
        });
    return (
        <Table
            label="Files"
            rows={listing.entries}
            empty={
                listing.writable
                    ? "This folder is empty. Drop files or folders here to upload them."
                    : "This folder is empty."
            }
            columns={{
                Name: (entry) =>
                    entry.kind === "other" ? (
                        <span class="name">{entry.name}</span>
                    ) : (
                        <a
                            class={`name entry ${entry.kind}`}
                            href={`/${entry.kind === "folder" ? "files" : hasPreview(entry.path) ? "view" : "edit"}?path=${entry.path}`}
                        >
                            {entry.name}
                        </a>
                    ),
                "-#Size": (entry) => entry.kind === "file" && size(entry.size),
                "-Changed": (entry) => moment(entry.modified),
                "": (entry) => (
                    <>
                        {entry.kind === "file" && ARCHIVE_SUFFIX.test(entry.name) && (
                            <button class="link" aria-label={`Unpack ${entry.name}`} onClick={() => unpack(entry)}>
                                Unpack
                            </button>
                        )}
                        {entry.kind !== "other" && (
                            <a
                                href={`/api/v1/files/content?path=${entry.path}`}
                                download
                                aria-label={`Download ${entry.name}`}
                            >
                                Download
                            </a>
                        )}
                        <button class="link" aria-label={`Copy or move ${entry.name}`} onClick={() => copy(entry)}>
                            Copy or move
                        </button>
                        {listing.writable && (
                            <>
                                {share && entry.kind === "folder" && (
                                    <button
                                        class="link"
                                        aria-label={`Share ${entry.name}`}
                                        onClick={() => share(entry)}
                                    >
                                        Share
                                    </button>
                                )}
                                <button class="link" aria-label={`Rename ${entry.name}`} onClick={() => rename(entry)}>
                                    Rename
                                </button>
                                <button class="link" aria-label={`Delete ${entry.name}`} onClick={() => remove(entry)}>
                                    Delete
                                </button>
                            </>
                        )}
                    </>
                ),
            }}
        />
    );
}

export function Files(): View {
    const { cluster } = useMe();
    const [offset, setOffset] = useState(0);
    const [showsHidden, showHidden] = useState(false);
    const [question, ask] = useState<Question>();
    const listing = useLastAnswer(
        useApi<Listing>(
            `/files?path=${rawQuery("path")}&limit=${STEP}&offset=${offset}&hidden=${showsHidden}&folders_first=1`,
        ),
    );
    const places = useApi<{ places: Place[] }>("/places").data?.places ?? [];
    const shares = useApi<Reply<Share[]>>(cluster.personal ? null : "/shares");
    const [toShare, share] = useState<Entry>();
    const [toCopy, copy] = useState<Entry>();
    const action = useAction(listing.reload);
    const operations = useOperations(listing.reload);
    const folderChooser = useRef<HTMLInputElement>(null);
    const chooser = useRef<HTMLInputElement>(null);
    const folder = listing.data?.path ?? rawQuery("path");
    const remove = (entry: Entry): void =>
        void (
            confirm(
                `Delete ${entry.name}${entry.kind === "folder" && !entry.link ? " and all that is in it" : ""}, for good?`,
            ) && action.run(() => call("DELETE", `/files?path=${entry.path}`))
        );
    const onDrop = (event: DragEvent): void => {
        event.preventDefault();
        const items = [...(event.dataTransfer?.items ?? [])];
        void action.run(() => uploadDropped(folder, items));
    };
    const onChoose = ({ currentTarget: input }: { currentTarget: HTMLInputElement }): void => {
        upload(
            folder,
            [...(input.files ?? [])].map((file) => [file.webkitRelativePath || file.name, file]),
        );
        input.value = "";
    };
    const isHere = (place: Place): boolean => `${folder}/`.startsWith(`${place.path}/`);
    return (
        <Page
            title="Files"
            actions={
                listing.data?.writable && (
                    <>
                        {places.some((place) => place.backups && isHere(place)) && (
                            <a class="button" href={`/backups?path=${folder}`}>
                                Backups
                            </a>
                        )}
                        <button onClick={() => ask(NEW_FOLDER)}>New folder</button>
                        <button onClick={() => ask(NEW_FILE)}>New file</button>
                        <button onClick={() => folderChooser.current?.click()}>Upload a folder</button>
                        <button class="primary" onClick={() => chooser.current?.click()}>
                            Upload
                        </button>
                        <input ref={chooser} name="upload" type="file" multiple hidden onChange={onChoose} />
                        <input
                            ref={folderChooser}
                            name="upload-folder"
                            type="file"
                            hidden
                            onChange={onChoose}
                            {...{ webkitdirectory: true }}
                        />
                    </>
                )
            }
        >
            {!cluster.personal && <Warnings />}
            <Uploads onDone={listing.reload} />
            <OperationList list={operations} />
            <div class="tabs">
                {places.map((place) => (
                    <a href={`/files?path=${place.path}`} aria-current={isHere(place)}>
                        {place.name}
                    </a>
                ))}
            </div>
            <div class="listing" onDragOver={(event) => event.preventDefault()} onDrop={onDrop}>
                <Card>
                    <div class="spread">
                        <Crumbs path={folder} page="files" />
                        <label class="check">
                            <input
                                name="hidden-files"
                                type="checkbox"
                                onChange={(event) => showHidden(event.currentTarget.checked)}
                            />{" "}
                            Hidden files
                        </label>
                    </div>
                    <Outcome of={action} />
                    <Await from={listing}>
                        {(found) => (
                            <>
                                <Entries
                                    listing={found}
                                    ask={ask}
                                    remove={remove}
                                    copy={copy}
                                    share={cluster.personal ? undefined : share}
                                />
                                <Pager offset={offset} step={STEP} total={found.total} onMove={setOffset} />
                            </>
                        )}
                    </Await>
                </Card>
            </div>
            <Shares shares={shares.data?.result ?? []} onChange={shares.reload} />
            {toShare && <ShareDialog folder={toShare} onDone={shares.reload} onClose={() => share(undefined)} />}
            {toCopy && (
                <CopyDialog
                    entry={toCopy}
                    isWritable={listing.data?.writable ?? false}
                    places={places}
                    onStart={operations.reload}
                    onClose={() => copy(undefined)}
                />
            )}
            {question && (
                <Ask
                    question={question}
                    folder={folder}
                    onDone={() => (listing.reload(), operations.reload())}
                    onClose={() => ask(undefined)}
                />
            )}
        </Page>
    );
}
