/* Making a census's users and groups resolve on this machine, through records under /run/userdb. */
#pragma once

#include "people/census.h"

#define USERDB_DIRECTORY "/run/userdb"

/* Leaves out whatever has a local account's or group's name or id, and a group that sudo knows.
 * Removes what it published before and no longer does; with a NULL CENSUS, everything. */
gboolean userdb_publish(const json_t *census, const Site *site, GError **error);

/* Adds a fault if somebody does not resolve, and one for each local account in a managed one's way.
 */
void userdb_check(const json_t *census, GPtrArray *faults);
