// Small charts. Their text is HTML, so it keeps its size on a phone.
import type { View } from "./parts";

const clock = new Intl.DateTimeFormat(undefined, { weekday: "short", hour: "2-digit", minute: "2-digit" });

interface LinesProps {
    title: string;
    lines: [number, number][][];
    most: number;
    show: (value: number) => string;
}

/** Each point is a moment and a value. */
export function Lines({ title, lines, most, show }: LinesProps): View {
    const points = lines.flat();
    const last = points.at(-1);
    if (!last) return null;
    const from = points.reduce((least, [at]) => Math.min(least, at), Infinity);
    const until = points.reduce((latest, [at]) => Math.max(latest, at), from + 1);
    const top = points.reduce((highest, [, value]) => Math.max(highest, value), most || 1);
    const place = ([at, value]: [number, number]): string =>
        `${((at - from) / (until - from)) * 100},${40 - (value / top) * 39}`;
    return (
        <figure class="chart">
            <figcaption class="spread">
                <strong>{title}</strong>
                <span class="faint">
                    {show(last[1])} of {show(top)}
                </span>
            </figcaption>
            <svg
                viewBox="0 0 100 41"
                preserveAspectRatio="none"
                role="img"
                aria-label={`${title} over time, last ${show(last[1])}`}
            >
                {lines.map((line) => {
                    const drawn =
                        line.length === 1 && line[0] ? [line[0], [until, line[0][1]] as [number, number]] : line;
                    return (
                        <>
                            <polygon points={`0,41 ${drawn.map(place).join(" ")} 100,41`} />
                            <polyline points={drawn.map(place).join(" ")} />
                        </>
                    );
                })}
            </svg>
            <div class="spread faint small">
                <span>{clock.format(from * 1000)}</span>
                <span>{clock.format(until * 1000)}</span>
            </div>
        </figure>
    );
}

export function Bars({ title, bars }: { title: string; bars: [string, number][] }): View {
    const top = Math.max(...bars.map(([, value]) => value)) || 1;
    return (
        <figure class="chart">
            <figcaption>
                <strong>{title}</strong>
            </figcaption>
            <dl class="bars">
                {bars.map(([name, value]) => (
                    <div>
                        <dt>{name}</dt>
                        <dd>
                            <i style={{ width: `${(value / top) * 80}%` }} />
                            {value.toLocaleString(undefined, { maximumFractionDigits: 2 })}
                        </dd>
                    </div>
                ))}
            </dl>
        </figure>
    );
}
