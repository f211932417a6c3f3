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

const uploads = new Set<Upload>();
let queue = Promise.resolve();
const announce = (): void => void dispatchEvent(new Event("uploads"));
addEventListener("beforeunload", (event) => [...uploads].some((upload) => !upload.hasFailed) && event.preventDefault());

async function sendRest(upload: Upload, overwrite: string): Promise<void> {
    upload.offset = (await call<{ offset: number }>("GET", `/uploads?${upload.query}`)).offset;
    for (let isComplete = false; !isComplete; announce()) {
        const piece = upload.file.slice(upload.offset, upload.offset + PIECE);
        const reply = await call<{ offset: number; complete: boolean }>(
            "PATCH",
            `/uploads?${upload.query}&size=${upload.file.size}&offset=${upload.offset}${overwrite}`,
            piece,
            upload.stop.signal,
        );
        Object.assign(upload, { offset: reply.offset, note: "" });
        isComplete = reply.complete;
    }
}

async function send(upload: Upload): Promise<void> {
    const { exists } = await call<{ exists: boolean }>("GET", `/uploads?${upload.query}`);
    if (exists && !confirm(`Replace ${upload.file.name}?`)) return;
    for (let tries = 0; !upload.stop.signal.aborted; tries++) {
        try {
            return await sendRest(upload, exists ? "&overwrite=1" : "");
        } catch (error) {
            if (!(error instanceof ApiError) || ![0, 429, 503].includes(error.status) || tries > RETRIES) throw error;
            upload.note = "The connection was lost; trying again";
            announce();
            await pause(Math.min(500 * tries, 10_000));
        }
    }
    await call("DELETE", `/uploads?${upload.query}`);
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
