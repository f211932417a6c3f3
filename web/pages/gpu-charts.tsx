// The charts of some GPUs, which the pages of a node, a GPU and a job share.
import { Chart, type Line } from "../chart";
import type { View } from "../parts";
import { peak, timesOf, valuesOf } from "../series";
import type { Series, Subject } from "../types";
import { BYTES, CELSIUS, COUNT, PERCENT, type Unit, WATTS } from "../units";

/** A line for each of the subject's figures. NAMES gives their labels. */
export const linesOf = (subject: Subject | undefined, names: Record<string, string>, limit = ""): Line[] =>
    Object.entries(names).map(([name, label]) => ({
        label,
        values: valuesOf(subject, name),
        covered: valuesOf(subject, "covered"),
        isLimit: name === limit,
        isPeak: name === "temperature_peak" || name === "wait_longest",
    }));

/** Each chart has a line for each GPU. Those of throttling and errors are left out where there was none. */
export function GpuCharts(props: {
    of: Series;
    describe: (gpu: Subject) => Omit<Line, "values">;
    marks?: number[];
}): View {
    const { of: data, describe, marks } = props;
    const times = timesOf(data);
    const highest = (name: string): number | null => peak(data.series.map((gpu) => peak(valuesOf(gpu, name))));
    const chart = (title: string, name: string, unit: Unit, most?: number | null): View => {
        const lines = data.series.map((gpu) => ({
            ...describe(gpu),
            values: valuesOf(gpu, name),
            covered: valuesOf(gpu, "covered"),
        }));
        // What is drawn last lies on top.
        lines.sort((a, b) => Number(!a.isMuted) - Number(!b.isMuted));
        return <Chart key={name} {...{ title, unit, times, lines, most, marks }} />;
    };
    const ifAny = (title: string, name: string, unit: Unit): View => (highest(name) ? chart(title, name, unit) : null);
    return (
        <>
            {chart("GPUs busy", "busy", PERCENT)}
            {chart("GPU memory", "memory", BYTES, highest("memory_size"))}
            {chart("Power", "power", WATTS)}
            {chart("Temperature", "temperature", CELSIUS)}
            {ifAny("Time throttled", "throttled", PERCENT)}
            {ifAny("Corrected memory errors", "corrected", COUNT)}
            {ifAny("Uncorrected memory errors", "uncorrected", COUNT)}
        </>
    );
}
