/* Closing projects' directories to their former members on this machine, and telling them what that
 * has ended. See storage/revocation.h. */
#pragma once

#include "cluster/instance.h"

/* After each new census, and on the timer. The caller must have one thread. */
void former_members_shut_out(const Instance *instance, const Site *site, const json_t *census,
                             GPtrArray *notes);
