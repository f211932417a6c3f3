// Calls to the portal's API, and hooks that keep their answers fresh.
import { useCallback, useEffect, useRef, useState } from "preact/hooks";

export class ApiError extends Error {
    constructor(
        readonly status: number,
        message: string,
        /** Whether the same call would fail again. */
        readonly isPermanent = false,
    ) {
        super(message);
    }
}

let csrf = "";
export function setCsrf(token: string): void {
    csrf = token;
}

/** A Blob or a string is sent as it is, and anything else as JSON. */
export async function call<T>(method: string, path: string, body?: unknown, signal?: AbortSignal): Promise<T> {
    const isRaw = body instanceof Blob || typeof body === "string";
    let response: Response;
    try {
        response = await fetch(`/api/v1${path}`, {
            method,
            signal,
            headers: { "X-Csrf-Token": csrf, "Content-Type": isRaw ? "application/octet-stream" : "application/json" },
            body: isRaw ? body : method === "GET" ? undefined : JSON.stringify(body ?? {}),
        });
    } catch {
        throw new ApiError(0, "the portal cannot be reached; check your connection");
    }
    const answer: unknown = await response.json().catch(() => null);
    if (response.ok && answer !== null) return answer as T;
    if (response.status === 401 && csrf) dispatchEvent(new Event("signed-out"));
    // Elsewhere, 400 may also mean that a command of Slurm's has failed this once.
    const isPermanent =
        [403, 404, 413].includes(response.status) || (response.status === 400 && /^\/(files|auth)\b/.test(path));
    throw new ApiError(
        response.status,
        (answer as { error?: string } | null)?.error ?? "the portal gave no answer",
        isPermanent,
    );
}

export const messageOf = (error: unknown): string => (error instanceof Error ? error.message : String(error));
export const pause = (ms: number): Promise<void> => new Promise((resolve) => setTimeout(resolve, ms));

export interface Loaded<T> {
    data?: T;
    error?: string;
    /** Whether trying again would give the same error. */
    isPermanent?: boolean;
    reload: () => void;
}

export const failureOf = (error: unknown): { error: string; isPermanent: boolean } => ({
    error: messageOf(error),
    isPermanent: error instanceof ApiError && error.isPermanent,
});

/** Loads PATH, unless it is null, and again every SECONDS while the page shows. A failure keeps the last answer. */
export function useApi<T>(path: string | null, seconds = 0): Loaded<T> {
    const [state, setState] = useState<Omit<Loaded<T>, "reload"> & { path?: string }>({});
    const [round, setRound] = useState(0);
    useEffect(() => {
        if (path === null) return;
        let timer = 0;
        let isOver = false;
        let isDue = false;
        const load = async (): Promise<void> => {
            try {
                const data = await call<T>("GET", path);
                if (!isOver) setState({ path, data });
            } catch (error) {
                if (!isOver)
                    setState((old) => ({
                        path,
                        data: old.path === path ? old.data : undefined,
                        ...failureOf(error),
                    }));
            }
            if (seconds && !isOver) timer = setTimeout(() => ((isDue = true), wake()), seconds * 1000);
        };
        const wake = (): void => {
            if (!isDue || document.hidden) return;
            isDue = false;
            void load();
        };
        void load();
        document.addEventListener("visibilitychange", wake);
        return () => {
            isOver = true;
            clearTimeout(timer);
            document.removeEventListener("visibilitychange", wake);
        };
    }, [path, seconds, round]);
    const reload = useCallback(() => setRound((count) => count + 1), []);
    return state.path === path
        ? { data: state.data, error: state.error, isPermanent: state.isPermanent, reload }
        : { reload };
}

/** Keeps the last answer while another view of the same thing loads, so that the controls in it keep the focus. */
export function useLastAnswer<T>(loaded: Loaded<T>): Loaded<T> {
    const last = useRef<T | undefined>(undefined);
    last.current = loaded.data ?? (loaded.error ? undefined : last.current);
    return { ...loaded, data: last.current };
}

export interface Action {
    busy: boolean;
    error: string;
    said: string;
    run: (work: () => Promise<unknown>) => Promise<void>;
}

/** Runs one piece of work at a time, and keeps what the server said of it. */
export function useAction(after?: () => void): Action {
    const [state, setState] = useState({ busy: false, error: "", said: "" });
    const isBusy = useRef(false);
    const run = async (work: () => Promise<unknown>): Promise<void> => {
        if (isBusy.current) return;
        isBusy.current = true;
        setState({ busy: true, error: "", said: "" });
        try {
            const reply = (await work()) as { said?: string[]; notes?: string[] } | undefined;
            const lines = [reply?.said, reply?.notes].flatMap((list) => (Array.isArray(list) ? list : []));
            setState({ busy: false, error: "", said: lines.join("\n") });
            after?.();
        } catch (error) {
            setState({ busy: false, error: messageOf(error), said: "" });
        }
        isBusy.current = false;
    };
    return { ...state, run };
}
