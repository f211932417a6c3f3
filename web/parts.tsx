// What the pages are built from.
import { type ComponentChildren, createContext, type JSX } from "preact";
import { useContext, useEffect, useLayoutEffect, useRef, useState } from "preact/hooks";
import type { Action, Loaded } from "./api";
import { sentence } from "./format";
import type { Me } from "./types";

export type View = JSX.Element | null;
export type Tone = "good" | "warn" | "bad" | "plain" | "info";
interface Parent {
    children?: ComponentChildren;
}

export const Session = createContext<{ me: Me; refresh: () => void }>(null as never);
export const useMe = (): Me => useContext(Session).me;

export function Page({ title, actions, children }: Parent & { title: string; actions?: ComponentChildren }): View {
    const cluster = useMe().cluster.name;
    useEffect(() => void (document.title = `${title} · ${cluster}`), [title, cluster]);
    return (
        <>
            <header class="spread page">
                <h1 class={title.length > 32 ? "long" : undefined}>{title}</h1>
                <div class="row">{actions}</div>
            </header>
            {children}
        </>
    );
}

export function Card({ title, actions, children }: Parent & { title?: string; actions?: ComponentChildren }): View {
    return (
        <section class="card stack">
            {title && (
                <header class="spread">
                    <h2>{title}</h2>
                    <div class="row">{actions}</div>
                </header>
            )}
            {children}
        </section>
    );
}

export const Badge = ({ tone, children }: Parent & { tone: Tone }): View => (
    <span class={`badge ${tone}`}>{children}</span>
);
export const Empty = ({ children }: Parent): View => <p class="empty">{children}</p>;
export const Notice = ({ tone, children }: Parent & { tone: Tone }): View => (
    <div class={`notice prose ${tone}`} role={tone === "bad" ? "alert" : "status"}>
        {children}
    </div>
);
export const Outcome = ({ of }: { of: Action }): View =>
    of.error ? (
        <Notice tone="bad">{sentence(of.error)}</Notice>
    ) : of.said ? (
        <Notice tone="good">{of.said}</Notice>
    ) : null;

export function Await<T>({ from, children }: { from: Loaded<T>; children: (data: T) => ComponentChildren }): View {
    return (
        <>
            {from.error && (
                <Notice tone="bad">
                    {sentence(from.error).replace(/[^.!?]$/, "$&.")}{" "}
                    {!from.isPermanent && (
                        <button class="link" onClick={from.reload}>
                            Try again
                        </button>
                    )}
                </Notice>
            )}
            {from.data !== undefined
                ? children(from.data)
                : !from.error && (
                      <p class="loading" role="status">
                          Loading…
                      </p>
                  )}
        </>
    );
}

/** KEYS has the key of each column that can be sorted by. BY is one of them, with "-" in front for the reverse. */
export interface Sorting {
    keys: Record<string, string>;
    by: string;
    onSort: (by: string) => void;
}

function Heading({ title, sorting, ...rest }: { title: string; class: string; sorting?: Sorting }): View {
    const key = sorting?.keys[title];
    if (!sorting || !key) return <th {...rest}>{title || <span class="unseen">Actions</span>}</th>;
    const direction = ({ [key]: "ascending", [`-${key}`]: "descending" } as const)[sorting.by];
    return (
        <th {...rest} aria-sort={direction}>
            <button class="link" onClick={() => sorting.onSort(direction === "ascending" ? `-${key}` : key)}>
                {title}
            </button>
        </th>
    );
}

const NAMING_FIELDS = ["id", "path", "name", "user", "project", "fingerprint"];

/** With these keys, the focus stays with its row when others come, go or move. Rows that are named alike go by their order. */
function keysOf(rows: unknown[]): string[] {
    const counts = new Map<string, number>();
    return rows.map((row) => {
        const name = JSON.stringify(NAMING_FIELDS.map((field) => (row as Record<string, unknown>)[field]));
        counts.set(name, (counts.get(name) ?? 0) + 1);
        return `${name}${counts.get(name)}`;
    });
}

/** Columns whose cells need no label. In a list, they stand on an entry's first line, beside the first column. */
const LEADING = ["Name", "State"];

/** Whether the table in BOX lacks room: it has less than that many times the size of the root's font, or its words stick out. */
function useIsNarrow(box: HTMLElement | null, rems: number): boolean {
    const [isNarrow, setNarrow] = useState(false);
    useLayoutEffect(() => {
        if (!box) return;
        let least = rems * parseFloat(getComputedStyle(document.documentElement).fontSize);
        const measure = (): void => {
            if (box.scrollWidth > box.clientWidth + 1) least = Math.max(least, box.scrollWidth);
            setNarrow(box.clientWidth < least);
        };
        const observer = new ResizeObserver(measure);
        for (const element of [box, ...box.children]) observer.observe(element);
        measure();
        return () => observer.disconnect();
    }, [box, rems]);
    return isNarrow;
}

/**
 * A title that starts with "#" is a column of figures, and "" holds buttons. Where the columns lack room, each row becomes an
 * entry of a list. But if only two titles do not start with "-", the table keeps those two columns instead.
 */
export function Table<T>(props: {
    label: string;
    rows: T[];
    columns: Record<string, (row: T) => ComponentChildren>;
    empty: ComponentChildren;
    sorting?: Sorting;
}): View {
    const columns = Object.entries(props.columns).map(([key, cell], index) => {
        const title = key.replace(/^[-#]+/, "");
        const isNumber = /^-?#/.test(key);
        const kinds = [
            !key && "buttons",
            isNumber && "number",
            key.startsWith("-") && "wide",
            (!index || LEADING.includes(title)) && "leading",
        ];
        return { title, cell, kind: kinds.filter(Boolean).join(" "), rems: isNumber ? 5 : 7.25 };
    });
    const [box, setBox] = useState<HTMLElement | null>(null);
    const isNarrow = useIsNarrow(
        box,
        columns.reduce((sum, { rems }) => sum + rems, 0),
    );
    const needed = Object.keys(props.columns).filter((key) => !key.startsWith("-"));
    const layout = !isNarrow ? "" : needed.length > 2 || needed.includes("") ? "as-list" : "narrow";
    if (!props.rows.length) return <Empty>{props.empty}</Empty>;
    const keys = keysOf(props.rows);
    return (
        <div ref={setBox} class={`scroll ${layout}`} tabIndex={0} role="region" aria-label={props.label}>
            <table>
                <thead>
                    <tr>
                        {columns.map(({ title, kind }) => (
                            <Heading class={kind} title={title} sorting={props.sorting} />
                        ))}
                    </tr>
                </thead>
                <tbody>
                    {props.rows.map((row, index) => (
                        <tr key={keys[index]}>
                            {columns.map(({ title, cell, kind }) => (
                                <td class={kind} data-title={title}>
                                    {cell(row)}
                                </td>
                            ))}
                        </tr>
                    ))}
                </tbody>
            </table>
        </div>
    );
}

export function Pager({
    offset,
    step,
    total,
    onMove,
}: {
    offset: number;
    step: number;
    total: number;
    onMove: (offset: number) => void;
}): View {
    if (total <= step && !offset) return null;
    return (
        <div class="spread">
            <span class="faint">
                {Math.min(offset + 1, total)}–{Math.min(offset + step, total)} of {total}
            </span>
            <div class="row">
                <button disabled={!offset} onClick={() => onMove(Math.max(offset - step, 0))}>
                    Previous
                </button>
                <button disabled={offset + step >= total} onClick={() => onMove(offset + step)}>
                    Next
                </button>
            </div>
        </div>
    );
}

export function Tabs({
    names,
    chosen,
    onChoose,
}: {
    names: string[];
    chosen: string;
    onChoose: (name: string) => void;
}): View {
    return (
        <div class="tabs">
            {names.map((name) => (
                <button aria-pressed={name === chosen} onClick={() => onChoose(name)}>
                    {name}
                </button>
            ))}
        </div>
    );
}

export const Meter = ({ label, percent }: { label: string; percent: number }): View => (
    <div
        class={`meter ${percent >= 95 ? "bad" : percent >= 80 ? "warn" : ""}`}
        role="meter"
        aria-label={label}
        aria-valuenow={Math.min(Math.round(percent), 100)}
    >
        <i style={{ width: `${Math.min(percent, 100)}%` }} />
    </div>
);

export function Dialog({ title, onClose, children }: Parent & { title: string; onClose: () => void }): View {
    const dialog = useRef<HTMLDialogElement>(null);
    useLayoutEffect(() => {
        dialog.current?.showModal();
        dialog.current?.querySelector<HTMLElement>("input, select, textarea")?.focus();
    }, []);
    return (
        <dialog ref={dialog} onClose={onClose} aria-label={title}>
            <div class="stack">
                <header class="spread">
                    <h2>{title}</h2>
                    <button onClick={() => dialog.current?.close()}>Close</button>
                </header>
                {children}
            </div>
        </dialog>
    );
}

/** A row without a value is left out. */
export const Details = ({ rows }: { rows: Record<string, ComponentChildren> }): View => (
    <dl class="details">
        {Object.entries(rows).map(
            ([name, value]) =>
                Boolean(value) && (
                    <div>
                        <dt>{name}</dt>
                        <dd>{value}</dd>
                    </div>
                ),
        )}
    </dl>
);
