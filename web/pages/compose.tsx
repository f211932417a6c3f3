// Writing a job, with `tarn check` as one types.
import { useEffect, useRef, useState } from "preact/hooks";
import { call, messageOf, useApi } from "../api";
import { parentOf, readable, sentence } from "../format";
import { Await, Badge, Card, Field, Form, Page, type Values, type View } from "../parts";
import { go, rawQuery } from "../router";
import type { Offers } from "../types";
import { Code } from "./editor";
import { templatesFor } from "./templates";

interface Draft {
    script: string;
    directory: string;
    options?: string;
    arguments?: string;
}
interface Finding {
    line: number;
    severity: string;
    message: string;
    remedy: string;
}

function useFindings(script: string, directory: string): Finding[] | string {
    const [findings, setFindings] = useState<Finding[] | string>("Checking…");
    useEffect(() => {
        let isOver = false;
        const check = (): Promise<void> =>
            call<{ findings: Finding[] }>("POST", "/check", { script, directory })
                .then(
                    (reply) => reply.findings,
                    (error) => sentence(messageOf(error)),
                )
                .then((found) => void (isOver || setFindings(found)));
        const timer = setTimeout(check, 350);
        return () => {
            isOver = true;
            clearTimeout(timer);
        };
    }, [script, directory]);
    return findings;
}

function Composer({ draft, templates }: { draft: Draft; templates?: Record<string, string> }): View {
    const [script, setScript] = useState(draft.script);
    const [directory, setDirectory] = useState(draft.directory);
    const findings = useFindings(script, directory);
    const text = useRef<HTMLTextAreaElement>(null);
    const show = (line: number): void => {
        const lines = script.split("\n");
        const start = lines.slice(0, line - 1).join("\n").length + Number(line > 1);
        text.current?.focus();
        text.current?.setSelectionRange(start, start + (lines[line - 1]?.length ?? 0));
    };
    const submit = async (values: Values): Promise<void> =>
        go(`/jobs/${(await call<{ id: string }>("POST", "/jobs", { ...values, script })).id}`);
    return (
        <div class="halves unequal">
            <Card>
                <Form submit="Submit job" send={submit}>
                    {templates && (
                        <Field
                            label="Template"
                            name="template"
                            choices={Object.keys(templates)}
                            onChange={(name) => setScript(templates[name] ?? "")}
                        />
                    )}
                    <Code label="Script" value={script} onInput={setScript} area={text} />
                    <div class="fields">
                        <Field label="Run it in" name="directory" initial={draft.directory} onChange={setDirectory} />
                        <Field label="Options for sbatch" name="options" initial={draft.options} />
                        <Field label="The script's arguments" name="arguments" initial={draft.arguments} />
                    </div>
                </Form>
            </Card>
            <Card title="Check">
                <div class="stack" role="status">
                    {typeof findings === "string" ? (
                        <p class="faint">{findings}</p>
                    ) : !findings.length ? (
                        <p>
                            <Badge tone="good">sound</Badge> Nothing is wrong that can be seen before it runs.
                        </p>
                    ) : (
                        findings.map((finding) => (
                            <div>
                                <Badge tone={finding.severity === "error" ? "bad" : "warn"}>{finding.severity}</Badge>{" "}
                                <button class="link" onClick={() => show(finding.line)}>
                                    Line {finding.line}
                                </button>
                                <p>
                                    {sentence(finding.message)}; {finding.remedy}
                                </p>
                            </div>
                        ))
                    )}
                </div>
            </Card>
        </div>
    );
}

function Fresh(): View {
    return (
        <Await from={useApi<Offers>("/offers")}>
            {(offers) => {
                const templates = templatesFor(offers);
                return (
                    <Composer
                        templates={templates}
                        draft={{ script: Object.values(templates)[0] ?? "", directory: "~" }}
                    />
                );
            }}
        </Await>
    );
}

const Again = ({ job }: { job: string }): View => (
    <Await from={useApi<Draft>(`/jobs/${job}/script`)}>{(draft) => <Composer draft={draft} />}</Await>
);
const FromFile = ({ path }: { path: string }): View => (
    <Await from={useApi<{ text: string }>(`/files/text?path=${path}`)}>
        {(file) => <Composer draft={{ script: file.text, directory: readable(parentOf(path)) }} />}
    </Await>
);

export function Compose(): View {
    const job = rawQuery("from").replace(/[^\d_+]/g, "");
    return (
        <Page title={job ? `Resubmit job ${job}` : "New job"}>
            {job ? <Again job={job} /> : rawQuery("path") ? <FromFile path={rawQuery("path")} /> : <Fresh />}
        </Page>
    );
}
