#include "slurm/arrays.h"

#include "base/text.h"
#include "base/words.h"

#include <string.h>

typedef struct {
    gint64 first;
    gint64 last;
    gint64 step;
} Range;

/* The ranges in ID's brackets, as words; none if it has no brackets. */
static GPtrArray *split_ranges(const char *id)
{
    const char *list = strchr(id, '[');
    g_autofree char *text = list ? g_strndup(list + 1, strcspn(list + 1, "%]")) : NULL;
    return words_split(text, ",");
}

static Range read_range(const char *text)
{
    const char *dash = strchr(text, '-');
    const char *colon = strchr(text, ':');
    gint64 first = CLAMP(text_number(text), 0, G_MAXINT32);
    return (Range){first, dash ? CLAMP(text_number(dash + 1), first, G_MAXINT32) : first,
                   colon ? MAX(text_number(colon + 1), 1) : 1};
}

gint64 arrays_count_tasks(const char *id)
{
    g_autoptr(GPtrArray) ranges = split_ranges(id);
    gint64 count = 0;
    for (const char *const *text = words_of(ranges); *text; text++) {
        Range range = read_range(*text);
        count += (range.last - range.first) / range.step + 1;
    }
    return MAX(count, 1);
}

gboolean arrays_has_task(const char *id, const char *task)
{
    const char *index = strchr(task, '_');
    if (g_str_equal(id, task))
        return TRUE;
    if (!index || text_number(id) != text_number(task))
        return FALSE;
    gint64 number = text_number(index + 1);
    g_autoptr(GPtrArray) ranges = split_ranges(id);
    for (const char *const *text = words_of(ranges); *text; text++) {
        Range range = read_range(*text);
        if (number >= range.first && number <= range.last &&
            (number - range.first) % range.step == 0)
            return TRUE;
    }
    return FALSE;
}

void arrays_tally(json_t *counts, const char *state, gint64 count)
{
    json_object_set_new(counts, state, json_integer(object_number(counts, state) + count));
}

const char *arrays_overall_state(const json_t *counts)
{
    static const char *const active[] = {"RUNNING", "CONFIGURING", "SUSPENDED", "PENDING",
                                         "COMPLETING"};
    for (guint i = 0; i < G_N_ELEMENTS(active); i++)
        if (json_object_get(counts, active[i]))
            return active[i];
    if (json_object_size(counts) <= 1)
        return json_object_iter_key(json_object_iter((json_t *)counts));
    gboolean has_no_failure = json_object_size(counts) == 2 &&
                              json_object_get(counts, "COMPLETED") &&
                              json_object_get(counts, "CANCELLED");
    return has_no_failure ? "CANCELLED" : "FAILED";
}
