/* The record of how jobs used their GPUs, from any machine: the gate's, or a personal cluster's
 * own. See store/runs.h for the fields. Each gives NULL if the record cannot be reached. */
#pragma once

#include "base/object.h"
#include "cluster/instance.h"

json_t *gpuruns_report(const Instance *instance, json_t *run);
json_t *gpuruns_of(const Instance *instance, json_t *jobs);
json_t *gpuruns_totals(const Instance *instance, gint64 from, gint64 until);
