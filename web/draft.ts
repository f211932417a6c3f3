// Text that was typed and not yet sent. The browser keeps it for its user, so that it survives a link, Back, a
// reload and the end of a sign-in.
//
// sessionStorage holds this tab's copy, so that two tabs can have different drafts of one form. localStorage holds the
// latest copy, for a new tab. A visitor who has not signed in has only the tab's copy.
import { useContext, useMemo, useState } from "preact/hooks";
import { Session } from "./parts";

type Texts = Record<string, string | undefined>;

export interface Draft {
    /** What differs from the form's initial values, by the name of the control. */
    readonly texts: Texts;
    /** Whether the texts come from an earlier visit. */
    readonly isRestored: boolean;
    /** Counts the calls of reset. */
    readonly resets: number;
    /** Changes some texts. An undefined one is removed. */
    set: (changes: Texts) => void;
    /** Drops the draft, and leaves the controls as they are. */
    forget: () => void;
    /** Drops the draft, and gives the controls their initial values. */
    reset: () => void;
}

/** The drafts that the browser would not store. They last as long as the page, so leaving it asks first. */
const unstored = new Map<string, string>();
addEventListener("beforeunload", (event) => unstored.size > 0 && event.preventDefault());

const prefixOf = (user: string): string => `draft:${user}:`;

function load(key: string): Texts {
    return JSON.parse(unstored.get(key) ?? sessionStorage.getItem(key) ?? localStorage.getItem(key) ?? "{}") as Texts;
}

function remove(key: string): void {
    const own = sessionStorage.getItem(key);
    // Another tab may have stored a later draft.
    if (own === null || own === localStorage.getItem(key) || unstored.has(key)) localStorage.removeItem(key);
    sessionStorage.removeItem(key);
    unstored.delete(key);
}

function store(key: string, texts: Texts, outlivesTab: boolean): void {
    const text = JSON.stringify(texts);
    if (text === "{}") return remove(key);
    try {
        sessionStorage.setItem(key, text);
        if (outlivesTab) localStorage.setItem(key, text);
        unstored.delete(key);
    } catch {
        unstored.set(key, text);
    }
}

/** The draft of the form NAME. ABOUT tells apart the things that one form serves, such as files. */
export function useDraft(name: string, about = ""): Draft {
    const user = useContext(Session)?.me.user ?? "";
    const key = `${prefixOf(user)}${name}:${about}`;
    const [, setRevision] = useState(0);
    return useMemo(() => {
        const texts = load(key);
        const update = (changes: Partial<Draft>): void => {
            Object.assign(draft, changes);
            store(key, draft.texts, user !== "");
            setRevision((revision) => revision + 1);
        };
        const draft: Draft = {
            texts,
            isRestored: Object.keys(texts).length > 0,
            resets: 0,
            set: (changes) => update({ texts: { ...draft.texts, ...changes } }),
            forget: () => update({ texts: {}, isRestored: false }),
            reset: () => update({ texts: {}, isRestored: false, resets: draft.resets + 1 }),
        };
        return draft;
    }, [key]);
}

function keysOf(user: string): string[] {
    const keys = [...unstored.keys(), ...Object.keys(sessionStorage), ...Object.keys(localStorage)];
    return keys.filter((key) => key.startsWith(prefixOf(user)));
}

export const hasDrafts = (user: string): boolean => keysOf(user).length > 0;

export function deleteDrafts(user: string): void {
    for (const key of keysOf(user)) {
        localStorage.removeItem(key);
        remove(key);
    }
}
