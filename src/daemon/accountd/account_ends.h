/* Ends accounts, by hand or after their last day, and warns of that. Private to this folder. */
#pragma once

#include "daemon/accountd/call.h"

/* Disables the account NAME, and ends its sign-ins, tokens and requests. The caller audits it. */
void account_ends_disable(AccountdCall *call, const char *name);

/* Sets the last day of the account NAME to TEXT: a day, "never" or "default". The account ends or
 * opens again at once if that day says so. */
gboolean account_ends_set(AccountdCall *call, const char *name, const char *text, GError **error);

/* Says whether the students of the project NAME end with it. */
gboolean account_ends_follow_project(AccountdCall *call, const char *name, gboolean follows,
                                     GError **error);

/* Call this before NAME leaves PROJECT. An account that was to end with it still does. */
void account_ends_keep_course_end(AccountdCall *call, const char *name, const char *project);

/* Ends the accounts whose last day has passed, and sends the warnings that are due. */
void account_ends_tick(AccountdCall *call);
