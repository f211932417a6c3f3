/* This module turns the result of usage_scan() into the tables of `tarn usage` and `tarn report`.
 * HOLDERS and MONTHS are those of the scan. */
#pragma once

#include "lib/store/usage_scan.h"

/* Returns the "rows" of charges_answer_totals(). */
json_t *usage_holders_rows(const GPtrArray *holders, const Periods *months);

/* Sets "totals", "months", "projects" and "people" in REPORT. The last two start with those who
 * have used most. */
void usage_holders_summarise(Store *store, const GPtrArray *holders, const Periods *months,
                             json_t *report);

/* Adds to ENTRY the figures of usage_sum_to_json(), and what a report says of measurements. */
void usage_holders_add_figures(json_t *entry, const UsageSum *sum);
