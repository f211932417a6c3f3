// Draws one chart with uPlot. This file is a bundle of its own, which chart.tsx loads when a page first has a chart.
import uPlot from "uplot";

export type Values = (number | null)[];
export type Span = [from: number, until: number];

export interface Stroke {
    values: Values;
    /** The name of a colour's CSS property. */
    colour: string;
    isDashed: boolean;
    isFilled: boolean;
    isShown: boolean;
}

export interface Drawing {
    span: Span;
    times: number[];
    strokes: Stroke[];
    /** The moments of events. */
    marks: number[];
    /** The axis reaches at least this value. */
    most: number;
    /** The distances that the axis's ticks may have. */
    ticks?: number[];
    show: (value: number) => string;
}

export interface Listeners {
    onPoint: (index: number | null) => void;
    onZoom: (span: Span | null) => void;
}

export interface Plot {
    draw: (drawing: Drawing) => void;
    /** Moves the cursor of every chart on the page to that point, or hides it. */
    point: (index: number | null) => void;
    destroy: () => void;
}

const HEIGHT = 170;
const FONT = "12px system-ui, sans-serif";
const DAY = 86400;
const format = (options: Intl.DateTimeFormatOptions): Intl.DateTimeFormat =>
    new Intl.DateTimeFormat(undefined, options);
const clock = format({ hour: "2-digit", minute: "2-digit" });
const day = format({ day: "numeric", month: "short" });
const month = format({ month: "short" });
const year = format({ year: "numeric" });

function nameTick(at: number, distance: number): string {
    const date = new Date(at * 1000);
    if (date.getSeconds()) return "";
    if (distance >= 28 * DAY) return (date.getMonth() ? month : year).format(date);
    return (distance >= DAY || (!date.getHours() && !date.getMinutes()) ? day : clock).format(date);
}

/** A value between two gaps has no line, so it gets a dot. */
const lonePoints = (values: Values): number[] =>
    values.flatMap((value, index) =>
        value !== null && (values[index - 1] ?? null) === null && (values[index + 1] ?? null) === null ? [index] : [],
    );

function drawMarks(chart: uPlot, marks: number[], colour: string): void {
    const { ctx, bbox } = chart;
    const size = 4 * devicePixelRatio;
    ctx.save();
    ctx.fillStyle = colour;
    for (const at of marks) {
        const x = chart.valToPos(at, "x", true);
        if (x < bbox.left || x > bbox.left + bbox.width) continue;
        ctx.globalAlpha = 0.45;
        ctx.fillRect(x, bbox.top, devicePixelRatio, bbox.height);
        ctx.globalAlpha = 1;
        ctx.fill(new Path2D(`M${x - size},${bbox.top - size} h${2 * size} l${-size},${1.5 * size} z`));
    }
    ctx.restore();
}

/**
 * uPlot knows only the mouse. One finger moves the cursor, and two zoom and move the span. The function that this returns
 * says whether two are doing so.
 */
function followTouches(chart: uPlot, moveCursor: (left: number) => void, onZoom: (span: Span) => void): () => boolean {
    let held: number[] = [];
    let span: Span | undefined;
    const placesOf = (event: TouchEvent): number[] =>
        Array.from(event.targetTouches, (touch) => touch.clientX - chart.over.getBoundingClientRect().left).sort(
            (a, b) => a - b,
        );
    const follow = (event: TouchEvent): void => {
        const [left = 0, right] = placesOf(event);
        if (right === undefined) return moveCursor(Math.min(Math.max(left, 0), chart.over.clientWidth));
        if (event.cancelable) event.preventDefault();
        if (right - left < 10) return;
        if (!held.length) held = [chart.posToVal(left, "x"), chart.posToVal(right, "x")];
        const [first = 0, second = 0] = held;
        const perPixel = (second - first) / (right - left);
        span = [first - left * perPixel, first + (chart.over.clientWidth - left) * perPixel];
        chart.setScale("x", { min: span[0], max: span[1] });
    };
    const finish = (event: TouchEvent): void => {
        // The browser would follow a tap with the mouse's events, and two taps would count as a double click.
        if (event.cancelable) event.preventDefault();
        if (span) onZoom(span);
        [held, span] = [[], undefined];
    };
    for (const name of ["touchstart", "touchmove"] as const)
        chart.over.addEventListener(name, follow, { passive: false });
    for (const name of ["touchend", "touchcancel"] as const) chart.over.addEventListener(name, finish);
    return () => held.length > 0;
}

function optionsFor(host: HTMLElement, current: () => Drawing, listeners: Listeners): uPlot.Options {
    const colour = (name: string): string => getComputedStyle(host).getPropertyValue(name).trim();
    const axis = { font: FONT, stroke: () => colour("--faint"), ticks: { show: false } };
    const grid = { stroke: () => colour("--line"), width: 1 };
    const select = (chart: uPlot): void => {
        const { left, width } = chart.select;
        chart.setSelect({ left: 0, top: 0, width: 0, height: 0 }, false);
        if (width > 0) listeners.onZoom([chart.posToVal(left, "x"), chart.posToVal(left + width, "x")]);
    };
    return {
        width: host.clientWidth,
        height: HEIGHT,
        padding: [10, 30, 0, 0],
        legend: { show: false },
        cursor: {
            y: false,
            sync: { key: "page", filters: { pub: (type) => type === "mousemove" } },
            drag: { setScale: false, dist: 6 },
            points: { size: 7 },
            bind: { dblclick: () => () => (listeners.onZoom(null), null) },
        },
        scales: {
            x: { auto: false, range: (_, min, max) => [min, max] },
            y: { range: (_, __, max) => [0, max > current().most ? max * 1.05 : current().most || 1] },
        },
        axes: [
            {
                ...axis,
                grid,
                size: 26,
                space: 78,
                values: (_, ticks, __, ___, distance) => ticks.map((at) => nameTick(at, distance)),
            },
            {
                ...axis,
                grid,
                size: 66,
                space: 28,
                incrs: current().ticks,
                values: (_, ticks) => ticks.map(current().show),
            },
        ],
        series: [
            {},
            ...current().strokes.map((stroke, index): uPlot.Series => ({
                stroke: () => colour(stroke.colour),
                fill: stroke.isFilled ? () => `${colour(stroke.colour)}26` : undefined,
                dash: stroke.isDashed ? [5 * devicePixelRatio, 4 * devicePixelRatio] : undefined,
                width: 1.5,
                show: stroke.isShown,
                points: {
                    show: false,
                    size: 4,
                    fill: () => colour(stroke.colour),
                    filter: () => lonePoints(current().strokes[index]?.values ?? []),
                },
            })),
        ],
        hooks: {
            setCursor: [(chart) => listeners.onPoint(chart.cursor.idx ?? null)],
            setSelect: [select],
            // The marks lie under the lines, so that they hide no value.
            drawAxes: [(chart) => drawMarks(chart, current().marks, colour("--bad"))],
        },
    };
}

export function createPlot(host: HTMLElement, listeners: Listeners): Plot {
    let chart: uPlot | undefined;
    let drawing: Drawing;
    let style = "";
    let isPinched = (): boolean => false;
    const moveCursor = (left: number): void => {
        for (const each of uPlot.sync("page").plots) {
            const at = chart?.posToVal(left, "x") ?? 0;
            each.setCursor(left < 0 ? { left: -10, top: -10 } : { left: each.valToPos(at, "x"), top: 1 });
        }
    };
    const resizes = new ResizeObserver(() => chart?.setSize({ width: host.clientWidth, height: HEIGHT }));
    const theme = matchMedia("(prefers-color-scheme: dark)");
    const repaint = (): void => chart?.redraw(false);
    resizes.observe(host);
    theme.addEventListener("change", repaint);
    return {
        draw(next) {
            if (isPinched()) return;
            drawing = next;
            const data: uPlot.AlignedData = [next.times, ...next.strokes.map((stroke) => stroke.values)];
            const nextStyle = JSON.stringify(next.strokes.map((stroke) => ({ ...stroke, values: null })));
            if (!chart || nextStyle !== style) {
                chart?.destroy();
                const options = optionsFor(host, () => drawing, listeners);
                chart = new uPlot(options, data, host);
                isPinched = followTouches(chart, moveCursor, listeners.onZoom);
                style = nextStyle;
            }
            chart.setData(data, false);
            chart.setScale("x", { min: next.span[0], max: next.span[1] });
        },
        point(index) {
            const at = drawing.times[index ?? -1];
            moveCursor(at === undefined || !chart ? -1 : Math.max(chart.valToPos(at, "x"), 0));
        },
        destroy() {
            resizes.disconnect();
            theme.removeEventListener("change", repaint);
            chart?.destroy();
        },
    };
}
