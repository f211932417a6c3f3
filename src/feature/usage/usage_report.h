/* This module reports the use that projects have made of the cluster, against their budgets. */
#pragma once

#include "lib/base/datetime.h"
#include "lib/base/json_objects.h"
#include "lib/state/instance.h"

typedef struct {
    const char *project; /* NULL for all that the caller is in, or may see */
    const char *user;    /* NULL for all */
    Period days;
} ReportQuery;

/* Reads the options --from and --until, either of which may be NULL. Both days are included. By
 * default they are the last twelve months, of which the present one is the last. */
gboolean usage_report_read_days(const char *from, const char *until, Period *days, GError **error);

/* Returns the report as `tarn usage --json` prints it. It needs no privilege. NOTES are words. */
json_t *usage_report_build(const Instance *instance, const Site *site, const ReportQuery *query,
                           GPtrArray *notes, GError **error);

/* These say whether the site has weights or prices, or had them when a report's jobs ran. */
typedef struct {
    gboolean has_weights;
    gboolean has_costs;
} ReportColumns;

ReportColumns usage_report_columns(const json_t *report);

/* Returns REPORT's rows as CSV, each with its project's budget. A cell that a spreadsheet would
 * take for a formula gets an apostrophe before it. */
char *usage_report_csv(const json_t *report);
