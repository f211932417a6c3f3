/* This module says what a user's own limits leave of each partition, whatever is free there. */
#pragma once

#include "feature/overview/user_room.h"

/* Returns {name, project, max_seconds, obstacle} for each partition to which the user may submit a
 * job with one GPU. The project is the first of ACCOUNTS, as user_accounts_list() gives them, under
 * which such a job could start. If there is none, the obstacle is a clause that says why, and
 * otherwise it is null. ASKER needs its site, rules, started jobs and user. */
json_t *user_partitions_list(UserRequest asker, const json_t *accounts);
