/* This module finds the failures that administrators are alerted to: services that are down or
 * hang, nodes that take no jobs, disks that fill or fail, GPUs in trouble, scheduled work that
 * fails, and a head that is gone. Each check goes on when the others fail, and none waits for the
 * machine's lock. */
#pragma once

#include "lib/base/json_objects.h"
#include "lib/state/instance.h"

/* Makes this machine's checks, and sends the alerts that are due. NOTES gets a line for each
 * failure. INSTANCE has no machine if machine.json is damaged, which is reported too. */
void alerts_round(const Instance *instance, GPtrArray *notes);

/* Records whether a round of the monitor has failed. */
void alerts_note_monitor(const Instance *instance, gboolean has_failed);

/* Returns the percentage in use of each of this machine's file systems that is nearly full, by its
 * path. With SITE, it looks at the state directory and the shared areas instead. Returns NULL if
 * the file systems do not answer. */
json_t *alerts_own_disks(const Instance *instance, const Site *site);

/* Keeps DISKS, which is the member NAME's result of alerts_own_disks(). This runs on the head. */
void alerts_note_disks(const Instance *instance, const char *name, const json_t *disks);
