// A list of figures, each with a bar of its size.
import type { View } from "./parts";

export function Bars({ title, bars }: { title: string; bars: [string, number][] }): View {
    const top = Math.max(...bars.map(([, value]) => value)) || 1;
    return (
        <figure>
            <figcaption>
                <strong>{title}</strong>
            </figcaption>
            <dl class="bars">
                {bars.map(([name, value]) => (
                    <div>
                        <dt title={name}>{name}</dt>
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
