/* This module reads the accounts under which a user may submit, from the controller's memory. ENV
 * is the environment that reaches the controller. */
#pragma once

#include "lib/base/json_objects.h"

/* Returns an array of {account, minutes}, with USER's default account first. Closed accounts are
 * left out. "minutes" has what is left of each limit on the minutes of a resource, such as
 * "gres/gpu", when the running jobs have used their time. */
json_t *user_accounts_list(char **env, const char *user, GError **error);

/* Reads the same from what `scontrol --oneliner show assoc_mgr` has PRINTED. */
json_t *user_accounts_parse(const char *printed, const char *user);
