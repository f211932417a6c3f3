// Ranks the guide's sections for a question. src/feature/guide/guide_search.c has the same steps, and explains the
// constants. tests/e2e/guide.bats compares the two.
import settings from "../share/guide/search-words.json";

export type Section = [address: string, page: string, title: string, text: string, keywords: string];

const WORDS_MAX = 20;
const STEM_LEAST = 3;
const TYPO_LEAST = 4;
const SATURATION = 3;
const USUAL_LENGTH = 100;
const LENGTH_EFFECT = 0.5;
const TITLE_WEIGHT = 6;
const KEYWORD_WEIGHT = 4;
const PAGE_TITLE_WEIGHT = 2;
const PAIR_SHARE = 0.5;
const PAGE_SHARE = 0.3;
const CUTOFF = 0.4;

interface Entry {
    section: Section;
    page: string;
    terms: Map<string, number>;
}

export interface Index {
    entries: Entry[];
    /** The stem of each word that the guide has. */
    stems: Map<string, string>;
}

const ignored = new Set(settings.ignored);
const isAscii = (word: string): boolean => /^[ -~]*$/.test(word);
const split = (text: string): string[] =>
    text
        .toLowerCase()
        .split(/[^\p{L}\p{M}\p{N}]+/u)
        .filter((word) => word && !ignored.has(word));

function stemOf(word: string): string {
    let stem = word;
    for (const endings of settings.endings) {
        const ending = endings.find((each) => [...stem].length >= each.length + STEM_LEAST && stem.endsWith(each));
        if (ending) stem = stem.slice(0, -ending.length);
    }
    return [...stem].length > STEM_LEAST ? stem.replace(/([a-z])\1$/, "$1") : stem;
}

export function makeIndex(sections: Section[]): Index {
    const stems = new Map<string, string>();
    const entries = sections.map((section) => {
        const [address, page, title, text, keywords] = section;
        const terms = new Map<string, number>();
        const add = (words: string[], weight: number): void => {
            let previous = "";
            for (const word of words) {
                const stem = stems.get(word) ?? stemOf(word);
                stems.set(word, stem);
                for (const term of previous ? [stem, `${previous} ${stem}`] : [stem])
                    terms.set(term, (terms.get(term) ?? 0) + weight);
                previous = stem;
            }
        };
        const words = split(text);
        add(words, 1 / (1 - LENGTH_EFFECT + (LENGTH_EFFECT * words.length) / USUAL_LENGTH));
        add(split(title), TITLE_WEIGHT);
        add(split(page), PAGE_TITLE_WEIGHT);
        add(split(keywords), KEYWORD_WEIGHT);
        return { section, page: address.replace(/#.*/, ""), terms };
    });
    return { entries, stems };
}

function isTypo(one: string, other: string): boolean {
    let same = 0;
    while (same < one.length && one[same] === other[same]) same++;
    const [a, b] = [one.slice(same), other.slice(same)];
    if (!a || !b) return a.length + b.length === 1;
    const isSwap = a[0] === b[1] && a[1] === b[0] && a.slice(2) === b.slice(2);
    return a.slice(1) === b || a === b.slice(1) || a.slice(1) === b.slice(1) || isSwap;
}

function mayMean(typed: string, word: string): boolean {
    if (!isAscii(typed)) return word.includes(typed);
    if (typed.length >= STEM_LEAST && word.startsWith(typed)) return true;
    return typed.length >= TYPO_LEAST && isAscii(word) && isTypo(typed, word);
}

function interpret({ stems }: Index, typed: string): string[] {
    const own = stemOf(typed);
    if ([...stems.values()].includes(own)) return [own];
    const meant = [...stems].filter(([word, stem]) => mayMean(typed, word) || mayMean(typed, stem));
    return [...new Set(meant.map(([, stem]) => stem))];
}

/** Gives the sections that answer QUERY, the best first, and the guide's words that they were found by. */
export function search(index: Index, query: string): { found: Section[]; words: string[] } {
    const results = index.entries.map((entry) => ({ ...entry, points: 0, earned: 0, isHit: false }));
    const score = (spellings: string[], share: number): void => {
        const best = new Map<string, number>();
        for (const result of results) {
            const weight = spellings.reduce((sum, term) => sum + (result.terms.get(term) ?? 0), 0);
            result.earned = weight / (weight + SATURATION);
            result.isHit ||= weight > 0;
            best.set(result.page, Math.max(best.get(result.page) ?? 0, result.earned));
        }
        const holders = results.filter(({ earned }) => earned).length;
        const rarity = Math.log(1 + (results.length - holders + 0.5) / (holders + 0.5));
        for (const result of results)
            result.points += share * rarity * (result.earned + PAGE_SHARE * (best.get(result.page) ?? 0));
    };
    const meant = split(query)
        .slice(0, WORDS_MAX)
        .map((typed) => interpret(index, typed));
    meant.forEach((stems, place) => {
        const pairs = (meant[place - 1] ?? []).flatMap((first) => stems.map((second) => `${first} ${second}`));
        score(stems, 1);
        score(pairs, PAIR_SHARE);
    });
    const ranked = results
        .filter(({ isHit }) => isHit)
        .map(({ section, points }) => ({ section, points: Math.round(1000 * points) }))
        .sort((one, other) => other.points - one.points);
    const least = CUTOFF * (ranked[0]?.points ?? 0);
    const wanted = new Set(meant.flat());
    return {
        found: ranked.filter(({ points }) => points >= least).map(({ section }) => section),
        words: [...index.stems].filter(([, stem]) => wanted.has(stem)).map(([word]) => word),
    };
}
