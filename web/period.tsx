// The span of time that a page's charts show. It is kept in the address, as ?range=7d or ?zoom=FROM-UNTIL.
import { createContext } from "preact";
import { useApi } from "./api";
import { moment, now } from "./format";
import { Tabs, type View } from "./parts";
import type { Span } from "./plot";
import { rawQuery, setView } from "./router";
import type { Series } from "./types";

const HOUR = 3600;
const DAY = 24 * HOUR;
const RANGES: Record<string, number> = {
    "1h": HOUR,
    "6h": 6 * HOUR,
    "24h": DAY,
    "7d": 7 * DAY,
    "30d": 30 * DAY,
    "1y": 365 * DAY,
    "3y": 1095 * DAY,
};
const SHORTEST = 300;

export interface Period {
    span: Span;
    /** The query that asks the API for this span. It stays the same while a range follows the clock. */
    query: string;
    /** How often the answer should be renewed, in seconds, or 0. */
    refresh: number;
    range: string;
    isZoomed: boolean;
    /** No span reaches outside of this. */
    bounds: Span;
    zoom: (span: Span | null) => void;
    /** Multiplies the span's length by FACTOR, around the moment AT, or else the present or its middle. */
    scale: (factor: number, at?: number) => void;
    /** Moves the span by that part of its length. */
    move: (part: number) => void;
}

export const PeriodContext = createContext<Period>(null as never);

function keepWithin([from, until]: Span, [least, most]: Span): Span {
    const length = Math.min(Math.max(until - from, SHORTEST), most - least);
    const start = Math.round(Math.max(Math.min((from + until - length) / 2, most - length), least));
    return [start, start + Math.round(length)];
}

/** A page about something with a start and an end gives that as WHOLE, and has no ranges. */
export function readPeriod(whole?: Span, usual = "24h"): Period {
    const present = Math.ceil(now());
    const range = whole ? "" : Object.hasOwn(RANGES, rawQuery("range")) ? rawQuery("range") : usual;
    const seconds = RANGES[range] ?? 0;
    const bounds = whole ?? [present - Math.max(...Object.values(RANGES)), present];
    const [, from, until] = /^(\d{1,11})-(\d{1,11})$/.exec(rawQuery("zoom")) ?? [];
    const isZoomed = Number(from) < Number(until) && Number(from) < bounds[1] && Number(until) > bounds[0];
    const span: Span = isZoomed ? [Number(from), Number(until)] : (whole ?? [present - seconds, present]);
    const length = span[1] - span[0];
    const reachesPresent = present - span[1] <= Math.max(SHORTEST, length / 4) / 5;
    const zoom = (next: Span | null): void =>
        setView({ zoom: next && next[1] - next[0] < bounds[1] - bounds[0] ? keepWithin(next, bounds).join("-") : "" });
    return {
        span,
        query: isZoomed ? `from=${span[0]}&until=${span[1]}` : whole ? "" : `last=${seconds}`,
        refresh: isZoomed ? 0 : seconds > DAY ? 300 : 30,
        range,
        isZoomed,
        bounds,
        zoom: (next) => zoom(next && !whole ? keepWithin(next, [bounds[0] + 1, bounds[1]]) : next),
        scale: (factor, at = reachesPresent ? span[1] : span[0] + length / 2) =>
            zoom([at - (at - span[0]) * factor, at + (span[1] - at) * factor]),
        move: (part) => zoom([span[0] + part * length, span[1] + part * length]),
    };
}

/** The period of a page with ranges. A cluster that is only hours old opens with a range that its figures fill. */
export function usePeriod(): Period {
    const { data } = useApi<Series>(`/series?kind=cluster&last=${DAY}&points=150`);
    const first = data?.series[0]?.values.covered?.findIndex(Boolean) ?? -1;
    const age = data && first >= 0 ? (data.count - first) * data.step : DAY;
    return readPeriod(undefined, age <= HOUR ? "1h" : age <= 6 * HOUR ? "6h" : "24h");
}

export function PeriodBar({ period }: { period: Period }): View {
    const { span, bounds } = period;
    const isAtStart = span[0] <= bounds[0] + SHORTEST / 5;
    const isAtEnd = span[1] >= bounds[1] - SHORTEST / 5;
    const buttons: [string, string, boolean, () => void][] = [
        ["‹", "Earlier", isAtStart, () => period.move(-0.5)],
        ["−", "Zoom out", isAtStart && isAtEnd, () => period.scale(2)],
        ["+", "Zoom in", span[1] - span[0] <= SHORTEST, () => period.scale(0.5)],
        ["›", "Later", isAtEnd, () => period.move(0.5)],
    ];
    return (
        <div class="spread period" role="group" aria-label="Time shown">
            {period.range ? (
                <Tabs
                    names={Object.keys(RANGES)}
                    chosen={period.isZoomed ? "" : period.range}
                    onChoose={(range) => setView({ range, zoom: "" })}
                />
            ) : (
                <Tabs
                    names={["Whole job"]}
                    chosen={period.isZoomed ? "" : "Whole job"}
                    onChoose={() => period.zoom(null)}
                />
            )}
            <div class="row">
                <span class="faint small" role="status">
                    {period.isZoomed && `${moment(span[0])} to ${moment(span[1])}`}
                </span>
                <span class="steps">
                    {buttons.map(([sign, name, isOff, act]) => (
                        <button aria-label={name} title={name} aria-disabled={isOff} onClick={() => isOff || act()}>
                            {sign}
                        </button>
                    ))}
                </span>
            </div>
        </div>
    );
}
