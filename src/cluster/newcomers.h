/* On the head: giving machines' local accounts their place among the cluster's people. An account
 * with a person's name is that person. */
#pragma once

#include "people/accounts.h"
#include "render/target.h"

/* The local accounts of this machine that are people's, as person_list_to_json() makes them. */
json_t *newcomers_find(void);

/* Adds to TARGET's people those of CANDIDATES, from newcomers_find(), that it lacks. Each keeps
 * their ids if those are free in the cluster and on the head. Fails for a name that belongs to the
 * head's system; TARGET is then of no use. */
gboolean newcomers_admit(Target *target, const Site *site, const json_t *candidates,
                         GError **error);

/* Admits the head's own people whose home is already where the site has homes. */
void newcomers_admit_locals(Target *target, const Site *site);
