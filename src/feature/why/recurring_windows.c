#include "feature/why/recurring_windows.h"

#include "feature/booking/series.h"
#include "lib/base/hostlist.h"
#include "lib/base/reader.h"
#include "lib/base/words.h"

/* Slurm needs a moment to start the job once the nodes are free. */
#define SPARE_SECONDS 120

/* Adds those of HOSTS that WINDOW has to CLOSED. Returns TRUE if there is any. */
static gboolean close_hosts(const Reservation *window, GHashTable *hosts, GHashTable *closed)
{
    g_autoptr(GPtrArray) names = words_new();
    hostlist_expand(window->nodes, SITE_MAX_NODES, names, NULL);
    gboolean has_any = FALSE;
    for (const char *const *name = words_of(names); *name; name++) {
        if (!g_hash_table_contains(hosts, *name))
            continue;
        g_hash_table_add(closed, g_strdup(*name));
        has_any = TRUE;
    }
    return has_any;
}

gboolean recurring_windows_explain(const WhyContext *context, const json_t *job, GHashTable *hosts,
                                   json_t *findings)
{
    if (*object_text(job, "reservation"))
        return FALSE;
    gint64 limit = object_number(job, "limit");
    g_autoptr(GPtrArray) list = reservations_list(context->env, NULL);
    g_autoptr(GHashTable) closed = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    const Reservation *first = NULL;
    gint64 longest = 0;
    for (guint i = 0; list && i < list->len; i++) {
        const Reservation *each = list->pdata[i];
        if (each->start - context->now >= limit)
            continue;
        gint64 gap = series_longest_gap(list, each);
        if (gap >= limit || !close_hosts(each, hosts, closed))
            continue;
        longest = MAX(longest, gap);
        first = first ? first : each;
    }
    if (!first || g_hash_table_size(closed) < g_hash_table_size(hosts))
        return FALSE;
    g_autofree char *every = series_format_days(list, first);
    const char *kind = first->is_maintenance ? "maintenance" : "booking";
    explanation_add(findings, kind,
                    "Its time limit is longer than any of its nodes stays free, so it cannot start "
                    "for as long as the %s of %s recurs. That is every %s, next from %s until %s.",
                    kind, first->nodes, every, explanation_moment(first->start),
                    explanation_moment(first->end));
    if (longest < (gint64)2 * SPARE_SECONDS)
        return TRUE;
    const char *shorter = explanation_clock((longest - SPARE_SECONDS) / 60 * 60);
    explanation_add(findings, kind,
                    READER_ENDING("It would fit in between ",
                                  "after: scontrol update JobId=%s TimeLimit=%s",
                                  "with a shorter time limit."),
                    object_text(job, "id"), shorter);
    explanation_offer_options(findings, explanation_keep(g_strconcat("--time=", shorter, NULL)));
    return TRUE;
}
