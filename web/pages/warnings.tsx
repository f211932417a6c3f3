// What a login would tell the user.
import { useApi } from "../api";
import { Notice, type View } from "../parts";

/** They were written down beforehand: asking the purge would walk the user's files at each visit. */
export function Warnings(): View {
    const notices = useApi<{ notices: { kind: string; text: string }[] }>("/notices", 60).data?.notices ?? [];
    return (
        <>
            {notices.map(({ kind, text }) => (
                <Notice tone="warn">
                    {kind === "jobs" ? (
                        text
                    ) : (
                        <>
                            {text.replace(/; see '[^']*'\.$/, ".")} <a href="/storage">See your storage</a>
                        </>
                    )}
                </Notice>
            ))}
        </>
    );
}
