// Hours used, against the budgets.
import { useState } from "preact/hooks";
import { useApi } from "../api";
import { Bars } from "../bars";
import { Field } from "../form";
import { moment } from "../format";
import { Await, Card, Empty, Meter, Page, Pager, Table, type View } from "../parts";
import type { Usage } from "../types";

type Row = Usage["rows"][number];

const STEP = 50;
const hours = (value: number): string => value.toLocaleString(undefined, { maximumFractionDigits: 2 });
/** Rounded down, so that a budget never seems to have more than it has. */
const hoursLeft = (value: number): string => hours(value < 100 ? value : Math.floor(value));
const money = (amount: number | null, currency: string | null, digits = 2): string =>
    amount === null
        ? ""
        : `${amount.toLocaleString(undefined, { minimumFractionDigits: 2, maximumFractionDigits: digits })} ${currency ?? ""}`;
const hasWeights = (usage: Usage): boolean =>
    Object.values(usage.gpu_rates).some((rate) => rate.weight !== 1) ||
    usage.rows.some((row) => row.weighted_gpu_hours !== row.gpu_hours);

const Rates = ({ usage }: { usage: Usage }): View =>
    !Object.keys(usage.gpu_rates).length ? null : (
        <Card title="An hour on a GPU, for jobs that start now">
            <Table
                label="Rates"
                rows={Object.entries(usage.gpu_rates)}
                empty=""
                columns={{
                    Type: ([type]) => type,
                    "#Weight": ([, rate]) => rate.weight,
                    "#Price": ([, rate]) => money(rate.price, rate.currency, 6),
                }}
            />
        </Card>
    );

export const Budgets = ({ usage }: { usage: Usage }): View =>
    !usage.budgets.length ? null : (
        <div class="figures roomy">
            {usage.budgets.map((budget) => (
                <div class="card figure">
                    <span class="faint">
                        {hasWeights(usage) ? "Weighted " : ""}GPU hours left to {budget.project}
                    </span>
                    <strong>
                        {hoursLeft(budget.left)} <small>of {hours(budget.gpu_hours)}</small>
                    </strong>
                    <span class="faint small">
                        {budget.until
                            ? `From ${moment(budget.from)} until ${moment(budget.until)}`
                            : `Since ${moment(budget.from)}`}
                    </span>
                    <Meter
                        label={`Budget of ${budget.project}`}
                        percent={budget.gpu_hours ? (100 * budget.used) / budget.gpu_hours : 100}
                    />
                </div>
            ))}
        </div>
    );

export function Report({ usage }: { usage: Usage }): View {
    const [offset, setOffset] = useState(0);
    const hasGpus = usage.rows.some((row) => row.gpu_hours > 0);
    const sums = (key: "month" | "user"): [string, number][] => {
        const totals = new Map<string, number>();
        for (const row of usage.rows)
            totals.set(row[key], (totals.get(row[key]) ?? 0) + (hasGpus ? row.gpu_hours : row.core_hours));
        return [...totals];
    };
    const unit = hasGpus ? "GPU hours" : "Core hours";
    if (!usage.rows.length)
        return (
            <Card>
                <Empty>No job has run in this time.</Empty>
            </Card>
        );
    return (
        <>
            <div class="halves">
                <Card>
                    <Bars title={`${unit} by month`} bars={sums("month").sort()} />
                </Card>
                <Card>
                    <Bars
                        title={`${unit} of the heaviest users`}
                        bars={sums("user")
                            .sort((a, b) => b[1] - a[1])
                            .slice(0, 12)}
                    />
                </Card>
            </div>
            <Card>
                <Table
                    label="Usage"
                    rows={usage.rows.slice(offset, offset + STEP)}
                    empty=""
                    columns={{
                        Project: (row) => row.project,
                        User: (row) => row.user,
                        Month: (row) => row.month,
                        "-#Jobs": (row) => row.jobs,
                        "#GPU hours": (row) => hours(row.gpu_hours),
                        ...(hasWeights(usage) && { "#Weighted": (row: Row) => hours(row.weighted_gpu_hours) }),
                        ...(usage.rows.some((row) => row.cost !== null) && {
                            "#Cost": (row: Row) => money(row.cost, row.currency),
                        }),
                        "-#GPUs busy": (row) =>
                            typeof row.gpu_busy_percent === "number" ? `${row.gpu_busy_percent}%` : "",
                        "-#Core hours": (row) => hours(row.core_hours),
                    }}
                />
                <Pager offset={offset} step={STEP} total={usage.rows.length} onMove={setOffset} />
            </Card>
        </>
    );
}

export function UsagePage(): View {
    const [period, setPeriod] = useState({ from: "", until: "" });
    const query = new URLSearchParams(period).toString();
    return (
        <Page
            title="Usage"
            actions={
                <a class="button" href={`/api/v1/usage.csv?${query}`} download>
                    Export as CSV
                </a>
            }
        >
            <form class="row" name="usage-period" onSubmit={(event) => event.preventDefault()}>
                <Field label="From" name="from" type="date" onChange={(from) => setPeriod({ ...period, from })} />
                <Field label="Until" name="until" type="date" onChange={(until) => setPeriod({ ...period, until })} />
            </form>
            <Await from={useApi<Usage>(`/usage?${query}`)}>
                {(usage) => (
                    <>
                        <Budgets usage={usage} />
                        <Report usage={usage} />
                        <Rates usage={usage} />
                    </>
                )}
            </Await>
        </Page>
    );
}
