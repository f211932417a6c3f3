/* This module cuts a span of time into hours, days, weeks or months of the local calendar. */
#pragma once

#include <glib.h>

typedef enum {
    PERIOD_HOUR,
    PERIOD_DAY,
    PERIOD_WEEK, /* from Monday */
    PERIOD_MONTH,
} PeriodStep;

/* Period I lasts from EDGES[I] to EDGES[I + 1]. The first and the last may be cut short. */
typedef struct {
    guint count;
    gint64 *edges;
} Periods;

/* There are no periods unless UNTIL is after FROM. */
Periods periods_cut(gint64 from, gint64 until, PeriodStep step);
void periods_clear(Periods *periods);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Periods, periods_clear)

/* Returns the period that holds MOMENT, or else the nearest. There must be one. */
guint periods_find(const Periods *periods, gint64 moment);

/* Returns the start of the local day that holds MOMENT. */
gint64 periods_start_of_day(gint64 moment);

/* Returns MOMENT in the local zone, in a FORMAT of g_date_time_format(). */
char *periods_format(gint64 moment, const char *format);
