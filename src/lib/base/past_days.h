/* This module reads the days of a report, which looks back: "1 Oct" is the last one, and "2026" or
 * "last month" stand for all of their days. */
#pragma once

#include "lib/base/datetime.h"

/* Sets DAYS to the time from the start of what FROM names to the end of what UNTIL names, in the
 * zone of NOW. UNTIL may be NULL for today. Without FROM, it is the last MONTHS calendar months. */
gboolean past_days_read(const char *from, const char *until, guint months, GDateTime *now,
                        Period *days, GError **error);
