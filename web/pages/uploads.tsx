// Uploads go in pieces, and go on while other pages show. After a lost connection they carry on by themselves, and
// after a closed page, when the same file is chosen again.
import { useEffect, useState } from "preact/hooks";
import { ApiError, call, messageOf, pause } from "../api";
import { sentence, size } from "../format";
import { Card, type View } from "../parts";

const PIECE = 8 << 20;
const RETRIES = 120;

interface Upload {
    file: File;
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

async function send(upload: Upload): Promise<void> {
    if (upload.stop.signal.aborted) return;
    const found = await look(upload);
    if (found.exists && !confirm(`Replace ${upload.file.name}?`)) return;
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
}

export function upload(folder: string, files: Iterable<File>): void {
    for (const file of files) {
        const query = `path=${folder}/${encodeURIComponent(file.name)}&key=${file.size}-${file.lastModified}`;
        const entry = { file, query, offset: 0, note: "", hasFailed: false, stop: new AbortController() };
        uploads.add(entry);
        queue = queue
            .then(() => send(entry))
            .then(
                () => void (uploads.delete(entry), dispatchEvent(new Event("uploaded"))),
                (error) => void Object.assign(entry, { note: sentence(messageOf(error)), hasFailed: true }),
            )
            .then(announce);
    }
    announce();
}

export function Uploads({ onDone }: { onDone: () => void }): View {
    const [list, setList] = useState([...uploads]);
    useEffect(() => {
        const update = (): void => setList([...uploads]);
        addEventListener("uploads", update);
        addEventListener("uploaded", onDone);
        return () => {
            removeEventListener("uploads", update);
            removeEventListener("uploaded", onDone);
        };
    }, [onDone]);
    const drop = (entry: Upload): void => {
        entry.stop.abort();
        if (entry.hasFailed) void call("DELETE", `/uploads?${entry.query}`).catch(() => null);
        uploads.delete(entry);
        announce();
    };
    if (!list.length) return null;
    return (
        <Card title="Uploads">
            {list.map((entry) => (
                <div>
                    <div class="spread">
                        <span class="name">{entry.file.name}</span>
                        <span class="row">
                            <span class="faint">
                                {entry.note || `${size(entry.offset)} of ${size(entry.file.size)}`}
                            </span>
                            <button class="link" onClick={() => drop(entry)}>
                                Cancel
                            </button>
                        </span>
                    </div>
                    <progress aria-label={entry.file.name} value={entry.offset} max={entry.file.size || 1} />
                </div>
            ))}
        </Card>
    );
}
