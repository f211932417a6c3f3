/* What root does for the portal, behind the desk. */
#pragma once

#include "base/object.h"
#include "cluster/instance.h"

/* For the portal's front: starts a session as USER. Whoever controls the front can ask for that, so
 * root refuses a sudoer, and the operator, unless usher_admit() was lately called for them.
 * PREDECESSOR is NULL unless a session asks to be replaced. */
json_t *usher_start_session(const Instance *instance, const char *user, const char *predecessor,
                            GError **error);

/* USER, or root in their name, has asked for a link. */
json_t *usher_admit(const Instance *instance, const Site *site, const char *user, GError **error);

/* For the administrator ACTOR: ARGS has the "nodes", and "resume" or the "reason" for a drain. */
json_t *usher_set_nodes(const Instance *instance, const char *actor, const json_t *args,
                        GError **error);
