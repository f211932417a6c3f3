// The first page: notices, whether a job can start, and how one's own jobs are doing.
import { useApi } from "../api";
import { moment } from "../format";
import { Await, Notice, Page, useMe, type View } from "../parts";
import type { Nodes, Status } from "../types";
import { Availability, useStanding, Waits } from "./availability";
import { Launches } from "./launches";
import { NodeTiles } from "./node-tiles";
import { JobCounts, LatestJobs, useOwnJobs } from "./own-jobs";
import { WaitingRequests } from "./requests";
import { Warnings } from "./warnings";

function Announcements(): View {
    const status = useApi<Status>("/status?brief=1", 10).data;
    return (
        <>
            {status?.incidents.map(
                (incident) =>
                    !incident.ended && (
                        <Notice tone="bad">
                            <strong>{incident.title}</strong> {incident.text}
                        </Notice>
                    ),
            )}
            {status?.services.map(
                (service) =>
                    (service.state === "down" || service.state === "degraded") && (
                        <Notice tone={service.state === "down" ? "bad" : "warn"}>
                            <strong>{service.title}:</strong> {service.detail}
                        </Notice>
                    ),
            )}
            {status?.maintenance
                .filter((window) => window.active || !window.every)
                .map((window) => (
                    <Notice tone="warn">
                        <strong>Maintenance</strong> of {window.nodes} from {moment(window.start)} until{" "}
                        {moment(window.end)}
                        {window.every && `, and again every ${window.every}`}. {window.reason}
                    </Notice>
                ))}
        </>
    );
}

export function Overview(): View {
    const me = useMe();
    const cluster = useApi<Nodes>("/nodes", 5);
    const own = useOwnJobs();
    const standing = useStanding();
    return (
        <Page
            title="Overview"
            actions={
                !me.operator && (
                    <>
                        <a class="button" href="/compose">
                            New job
                        </a>
                        <a class="button primary" href="/apps">
                            Start an app
                        </a>
                    </>
                )
            }
        >
            <div class="notices">
                <Announcements />
                {!me.operator && !me.cluster.personal && <Warnings />}
                {!me.cluster.personal && (me.administrator || me.leads.length > 0) && <WaitingRequests />}
            </div>
            <div class="glance">
                <Await from={cluster}>{(found) => <Availability cluster={found} standing={standing} />}</Await>
                {!me.operator && <JobCounts own={own} />}
            </div>
            {!me.operator && <Launches onlyActive />}
            <LatestJobs own={own} />
            {cluster.data?.nodes.length ? <NodeTiles cluster={cluster.data} /> : null}
            {cluster.data && <Waits cluster={cluster.data} standing={standing} />}
        </Page>
    );
}
