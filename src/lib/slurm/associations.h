/* This module sets which users may run jobs under which of Slurm's accounts. WANTED is an object:
 *
 *   qos       the QOS that every account may use, separated by commas
 *   accounts  the fair share of each account
 *   users     for each user, an array of their accounts, the default first
 *   barred    true for each user whose running jobs must end too
 *   renames   the present name of an account, by each of its former names
 *
 * Names must be plain words. An association whose user or account it does not name is left alone.
 */
#pragma once

#include "lib/base/json_objects.h"

/* Makes Slurm's associations match WANTED.
 * An association that is not wanted is closed at once, and its waiting jobs are cancelled unless
 * the account was renamed. The empty object OUTCOME gets:
 *
 *   cancelled   for each user who is not barred, an array of the {id, account} of their jobs
 *   to_move     for each renamed account, the numbers of the jobs that wait under a former name
 *   unfinished  true if the caller must try again, since Slurm deletes no association with jobs */
gboolean associations_reconcile(char **env, const json_t *wanted, json_t *outcome, GError **error);

/* Slurm cannot rename an account, so this moves reservations and waiting jobs to the new one. A
 * running job cannot be moved. OUTCOME is from associations_reconcile(), and DISABLED is as for
 * crontabs_renew(). */
gboolean associations_follow_renames(char **env, const json_t *wanted, const json_t *outcome,
                                     json_t *disabled, GError **error);

/* Returns the sacctmgr commands for all of associations_reconcile() but the deleting. EXISTING
 * lists associations as "account|user|share|qos|MaxSubmitJobs|GrpSubmitJobs", and DEFAULTS lists
 * users as "user|account". UNWANTED gets an array of accounts for each user who has any to lose. */
char *associations_commands(const json_t *wanted, const char *existing, const char *defaults,
                            json_t *unwanted);
