// Usage: node questions.js TARN [EVERY]
// Asks the browser's search each question of questions.tsv, and prints as JSON for how many the right page comes first,
// and among the first three results. It also asks `tarn guide`, for one question in EVERY, and lists those that differ.
/* global console, process, URL */
import { execFileSync } from "node:child_process";
import { mkdtempSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { fileURLToPath } from "node:url";

const [tarn, every = 1] = process.argv.slice(2);
const beside = (name) => fileURLToPath(new URL(name, import.meta.url));
const output = (program, ...words) => execFileSync(program, words, { encoding: "utf8" });
const guide = (...words) => output(tarn, "guide", "--site", beside("site.yaml"), ...words);

const exported = mkdtempSync(`${tmpdir()}/guide-`);
guide("--out", exported);
const sections = JSON.parse(readFileSync(`${exported}/sections.js`, "utf8").replace(/^[^[]*|;\s*$/g, ""));
rmSync(exported, { recursive: true });
const code = output("esbuild", beside("../../web/guide-search.ts"), "--bundle", "--format=esm");
const { makeIndex, search } = await import(`data:text/javascript,${encodeURIComponent(code)}`);
const index = makeIndex(sections);

const report = { sets: {}, compared: 0, differ: [] };
const rows = readFileSync(beside("questions.tsv"), "utf8").match(/^[^#\n].*/gm);
for (const [number, row] of rows.entries()) {
    const [name, pages, question] = row.split("\t");
    const found = search(index, question).found.map(([address, , title]) => [address.split(".")[0], title]);
    const place = found.findIndex(([page]) => pages.split(",").includes(page));
    const set = (report.sets[name] ??= { questions: 0, first: 0, three: 0, missed: [] });
    set.questions++;
    set.first += place === 0;
    set.three += place >= 0 && place < 3;
    if (place !== 0) set.missed.push(question);
    if (number % every) continue;
    // The blank keeps a question from being taken for the name of a page.
    const printed = guide("--", `${question} `).replace(/ +/g, " ");
    const lines = found.slice(0, 10).map(([page, title]) => `tarn guide ${page} ${title}\n`);
    report.compared++;
    if (printed !== lines.join("")) report.differ.push(question);
}
console.log(JSON.stringify(report, null, 2));
