// Keeps the keyboard's place when the focused element is removed or disabled. A browser would drop the focus, and a
// person who uses the keyboard or a screen reader would not know where they are.

const CONTROLS = "a[href], button, input, select, textarea";

/** What last had the focus in the page and in a dialog. The first gets it back when the dialog goes. */
const places: { page?: HTMLElement; dialog?: HTMLElement } = {};

const includes = (nodes: NodeList, element: Node): boolean => [...nodes].some((node) => node.contains(element));

/** What now stands where REMOVAL took an element out. It is never a button or a link, which a second Enter would press. */
function successorOf(removal: MutationRecord, changes: MutationRecord[]): HTMLElement | undefined {
    const parent = removal.target as HTMLElement;
    const before = removal.previousSibling as Element | Text | null;
    const next = before?.parentNode === parent ? before.nextElementSibling : parent.firstElementChild;
    const added = changes.flatMap(({ target, addedNodes }) => (target === parent ? [...addedNodes] : []));
    const found = (added.find((node) => node instanceof HTMLElement) ?? next ?? parent.lastElementChild) as HTMLElement;
    if (!found || found.matches(CONTROLS)) return parent;
    if (!added.includes(found)) return found;
    return found.querySelector<HTMLElement>("main, form :is(input, select, textarea)") ?? found;
}

function focusOnOrAround(element: HTMLElement): void {
    if (!element.offsetHeight || element.matches(":disabled"))
        return void (element.parentElement && focusOnOrAround(element.parentElement));
    if (!element.matches(`${CONTROLS}, [tabindex]`)) {
        element.tabIndex = -1;
        element.addEventListener("blur", () => element.removeAttribute("tabindex"), { once: true });
    }
    element.focus({ preventScroll: true });
    if (element.matches(":not(main):focus-visible")) element.scrollIntoView({ block: "nearest" });
}

function onChanges(changes: MutationRecord[]): void {
    let isLost = false;
    for (const kind of ["page", "dialog"] as const) {
        const place = places[kind];
        if (!place) continue;
        const removal = changes.find((change) => change.target.isConnected && includes(change.removedNodes, place));
        isLost ||= Boolean(removal) || changes.some(({ target }) => target === place && place.matches(":disabled"));
        if (removal && !place.isConnected) places[kind] = successorOf(removal, changes);
    }
    if (!places.dialog?.closest("dialog[open]")) places.dialog = undefined;
    const place = places.dialog ?? places.page;
    if (isLost && place && document.activeElement?.matches("body, :disabled")) focusOnOrAround(place);
}

export function keepFocus(root: HTMLElement): void {
    root.addEventListener("focusin", ({ target }) => {
        if (target instanceof HTMLElement) places[target.closest("dialog") ? "dialog" : "page"] = target;
    });
    new MutationObserver(onChanges).observe(root, { subtree: true, childList: true, attributeFilter: ["disabled"] });
}
