/* What administrators are told of without asking: nodes that take no jobs, disks that fill, and
 * chores that fail. The gate sends one message for each, and none again until it has been over. */
#pragma once

#include "base/object.h"
#include "cluster/instance.h"

/* The percentage in use of each of this machine's file systems that is nearly full, by its path.
 * With SITE, of the shared areas too. NULL if they do not answer. */
json_t *alerts_own_disks(const Instance *instance, const Site *site);

/* On the head: keeps that, from the member NAME. */
void alerts_note_disks(const Instance *instance, const char *name, const json_t *disks);

/* On the head: the arguments of the gate's "tick". */
json_t *alerts_gather(const Instance *instance, const Site *site);
