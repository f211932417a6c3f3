// What the pages are built from.
import { type ComponentChildren, createContext, type JSX } from "preact";
import { useContext, useEffect, useId, useLayoutEffect, useRef } from "preact/hooks";
import { type Action, type Loaded, useAction } from "./api";
import { sentence } from "./format";
import type { Me } from "./types";

export type View = JSX.Element | null;
export type Tone = "good" | "warn" | "bad" | "plain" | "info";
export type Values = Record<string, string>;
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
                <h1>{title}</h1>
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
                    {sentence(from.error)}{" "}
                    <button class="link" onClick={from.reload}>
                        Try again
                    </button>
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

/** A title that starts with "#" is a column of figures, and one with "-" is hidden on a phone. "" holds buttons. */
export function Table<T>(props: {
    label: string;
    rows: T[];
    columns: Record<string, (row: T) => ComponentChildren>;
    empty: ComponentChildren;
}): View {
    const columns = Object.entries(props.columns);
    const classOf = (title: string): string =>
        !title ? "buttons" : `${title.includes("#") ? "number" : ""} ${title.startsWith("-") ? "wide" : ""}`;
    if (!props.rows.length) return <Empty>{props.empty}</Empty>;
    return (
        <div class="scroll" tabIndex={0} role="region" aria-label={props.label}>
            <table>
                <thead>
                    <tr>
                        {columns.map(([title]) => (
                            <th class={classOf(title)}>
                                {title.replace(/^[-#]+/, "") || <span class="unseen">Actions</span>}
                            </th>
                        ))}
                    </tr>
                </thead>
                <tbody>
                    {props.rows.map((row) => (
                        <tr>
                            {columns.map(([title, cell]) => (
                                <td class={classOf(title)}>{cell(row)}</td>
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

interface FieldProps {
    label: string;
    name: string;
    hint?: string;
    initial?: string | number;
    type?: string;
    required?: boolean;
    min?: number;
    max?: number;
    step?: string;
    autocomplete?: string;
    placeholder?: string;
    rows?: number;
    /** Values, with or without their labels. */
    choices?: (string | [string, string])[];
    onChange?: (value: string) => void;
}

export function Field({ label, hint, initial, choices, rows, onChange, type, ...rest }: FieldProps): View {
    const id = useId();
    const shared = {
        id,
        name: rest.name,
        required: rest.required,
        "aria-describedby": hint && `${id}-hint`,
        onChange: (event: Event) => onChange?.((event.target as HTMLInputElement).value),
    };
    const pairs = choices?.map((choice) => (typeof choice === "string" ? [choice, choice] : choice));
    const control = useRef<HTMLSelectElement>(null);
    useLayoutEffect(() => {
        if (control.current && pairs?.some(([value]) => value === String(initial)))
            control.current.value = String(initial);
    }, [initial]);
    if (type === "checkbox")
        return (
            <label class="check">
                <input type="checkbox" {...shared} /> {label}
            </label>
        );
    return (
        <div class="field">
            <label for={id}>{label}</label>
            {pairs ? (
                <select ref={control} {...shared}>
                    {pairs.map(([value, text]) => (
                        <option key={value} value={value}>
                            {text}
                        </option>
                    ))}
                </select>
            ) : rows ? (
                <textarea rows={rows} defaultValue={initial} placeholder={rest.placeholder} {...shared} />
            ) : (
                <input
                    type={type as "text" | undefined}
                    defaultValue={initial}
                    autocapitalize="off"
                    {...rest}
                    {...shared}
                />
            )}
            {hint && (
                <small id={`${id}-hint`} class="faint">
                    {hint}
                </small>
            )}
        </div>
    );
}

interface FormProps extends Parent {
    submit: string;
    send: (values: Values) => Promise<unknown>;
    after?: () => void;
    clears?: boolean;
    extra?: ComponentChildren;
}

export function Form({ submit, send, after, clears, extra, children }: FormProps): View {
    const action = useAction(after);
    const onSubmit = (event: SubmitEvent): void => {
        event.preventDefault();
        const form = event.target as HTMLFormElement;
        const values = Object.fromEntries(new FormData(form)) as Values;
        void action.run(async () => {
            const reply = await send(values);
            if (clears) form.reset();
            return reply;
        });
    };
    return (
        <form class="stack" onSubmit={onSubmit}>
            {children}
            <Outcome of={action} />
            <div class="row">
                <button class="primary" aria-busy={action.busy}>
                    {submit}
                </button>
                {extra}
            </div>
        </form>
    );
}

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
