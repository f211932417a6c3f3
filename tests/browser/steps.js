// What advice.js, chores.js and people.js share.
import assert from "node:assert/strict";
import { as, tarn, visitor } from "./browser.js";

const FOR_A_TERMINAL =
    /(?<![\w-])--[a-z]|\btarn [a-z]+ [a-z]+'|'tarn |\b(scontrol|scancel|squeue|sacct|sbatch:)|\b(QOS|Assoc)[A-Z]|\b(FAILED|PENDING|CANCELLED|COMPLETED|TIMEOUT)\b|unfulfilled/;

/** Waits until PLACE has TEXT, and requires that it names no flag, command or code of Slurm's outside a script's lines. */
export async function readPlain(place, text) {
    await place.getByText(text).first().waitFor();
    assert.doesNotMatch((await place.innerText()).replace(/^#SBATCH .*/gm, ""), FOR_A_TERMINAL);
}

export const signedIn = (user) => visitor(as(user, "tarn", "portal", "url"));
export const lastMail = (to) => JSON.parse(tarn("outbox", "list", "--json")).findLast((mail) => mail.to === to);

/** Runs the STEPS that the command line names, or all. */
export async function runSteps(steps) {
    const names = process.argv.slice(2);
    for (const name of names.length ? names : Object.keys(steps)) await steps[name]();
}
