// What a login would tell the user.
import { useEffect } from "preact/hooks";
import { call, useApi } from "../api";
import { Notice, type View } from "../parts";

/** They were written down beforehand: asking the purge would walk the user's files at each visit. */
export function Warnings(): View {
    const notices = useApi<{ notices: { kind: string; text: string }[] }>("/notices", 60).data?.notices ?? [];
    const purge = notices.flatMap(({ kind, text }) => (kind === "purge" ? [text] : [])).join();
    // The purge waits until its notice has been shown. If this call fails, it only waits for longer.
    useEffect(() => {
        if (purge && document.visibilityState === "visible") call("POST", "/purge/seen", {}).catch(() => undefined);
    }, [purge]);
    return (
        <>
            {notices.map(({ kind, text }) => (
                <Notice tone="warn">
                    {text}{" "}
                    {["quota", "purge"].includes(kind) ? (
                        <a href="/storage">See your storage</a>
                    ) : (
                        <a href="/jobs">See your jobs</a>
                    )}
                </Notice>
            ))}
        </>
    );
}
