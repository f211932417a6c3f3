// The address bar as state. Plain links within the portal change it without a load.
import { useEffect, useState } from "preact/hooks";

const ELSEWHERE = /^\/(api|guide|status|metrics|open|sso|ca\.crt)/;
const VIEW_KEYS = ["range", "zoom", "show", "search", "state", "sort", "offset", "shell", "backup"] as const;

export function go(address: string): void {
    history.pushState(null, "", address);
    dispatchEvent(new PopStateEvent("popstate"));
}

/** Changes how the present page shows its content, without drawing it anew. An empty value is left out. */
export function setView(values: Partial<Record<(typeof VIEW_KEYS)[number], string>>): void {
    // The other values keep their spelling, since a path may have bytes that are not UTF-8.
    const pairs = location.search
        .slice(1)
        .split("&")
        .filter((pair) => pair && !Object.hasOwn(values, pair.replace(/=.*/, "")));
    for (const [name, value] of Object.entries(values)) if (value) pairs.push(`${name}=${encodeURIComponent(value)}`);
    const query = pairs.length ? `?${pairs.join("&")}` : "";
    if (query !== location.search) go(location.pathname + query);
}

/** The address without what setView() changes. */
export function pageAddress(): string {
    const pairs = location.search.slice(1).split("&");
    const kept = pairs.filter((pair) => !VIEW_KEYS.some((name) => pair.startsWith(`${name}=`)));
    return `${location.pathname}?${kept.join("&")}`;
}

addEventListener("click", (event) => {
    const link = event.target instanceof Element ? event.target.closest("a") : null;
    if (!link || link.origin !== location.origin || link.target || link.hash || ELSEWHERE.test(link.pathname)) return;
    if (event.button || event.metaKey || event.ctrlKey || event.shiftKey) return;
    event.preventDefault();
    go(link.pathname + link.search);
});

/** The parts of the path. */
export function useRoute(): string[] {
    const [, setAddress] = useState(location.href);
    useEffect(() => {
        const follow = (): void => setAddress(location.href);
        addEventListener("popstate", follow);
        return () => removeEventListener("popstate", follow);
    }, []);
    return location.pathname.split("/").slice(1);
}

/** A value of the query, still percent-encoded. */
export const rawQuery = (name: string): string => new RegExp(`[?&]${name}=([^&]*)`).exec(location.search)?.[1] ?? "";

/** What setView() has set under NAME, or "". */
export const viewOf = (name: (typeof VIEW_KEYS)[number]): string =>
    new URLSearchParams(location.search).get(name) ?? "";
