#include "feature/guide/guide_search.h"

#include "feature/guide/markdown.h"
#include "lib/base/share.h"
#include "lib/base/words.h"

#include <math.h>
#include <string.h>

/* The ranking is BM25 over the sections. web/guide-search.ts has the same steps and constants, and
 * tests/e2e/guide.bats compares the two. */
#define WORDS_MAX 20
#define STEM_LEAST 3
#define TYPO_LEAST 4
#define SATURATION 3.0
#define USUAL_LENGTH 100.0
#define LENGTH_EFFECT 0.5
#define TITLE_WEIGHT 6.0
#define KEYWORD_WEIGHT 4.0
#define PAGE_TITLE_WEIGHT 2.0
/* A pair of neighbouring words counts for this much of a word. */
#define PAIR_SHARE 0.5
/* A section also gets this much of what each term earns in the best section of its page. */
#define PAGE_SHARE 0.3
/* A result needs this much of the best one's points. */
#define CUTOFF 0.4

typedef struct {
    json_t *settings; /* search-words.json */
    json_t *sections; /* each with its page's "name", and the weight of its "terms" */
    json_t *stems;    /* by each word that the guide has */
} Index;

/* Returns the words of TEXT that count, in lower case. */
static GPtrArray *split(const Index *index, const char *text)
{
    g_autofree char *lower = g_utf8_strdown(text, -1);
    GPtrArray *words = words_new();
    for (const char *at = lower; *at;) {
        const char *start = at;
        while (g_unichar_isalnum(g_utf8_get_char(at)) || g_unichar_ismark(g_utf8_get_char(at)))
            at = g_utf8_next_char(at);
        g_autofree char *word = g_strndup(start, at - start);
        if (!*word)
            at = g_utf8_next_char(at);
        else if (!object_lists(index->settings, "ignored", word))
            words_add(words, "%s", word);
    }
    return words;
}

/* Takes the first fitting ending of each list off WORD, and then a doubled last letter. */
static char *stem_of(const Index *index, const char *word)
{
    char *stem = g_strdup(word);
    const json_t *lists = json_object_get(index->settings, "endings");
    for (size_t i = 0; i < json_array_size(lists); i++) {
        const json_t *endings = json_array_get(lists, i);
        for (size_t j = 0; j < json_array_size(endings); j++) {
            const char *ending = json_string_value(json_array_get(endings, j));
            if (g_utf8_strlen(stem, -1) >= (glong)strlen(ending) + STEM_LEAST &&
                g_str_has_suffix(stem, ending)) {
                stem[strlen(stem) - strlen(ending)] = '\0';
                break;
            }
        }
    }
    gsize length = strlen(stem);
    if (g_utf8_strlen(stem, -1) > STEM_LEAST && g_ascii_isalpha(stem[length - 1]) &&
        stem[length - 1] == stem[length - 2])
        stem[length - 1] = '\0';
    return stem;
}

static void add_weight(json_t *object, const char *key, double weight)
{
    json_object_set_new(object, key,
                        json_real(json_real_value(json_object_get(object, key)) + weight));
}

/* Adds the stems of WORDS to TERMS, and each pair of neighbouring stems. */
static void add_terms(const Index *index, json_t *terms, const GPtrArray *words, double weight)
{
    const char *previous = NULL;
    for (const char *const *word = words_of(words); *word; word++) {
        if (!json_object_get(index->stems, *word)) {
            g_autofree char *stem = stem_of(index, *word);
            json_object_set_new(index->stems, *word, json_string(stem));
        }
        const char *stem = object_text(index->stems, *word);
        add_weight(terms, stem, weight);
        g_autofree char *pair = previous ? g_strjoin(" ", previous, stem, NULL) : NULL;
        if (pair)
            add_weight(terms, pair, weight);
        previous = stem;
    }
}

static void add_text(const Index *index, json_t *terms, const char *text, double weight)
{
    g_autoptr(GPtrArray) words = split(index, text);
    add_terms(index, terms, words, weight);
}

static void add_section(const Index *index, const json_t *page, json_t *section)
{
    json_t *terms = object_child(section, "terms");
    const char *title = object_text(section, "title");
    g_autoptr(GPtrArray) words = split(index, object_text(section, "text"));
    add_terms(index, terms, words,
              1 / (1 - LENGTH_EFFECT + LENGTH_EFFECT * words->len / USUAL_LENGTH));
    add_text(index, terms, title, TITLE_WEIGHT);
    add_text(index, terms, object_text(page, "title"), PAGE_TITLE_WEIGHT);
    add_text(index, terms, object_text(json_object_get(page, "keywords"), title), KEYWORD_WEIGHT);
    json_object_set(section, "name", json_object_get(page, "name"));
    json_array_append(index->sections, section);
}

/* Returns TRUE if one letter that is added, left out, changed or swapped turns A into B. */
static gboolean is_typo(const char *a, const char *b)
{
    while (*a && *a == *b) {
        a++;
        b++;
    }
    if (!*a || !*b)
        return strlen(a) + strlen(b) == 1;
    return g_str_equal(a + 1, b) || g_str_equal(a, b + 1) || g_str_equal(a + 1, b + 1) ||
           (a[0] == b[1] && a[1] == b[0] && g_str_equal(a + 2, b + 2));
}

/* Returns TRUE if TYPED may be the start of WORD, or a misspelling of it. Some scripts have no
 * blanks between words, so a word in another script is looked for anywhere. */
static gboolean may_mean(const char *typed, const char *word)
{
    if (!g_str_is_ascii(typed))
        return strstr(word, typed) != NULL;
    return (strlen(typed) >= STEM_LEAST && g_str_has_prefix(word, typed)) ||
           (strlen(typed) >= TYPO_LEAST && g_str_is_ascii(word) && is_typo(typed, word));
}

/* Returns the stems that TYPED stands for: its own if the guide has that, or else those of the
 * words that it may mean. */
static GPtrArray *interpret(const Index *index, const char *typed)
{
    g_autofree char *own = stem_of(index, typed);
    GPtrArray *stems = words_new();
    const char *word = NULL;
    json_t *stem = NULL;
    json_object_foreach (index->stems, word, stem) {
        if (g_str_equal(json_string_value(stem), own)) {
            g_ptr_array_set_size(stems, 0);
            words_add(stems, "%s", own);
            break;
        }
        gboolean is_meant = may_mean(typed, word) || may_mean(typed, json_string_value(stem));
        if (is_meant && !words_contain(stems, json_string_value(stem)))
            words_add(stems, "%s", json_string_value(stem));
    }
    return stems;
}

/* Gives each section its "points" for one term, which any of SPELLINGS stands for. */
static void score(const Index *index, const GPtrArray *spellings, double share)
{
    size_t count = json_array_size(index->sections);
    g_autofree double *earned = g_new0(double, count);
    g_autoptr(json_t) best = json_object();
    double holders = 0;
    for (size_t i = 0; i < count; i++) {
        const json_t *section = json_array_get(index->sections, i);
        double weight = 0;
        for (const char *const *term = words_of(spellings); *term; term++)
            weight += json_real_value(json_object_get(json_object_get(section, "terms"), *term));
        holders += weight > 0;
        earned[i] = weight / (weight + SATURATION);
        const char *page = object_text(section, "name");
        if (earned[i] > json_real_value(json_object_get(best, page)))
            json_object_set_new(best, page, json_real(earned[i]));
    }
    double rarity = log(1 + ((double)count - holders + 0.5) / (holders + 0.5));
    for (size_t i = 0; i < count; i++) {
        json_t *section = json_array_get(index->sections, i);
        double of_page = json_real_value(json_object_get(best, object_text(section, "name")));
        add_weight(section, "points", share * rarity * (earned[i] + PAGE_SHARE * of_page));
        if (earned[i] > 0)
            json_object_set_new(section, "is_hit", json_true());
    }
}

static void score_query(const Index *index, const char *query)
{
    g_autoptr(GPtrArray) words = split(index, query);
    g_autoptr(GPtrArray) previous = words_new();
    for (guint i = 0; i < MIN(words->len, WORDS_MAX); i++) {
        GPtrArray *stems = interpret(index, words->pdata[i]);
        g_autoptr(GPtrArray) pairs = words_new();
        for (const char *const *first = words_of(previous); *first; first++)
            for (const char *const *second = words_of(stems); *second; second++)
                words_add(pairs, "%s %s", *first, *second);
        score(index, stems, 1);
        score(index, pairs, PAIR_SHARE);
        g_ptr_array_unref(previous);
        previous = stems;
    }
}

static json_t *rank(const json_t *sections)
{
    json_t *found = json_array();
    for (size_t i = 0; i < json_array_size(sections); i++) {
        const json_t *section = json_array_get(sections, i);
        /* Whole points keep the order of equal results the same in C and in JavaScript. */
        json_int_t points = llround(1000 * json_real_value(json_object_get(section, "points")));
        size_t place = json_array_size(found);
        while (place && object_number(json_array_get(found, place - 1), "points") < points)
            place--;
        if (object_flag(section, "is_hit"))
            json_array_insert_new(found, place,
                                  json_pack("{ss ss sI}", "name", object_text(section, "name"),
                                            "title", object_text(section, "title"), "points",
                                            points));
    }
    double least = CUTOFF * (double)object_number(json_array_get(found, 0), "points");
    for (size_t i = json_array_size(found); i-- > 0;)
        if ((double)object_number(json_array_get(found, i), "points") < least)
            json_array_remove(found, i);
    return found;
}

json_t *guide_search(const json_t *book, const char *query)
{
    g_autoptr(json_t) settings = json_loads(share_text("guide/search-words.json"), 0, NULL);
    g_autoptr(json_t) all = json_array();
    g_autoptr(json_t) stems = json_object();
    const Index index = {settings, all, stems};
    const json_t *pages = json_object_get(book, "pages");
    for (size_t i = 0; i < json_array_size(pages); i++) {
        const json_t *page = json_array_get(pages, i);
        g_autoptr(cmark_node) root =
            markdown_parse_titled(object_text(page, "text"), object_text(page, "title"));
        g_autoptr(json_t) sections = markdown_sections(root);
        for (size_t j = 0; j < json_array_size(sections); j++)
            add_section(&index, page, json_array_get(sections, j));
    }
    score_query(&index, query);
    return rank(all);
}
