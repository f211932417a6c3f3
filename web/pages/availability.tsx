// Whether a job can start now: what is free, and how long each partition would keep it waiting.
import { useApi } from "../api";
import { moment, span } from "../format";
import { Icon, type IconName } from "../icons";
import { Card, Meter, Table, type Tone, useMe, type View } from "../parts";
import type { Nodes, Offer, Offers } from "../types";
import { type OwnRoom, useOwnRoom } from "./own-room";

/** Its project is named only if that is not the user's default. */
type Partition = Nodes["partitions"][number] & { project?: string; obstacle?: string | null };
type Answer = [tone: Tone, icon: IconName, headline: string, detail: string];

const AT_LIMIT = "You are at a limit";

const roundedWait = (seconds: number): string => {
    const unit = seconds > 2 * 3600 ? 3600 : 60;
    return span(Math.ceil(seconds / unit) * unit);
};

/** The cluster as one user has it. Each part is missing for an operator, and if it could not be fetched. */
export interface Standing {
    offers?: Offers;
    room?: OwnRoom;
    isKnown: boolean;
}

export function useStanding(): Standing {
    const { operator } = useMe();
    const offers = useApi<Offers>(operator ? null : "/offers");
    const { room, isSettled } = useOwnRoom(offers.data, 5);
    return { offers: offers.data, room, isKnown: Boolean(operator) || isSettled || Boolean(offers.error) };
}

/** The partitions that take a job of the user's, each with a job that is no longer than the user may have. */
function ownPartitions({ partitions }: Nodes, { offers, room }: Standing): Partition[] {
    if (!room) return partitions;
    return partitions.flatMap((partition) => {
        const own = room.partitions.find(({ name }) => name === partition.name);
        if (!own) return [];
        return {
            ...partition,
            job_seconds: Math.min(partition.job_seconds, own.max_seconds || Infinity),
            project: own.project === offers?.account ? undefined : own.project,
            obstacle: own.obstacle,
        };
    });
}

/** The partitions that the user may use, with the default one first. Without OFFERS, all of them. */
function usablePartitions(partitions: Partition[], offers?: Offers): Partition[] {
    if (!offers) return partitions;
    // The partitions that a job's time chooses have the names upto-3h and so on, and share the offer "".
    const offerOf = ({ name }: Partition): Offer | undefined =>
        offers.partitions.find((offer) => (offer.name ? offer.name === name : name.startsWith("upto-")));
    return partitions.filter(offerOf).sort((a, b) => Number(offerOf(b)?.default) - Number(offerOf(a)?.default));
}

function answerFor(partitions: Partition[], unit: string): Answer {
    if (!partitions.length) return ["bad", "stop", "Not yet", "No partition is open to a project of yours."];
    const allowed = partitions.filter((partition) => !partition.obstacle);
    if (!allowed.length)
        return ["warn", "clock", AT_LIMIT, `A job with ${unit} would not start now: ${partitions[0]?.obstacle}.`];
    const open = allowed.filter((partition) => partition.open && partition.nodes > 0);
    if (!open.length) return ["bad", "stop", "Not now", "No node takes new jobs. A job that you submit will wait."];
    const [best] = open
        .filter((partition) => partition.wait_seconds !== null)
        .sort((a, b) => Number(a.wait_seconds) - Number(b.wait_seconds));
    if (!best) return ["warn", "clock", "After a wait", `How long a job with ${unit} would wait is not known.`];
    const where =
        (best === partitions[0] ? "" : ` in the partition ${best.name}`) +
        (best.project ? ` under the project ${best.project}` : "");
    const [slower] = open
        .filter((partition) => partition.wait_seconds && partition.job_seconds > best.job_seconds)
        .sort((a, b) => a.job_seconds - b.job_seconds);
    const longer = slower
        ? ` One of ${span(slower.job_seconds)} would wait up to ${roundedWait(Number(slower.wait_seconds))}.`
        : "";
    const subject = `A job of ${span(best.job_seconds)} with ${unit}`;
    return best.wait_seconds
        ? [
              "warn",
              "clock",
              `Within ${roundedWait(best.wait_seconds)}`,
              `${subject} would wait${where}, at worst that long.`,
          ]
        : ["good", "check", "Yes", `${subject} would start at once${where}.${longer}`];
}

function Supply({ label, free, total }: { label: string; free: number; total: number }): View {
    return (
        <li>
            <div class="spread">
                <span class="name">{label}</span>
                <span class="number faint">
                    <b>{free.toLocaleString()}</b> of {total.toLocaleString()}
                </span>
            </div>
            <Meter label={label} percent={total ? (100 * free) / total : 0} />
        </li>
    );
}

export function Availability({ cluster, standing }: { cluster: Nodes; standing: Standing }): View {
    const me = useMe();
    const { offers, room, isKnown } = standing;
    const unit = cluster.gpus.length ? "one GPU" : "one core";
    const [tone, icon, headline, detail]: Answer = isKnown
        ? answerFor(usablePartitions(ownPartitions(cluster, standing), offers), unit)
        : ["plain", "clock", "Checking…", "\u00a0"];
    const { gpus, slices } = room?.partitions.length ? room : cluster;
    const working = cluster.nodes.filter((node) => node.works);
    const cores = working.reduce((sum, node) => sum + node.cores, 0);
    const jobs = (key: "running" | "waiting"): string =>
        cluster.partitions.reduce((sum, partition) => sum + partition[key], 0).toLocaleString();
    const supplies = (types: Nodes["gpus"], noun: string): View[] =>
        types.map(({ type, free, total, unavailable }) => (
            <Supply label={`Free ${type} ${noun}`} free={free} total={total - unavailable} />
        ));
    return (
        <Card title={me.operator ? "Can a job run now?" : "Can I run now?"}>
            <div class={`answer ${tone}`}>
                <Icon name={icon} />
                <div>
                    <strong>{headline}</strong>
                    <p>
                        {detail} {headline === AT_LIMIT && <a href="/limits">See your limits</a>}
                    </p>
                    {room?.bookings.map(({ name, end }) => (
                        <p>
                            You can also use the booking <b>{name}</b> until {moment(end)}, whose GPUs are not counted
                            here. <a href="/apps">Start an app</a> in it, or give a job{" "}
                            <code>--reservation={name}</code>.
                        </p>
                    ))}
                </div>
            </div>
            <ul class="supply">
                {supplies(gpus, "GPUs")}
                {supplies(slices, "slices")}
                {!cluster.gpus.length && cores > 0 && (
                    <Supply
                        label="Free cores"
                        free={working.reduce((left, node) => left - node.used_cores, cores)}
                        total={cores}
                    />
                )}
            </ul>
            <p class="footnote">
                Jobs on the cluster: {jobs("running")} running, {jobs("waiting")} waiting
            </p>
        </Card>
    );
}

function describeWait(partition: Partition): string {
    if (!partition.open) return "Closed: no job starts";
    if (partition.obstacle) return AT_LIMIT;
    if (partition.wait_seconds === null) return partition.nodes ? "Not known" : "No node takes jobs";
    return partition.wait_seconds ? `Up to ${roundedWait(partition.wait_seconds)}` : "None";
}

export const Waits = ({ cluster, standing }: { cluster: Nodes; standing: Standing }): View => (
    <Card title={cluster.gpus.length ? "Wait for one GPU" : "Wait for one core"}>
        <Table
            label="Waits"
            rows={ownPartitions(cluster, standing)}
            columns={{
                Partition: (partition) => partition.name,
                "Expected wait": (partition) => (
                    <>
                        {describeWait(partition)} <span class="aside">for a job of {span(partition.job_seconds)}</span>
                    </>
                ),
                "-#Running": (partition) => partition.running,
                "-#Waiting": (partition) => partition.waiting,
            }}
            empty="No partition is open to a project of yours."
        />
    </Card>
);
