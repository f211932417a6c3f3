// How charts and tables show each kind of figure.
import { size, span } from "./format";

export interface Unit {
    show: (value: number) => string;
    /** The distances that an axis's ticks may have, where powers of ten would look odd. */
    ticks?: number[];
    /** An axis reaches at least this value. */
    most: number;
    /** Values of this unit are added up over time, and not averaged. */
    isCount?: boolean;
}

const [whole, tenths, hundredths] = [0, 1, 2].map(
    (maximumFractionDigits) => new Intl.NumberFormat(undefined, { maximumFractionDigits }),
) as [Intl.NumberFormat, Intl.NumberFormat, Intl.NumberFormat];
const rounded = (value: number): string => (value < 10 ? tenths : whole).format(value);
const powersOfTwo = Array.from({ length: 60 }, (_, power) => 2 ** power);
const wholeNumbers = Array.from({ length: 12 }, (_, power) => [1, 2, 5].map((digit) => digit * 10 ** power)).flat();
const minutes = [1, 2, 5, 10, 15, 30, 60, 120, 180, 360, 720].concat(wholeNumbers.map((days) => days * 1440));

export const PERCENT: Unit = { show: (value) => `${Math.round(value)}%`, most: 100, ticks: [25, 50, 100] };
export const NUMBER: Unit = { show: rounded, most: 1, ticks: wholeNumbers };
export const COUNT: Unit = { ...NUMBER, isCount: true };
export const CORES: Unit = { show: (value) => hundredths.format(value), most: 1 };
export const CELSIUS: Unit = { show: (value) => `${Math.round(value)} °C`, most: 100, ticks: [25, 50, 100] };
export const BYTES: Unit = { show: (value) => size(Math.round(value)), most: 1024, ticks: powersOfTwo };
export const RATE: Unit = { ...BYTES, show: (value) => `${BYTES.show(value)}/s` };
export const SECONDS: Unit = { show: span, most: 60, ticks: minutes.map((each) => each * 60) };
export const WATTS: Unit = {
    show: (value) => (value < 1000 ? `${Math.round(value)} W` : `${Number((value / 1000).toPrecision(3))} kW`),
    most: 10,
    ticks: wholeNumbers,
};

/** A figure that is not known is a dash. */
export const figure = (unit: Unit, value: number | null | undefined): string =>
    typeof value === "number" ? unit.show(value) : "–";
