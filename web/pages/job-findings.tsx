// Why a job waits or how it ended, with a link or a button for each thing to do about it.
import { call, useAction } from "../api";
import { Outcome, type View } from "../parts";
import type { Why } from "../types";

const LINKS: Record<string, [string, string]> = {
    domain: ["/requests?kind=domain", "Ask for that domain"],
    endpoints: ["/endpoints", "See your endpoints"],
    gpus: ["/gpus", "See who has each GPU"],
    help: ["/requests?kind=help", "Ask for help"],
    hours: ["/requests?kind=gpu-hours", "Ask for more hours"],
    limits: ["/limits", "See your limits"],
    storage: ["/storage", "See your storage"],
};

function linkFor(next: string, project: string): View {
    const [address, label] = next.startsWith("guide/") ? [`/${next}.html`, "See the guide"] : (LINKS[next] ?? []);
    if (!address) return null;
    return <a href={address.includes("?") ? `${address}&project=${encodeURIComponent(project)}` : address}>{label}</a>;
}

/** Without CANREPEAT, it offers no other options, as for an app. */
export function Findings(props: { id: string; why: Why; canRepeat?: boolean; onChange: () => void }): View {
    const { id, why } = props;
    const action = useAction(props.onChange);
    const offer = ({ next = "", options, job }: Why["findings"][number]): View => {
        if (job) return <a href={`/jobs/${job}`}>See job {job}</a>;
        if (options && props.canRepeat)
            return <a href={`/compose?from=${id}&add=${encodeURIComponent(options)}`}>Resubmit with that</a>;
        if (next !== "release") return linkFor(next, String(why.details.account ?? ""));
        return (
            <button class="link" onClick={() => action.run(() => call("POST", `/jobs/${id}/release`))}>
                Release it
            </button>
        );
    };
    return (
        <div class="findings">
            {why.findings.map((finding) =>
                finding.kind === "header" ? (
                    <>
                        <code>{finding.text}</code>
                        {finding.options && <p>{offer(finding)}</p>}
                    </>
                ) : (
                    <p>
                        {finding.text} {offer(finding)}
                    </p>
                ),
            )}
            <Outcome of={action} />
        </div>
    );
}
