// The guide's search, and its buttons to copy an example. The pages read well without either.
import "./styles/guide.css";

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

/** 0 unless the section has every word. */
function score([, page, title, text]: Section, words: string[]): number {
    const count = (where: string, word: string): number => Math.min(where.toLowerCase().split(word).length - 1, 5);
    const each = words.map((word) => 10 * count(title, word) + 3 * count(page, word) + count(text, word));
    return each.includes(0) ? 0 : each.reduce((sum, points) => sum + points, 0);
}

function excerpt(text: string, words: string[]): HTMLElement {
    const pattern = new RegExp(`(${words.map((word) => word.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&")).join("|")})`, "i");
    const start = text.lastIndexOf(" ", Math.max(text.search(pattern) - BEFORE, 0)) + 1;
    const parts = text.slice(start, start + EXCERPT).split(pattern);
    const marked = parts.map((part, index) => (index % 2 ? make("mark", part) : part));
    return make("p", start ? "… " : "", ...marked, start + EXCERPT < text.length ? "…" : "");
}

function results(words: string[]): HTMLElement[] {
    const found = sections
        .map((section) => ({ section, points: score(section, words) }))
        .filter(({ points }) => points)
        .sort((one, other) => other.points - one.points);
    const items = found.slice(0, SHOWN).map(({ section: [address, page, title, text] }) => {
        const link = make("a", title === page ? page : `${page} › ${title}`);
        link.setAttribute("href", address);
        return make("li", link, excerpt(text, words));
    });
    const count = `${found.length || "No"} result${found.length === 1 ? "" : "s"}`;
    return [make("h1", count), make("ul", ...items)];
}

function offerSearch(field: HTMLInputElement, found: HTMLElement, article: HTMLElement): void {
    const update = (): void => {
        const words = field.value.toLowerCase().split(/\s+/).filter(Boolean);
        found.replaceChildren(...(words.length ? results(words) : []));
        found.hidden = !words.length;
        article.hidden = !found.hidden;
    };
    field.hidden = false;
    field.addEventListener("input", update);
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
