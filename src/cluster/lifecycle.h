/* `up` and `down`. Both are safe to repeat, and to run at the same time. NOTES gets lines for the
 * user. ERROR must not be NULL. */
#pragma once

#include "cluster/instance.h"

/* Starts the instance in STATE from SITE_FILE or, if that is NULL, from the site that it last ran
 * or from this machine's hardware. If a fresh start fails, nothing is left running. */
gboolean lifecycle_up(const char *state, const char *site_file, gboolean personal, GPtrArray *notes,
                      GError **error);

/* Running batch jobs go back in the queue. The queue, the history and the logs stay. */
gboolean lifecycle_down(const char *state, GPtrArray *notes, GError **error);
