#include "base/words.h"

#include <string.h>

#define COMPARED_MAX 64
#define LISTED_MAX 16

GPtrArray *words_new(void)
{
    return g_ptr_array_new_null_terminated(1, g_free, TRUE);
}

void words_add(GPtrArray *words, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    g_ptr_array_add(words, g_strdup_vprintf(format, args));
    va_end(args);
}

void words_extend(GPtrArray *words, const char *const *more)
{
    for (; *more; more++)
        g_ptr_array_add(words, g_strdup(*more));
}

const char *const *words_of(const GPtrArray *words)
{
    return (const char *const *)words->pdata;
}

gboolean words_contain(const GPtrArray *words, const char *word)
{
    return g_strv_contains(words_of(words), word);
}

static gint compare_words(gconstpointer a, gconstpointer b)
{
    return strverscmp(*(const char *const *)a, *(const char *const *)b);
}

void words_sort(GPtrArray *words)
{
    g_ptr_array_sort(words, compare_words);
}

char *words_join(const GPtrArray *words, const char *separator)
{
    return g_strjoinv(separator, (char **)words->pdata);
}

/* Insertions, deletions, changes and swaps of neighbours that turn A into B, ignoring case. */
static guint edit_distance(const char *a, const char *b)
{
    guint rows = MIN(strlen(a), COMPARED_MAX);
    guint columns = MIN(strlen(b), COMPARED_MAX);
    guint8 cost[COMPARED_MAX + 1][COMPARED_MAX + 1] = {{0}};
    for (guint i = 0; i <= rows; i++) {
        for (guint j = 0; j <= columns; j++) {
            guint best = i + j;
            if (i && j) {
                best = cost[i - 1][j - 1] + (g_ascii_strncasecmp(a + i - 1, b + j - 1, 1) != 0);
                best = MIN(best, MIN(cost[i - 1][j], cost[i][j - 1]) + 1U);
            }
            if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1])
                best = MIN(best, cost[i - 2][j - 2] + 1U);
            cost[i][j] = best;
        }
    }
    return cost[rows][columns];
}

char *words_suggest(const char *word, const char *const *candidates)
{
    const char *closest = NULL;
    guint least = strlen(word) / 3 + 2;
    for (guint i = 0; candidates[i]; i++) {
        guint distance = edit_distance(word, candidates[i]);
        if (strlen(word) >= 3 && g_str_has_prefix(candidates[i], word))
            distance = MIN(distance, 2);
        if (distance < least) {
            least = distance;
            closest = candidates[i];
        }
    }
    if (closest)
        return g_strdup_printf("did you mean '%s'?", closest);

    GString *list = g_string_new("choose from:");
    for (guint i = 0; i <= LISTED_MAX && candidates[i]; i++)
        g_string_append_printf(list, "%s %s", i ? "," : "", i < LISTED_MAX ? candidates[i] : "...");
    return g_string_free(list, FALSE);
}

const char *words_plural(guint64 count)
{
    return count == 1 ? "" : "s";
}

char *words_quote(const char *const *words)
{
    GString *line = g_string_new(NULL);
    for (const char *const *word = words; *word; word++) {
        gsize plain = strspn(*word, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "_@%+=:,./-");
        g_autofree char *shown = plain && !(*word)[plain] ? g_strdup(*word) : g_shell_quote(*word);
        g_string_append_printf(line, "%s%s", word == words ? "" : " ", shown);
    }
    return g_string_free(line, FALSE);
}

GPtrArray *words_split(const char *text, const char *separators)
{
    GPtrArray *words = words_new();
    while (text && *(text += strspn(text, separators))) {
        size_t length = strcspn(text, separators);
        g_ptr_array_add(words, g_strndup(text, length));
        text += length;
    }
    return words;
}
