// Writing a job, with `tarn check` as one types.
import { useEffect, useRef, useState } from "preact/hooks";
import { ApiError, call, messageOf, useApi } from "../api";
import { useDraft } from "../draft";
import { Field, Form, type Values } from "../form";
import { nameOf, parentOf, readable, sentence } from "../format";
import { Await, Badge, Card, Notice, Page, type View } from "../parts";
import { go, rawQuery } from "../router";
import type { Offers } from "../types";
import { Code } from "./editor";
import { templatesFor } from "./templates";

/** What the form starts from. */
interface Job {
    script: string;
    directory: string;
    options?: string;
    arguments?: string;
    /** The name of the file that the script is from. */
    file?: string;
    /** The job that it repeats, and what of that cannot be repeated. */
    from?: string;
    warnings?: string[];
}
interface Finding {
    line: number;
    severity: string;
    message: string;
    remedy: string;
}

function useFindings(script: string, directory: string, options: string): Finding[] | string {
    const [findings, setFindings] = useState<Finding[] | string>("Checking…");
    useEffect(() => {
        let isOver = false;
        const check = (): Promise<void> =>
            call<{ findings: Finding[] }>("POST", "/check", { script, directory, options })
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
    }, [script, directory, options]);
    return findings;
}

/** The statuses with which no answer of tarn's came back. */
const NO_ANSWER = [0, 200, 502, 504];

/** sbatch would call a script that has no file and no name of its own "sbatch". */
function nameOption(script: string, file?: string): string {
    if (/^#SBATCH.*\s(-J|--job-name)/m.test(script)) return "";
    const commands = script.replace(/#.*/g, "").trim();
    const name = file ?? /[\w.-]+\.(py|sh|R|jl|ipynb)\b/.exec(commands)?.[0] ?? /[\w.-]+(?=.*$)/.exec(commands)?.[0];
    return name ? `--job-name=${name.replace(/[^\p{L}\p{N}.-]/gu, "_").slice(0, 60)} ` : "";
}

export async function submitJob(job: object): Promise<string> {
    try {
        return (await call<{ id: string }>("POST", "/jobs", job)).id;
    } catch (error) {
        if (!(error instanceof ApiError && NO_ANSWER.includes(error.status))) throw error;
        throw new Error(
            "it is not known whether the job was submitted. Submit it again: it will not be submitted twice",
            { cause: error },
        );
    }
}

/** An edited script stays when another template is chosen, until its writer asks for that one. */
function Composer({ job, templates }: { job: Job; templates?: Record<string, string> }): View {
    const draft = useDraft("compose", `${rawQuery("from")}:${rawQuery("path")}${rawQuery("add")}`);
    const template = draft.texts.template ?? Object.keys(templates ?? {})[0] ?? "";
    const script = draft.texts.script ?? templates?.[template] ?? job.script;
    const editedTemplate = draft.texts.editedTemplate ?? template;
    const directory = draft.texts.directory ?? job.directory;
    const findings = useFindings(script, directory, draft.texts.options ?? job.options ?? "");
    const text = useRef<HTMLTextAreaElement>(null);
    const show = (line: number): void => {
        const lines = script.split("\n");
        const start = lines.slice(0, line - 1).join("\n").length + Number(line > 1);
        text.current?.focus();
        text.current?.setSelectionRange(start, start + (lines[line - 1]?.length ?? 0));
    };
    const submit = async (values: Values): Promise<void> => {
        // Every try of one draft has the same key, so that the server submits it once.
        const key = draft.texts.key ?? crypto.randomUUID();
        draft.set({ key });
        const words = values.arguments;
        const options = (job.from ? "" : nameOption(script, job.file)) + String(values.options);
        go(`/jobs/${await submitJob({ script, directory, options, arguments: words, from: job.from, key })}`);
    };
    return (
        <div class="halves unequal">
            <Card>
                <Form name="compose" draft={draft} subject={script} submit="Submit job" send={submit}>
                    {job.warnings?.map((warning) => (
                        <Notice tone="warn">{sentence(warning)}</Notice>
                    ))}
                    {templates && <Field label="Template" name="template" choices={Object.keys(templates)} />}
                    {editedTemplate !== template && (
                        <Notice tone="info">
                            You have edited the script, so it stays as it is.{" "}
                            <button
                                type="button"
                                class="link"
                                onClick={() => draft.set({ script: undefined, editedTemplate: undefined })}
                            >
                                Replace it with this template
                            </button>
                        </Notice>
                    )}
                    <Code
                        label="Script"
                        value={script}
                        onInput={(typed) => draft.set({ script: typed, editedTemplate })}
                        area={text}
                    />
                    <div class="fields" onKeyDown={(event) => event.key === "Enter" && event.preventDefault()}>
                        <Field label="Run it in" name="directory" initial={job.directory} />
                        <Field label="Options for sbatch" name="options" initial={job.options} />
                        <Field label="The script's arguments" name="arguments" initial={job.arguments} />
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
                        job={{ script: Object.values(templates)[0] ?? "", directory: "~" }}
                    />
                );
            }}
        </Await>
    );
}

/** A link may put resources after the job's own options, where they win. It can add nothing that runs. */
function withAdded(job: Job): Job {
    const added = readable(rawQuery("add"));
    if (!/^(--(time|mem|nodes|ntasks|cpus-per-task|gpus|gres|qos)=[\w:.-]+( |$))+$/.test(added)) return job;
    return { ...job, options: `${job.options ?? ""} ${added}`.trim() };
}

const Again = ({ job }: { job: string }): View => (
    <Await from={useApi<Job>(`/jobs/${job}/script`)}>{(found) => <Composer job={withAdded(found)} />}</Await>
);
const FromFile = ({ path }: { path: string }): View => (
    <Await from={useApi<{ text: string }>(`/files/text?path=${path}`)}>
        {(file) => <Composer job={{ script: file.text, directory: readable(parentOf(path)), file: nameOf(path) }} />}
    </Await>
);

export function Compose(): View {
    const job = readable(rawQuery("from")).replace(/[^\d_+]/g, "");
    return (
        <Page title={job ? `Resubmit job ${job}` : "New job"}>
            {job ? <Again job={job} /> : rawQuery("path") ? <FromFile path={rawQuery("path")} /> : <Fresh />}
        </Page>
    );
}
