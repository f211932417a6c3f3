/* Making this machine a member of a cluster. */
#pragma once

#include "admin/invitation.h"
#include "cluster/takeover.h"

/* Changes nothing, and leaves the invitation good, until every check has passed; with DRY_RUN, not
 * then either. REPORT gets what happens or would, and NOTES what the administrator should know. */
gboolean join_cluster(const char *state, const Invitation *invitation, gboolean dry_run,
                      TakeoverConsent consent, GPtrArray *report, GPtrArray *notes, GError **error);
