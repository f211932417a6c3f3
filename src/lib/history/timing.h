/* These functions say how often samples are taken and delivered. Times are in seconds. */
#pragma once

#include <glib.h>

#define HISTORY_SAMPLE_PAUSE 30
#define HISTORY_DELIVERIES_PER_SECOND 2
#define HISTORY_MISSED_DELIVERIES 3

/* In a large cluster machines deliver less often, so that the head's work is bounded. */
static inline gint64 history_delivery_pause(guint member_count)
{
    return MAX(HISTORY_SAMPLE_PAUSE, member_count / HISTORY_DELIVERIES_PER_SECOND);
}

/* Returns the age at which a machine's latest sample no longer stands for the present. */
static inline gint64 history_stale_after(guint member_count)
{
    return HISTORY_MISSED_DELIVERIES * history_delivery_pause(member_count) + HISTORY_SAMPLE_PAUSE;
}
