// A folder as the backups have it, with what has been deleted since.
import { useState } from "preact/hooks";
import { call, useApi, useLastAnswer } from "../api";
import { Field, Form, type Values } from "../form";
import { moment, nameOf, parentOf, readable, size } from "../format";
import { Await, Badge, Card, Dialog, Page, Table, type View } from "../parts";
import { rawQuery, setView, viewOf } from "../router";
import type { Entry } from "../types";
import { Crumbs } from "./crumbs";

interface Backup {
    made: number;
    backups: number[];
    total: number;
    entries: (Omit<Entry, "link"> & { exists: boolean })[];
}

function RestoreDialog(props: {
    path: string;
    made: number;
    exists: boolean;
    onDone: () => void;
    onClose: () => void;
}): View {
    const { path, made, exists } = props;
    const beside = `${parentOf(path)}/restored-${new Date(made * 1000).toLocaleString("sv").slice(0, 16).replace(/[ :]/g, "-")}`;
    const send = ({ how }: Values): Promise<unknown> =>
        call("POST", `/files/restore?path=${path}${how === "beside" ? `&to=${beside}` : ""}`, {
            at: `@${made}`,
            overwrite: how === "replace",
        });
    return (
        <Dialog title={`Restore ${nameOf(path)}`} onClose={props.onClose}>
            <Form name="restore" about={path} submit="Restore" send={send} after={props.onDone}>
                <p>This gets it back as it was on {moment(made)}.</p>
                <Field
                    label="How"
                    name="how"
                    initial={exists ? "beside" : "missing"}
                    choices={[
                        ["missing", "In its place, and keep the files that exist"],
                        ["replace", "In its place, and replace the files that exist"],
                        ["beside", `In a new folder, ${nameOf(beside)}`],
                    ]}
                />
            </Form>
        </Dialog>
    );
}

export function Backups(): View {
    const folder = rawQuery("path");
    const at = Number(viewOf("backup")) || 0;
    const backup = useLastAnswer(useApi<Backup>(`/files/backups?path=${folder}${at ? `&at=@${at}` : ""}`));
    const [chosen, choose] = useState<Backup["entries"][number]>();
    const [made, setMade] = useState(0);
    return (
        <Page
            title="Backups"
            actions={
                <a class="button" href={`/files?path=${folder}`}>
                    The folder as it is now
                </a>
            }
        >
            <Card>
                <Crumbs path={folder} page="backups" />
                {backup.error && at > 0 && <a href={`/backups?path=${folder}`}>Show the newest backup</a>}
                <Await from={backup}>
                    {(found) => (
                        <>
                            <label class="row filters">
                                As it was on
                                <select
                                    name="backup-date"
                                    value={found.backups.includes(at) ? at : found.made}
                                    onChange={(event) => setView({ backup: event.currentTarget.value })}
                                >
                                    {found.backups.map((time) => (
                                        <option value={time}>{moment(time)}</option>
                                    ))}
                                </select>
                                <span class="faint small">
                                    A file that was deleted before then is in an earlier backup.
                                </span>
                            </label>
                            <Table
                                label={`${readable(folder)} in the backup`}
                                rows={[...found.entries].sort((a, b) => Number(a.exists) - Number(b.exists))}
                                empty="This folder was empty."
                                columns={{
                                    Name: (entry) => (
                                        <>
                                            {entry.kind === "folder" ? (
                                                <a
                                                    class="name entry folder"
                                                    href={`/backups?path=${entry.path}&backup=${found.made}`}
                                                >
                                                    {entry.name}
                                                </a>
                                            ) : (
                                                <span class="name entry file">{entry.name}</span>
                                            )}{" "}
                                            {!entry.exists && <Badge tone="warn">deleted</Badge>}
                                        </>
                                    ),
                                    "-#Size": (entry) => entry.kind === "file" && size(entry.size),
                                    "-Changed": (entry) => moment(entry.modified),
                                    "": (entry) => (
                                        <button
                                            class="link"
                                            aria-label={`Restore ${entry.name}`}
                                            onClick={() => (choose(entry), setMade(found.made))}
                                        >
                                            Restore
                                        </button>
                                    ),
                                }}
                            />
                            {found.total > found.entries.length && (
                                <p class="faint">
                                    These are the first {found.entries.length} of {found.total}. Restore the whole
                                    folder, from the one above it, to get the others.
                                </p>
                            )}
                        </>
                    )}
                </Await>
            </Card>
            {chosen && (
                <RestoreDialog
                    path={chosen.path}
                    exists={chosen.exists}
                    made={made}
                    onDone={backup.reload}
                    onClose={() => choose(undefined)}
                />
            )}
        </Page>
    );
}
