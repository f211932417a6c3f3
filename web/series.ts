// Loads the history's series, and sums them up.
import { useRef } from "preact/hooks";
import { type Loaded, useApi } from "./api";
import type { Period } from "./period";
import type { Values } from "./plot";
import type { Series, Subject } from "./types";

const POINTS = 360;

/** Loads PATH for the period. The last answer stays until the next has come, so that a chart keeps the focus. */
export function usePeriodApi<T>(path: string | null, period: Period): Loaded<T> {
    const loaded = useApi<T>(path && `${path}&${period.query}`, period.refresh);
    const last = useRef<T | undefined>(undefined);
    if (loaded.data || loaded.error) last.current = loaded.data;
    return { ...loaded, data: last.current };
}

export const useSeries = (query: string, period: Period): Loaded<Series> =>
    usePeriodApi<Series>(`/series?${query}&points=${POINTS}`, period);

/** Each point is drawn in the middle of the time that it covers. */
export const timesOf = ({ from, step, count }: Series): number[] =>
    Array.from({ length: count }, (_, index) => from + (index + 0.5) * step);

export const valuesOf = (subject: Subject | undefined, name: string): Values => subject?.values[name] ?? [];
export const known = (values: Values): number[] => values.filter((value) => value !== null);

/** These three give null if no value is known. */
export const total = (values: Values): number | null =>
    known(values).length ? known(values).reduce((sum, value) => sum + value) : null;
export const peak = (values: Values): number | null =>
    known(values).length ? known(values).reduce((most, value) => Math.max(most, value)) : null;

/** A point that was measured only in part has as much weight as WEIGHTS gives it. */
export function mean(values: Values, weights?: Values): number | null {
    const used = values.map((value, index) => (value === null ? null : (weights?.[index] ?? 1)));
    const weight = total(used);
    return weight ? (total(values.map((value, index) => (value ?? 0) * (used[index] ?? 0))) ?? 0) / weight : null;
}
