// The guide's search, and its buttons to copy an example. The pages read well without either.
import "./styles/guide.css";
import known from "../share/guide/search-words.json";

type Section = [address: string, page: string, title: string, text: string];
declare const sections: Section[];

const SHOWN = 30;
const BEFORE = 50;
const EXCERPT = 180;

function make(tag: string, ...children: (Node | string)[]): HTMLElement {
    const element = document.createElement(tag);
    element.append(...children);
    return element;
}

/** Gives a list of spellings for each word that counts. src/feature/guide/guide_search.c searches in the same way. */
function readQuery(query: string): string[][] {
    const words = query
        .toLowerCase()
        .split(/[\s?!,"]+/)
        .filter(Boolean)
        .slice(0, 20);
    const same = new Map(Object.entries(known.same));
    return words
        .filter((word) => words.length === 1 || !known.ignored.includes(word))
        .map((word) => [word.length >= 4 ? word.replace(/s$/, "") : word, ...(same.get(word) ?? [])]);
}

const countHits = (text: string, term: string[], most: number): number =>
    Math.min(
        term.reduce((sum, spelling) => sum + text.toLowerCase().split(spelling).length - 1, 0),
        most,
    );

/** 0 unless the page has every term, and the section has one. */
function score([, page, title, text]: Section, terms: string[][]): number {
    const whole = sections.flatMap((each) => (each[1] === page ? each.slice(2) : [])).join(" ");
    if (!terms.every((term) => countHits(whole, term, 1))) return 0;
    return terms.reduce((sum, term) => {
        const hits = countHits(text, term, 3);
        return sum + 10 * countHits(title, term, 1) + 6 * countHits(page, term, 1) + (hits && 3 + hits);
    }, 0);
}

function excerpt(text: string, words: string[]): HTMLElement {
    const pattern = new RegExp(`(${words.map((word) => word.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&")).join("|")})`, "i");
    const start = text.lastIndexOf(" ", Math.max(text.search(pattern) - BEFORE, 0)) + 1;
    const parts = text.slice(start, start + EXCERPT).split(pattern);
    const marked = parts.map((part, index) => (index % 2 ? make("mark", part) : part));
    return make("p", start ? "… " : "", ...marked, start + EXCERPT < text.length ? "…" : "");
}

function results(terms: string[][]): HTMLElement[] {
    const found = sections
        .map((section) => ({ section, points: score(section, terms) }))
        .filter(({ points }) => points)
        .sort((one, other) => other.points - one.points);
    const items = found.slice(0, SHOWN).map(({ section: [address, page, title, text] }) => {
        const link = make("a", title === page ? page : `${page} › ${title}`);
        link.setAttribute("href", address);
        return make("li", link, excerpt(text, terms.flat()));
    });
    const count = `${found.length || "No"} result${found.length === 1 ? "" : "s"}`;
    return [make("h1", count), make("ul", ...items)];
}

function offerSearch(field: HTMLInputElement, found: HTMLElement, article: HTMLElement): void {
    const update = (): void => {
        const terms = readQuery(field.value);
        found.replaceChildren(...(terms.length ? results(terms) : []));
        found.hidden = !terms.length;
        article.hidden = !found.hidden;
    };
    field.hidden = false;
    // The browser's history keeps the search, so that Back returns to its results.
    const restore = (): void => {
        field.value = typeof history.state === "string" ? history.state : "";
        update();
    };
    field.addEventListener("input", () => (history.replaceState(field.value, ""), update()));
    addEventListener("pageshow", restore);
    addEventListener("popstate", restore);
    field.addEventListener("keydown", (event) => event.key === "Enter" && found.querySelector("a")?.click());
    // A result may lie on this very page.
    found.addEventListener("click", (event) => {
        if (!(event.target instanceof HTMLAnchorElement)) return;
        field.value = "";
        found.hidden = true;
        article.hidden = false;
    });
}

function offerCopy(figure: Element): void {
    const button = make("button", "Copy");
    const typed = [...figure.querySelectorAll(".typed")].map((line) => line.textContent).join("");
    button.addEventListener("click", () => {
        void navigator.clipboard.writeText(typed).then(() => {
            button.textContent = "Copied";
            setTimeout(() => (button.textContent = "Copy"), 1500);
        });
    });
    figure.append(button);
}

const [field, found, article] = ["#search", "#found", "article"].map((id) => document.querySelector<HTMLElement>(id));
if (field instanceof HTMLInputElement && found && article) offerSearch(field, found, article);
if (isSecureContext) document.querySelectorAll("figure.code").forEach(offerCopy);
const narrow = matchMedia("(max-width: 52rem)");
const foldMenu = (): unknown => document.querySelector("header details")?.toggleAttribute("open", !narrow.matches);
narrow.addEventListener("change", foldMenu);
foldMenu();
