// The guide's search, and its buttons to copy an example. The pages read well without either.
import "./styles/guide.css";
import { type Index, makeIndex, search, type Section } from "./guide-search";

declare const sections: Section[];

const SHOWN = 10;
const BEFORE = 50;
const EXCERPT = 180;

let index: Index | undefined;

function make(tag: string, ...children: (Node | string)[]): HTMLElement {
    const element = document.createElement(tag);
    element.append(...children);
    return element;
}

/** WORDS have only letters and digits, so they need no escaping. */
function excerpt(text: string, words: string[]): HTMLElement {
    const pattern = new RegExp(`(?<![\\p{L}\\p{N}])(${words.join("|")})(?![\\p{L}\\p{N}])`, "iu");
    const start = text.lastIndexOf(" ", Math.max(text.search(pattern) - BEFORE, 0)) + 1;
    const parts = text.slice(start, start + EXCERPT).split(pattern);
    const marked = parts.map((part, place) => (place % 2 ? make("mark", part) : part));
    return make("p", start ? "… " : "", ...marked, start + EXCERPT < text.length ? "…" : "");
}

function results(query: string): HTMLElement[] {
    const { found, words } = search((index ??= makeIndex(sections)), query);
    const items = found.slice(0, SHOWN).map(([address, page, title, text]) => {
        const link = make("a", title === page ? page : `${page} › ${title}`);
        link.setAttribute("href", address);
        return make("li", link, excerpt(text, words));
    });
    if (items.length)
        return [make("h1", `${items.length} result${items.length === 1 ? "" : "s"}`), make("ul", ...items)];
    const help = make("a", "get help");
    help.setAttribute("href", "help.html");
    return [make("h1", "No results"), make("p", "Try other words, or ", help, ".")];
}

function offerSearch(field: HTMLInputElement, found: HTMLElement, article: HTMLElement): void {
    const update = (): void => {
        const query = field.value.trim();
        found.replaceChildren(...(query ? results(query) : []));
        found.hidden = !query;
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
