// Quotas, and what the purge will take.
import { useEffect } from "preact/hooks";
import { call, useAction, useApi } from "../api";
import { count, encoded, size } from "../format";
import { Await, Badge, Card, Empty, Meter, Outcome, Page, Table, type View } from "../parts";
import type { Doomed, Quota, Reply } from "../types";

const isInTrash = (item: Doomed): boolean => item.state.includes("trash");

export function Storage(): View {
    const quotas = useApi<Reply<Quota[]>>("/quotas");
    const purge = useApi<Reply<(Doomed & { warned?: boolean })[]>>("/purge");
    const showsNews = purge.data?.result.some((item) => item.state === "due" && item.warned === false);
    // The purge waits until its owner has seen what is due. If this call fails, it only waits for longer.
    useEffect(() => {
        if (showsNews && document.visibilityState === "visible") call("POST", "/purge/seen").catch(() => undefined);
    }, [showsNews]);
    const action = useAction(purge.reload);
    const save = (item: Doomed): void =>
        void action.run(() => call("POST", `/purge/${isInTrash(item) ? "undo" : "keep"}?path=${item.encoded_path}`));
    return (
        <Page
            title="Storage"
            actions={
                <a class="button" href="/requests?kind=quota">
                    Ask for more
                </a>
            }
        >
            <Await from={quotas}>
                {({ result }) =>
                    !result.length ? (
                        <Empty>Nothing has been measured yet.</Empty>
                    ) : (
                        <div class="figures roomy">
                            {result.map((quota) => (
                                <div class="card figure">
                                    <h2>{quota.area}</h2>
                                    <strong>
                                        {size(quota.bytes)}{" "}
                                        <small>
                                            {quota.byte_limit ? `of ${size(quota.byte_limit)}` : "with no limit"}
                                        </small>
                                    </strong>
                                    {quota.byte_limit + quota.file_limit > 0 && (
                                        <Meter label={`Use of ${quota.path}`} percent={quota.percent} />
                                    )}
                                    <span class="faint small">
                                        {count(quota.files, "file")}
                                        {quota.file_limit > 0 && ` of ${quota.file_limit.toLocaleString()}`}
                                    </span>
                                    <a class="small" href={`/files?path=${encoded(quota.path)}`}>
                                        {quota.path}
                                    </a>
                                </div>
                            ))}
                        </div>
                    )
                }
            </Await>
            <Card title="The purge">
                <Outcome of={action} />
                <Await from={purge}>
                    {({ result }) => (
                        <Table
                            label="Items"
                            rows={result}
                            empty="Nothing of yours is due to be purged, or in the trash."
                            columns={{
                                Path: (item) => <span class="name">{item.path}</span>,
                                State: (item) => (
                                    <>
                                        <Badge tone={isInTrash(item) ? "bad" : "warn"}>{item.state}</Badge>{" "}
                                        <span class="unbroken">{item.when}</span>
                                    </>
                                ),
                                "-#Size": (item) => item.size,
                                "": (item) => (
                                    <button class="link" onClick={() => save(item)}>
                                        {isInTrash(item) ? "Bring it back" : "Keep it"}
                                    </button>
                                ),
                            }}
                        />
                    )}
                </Await>
            </Card>
        </Page>
    );
}
