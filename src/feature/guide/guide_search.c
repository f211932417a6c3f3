#include "feature/guide/guide_search.h"

#include "feature/guide/markdown.h"
#include "lib/base/share.h"
#include "lib/base/words.h"

#include <string.h>

#define WORDS_MAX 20
#define REPEATS_COUNTED 3
#define STEM_LEAST 4

/* Returns an array with a list of spellings for each word that counts. */
static json_t *read_query(const char *query)
{
    g_autoptr(json_t) known = json_loads(share_text("guide/search-words.json"), 0, NULL);
    g_autofree char *folded = g_utf8_casefold(query, -1);
    g_autoptr(GPtrArray) words = words_split(folded, " \t?!,\"");
    json_t *terms = json_array();
    for (guint i = 0; i < MIN(words->len, WORDS_MAX); i++) {
        const char *word = words->pdata[i];
        gsize length = strlen(word);
        if (words->len > 1 && object_lists(known, "ignored", word))
            continue;
        json_t *term =
            json_pack("[s%]", word, length - (length >= STEM_LEAST && word[length - 1] == 's'));
        json_array_extend(term, json_object_get(json_object_get(known, "same"), word));
        json_array_append_new(terms, term);
    }
    return terms;
}

static guint count_hits(const char *text, const json_t *term, guint most)
{
    g_autofree char *folded = g_utf8_casefold(text, -1);
    guint count = 0;
    for (size_t i = 0; i < json_array_size(term); i++)
        for (const char *at = folded;
             count < most && (at = strstr(at, json_string_value(json_array_get(term, i)))); at++)
            count++;
    return count;
}

/* Returns 0 unless the page has every term, and the section has one. */
static guint score(const json_t *page, const json_t *section, const json_t *terms)
{
    guint points = 0;
    for (size_t i = 0; i < json_array_size(terms); i++) {
        const json_t *term = json_array_get(terms, i);
        if (!count_hits(object_text(page, "text"), term, 1))
            return 0;
        guint hits = count_hits(object_text(section, "text"), term, REPEATS_COUNTED);
        points += 10 * count_hits(object_text(section, "title"), term, 1) +
                  6 * count_hits(object_text(page, "title"), term, 1) + (hits ? 3 + hits : 0);
    }
    return points;
}

json_t *guide_search(const json_t *book, const char *query)
{
    g_autoptr(json_t) terms = read_query(query);
    const json_t *pages = json_object_get(book, "pages");
    json_t *found = json_array();
    for (size_t i = 0; i < json_array_size(pages); i++) {
        const json_t *page = json_array_get(pages, i);
        g_autoptr(cmark_node) root = markdown_parse(object_text(page, "text"));
        g_autoptr(json_t) sections = markdown_sections(root);
        for (size_t j = 0; j < json_array_size(sections); j++) {
            const json_t *section = json_array_get(sections, j);
            guint points = score(page, section, terms);
            size_t place = json_array_size(found);
            while (place && object_number(json_array_get(found, place - 1), "points") < points)
                place--;
            if (points)
                json_array_insert_new(found, place,
                                      json_pack("{ss ss si}", "name", object_text(page, "name"),
                                                "title", object_text(section, "title"), "points",
                                                points));
        }
    }
    return found;
}
