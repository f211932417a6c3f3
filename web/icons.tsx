// Line drawings on a grid of 24 by 24. They decorate a label, and never replace one.
import type { JSX } from "preact";

const box = (x: number, y: number, width: number, height: number): string =>
    `M${x + 2} ${y}h${width - 4}q2 0 2 2v${height - 4}q0 2-2 2h${4 - width}q-2 0-2-2v${4 - height}q0-2 2-2z`;
const ring = (x: number, y: number, radius: number): string =>
    `M${x - radius} ${y}a${radius} ${radius} 0 1 0 ${2 * radius} 0a${radius} ${radius} 0 1 0 ${-2 * radius} 0`;

const PATHS = {
    home: "M3 11.5 12 4l9 7.5M5.5 10v10H10v-5.5h4V20h4.5V10",
    list: "M4 5l4 2.5L4 10zM12 7.5h8M4 14h16M4 19h16",
    apps: box(4, 4, 6.5, 6.5) + box(13.5, 4, 6.5, 6.5) + box(4, 13.5, 6.5, 6.5) + ring(16.75, 16.75, 3.25),
    terminal: `${box(3, 4.5, 18, 15)}M7 9.5l3 2.5-3 2.5M12.5 15H17`,
    endpoint: `${ring(6, 12, 2.5)}${ring(18, 6, 2.5)}${ring(18, 18, 2.5)}M8.3 10.9l7.4-3.8M8.3 13.1l7.4 3.8`,
    folder: "M3 7q0-2 2-2h4l2.5 3H19q2 0 2 2v7q0 2-2 2H5q-2 0-2-2z",
    disks: `${box(3.5, 4, 17, 7)}${box(3.5, 13, 17, 7)}M7.5 7.5h1M7.5 16.5h1`,
    chip: `${box(6, 6, 12, 12)}M10.5 10.5h3v3h-3zM10 3v3M14 3v3M10 18v3M14 18v3M3 10h3M3 14h3M18 10h3M18 14h3`,
    chart: "M4 4v16h16M8 15l3.5-5 3.5 3 5-7",
    pulse: "M3 12.5h4L9.5 5l5 14 2.5-6.5h4",
    page: "M14 3H7Q5 3 5 5v14q0 2 2 2h10q2 0 2-2V8zM9 17v-2.5M12 17v-6M15 17v-4",
    people: `${ring(9, 8.5, 3.5)}M2.5 20q.5-5 6.5-5t6.5 5M16 5.3q2.5.7 2.5 3.2T16 11.7M18 15.5q3.2 1.2 3.5 4.5`,
    clock: `${ring(12, 12, 8.5)}M12 7.5V12l3.2 2`,
    gauge: "M5 18.5a9 9 0 1 1 14 0zM12 14l4-5",
    message: "M6 4.5h12q2.5 0 2.5 2.5v7q0 2.5-2.5 2.5h-6L7.5 20v-3.5H6q-2.5 0-2.5-2.5V7q0-2.5 2.5-2.5zM8 9h8M8 12.3h5",
    sliders: `M4 7.5h8.5M17.5 7.5H20M4 16.5h2.5M11.5 16.5H20${ring(15, 7.5, 2.5)}${ring(9, 16.5, 2.5)}`,
    book: "M12 7Q9 4.3 3.5 5v13Q9 17.3 12 20q3-2.7 8.5-2V5Q15 4.3 12 7v13",
    person: `${ring(12, 8, 4)}M4.5 20.5q.7-5.5 7.5-5.5t7.5 5.5`,
    menu: "M4 7h16M4 12h16M4 17h16",
    close: "M6 6l12 12M18 6 6 18",
    check: `${ring(12, 12, 9)}M8 12.3l2.8 2.9L16 9.3`,
    stop: `${ring(12, 12, 9)}M8 12h8`,
    notebook: `${box(5, 3, 15, 18)}M3 8h4M3 12h4M3 16h4M11 8h5M11 12h3`,
    code: "M8 7l-5 5 5 5M16 7l5 5-5 5M13.5 5l-3 14",
    screen: `${box(3, 4, 18, 12.5)}M8.5 20.5h7M12 16.5v4`,
    write: "M4 20l1-4.5L16 4.5 19.5 8l-11 11zM13.5 7l3.5 3.5",
};

export type IconName = keyof typeof PATHS;

export const Icon = ({ name }: { name: IconName }): JSX.Element => (
    <svg class="icon" viewBox="0 0 24 24" aria-hidden="true">
        <path d={PATHS[name]} />
    </svg>
);
