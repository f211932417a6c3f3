// The address bar as state. Plain links within the portal change it without a load.
import { useEffect, useState } from "preact/hooks";

const ELSEWHERE = /^\/(api|guide|status|metrics|open|sso|ca\.crt)/;

export function go(address: string): void {
    history.pushState(null, "", address);
    dispatchEvent(new PopStateEvent("popstate"));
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
