// What the tests of the charts share: a made-up history, and ways to read a chart.
import { execFileSync } from "node:child_process";

export const NOW = Math.floor(Date.now() / 3600e3) * 3600;
export const HOUR = 3600;

/** Stores the samples of one node on the rehearsal's head. */
export function deliver(node, samples) {
    execFileSync(process.env.TARN, ["rehearse", "exec", "--", "/var/lib/tarn/cluster/run/etc/tarn-monitor", "history", "put"], {
        input: JSON.stringify({ node, samples: samples.map((sample) => ({ stand_in: true, ...sample })) }),
        timeout: 120_000,
    });
}

export const chart = (page, title) => page.getByRole("figure", { name: title, exact: true });
export const legend = async (figure) => (await figure.locator("li").allTextContents()).join("; ");

/** The place on the screen at that part of the chart's width. */
export async function placeIn(figure, part) {
    await figure.locator(".u-over").evaluate((area) => area.scrollIntoView({ block: "center" }));
    const box = await figure.locator(".u-over").boundingBox();
    return { x: box.x + box.width * part, y: box.y + box.height / 2 };
}

/** Whether the canvas has a colour at that part of the width. Its grid and its text are grey. */
export const hasLine = (figure, part) =>
    figure.locator("canvas").evaluate((canvas, part) => {
        const area = canvas.parentElement.querySelector(".u-over");
        const { data } = canvas.getContext("2d").getImageData(area.offsetLeft + area.offsetWidth * part, 0, 1, canvas.height);
        return data.some((_, at) => at % 4 === 0 && data[at + 3] > 150 && Math.abs(data[at] - data[at + 2]) > 50);
    }, part);

/** The span in the address, or null. */
export const zoomOf = (page) => new URL(page.url()).searchParams.get("zoom")?.split("-").map(Number) ?? null;
