// The report on the cluster's use, as `tarn report` writes it.
import { useEffect, useRef, useState } from "preact/hooks";
import { messageOf, useApi } from "../api";
import { Field } from "../form";
import { sentence } from "../format";
import { Card, Empty, Notice, Page, useMe, type View } from "../parts";
import type { Project } from "../types";

async function fetchPage(query: string, signal: AbortSignal): Promise<string> {
    const response = await fetch(`/api/v1/report.html?${query}`, { signal }).catch(() => null);
    if (!response) throw new Error("the portal cannot be reached; check your connection");
    if (response.ok) return response.text();
    if (response.status === 401) dispatchEvent(new Event("signed-out"));
    const refusal = (await response.json().catch(() => null)) as { error?: string } | null;
    throw new Error(refusal?.error ?? "the portal gave no answer");
}

/** The portal allows no inline styles, so the page's own become a style sheet of a shadow root. */
function Sheet({ html }: { html: string }): View {
    const host = useRef<HTMLDivElement>(null);
    useEffect(() => {
        if (!host.current) return;
        const root = host.current.shadowRoot ?? host.current.attachShadow({ mode: "open" });
        const styles = new CSSStyleSheet();
        styles.replaceSync(/<style>(.*?)<\/style>/s.exec(html)?.[1] ?? "");
        root.adoptedStyleSheets = [styles];
        const body = html.slice(html.indexOf("<body>"));
        root.replaceChildren(...new DOMParser().parseFromString(body, "text/html").body.children);
    }, [html]);
    return <div ref={host} role="document" aria-label="The report" />;
}

function Preview({ query }: { query: string }): View {
    const [state, setState] = useState<{ html?: string; error?: string }>({});
    useEffect(() => {
        const stop = new AbortController();
        setState({});
        fetchPage(query, stop.signal).then(
            (html) => setState({ html }),
            (error: unknown) => stop.signal.aborted || setState({ error: messageOf(error) }),
        );
        return () => stop.abort();
    }, [query]);
    if (state.error) return <Notice tone="bad">{sentence(state.error)}</Notice>;
    if (state.html) return <Sheet html={state.html} />;
    return (
        <p class="loading" role="status">
            Loading…
        </p>
    );
}

export function ReportPage(): View {
    const me = useMe();
    const [choice, setChoice] = useState({ from: "", until: "", project: "" });
    const listed = useApi<{ result: Project[] }>(me.cluster.personal ? null : "/projects");
    const projects = (listed.data?.result ?? [])
        .filter((project) => me.administrator || project.leaders.includes(me.user))
        .map((project) => project.name);
    const query = new URLSearchParams(choice).toString();
    if (!me.administrator && !projects.length)
        return (
            <Page title="Report">
                {listed.error && <Notice tone="bad">{sentence(listed.error)}</Notice>}
                {listed.data && (
                    <Card>
                        <Empty>
                            Reports are for the leaders of projects. <a href="/usage">Usage</a> has the hours of yours.
                        </Empty>
                    </Card>
                )}
            </Page>
        );
    const downloads = { "Download the page": "report.html", CSV: "report.csv", JSON: "report" };
    return (
        <Page
            title="Report"
            actions={Object.entries(downloads).map(([label, path]) => (
                <a class="button" href={`/api/v1/${path}?${query}`} download={path === "report" ? "report.json" : path}>
                    {label}
                </a>
            ))}
        >
            <form class="row" name="report" onSubmit={(event) => event.preventDefault()}>
                <Field label="From" name="from" type="date" onChange={(from) => setChoice({ ...choice, from })} />
                <Field label="Until" name="until" type="date" onChange={(until) => setChoice({ ...choice, until })} />
                {projects.length > 0 && (
                    <Field
                        label="Project"
                        name="project"
                        choices={[["", me.administrator ? "The whole cluster" : "All that you lead"], ...projects]}
                        onChange={(project) => setChoice({ ...choice, project })}
                    />
                )}
            </form>
            <Preview query={query} />
        </Page>
    );
}
