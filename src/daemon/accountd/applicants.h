/* An applicant is a newcomer who has no account yet, and is known by a token that was mailed to
 * them. Private to this folder. */
#pragma once

#include "daemon/accountd/call.h"

/* Returns the row of applicants that TOKEN belongs to. */
const json_t *applicants_find(AccountdCall *call, const char *token, GError **error);

/* Forgets the applicants with the address EMAIL, which now has an account. Their tokens are then
 * known only to applicants_find_admitted(). */
void applicants_admit(AccountdCall *call, const char *email);

/* Returns the address of the admitted newcomer to whom TOKEN was mailed, or NULL. */
const char *applicants_find_admitted(AccountdCall *call, const char *token);

/* Gives the new account PERSON the password, the keys and the requests of a newcomer with its
 * address whose request waits. An APPLICANT_ID of 0 stands for their latest application. */
void applicants_take_over(AccountdCall *call, const json_t *person, gint64 applicant_id);
