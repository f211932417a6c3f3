/* This module sums the figures up over periods, from the fewest points that cover each.
 * feature/history/history.h describes the result. It is private to this folder. */
#pragma once

#include "lib/history/history_file.h"
#include "lib/history/metrics.h"

json_t *totals_read(History *history, const MetricKind *kind, const json_t *edges, GError **error);
