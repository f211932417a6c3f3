// A chart of figures over time, with a legend that shows the values under the cursor. plot.ts draws it.
import { useContext, useEffect, useMemo, useRef, useState } from "preact/hooks";
import { moment } from "./format";
import type { View } from "./parts";
import { type Period, PeriodContext } from "./period";
import type * as Plotting from "./plot";
import { known, mean, peak, total } from "./series";
import { figure, type Unit } from "./units";

const LIBRARY = "/assets/plot.js";
const COLOURS = 8;

export interface Line {
    label: string;
    values: Plotting.Values;
    /** The seconds of each point that were measured. */
    covered?: Plotting.Values;
    /** Which of the colours it has, if that is not given by its place. */
    colour?: number;
    /** It is a capacity, and is drawn dashed. */
    isLimit?: boolean;
    /** It is summed up by its highest value, and not by its mean. */
    isPeak?: boolean;
    /** It is one of too many to tell apart. These are grey, and share one entry in the legend. */
    isMuted?: boolean;
}

interface ChartProps {
    title: string;
    unit: Unit;
    times: number[];
    lines: Line[];
    /** The axis reaches at least this value. */
    most?: number | null;
    /** The moments of events. */
    marks?: number[];
}

const colourOf = (line: Line, place: number): string =>
    line.isLimit || line.isMuted ? "--edge" : `--series-${(line.colour ?? place) % COLOURS}`;
const isDashed = (line: Line, place: number): boolean =>
    Boolean(line.isLimit) || (!line.isMuted && (line.colour ?? place) >= COLOURS);

/** Gives undefined while the library loads, and null if that has failed. */
function useLibrary(): typeof Plotting | null | undefined {
    const [library, setLibrary] = useState<typeof Plotting | null>();
    useEffect(() => void import(LIBRARY).then(setLibrary, () => setLibrary(null)), []);
    return library;
}

/** Returns what the key does, if anything. The points from FIRST to LAST are in view. */
function actionOf(
    event: KeyboardEvent,
    period: Period,
    cursor: { index: number | null; at?: number; first: number; last: number; move: (index: number | null) => void },
): (() => void) | undefined {
    const { index, first, last } = cursor;
    const step = (count: number) => (): void =>
        cursor.move(index === null ? last : Math.min(Math.max(index + count, first), last));
    const actions: Record<string, () => void> = {
        ArrowLeft: event.shiftKey ? () => period.move(-0.5) : step(-1),
        ArrowRight: event.shiftKey ? () => period.move(0.5) : step(1),
        PageUp: step(-20),
        PageDown: step(20),
        Home: () => cursor.move(first),
        End: () => cursor.move(last),
        Escape: () => cursor.move(null),
        "+": () => period.scale(0.5, cursor.at),
        "=": () => period.scale(0.5, cursor.at),
        "-": () => period.scale(2, cursor.at),
        "0": () => period.zoom(null),
    };
    return event.ctrlKey || event.metaKey || event.altKey ? undefined : actions[event.key];
}

function Legend(props: {
    lines: Line[];
    values: (number | null)[];
    unit: Unit;
    alone: string;
    onChoose: (label: string) => void;
}): View {
    const { lines, values, unit, alone } = props;
    const muted = values.filter((_, place) => lines[place]?.isMuted);
    const ends = [Math.min(...known(muted)), Math.max(...known(muted))].map(unit.show);
    // Each value has room for the longest, so that the entries stay in place while the cursor moves.
    const minWidth = useMemo(() => {
        const shown = new Set(lines.flatMap((line) => (line.isMuted ? [] : known(line.values))));
        return `${peak([...shown].map((value) => unit.show(value).length)) ?? 0}.5ch`;
    }, [lines, unit]);
    const entry = (line: Line, place: number): View => (
        <>
            <i
                style={{ borderTop: `3px ${isDashed(line, place) ? "dotted" : "solid"} var(${colourOf(line, place)})` }}
            />
            <span title={line.label}>{line.label}</span> <b style={{ minWidth }}>{figure(unit, values[place])}</b>
        </>
    );
    return (
        <ul class="key small">
            {lines.map(
                (line, place) =>
                    !line.isMuted && (
                        <li>
                            {lines.length > 1 ? (
                                <button
                                    aria-pressed={alone === line.label}
                                    title="Show this alone"
                                    onClick={() => props.onChoose(alone === line.label ? "" : line.label)}
                                >
                                    {entry(line, place)}
                                </button>
                            ) : (
                                <div>{entry(line, place)}</div>
                            )}
                        </li>
                    ),
            )}
            {muted.length > 0 && (
                <li class="rest">
                    <div>
                        <i />
                        <span>
                            {muted.length < lines.length ? `The other ${muted.length}` : `All ${muted.length}`}
                        </span>{" "}
                        <b>{known(muted).length ? [...new Set(ends)].join(" to ") : "–"}</b>
                    </div>
                </li>
            )}
        </ul>
    );
}

/** A point whose time is only partly in SPAN is drawn at its edge. */
function pullIn(times: number[], [from, until]: Plotting.Span): number[] {
    const reach = ((times[1] ?? Infinity) - (times[0] ?? 0)) / 2;
    return times.map((at) => (at > from - reach && at < until + reach ? Math.min(Math.max(at, from), until) : at));
}

export function Chart({ title, unit, times: middles, lines, most, marks = [] }: ChartProps): View {
    const period = useContext(PeriodContext);
    const times = useMemo(() => pullIn(middles, period.span), [middles, period]);
    const library = useLibrary();
    const host = useRef<HTMLDivElement>(null);
    const plot = useRef<Plotting.Plot | null>(null);
    const [index, setIndex] = useState<number | null>(null);
    const [chosen, choose] = useState("");
    const [hasFocus, setFocus] = useState(false);
    const alone = lines.some((line) => line.label === chosen) ? chosen : "";
    const zoom = useRef(period.zoom);
    zoom.current = period.zoom;

    useEffect(() => {
        if (!library || !host.current) return;
        const made = library.createPlot(host.current, { onPoint: setIndex, onZoom: (span) => zoom.current(span) });
        plot.current = made;
        return made.destroy;
    }, [library]);
    useEffect(() => {
        const drawn = lines.filter((line) => !line.isLimit).length;
        const strokes = lines.map((line, place) => ({
            values: times.map((_, point) => line.values[point] ?? null),
            colour: colourOf(line, place),
            isDashed: isDashed(line, place),
            isFilled: !line.isLimit && (drawn === 1 || alone === line.label),
            isShown: !alone || alone === line.label,
        }));
        const { show, ticks } = unit;
        plot.current?.draw({ span: period.span, times, strokes, marks, show, ticks, most: most || unit.most });
    }, [library, times, lines, alone, period]);

    const inView = times.map((at) => at >= period.span[0] && at <= period.span[1]);
    const [first, last] = [inView.indexOf(true), inView.lastIndexOf(true)];
    const summaries = useMemo(
        () =>
            lines.map((line) => {
                const values = line.values.map((value, point) => (inView[point] ? value : null));
                if (line.isLimit || line.isPeak) return peak(values);
                return unit.isCount ? total(values) : mean(values, line.covered);
            }),
        [lines, unit, first, last],
    );
    const isEmpty = !known(summaries).length;
    const at = isEmpty ? undefined : times[index ?? -1];
    const values = at === undefined ? summaries : lines.map((line) => line.values[index ?? -1] ?? null);
    const summary = unit.isCount ? "Total" : lines.some((line) => line.isPeak) ? "Mean and peak" : "Mean";
    const caption = at === undefined ? summary : moment(at);
    const onKeyDown = (event: KeyboardEvent): void => {
        const act = actionOf(event, period, { index, at, first, last, move: (to) => plot.current?.point(to) });
        if (act) event.preventDefault();
        act?.();
    };
    const spoken = lines.flatMap((line, place) =>
        line.isMuted ? [] : `${line.label} ${values[place] === null ? "not measured" : figure(unit, values[place])}`,
    );
    return (
        <figure class="chart card" aria-label={title}>
            <figcaption class="spread">
                <strong>{title}</strong>
                <span class="faint small">{!isEmpty && caption}</span>
            </figcaption>
            <div
                class={isEmpty ? "plot blank" : "plot"}
                tabIndex={0}
                role="application"
                aria-label={`${title} over time. The arrow keys read values, and plus and minus zoom.`}
                onKeyDown={onKeyDown}
                onFocus={() => setFocus(true)}
                onBlur={() => (setFocus(false), plot.current?.point(null))}
            >
                <div ref={host} />
                {isEmpty ? (
                    <p>Nothing was measured in this time.</p>
                ) : (
                    library === null && <p>The charts could not be loaded. Reload the page.</p>
                )}
            </div>
            <span class="unseen" aria-live="polite">
                {hasFocus && `${caption}: ${spoken.join(", ")}`}
            </span>
            {!isEmpty && <Legend lines={lines} values={values} unit={unit} alone={alone} onChoose={choose} />}
        </figure>
    );
}
