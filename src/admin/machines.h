/* The administrator's orders to single machines. NAMES are words, from machines_choose(). */
#pragma once

#include "base/object.h"
#include "cluster/instance.h"

/* The machines that the host lists in LISTS name, as the site spells them. */
GPtrArray *machines_choose(const Site *site, const char *const *lists, GError **error);

/* As `tarn node list --json` prints it. */
json_t *machines_list(const Instance *instance, const Site *site, GError **error);

gboolean machines_check_nodes(const Target *target, const Site *site, const GPtrArray *names,
                              GError **error);

/* Fails, naming them, if jobs run on any of these. REMEDY ends the message. */
gboolean machines_check_idle(const Instance *instance, const Site *site, const GPtrArray *names,
                             const char *remedy, GError **error);

gboolean machines_drain(const Instance *instance, const GPtrArray *names, const char *reason,
                        GError **error);

/* Lifts any drain, and forgives Xid errors. A node that still has a fault drains itself again, and
 * this then fails. The caller holds the head's instance. */
gboolean machines_resume(const Instance *instance, const GPtrArray *names, GError **error);

/* The node's half of that. Returns its faults. */
json_t *machines_recheck(const Instance *instance, GError **error);

/* Takes idle members out of the cluster, and has them stop. The caller holds the head's instance.
 */
gboolean machines_remove(Instance *instance, Site *site, const GPtrArray *names, gboolean dry_run,
                         GPtrArray *notes, GError **error);

/* Lifts the drain that machines_remove() left on NAME. */
void machines_welcome_back(const Instance *instance, const char *name);
