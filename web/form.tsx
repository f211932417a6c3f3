// Forms and their fields. A form sends values of the API's types, and keeps what is typed as a draft until it is sent.
import { type ComponentChildren, createContext } from "preact";
import { useContext, useId, useLayoutEffect, useRef } from "preact/hooks";
import { useAction } from "./api";
import { type Draft, useDraft } from "./draft";
import { Outcome, type View } from "./parts";

/** A checkbox gives a boolean, and a field of the type number gives a number, or nothing if it is empty. */
export type Values = Record<string, string | number | boolean>;
type Control = HTMLInputElement | HTMLSelectElement | HTMLTextAreaElement;

/** A new object for each render of the form, since a draft changes in place. */
const FormContext = createContext<{ draft?: Draft }>({});

const isCheckbox = (control: Control): control is HTMLInputElement => control.type === "checkbox";
const textOf = (control: Control): string => (isCheckbox(control) ? (control.checked ? "on" : "") : control.value);

function setText(control: Control, text: string): void {
    if (isCheckbox(control)) control.checked = text !== "";
    else if (control.value !== text) control.value = text;
}

function valuesOf(form: HTMLFormElement): Values {
    const values: Values = {};
    for (const control of form.querySelectorAll<Control>("input[name], select[name], textarea[name]")) {
        if (isCheckbox(control)) values[control.name] = control.checked;
        else if (control.type !== "number") values[control.name] = control.value;
        else if (control.value) values[control.name] = Number(control.value);
    }
    return values;
}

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
    /** Also called when the value comes from a draft, and when that is dropped. */
    onChange?: (value: string) => void;
}

export function Field({ label, hint, initial, choices, rows, onChange, type, ...rest }: FieldProps): View {
    const id = useId();
    const control = useRef<Control | null>(null);
    const { draft } = useContext(FormContext);
    const pairs = choices?.map((choice): [string, string] => (typeof choice === "string" ? [choice, choice] : choice));
    const offered = pairs?.map(([value]) => value);
    const isOffered = (text?: string): boolean => text !== undefined && (offered?.includes(text) ?? true);
    const usual = [initial?.toString(), offered?.[0]].find(isOffered) ?? "";
    const isSecret = type === "password" || rest.autocomplete === "one-time-code";
    useLayoutEffect(() => {
        const text = [draft?.texts[rest.name]].find(isOffered) ?? usual;
        if (control.current) setText(control.current, text);
        if (text !== usual || draft?.resets) onChange?.(text);
    }, [usual, draft, draft?.resets, offered?.join("\n")]);
    const shared = {
        id,
        name: rest.name,
        required: rest.required,
        "aria-describedby": hint && `${id}-hint`,
        ref: (element: Control | null) => void (control.current = element),
        onInput: (event: Event) => {
            const text = textOf(event.target as Control);
            // People paste a private key by mistake where the public one is asked for.
            const isKept = text !== usual && !text.includes("PRIVATE KEY-----");
            if (!isSecret) draft?.set({ [rest.name]: isKept ? text : undefined });
        },
        onChange: (event: Event) => onChange?.(textOf(event.target as Control)),
    };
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
                <select {...shared}>
                    {pairs.map(([value, text]) => (
                        <option key={value} value={value}>
                            {text}
                        </option>
                    ))}
                </select>
            ) : rows ? (
                <textarea rows={rows} placeholder={rest.placeholder} {...shared} />
            ) : (
                <input type={type as "text" | undefined} autocapitalize="off" {...rest} {...shared} />
            )}
            {hint && (
                <small id={`${id}-hint`} class="faint">
                    {hint}
                </small>
            )}
        </div>
    );
}

interface FormProps {
    /** It names the draft, and the form's test in tests/browser. */
    name: string;
    /** What the form is about, if it serves several things. */
    about?: string;
    /** For a page that needs to read the draft itself. */
    draft?: Draft;
    /** The main button's label. Without it, the buttons are all in extra. */
    submit?: string;
    /** BUTTON is the value of the button that was pressed. */
    send: (values: Values, button: string) => Promise<unknown>;
    after?: () => void;
    clears?: boolean;
    /** The text that the server judges. Its answer shows only while this is what was sent. */
    subject?: string;
    extra?: ComponentChildren;
    children?: ComponentChildren;
}

export function Form({ name, about, submit, send, after, clears, extra, children, ...props }: FormProps): View {
    const own = useDraft(name, about);
    const draft = props.draft ?? own;
    const action = useAction(after);
    const edits = useRef(0);
    const subjectSent = useRef(props.subject);
    const onSubmit = (event: SubmitEvent): void => {
        event.preventDefault();
        const values = valuesOf(event.target as HTMLFormElement);
        const editsSent = edits.current;
        void action.run(async () => {
            subjectSent.current = props.subject;
            const reply = await send(values, event.submitter?.getAttribute("value") ?? "");
            // What was typed while the call was under way has not been sent.
            if (edits.current === editsSent) (clears ? draft.reset : draft.forget)();
            return reply;
        });
    };
    return (
        <form class="stack" name={name} onSubmit={onSubmit} onInput={() => edits.current++}>
            {draft.isRestored && (
                <p class="faint small" role="status">
                    This is your unsent draft from earlier.{" "}
                    <button type="button" class="link" onClick={draft.reset}>
                        Discard it
                    </button>
                </p>
            )}
            <FormContext.Provider value={{ draft }}>{children}</FormContext.Provider>
            {subjectSent.current === props.subject && <Outcome of={action} />}
            <div class="row">
                {submit && (
                    <button class="primary" aria-busy={action.busy}>
                        {submit}
                    </button>
                )}
                {extra}
            </div>
        </form>
    );
}
