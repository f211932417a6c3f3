#include "slurm/arrays.h"

#include "base/text.h"
#include "base/words.h"

#include <string.h>

gint64 arrays_count_tasks(const char *id)
{
    const char *list = strchr(id, '[');
    if (!list)
        return 1;
    g_autofree char *text = g_strndup(list + 1, strcspn(list + 1, "%]"));
    g_autoptr(GPtrArray) ranges = words_split(text, ",");
    gint64 count = 0;
    for (const char *const *range = words_of(ranges); *range; range++) {
        const char *dash = strchr(*range, '-');
        const char *colon = strchr(*range, ':');
        gint64 first = CLAMP(text_number(*range), 0, G_MAXINT32);
        gint64 last = dash ? CLAMP(text_number(dash + 1), first, G_MAXINT32) : first;
        gint64 step = colon ? MAX(text_number(colon + 1), 1) : 1;
        count += (last - first) / step + 1;
    }
    return MAX(count, 1);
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
