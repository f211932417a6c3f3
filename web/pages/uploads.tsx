// Uploads go in pieces, and go on while other pages show. After a lost connection they carry on by themselves, and
// after a closed page, when the same file is chosen again.
import { useEffect, useState } from "preact/hooks";
import { ApiError, call, messageOf, pause, useApi } from "../api";
import { count, encoded, parentOf, readable, sentence, size } from "../format";
import { Card, useMe, type View } from "../parts";

const PIECE = 8 << 20;
const RETRIES = 120;
const FILES_MAX = 20_000;
const SHOWN_MAX = 5;
const TOO_MANY = "That is more than 20,000 files. Pack them as a ZIP file, upload that, and choose Unpack.";

interface Batch {
    size: number;
    /** The answer to whether files that exist are to be replaced. */
    replaces?: boolean;
    folders: Set<string>;
}

interface Upload {
    file: File;
    /** Its path below the folder that it was dropped on. */
    name: string;
    path: string;
    /** What its files share, of all that was chosen at once. */
    batch: Batch;
    query: string;
    offset: number;
    note: string;
    hasFailed: boolean;
    stop: AbortController;
}

interface Progress {
    offset: number;
    complete: boolean;
}

type Begun = Record<string, { path: string; size: number }>;

/** The browser keeps a list of its user's uploads that have begun and not ended, by their queries. */
const begun = {
    user: "",
    all: (): Begun => JSON.parse(localStorage.getItem(`uploads:${begun.user}`) ?? "{}") as Begun,
    set(query: string, value?: Begun[string]): void {
        try {
            localStorage.setItem(`uploads:${begun.user}`, JSON.stringify({ ...begun.all(), [query]: value }));
        } catch {
            // With the browser's storage full, the upload still works.
        }
    },
};

const uploads = new Set<Upload>();
let queue = Promise.resolve();
const announce = (): void => void dispatchEvent(new Event("uploads"));
addEventListener("beforeunload", (event) => [...uploads].some((upload) => !upload.hasFailed) && event.preventDefault());

/** These statuses say nothing about the request itself. A 200 is one whose body was cut off. */
const isPassing = (error: unknown): boolean =>
    error instanceof ApiError && [0, 200, 429, 502, 503, 504].includes(error.status);

/** Repeats REQUEST until it gets an answer. The server takes the same request twice as once. */
async function persist<T>(upload: Upload, request: () => Promise<T>): Promise<T> {
    for (let tries = 0; ; tries++) {
        try {
            const reply = await request();
            upload.note = "";
            return reply;
        } catch (error) {
            if (!isPassing(error) || upload.stop.signal.aborted) throw error;
            if (tries > RETRIES)
                throw new Error(
                    "The connection is lost, and it is not known whether the file arrived; choose it again to go on",
                    { cause: error },
                );
            upload.note = "The connection was lost; trying again";
            announce();
            await pause(Math.min(500 * tries, 10_000));
        }
    }
}

const look = (upload: Upload): Promise<Progress & { exists: boolean }> =>
    persist(upload, () => call("GET", `/uploads?${upload.query}`));

/** Gives the progress that the server has, which after a conflict is not where the piece ends. */
async function sendPiece(upload: Upload, overwrite: string): Promise<Progress> {
    const path = `/uploads?${upload.query}&size=${upload.file.size}&offset=${upload.offset}${overwrite}`;
    const piece = upload.file.slice(upload.offset, upload.offset + PIECE);
    try {
        return await persist(upload, () => call<Progress>("PATCH", path, piece, upload.stop.signal));
    } catch (error) {
        if (!(error instanceof ApiError) || error.status !== 409) throw error;
        const progress = await look(upload);
        if (progress.offset >= upload.offset) throw error;
        return progress;
    }
}

const makeFolder = (path: string): Promise<unknown> => call("POST", `/files/folder?parents=1&path=${path}`);

function mayReplace({ name, batch }: Upload): boolean {
    const others = batch.size > 1 ? " Your answer also holds for the other files of this upload that exist." : "";
    return (batch.replaces ??= confirm(`Replace ${name}?${others}`));
}

async function send(upload: Upload): Promise<void> {
    if (upload.stop.signal.aborted) return;
    const folder = parentOf(upload.path);
    if (upload.name.includes("/") && !upload.batch.folders.has(folder)) await persist(upload, () => makeFolder(folder));
    upload.batch.folders.add(folder);
    const found = await look(upload);
    if (found.exists && !mayReplace(upload)) return;
    begun.set(upload.query, { path: upload.path, size: upload.file.size });
    upload.offset = found.complete ? 0 : found.offset;
    try {
        for (let isComplete = false; !isComplete; announce()) {
            const progress = await sendPiece(upload, found.exists ? "&overwrite=1" : "");
            upload.offset = progress.offset;
            isComplete = progress.complete;
        }
    } catch (error) {
        if (!upload.stop.signal.aborted) throw error;
        await call("DELETE", `/uploads?${upload.query}`);
    }
    begun.set(upload.query, undefined);
}

/** FILES has each file with its path below FOLDER. */
export function upload(folder: string, files: [string, File][]): void {
    const batch = { size: files.length, folders: new Set<string>() };
    if (files.length > FILES_MAX) return alert(TOO_MANY);
    for (const [name, file] of files) {
        const path = `${folder}/${encoded(name)}`;
        const query = `path=${path}&key=${file.size}-${file.lastModified}`;
        const entry = {
            file,
            name,
            path,
            batch,
            query,
            offset: 0,
            note: "",
            hasFailed: false,
            stop: new AbortController(),
        };
        uploads.add(entry);
        queue = queue
            .then(() => send(entry))
            .then(
                () => void uploads.delete(entry),
                (error) => void Object.assign(entry, { note: sentence(messageOf(error)), hasFailed: true }),
            )
            .then(announce);
    }
    queue = queue.then(() => void dispatchEvent(new Event("uploaded")));
    announce();
}

/** Adds the files below ENTRY to FILES, and the folders that have nothing in them to EMPTY. */
async function gather(entry: FileSystemEntry, files: [string, File][], empty: string[]): Promise<void> {
    const name = entry.fullPath.slice(1);
    if (files.length > FILES_MAX) return;
    if (entry.isFile)
        return void files.push([
            name,
            await new Promise<File>((...ends) => (entry as FileSystemFileEntry).file(...ends)),
        ]);
    const reader = (entry as FileSystemDirectoryEntry).createReader();
    // The browser gives a folder's entries in several parts.
    for (let isFirst = true; ; isFirst = false) {
        const part = await new Promise<FileSystemEntry[]>((...ends) => reader.readEntries(...ends));
        if (!part.length) return void (isFirst && empty.push(name));
        for (const inner of part) await gather(inner, files, empty);
    }
}

export async function uploadDropped(folder: string, items: DataTransferItem[]): Promise<void> {
    // The items can be read only until the first await.
    const folders = items.flatMap((item) => item.webkitGetAsEntry() ?? []).filter((entry) => entry.isDirectory);
    const files = items
        .flatMap((item) => (!item.webkitGetAsEntry()?.isDirectory && item.getAsFile()) || [])
        .map((file): [string, File] => [file.name, file]);
    const empty: string[] = [];
    for (const entry of folders) await gather(entry, files, empty);
    if (files.length > FILES_MAX) throw new Error(TOO_MANY);
    for (const name of empty) await makeFolder(`${folder}/${encoded(name)}`);
    upload(folder, files);
}

function abandon(query: string): void {
    void call("DELETE", `/uploads?${query}`).catch(() => null);
    begun.set(query, undefined);
    announce();
}

function drop(entry: Upload): void {
    entry.stop.abort();
    uploads.delete(entry);
    if (entry.hasFailed) abandon(entry.query);
}

/** An upload that an earlier page began and did not finish. */
function BrokenOff({ query, path, total }: { query: string; path: string; total: number }): View {
    const found = useApi<Progress>(`/uploads?${query}`).data;
    const isLeft = found && found.offset > 0 && !found.complete;
    useEffect(() => void (found && !isLeft && (begun.set(query, undefined), announce())), [found, isLeft, query]);
    if (!isLeft) return null;
    return (
        <div class="spread">
            <span class="name">
                {readable(path)} broke off at {size(found.offset)} of {size(total)}. Upload it to{" "}
                <a href={`/files?path=${parentOf(path)}`}>that folder</a> again to go on.
            </span>
            <button class="link" onClick={() => abandon(query)}>
                Discard it
            </button>
        </div>
    );
}

export function Uploads({ onDone }: { onDone: () => void }): View {
    begun.user = useMe().user;
    const [, setRevision] = useState(0);
    useEffect(() => {
        const update = (): void => setRevision((revision) => revision + 1);
        addEventListener("uploads", update);
        addEventListener("uploaded", onDone);
        return () => {
            removeEventListener("uploads", update);
            removeEventListener("uploaded", onDone);
        };
    }, [onDone]);
    const list = [...uploads];
    const failed = list.filter((entry) => entry.hasFailed);
    const shown = [...failed.slice(0, SHOWN_MAX), ...list.filter((entry) => !entry.hasFailed).slice(0, SHOWN_MAX)];
    const broken = Object.entries(begun.all()).filter(([query]) => !list.some((entry) => entry.query === query));
    if (!list.length && !broken.length) return null;
    return (
        <Card
            title="Uploads"
            actions={
                list.length > 1 && (
                    <>
                        <span class="faint">
                            {count(list.length - failed.length, "file")} to go
                            {failed.length > 0 && `, ${failed.length} failed`}
                        </span>
                        <button class="link" onClick={() => (list.forEach(drop), announce())}>
                            Cancel all
                        </button>
                    </>
                )
            }
        >
            {broken.slice(0, SHOWN_MAX).map(([query, { path, size: total }]) => (
                <BrokenOff key={query} query={query} path={path} total={total} />
            ))}
            {shown.map((entry) => (
                <div>
                    <div class="spread">
                        <span class="name">{entry.name}</span>
                        <span class="row">
                            <span class="faint">
                                {entry.note || `${size(entry.offset)} of ${size(entry.file.size)}`}
                            </span>
                            <button class="link" onClick={() => (drop(entry), announce())}>
                                Cancel
                            </button>
                        </span>
                    </div>
                    <progress aria-label={entry.name} value={entry.offset} max={entry.file.size || 1} />
                </div>
            ))}
        </Card>
    );
}
