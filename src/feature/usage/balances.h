/* This module tells the job filter, `tarn check` and `tarn why` what remains of each allowance of
 * GPU time. A balance has the "total", "left" and "held" weighted GPU minutes. The balances are an
 * object with these keys:
 *
 *   PROJECT       the balance of its budget
 *   PROJECT|      an array of those of the rules for the whole project
 *   PROJECT|USER  an array of those of the rules for one member, whose name is in lower case
 *
 * The balance of a rule also has its "holder" in words, its "per", and as "elsewhere" the part of
 * what is held that is in other projects. */
#pragma once

#include "feature/usage/allowances.h"
#include "lib/state/instance.h"

typedef struct {
    double left, held, elsewhere;
} Balance;

void balances_add(json_t *balances, const char *association, const Allowance *allowance,
                  Balance minutes);

/* Writes BALANCES for the job filter in the controller, and for balances_of_user(). */
gboolean balances_publish(const Instance *instance, json_t *balances, GError **error);

/* Returns the published balances that bind USER in the "project" of each of PLACES. The user's own
 * are added to those under "PROJECT|". */
json_t *balances_of_user(const Instance *instance, const char *user, const json_t *places);

/* Sets *MINUTES to what a new job may take in PROJECT, by BALANCES from balances_of_user(). Returns
 * FALSE if nothing limits that. */
gboolean balances_find_free(const json_t *balances, const char *project, double *minutes);

/* Asks the head which allowance leaves least to USER in PROJECT, and returns sentences that tell
 * why a job waits for it. They have no figures if the caller may not see those. */
char *balances_explain_wait(const Instance *instance, const char *user, const char *project);
