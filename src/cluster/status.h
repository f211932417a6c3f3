/* What is true of an instance now, in the shape that `tarn status --json` prints. */
#pragma once

#include "cluster/instance.h"

#include <jansson.h>

#define STATUS_ENFORCED "enforced"
#define STATUS_MEASURED "measured, not enforced"
#define STATUS_UNENFORCED "not enforced"

/* Its "state" is "up", "degraded" or "down". */
json_t *status_report(const Instance *instance, GError **error);
