/* Bringing a machine's own accounts and homes into the cluster. Nothing is deleted. */
#pragma once

#include "base/object.h"
#include "cluster/instance.h"
#include "storage/losses.h"

/* What adopting would do here, as words. TARGET's people must include this machine's. */
GPtrArray *adopt_preview(const Target *target, const Site *site);

/* On the head: admits CANDIDATES, from newcomers_find(), and returns all the people. With DRY_RUN
 * it only works out who would get which id. */
json_t *adopt_register(const char *state, const json_t *candidates, gboolean dry_run,
                       GError **error);

/* On any machine. REPORT gets what is done, or would be, and LOSSES what could not be
 * copied. Safe to repeat, also after a failure. */
gboolean adopt_machine(const Instance *seen, gboolean dry_run, GPtrArray *report, GPtrArray *notes,
                       Losses *losses, GError **error);
