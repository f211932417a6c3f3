/* The last step of a salvage: putting right what the restarted controller believes. */
#pragma once

#include "cluster/instance.h"

/* RECORD is the salvage's case. Writes the notices, holds the jobs that had ended, and opens the
 * partitions. Safe to repeat. */
gboolean amends_make(const Instance *instance, char **env, const json_t *record, GError **error);
