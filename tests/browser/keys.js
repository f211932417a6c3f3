// Using a page with the keyboard alone. Nothing here clicks, and each place that Tab stops at must show the focus.
import assert from "node:assert/strict";
import { setTimeout } from "node:timers/promises";
import { until, visitor } from "./browser.js";

const MOST_STOPS = 400;

/** Runs in the page. It describes the focused element, and says why a person could not see that it has the focus. */
function readFocus() {
    let element = document.activeElement;
    while (element.shadowRoot?.activeElement) element = element.shadowRoot.activeElement;
    const html = element.outerHTML.slice(0, 140);
    if (element === document.body) return { html: "<body>", fault: "nothing has the focus" };
    // The page as a whole shows no ring, and a terminal shows its cursor.
    if (element.matches("main, iframe")) return { html };
    const hasRing = (each) => getComputedStyle(each).outlineStyle !== "none" && parseFloat(getComputedStyle(each).outlineWidth) >= 1;
    // The browser draws the ring of a date's calendar button, where no script can see it.
    const isOnCalendar = element.type === "date" && !element.matches(":focus-visible");
    if (!isOnCalendar && ![element, element.parentElement].some((each) => each && hasRing(each))) return { html, fault: "it has no focus ring" };
    const isUncovered = ({ left, right, top, bottom }) =>
        [0.5, 0.1, 0.9].some((part) => {
            const between = (from, to, size) => Math.max(from, 0) + part * (Math.min(to, size) - Math.max(from, 0));
            return element.contains(element.getRootNode().elementFromPoint(between(left, right, innerWidth), between(top, bottom, innerHeight)));
        });
    return [...element.getClientRects()].some(isUncovered) ? { html } : { html, fault: "it is covered or out of view" };
}

export async function expectVisibleFocus(page) {
    let focus = await page.evaluate(readFocus);
    if (focus.fault) await page.bringToFront();
    // A browser may scroll to the element a moment after it has the focus.
    for (let tries = 0; focus.fault && tries < 50; tries++) focus = await setTimeout(200).then(() => page.evaluate(readFocus));
    const { html, fault } = focus;
    assert(!fault, `${page.url()}: ${html}: ${fault}`);
}

export async function expectFocusOn(target) {
    await until(() => target.evaluate((element) => element === document.activeElement)).catch(async () =>
        assert.fail(`the focus is on ${(await target.page().evaluate(readFocus)).html}, and not on ${target}`),
    );
    await expectVisibleFocus(target.page());
}

async function step(page, key) {
    await page.keyboard.press(key);
    await expectVisibleFocus(page);
}

/** Presses Tab or Shift+Tab until TARGET has the focus. */
export async function tabTo(target) {
    // Firefox shows the focus only in the window that is in front.
    await target.page().bringToFront();
    await target.waitFor();
    const keyToward = (element) =>
        element === document.activeElement ? "" : element.compareDocumentPosition(document.activeElement) & Node.DOCUMENT_POSITION_FOLLOWING ? "Shift+Tab" : "Tab";
    for (let stops = 0, key; (key = await target.evaluate(keyToward)); stops++) {
        assert(stops < MOST_STOPS, `Tab does not reach ${target}`);
        await step(target.page(), key);
    }
}

export const button = (page, name) => page.getByRole("button", { name, exact: true }).last();
export const link = (page, name) => page.getByRole("link", { name, exact: true }).first();
export const field = (page, label) => page.getByLabel(label, { exact: true }).last();
export const heading = (page, name) => page.getByRole("heading", { name, level: 1 });
export const enter = (page) => page.keyboard.press("Enter");

export async function activate(target, key = "Enter") {
    await tabTo(target);
    await target.page().keyboard.press(key);
}

/** A link within the portal puts the focus at the start of the new page. */
export async function open(page, name, title = name) {
    await activate(link(page, name));
    await heading(page, title).waitFor();
    await expectFocusOn(page.locator("main"));
}

/** Opens the system's file dialog with the space bar. The driver answers that dialog. */
export async function chooseFile(opener, file) {
    const chooser = opener.page().waitForEvent("filechooser");
    await activate(opener, "Space");
    await (await chooser).setFiles(file);
}

/** Replaces the text of each field that VALUES has the label of. */
export async function type(page, values) {
    for (const [label, text] of Object.entries(values)) {
        await activate(field(page, label), "Control+a");
        await page.keyboard.type(text);
    }
}

/** Steps down through a list until VALUE is chosen. */
export async function choose(select, value) {
    await tabTo(select);
    for (let steps = 0; (await select.inputValue()) !== value; steps++) {
        assert(steps < 30, `the arrow keys do not reach ${value} in ${select}`);
        await select.page().keyboard.press("ArrowDown");
    }
}

/** For addInitScript: it notes which elements listen for a click. */
function noteClickListeners() {
    const add = EventTarget.prototype.addEventListener;
    window.clickListeners = new WeakSet();
    EventTarget.prototype.addEventListener = function (kind, ...rest) {
        if (this instanceof Element && kind === "click") window.clickListeners.add(this);
        return add.call(this, kind, ...rest);
    };
}

/** A visitor whose pages expectAllReachable can check. */
export async function typist(address) {
    const page = await visitor(address);
    await page.context().addInitScript(noteClickListeners);
    await page.reload();
    return page;
}

/** Runs in the page. It lists what a mouse can operate, in the open dialog if there is one, and puts the focus at the start. */
function startRound(withNavigation) {
    const main = withNavigation ? null : document.querySelector(".frame main");
    const part = document.querySelector("dialog:modal") ?? main ?? document.body;
    const all = (root) => [...root.querySelectorAll("*")].flatMap((each) => [each, ...(each.shadowRoot ? all(each.shadowRoot) : [])]);
    const points = (each) => each && getComputedStyle(each).cursor === "pointer";
    const isOperable = (each) =>
        each.matches("a[href], button, input, select, textarea, summary, iframe, [role=button], [role=application]") ||
        (points(each) && !points(each.parentElement) && !each.control && !each.querySelector("a[href], button")) ||
        (window.clickListeners.has(each) && !each.closest("[role=application]"));
    const shown = all(part).filter((each) => each.checkVisibility({ visibilityProperty: true }));
    window.unreached = new Set(shown.filter((each) => isOperable(each) && !each.disabled));
    (part === main ? main : [...window.unreached].find((each) => each.tabIndex >= 0)).focus();
}

/** Runs in the page. What has gone from the page meanwhile does not count. */
function noteStop() {
    let element = document.activeElement;
    while (element.shadowRoot?.activeElement) element = element.shadowRoot.activeElement;
    window.unreached.delete(element);
    const left = [...window.unreached].filter((each) => each.isConnected && !each.disabled);
    const isAhead = (each) => each.getRootNode() !== element.getRootNode() || element.compareDocumentPosition(each) & Node.DOCUMENT_POSITION_FOLLOWING;
    return { left: left.map((each) => each.outerHTML.slice(0, 140)), goesOn: left.some(isAhead) };
}

/** One round of Tab, from the top of the page or of its dialog, must stop at all that can be clicked. */
export async function expectAllReachable(page, { withNavigation = false } = {}) {
    await page.locator("h1").first().waitFor();
    await page.locator(".loading").first().waitFor({ state: "detached" });
    await page.evaluate(startRound, withNavigation);
    let round = await page.evaluate(noteStop);
    for (let stops = 0; round.goesOn && stops < MOST_STOPS; stops++) {
        await step(page, "Tab");
        round = await page.evaluate(noteStop);
    }
    assert(!round.left.length, `${page.url()}: Tab does not reach ${round.left.join("\n")}`);
}
