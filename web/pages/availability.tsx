// Whether a job can start now: what is free, and how long each partition would keep it waiting.
import { useApi } from "../api";
import { span } from "../format";
import { Icon, type IconName } from "../icons";
import { Card, Meter, Table, type Tone, useMe, type View } from "../parts";
import type { Job, Nodes, Offer, Offers } from "../types";

type Partition = Nodes["partitions"][number];
type Answer = [tone: Tone, icon: IconName, headline: string, detail: string];

/** Slurm's reasons for a job that waits for a limit of its user or project, and not for the hardware. */
const OWN_LIMIT = /^(QOS|Assoc)(Max|Grp)|^Max/;

const roundedWait = (seconds: number): string => {
    const unit = seconds > 2 * 3600 ? 3600 : 60;
    return span(Math.ceil(seconds / unit) * unit);
};

/** The partitions that the user may use, with the default one first. Without OFFERS, all of them. */
function usablePartitions({ partitions }: Nodes, offers?: Offers): Partition[] {
    if (!offers) return partitions;
    // The partitions that a job's time chooses have the names upto-3h and so on, and share the offer "".
    const offerOf = ({ name }: Partition): Offer | undefined =>
        offers.partitions.find((offer) => (offer.name ? offer.name === name : name.startsWith("upto-")));
    return partitions.filter(offerOf).sort((a, b) => Number(offerOf(b)?.default) - Number(offerOf(a)?.default));
}

function answerFor(partitions: Partition[], unit: string): Answer {
    if (!partitions.length) return ["bad", "stop", "Not yet", "No partition is open to a project of yours."];
    const open = partitions.filter((partition) => partition.open && partition.nodes > 0);
    if (!open.length) return ["bad", "stop", "Not now", "No node takes new jobs. A job that you submit will wait."];
    const [best] = open
        .filter((partition) => partition.wait_seconds !== null)
        .sort((a, b) => Number(a.wait_seconds) - Number(b.wait_seconds));
    if (!best) return ["warn", "clock", "After a wait", `How long a job with ${unit} would wait is not known.`];
    const where = best === partitions[0] ? "" : ` in the partition ${best.name}`;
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

/** OWN has the user's latest jobs. */
export function Availability({ cluster, own }: { cluster: Nodes; own: Job[] }): View {
    const me = useMe();
    const offers = useApi<Offers>(me.operator ? null : "/offers");
    const unit = cluster.gpus.length ? "one GPU" : "one core";
    const isKnown = me.operator || offers.data || offers.error;
    const [tone, icon, headline, detail]: Answer = isKnown
        ? answerFor(usablePartitions(cluster, offers.data), unit)
        : ["plain", "clock", "Checking…", "\u00a0"];
    const isAtLimit = own.some((job) => OWN_LIMIT.test(job.reason));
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
            <div class={`answer ${isAtLimit && tone === "good" ? "warn" : tone}`}>
                <Icon name={icon} />
                <div>
                    <strong>{isAtLimit && tone === "good" ? "There is room, but you are at a limit" : headline}</strong>
                    <p>{detail}</p>
                    {isAtLimit && (
                        <p>
                            A job of yours waits for one of <a href="/limits">your limits</a>, and a new one may too.
                        </p>
                    )}
                </div>
            </div>
            <ul class="supply">
                {supplies(cluster.gpus, "GPUs")}
                {supplies(cluster.slices, "slices")}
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
    if (partition.wait_seconds === null) return partition.nodes ? "Not known" : "No node takes jobs";
    return partition.wait_seconds ? `Up to ${roundedWait(partition.wait_seconds)}` : "None";
}

export const Waits = ({ cluster }: { cluster: Nodes }): View => (
    <Card title={cluster.gpus.length ? "Wait for one GPU" : "Wait for one core"}>
        <Table
            label="Waits"
            rows={cluster.partitions}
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
            empty="The site has no partitions."
        />
    </Card>
);
