// Importing a class's roster.
import { useState } from "preact/hooks";
import { call, useAction } from "../api";
import { Card, Outcome, Pager, Table, type View } from "../parts";
import type { Reply } from "../types";

const STEP = 20;

interface Row {
    row: number;
    user: string;
    email: string;
    name: string;
    change: string;
}

/** Shows what a roster would change before it does. */
export function Roster({ path, onDone }: { path: string; onDone: () => void }): View {
    const [trial, setTrial] = useState<{ file: File; rows: Row[]; notes: string[] }>();
    const [offset, setOffset] = useState(0);
    const action = useAction();
    const look = (input: HTMLInputElement): void => {
        const file = input.files?.[0];
        // Otherwise choosing the same file again, once it is corrected, would do nothing.
        input.value = "";
        setTrial(undefined);
        setOffset(0);
        if (file)
            void action.run(async () => {
                const { result, notes } = await call<Reply<Row[]>>("PUT", `${path}/roster?dry_run=1`, file);
                setTrial({ file, rows: result.filter((row) => row.change !== "none"), notes: notes ?? [] });
            });
    };
    const enrol = (file: File): void =>
        void action.run(() => call("PUT", `${path}/roster`, file).finally(() => (setTrial(undefined), onDone())));
    return (
        <Card title="Roster">
            <label class="field">
                A class list, as CSV or .xlsx, with email addresses or user names
                <input
                    name="roster"
                    type="file"
                    accept=".csv,.tsv,.txt,.xlsx,.xls"
                    onChange={(event) => look(event.currentTarget)}
                />
            </label>
            <Outcome of={action} />
            {trial && (
                <>
                    <p class="name">{trial.file.name} would change this:</p>
                    <Table
                        label="Changes"
                        rows={trial.rows.slice(offset, offset + STEP)}
                        empty="They are all members already."
                        columns={{
                            Name: (row) => row.name,
                            Email: (row) => row.email,
                            "Would be": (row) => `${row.change} as ${row.user}`,
                        }}
                    />
                    <Pager offset={offset} step={STEP} total={trial.rows.length} onMove={setOffset} />
                    {trial.notes.length > 0 && (
                        <ul class="small" aria-label="Notes on the roster">
                            {trial.notes.map((note) => (
                                <li>{note}</li>
                            ))}
                        </ul>
                    )}
                    {trial.rows.length > 0 && (
                        <div class="row">
                            <button class="primary" aria-busy={action.busy} onClick={() => enrol(trial.file)}>
                                Enrol {trial.rows.length}
                            </button>
                        </div>
                    )}
                </>
            )}
        </Card>
    );
}
