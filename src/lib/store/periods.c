#include "lib/store/periods.h"

#include "lib/base/duration.h"

static GDate day_of(GDateTime *time)
{
    GDate day = {0};
    g_date_set_dmy(&day, g_date_time_get_day_of_month(time), g_date_time_get_month(time),
                   g_date_time_get_year(time));
    return day;
}

static gint64 start_of(const GDate *day, GTimeZone *zone)
{
    g_autoptr(GDateTime) start = g_date_time_new(zone, g_date_get_year(day), g_date_get_month(day),
                                                 g_date_get_day(day), 0, 0, 0);
    return start ? g_date_time_to_unix(start) : G_MAXINT64;
}

static gint64 next_edge(gint64 moment, PeriodStep step)
{
    g_autoptr(GDateTime) time = g_date_time_new_from_unix_local(moment);
    if (!time)
        return G_MAXINT64;
    if (step == PERIOD_HOUR)
        return moment + (gint64)DURATION_HOUR - g_date_time_get_minute(time) * 60 -
               g_date_time_get_second(time);
    GDate day = day_of(time);
    if (step == PERIOD_MONTH) {
        g_date_set_day(&day, 1);
        g_date_add_months(&day, 1);
    } else {
        g_date_add_days(&day, step == PERIOD_DAY ? 1 : 8 - g_date_get_weekday(&day));
    }
    gint64 next = start_of(&day, g_date_time_get_timezone(time));
    return MAX(next, moment + 1);
}

Periods periods_cut(gint64 from, gint64 until, PeriodStep step)
{
    GArray *edges = g_array_new(FALSE, FALSE, sizeof(gint64));
    g_array_append_val(edges, from);
    while (from < until) {
        gint64 next = next_edge(from, step);
        from = MIN(next, until);
        g_array_append_val(edges, from);
    }
    guint count = edges->len - 1;
    return (Periods){count, (gint64 *)(void *)g_array_free(edges, FALSE)};
}

void periods_clear(Periods *periods)
{
    g_clear_pointer(&periods->edges, g_free);
}

guint periods_find(const Periods *periods, gint64 moment)
{
    guint low = 0;
    guint high = periods->count - 1;
    while (low < high) {
        guint middle = (low + high + 1) / 2;
        if (periods->edges[middle] <= moment)
            low = middle;
        else
            high = middle - 1;
    }
    return low;
}

gint64 periods_start_of_day(gint64 moment)
{
    g_autoptr(GDateTime) time = g_date_time_new_from_unix_local(moment);
    if (!time)
        return moment;
    GDate day = day_of(time);
    return start_of(&day, g_date_time_get_timezone(time));
}

char *periods_format(gint64 moment, const char *format)
{
    g_autoptr(GDateTime) time = g_date_time_new_from_unix_local(moment);
    return time ? g_date_time_format(time, format) : g_strdup("");
}
