// The everyday tasks of a project's leader and of an administrator, with the keyboard alone.
import assert from "node:assert/strict";
import { writeFileSync } from "node:fs";
import { as, finish, see, tarn, until } from "./browser.js";
import { activate, button, choose, chooseFile, enter, expectAllReachable, expectFocusOn, expectVisibleFocus, field, open, type, typist } from "./keys.js";

const [LEADER, MEMBER, PROJECT] = ["lee", "max", "optics"].map((name) => `${name}${process.pid}`);
const json = (...args) => JSON.parse(tarn(...args, "--json"));
const person = (user) => json("user", "list").find((each) => each.user === user);
const project = () => json("project", "list").find((each) => each.name === PROJECT);
const members = () => json("project", "members", PROJECT).map((each) => each.email);

/** Presses a button that its own success takes off the page. The focus must stay in view. */
async function useUp(target) {
    await activate(target);
    await target.waitFor({ state: "detached" });
    await expectVisibleFocus(target.page());
}

async function addUsers(root) {
    await open(root, "Administration");
    await activate(button(root, "People"));
    for (const user of [LEADER, MEMBER]) {
        await type(root, { "User name": user, Email: `${user}@example.org` });
        await enter(root);
        await button(root, `Disable ${user}`).waitFor();
        await expectFocusOn(field(root, "Email"));
    }
}

async function setBudget(root) {
    await open(root, "Projects");
    await open(root, PROJECT, `Project ${PROJECT}`);
    await type(root, { "GPU hours": "10" });
    await choose(field(root, "For"), "quarter");
    await activate(button(root, "Set it"));
    await until(() => project().budget?.minutes === 600);
    assert.equal(project().budget.per, "quarter");
    await expectVisibleFocus(root);
}

async function manageMembers(page) {
    await open(page, "Projects");
    await open(page, PROJECT, `Project ${PROJECT}`);
    await type(page, { "User name": MEMBER });
    await activate(field(page, "As a leader"), "Space");
    await activate(button(page, "Add"));
    await button(page, `Remove ${MEMBER}`).waitFor();
    assert(project().leaders.includes(MEMBER));
    await expectFocusOn(button(page, "Add"));
    await useUp(button(page, `Remove ${MEMBER}`));
    assert.deepEqual(members(), [`${LEADER}@example.org`]);

    await activate(button(page, "Make a new code"));
    await page.locator("section, .card", { hasText: "Join code" }).getByRole("status").waitFor();
    await expectFocusOn(button(page, "Make a new code"));

    writeFileSync(`${process.env.HOME}/class.csv`, `Email\nnew-${MEMBER}@example.org\n`);
    await chooseFile(page.locator("input[name=roster]"), `${process.env.HOME}/class.csv`);
    await button(page, "Enrol 1").waitFor();
    await expectAllReachable(page);
    await useUp(button(page, "Enrol 1"));
    assert(members().includes(`new-${MEMBER}@example.org`));
}

async function setLimit(page) {
    await open(page, "Limits");
    await activate(button(page, "Set a limit"));
    await activate(field(page, "For each of the project's members"), "Space");
    await type(page, { "GPUs at once": "1" });
    await expectAllReachable(page);
    await activate(button(page, "Set it"));
    await expectFocusOn(button(page, "Set a limit"));
    const limit = json("limit", "list").find((each) => each.project === PROJECT);
    assert.deepEqual([limit.gpus, limit.each_member], [1, true]);
    await useUp(button(page, `Remove the limit for each member of ${PROJECT}`));
}

async function askAndAnswer(page, root) {
    await open(page, "Requests");
    await activate(button(page, "New request"));
    await choose(field(page, "I need"), "software");
    await type(page, { "Its name and version": "A ray tracer", Details: "For the lenses" });
    await activate(button(page, "Send"));
    await page.waitForURL(/requests\/\d+/);
    await expectFocusOn(page.locator("main"));
    const id = page.url().split("/").at(-1);

    await open(root, "Requests");
    await activate(root.locator(`a[href="/requests/${id}"]`).first());
    await type(root, { "Your answer": "No licence" });
    await expectAllReachable(root);
    await useUp(button(root, "Deny, for that reason"));
    assert.equal(json("request", "show", id).verdict, "No licence");
}

async function drainAndResume(root) {
    const state = () => as("root", "sinfo", "-hN", "-n", "gpu2", "-o", "%T %E").split("\n")[0];
    await open(root, "Administration");
    await activate(button(root, "Drain gpu2"));
    await expectFocusOn(field(root, "Reason"));
    await root.keyboard.type("A loud fan\n");
    await button(root, "Resume gpu2").waitFor();
    assert.match(state(), /^drain.*A loud fan/);
    await expectVisibleFocus(root);
    await useUp(button(root, "Resume gpu2"));
    assert.doesNotMatch(state(), /^drain/);
}

async function postNotice(root) {
    await activate(button(root, "Incidents"));
    await type(root, { Title: `Power cut ${PROJECT}`, Text: "From noon" });
    await activate(button(root, "Post"));
    await see(root, `Power cut ${PROJECT}`);
    await expectAllReachable(root);
    await useUp(root.getByRole("button", { name: /^Resolve/ }));
}

async function endAccount(root) {
    await activate(button(root, "People"));
    await type(root, { Search: MEMBER });
    await activate(button(root, `Set the last day of ${MEMBER}`));
    // These digits are the same day whether the browser asks first for the day or for the month.
    await root.keyboard.type("11112099\n");
    await see(root, "2099-11-11");
    assert.equal(person(MEMBER).ends, "2099-11-11");
    await expectFocusOn(button(root, `Set the last day of ${MEMBER}`));
    await useUp(button(root, `Disable ${MEMBER}`));
    assert(person(MEMBER).disabled);

    await activate(button(root, "Leaving"));
    await type(root, { "User names": MEMBER });
    await activate(button(root, "Retire"));
    await until(() => person(MEMBER).retired);
    await expectVisibleFocus(root);
}

const root = await typist(tarn("portal", "url"));
await addUsers(root);
tarn("project", "create", PROJECT, "--leader", LEADER);
await setBudget(root);
const leader = await typist(tarn("portal", "url", "--user", LEADER));
await manageMembers(leader);
await setLimit(leader);
await askAndAnswer(leader, root);
for (const task of [drainAndResume, postNotice, endAccount]) await task(root);
await finish();
