/* This module makes the report on a cluster's use, from the record of usage and from the history.
 * The report is JSON, which docs/reference/reports.md describes. Its page and its CSV follow from
 * that alone.
 */
#pragma once

#include "lib/base/datetime.h"
#include "lib/base/json_objects.h"
#include "lib/state/instance.h"

typedef struct {
    Period days;
    const char *project; /* NULL for all that the caller may see */
    const char *leader;  /* NULL, or the person whose projects an administrator asks for */
} ReportRequest;

/* An administrator gets the whole cluster, and a leader the projects that they lead. Others are
 * refused. The caller has brought the record of usage up to date, or else passes as STALENESS why
 * it could not. */
json_t *report_build(const Instance *instance, const Site *site, const ReportRequest *request,
                     const GError *staleness, GError **error);

/* Returns one HTML page, which has no script and loads nothing. */
char *report_page(const json_t *report);

/* Returns the report's tables as one CSV table, whose first column tells them apart. */
char *report_csv(const json_t *report);
