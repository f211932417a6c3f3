/* Which users may run jobs under which of Slurm's accounts. What is wanted is an object:
 *
 *   qos       that every account may use, separated by commas
 *   accounts  the share of each
 *   users     for each, an array of their accounts, the default first
 *   barred    true for each user whose running jobs must end too
 *
 * Names must be plain words. An association whose user or account it does not name is left alone.
 */
#pragma once

#include "base/object.h"

/* An association that is not wanted is closed at once, and its waiting jobs are cancelled. Slurm
 * can delete it only when it has no job, so until then *IS_DONE is FALSE and the caller tries
 * again. */
gboolean associations_reconcile(char **env, const json_t *wanted, gboolean *is_done,
                                GError **error);

/* sacctmgr's commands for all but the deleting. EXISTING lists associations as
 * "account|user|share|qos|most jobs", and DEFAULTS users as "user|account". UNWANTED gets an array
 * of accounts for each user who has any to lose. */
char *associations_commands(const json_t *wanted, const char *existing, const char *defaults,
                            json_t *unwanted);
