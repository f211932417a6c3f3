/* This module carries out the `tarn node` commands on single machines. NAMES is always an array of
 * words from node_admin_choose(). */
#pragma once

#include "lib/base/json_objects.h"
#include "lib/state/instance.h"

/* Returns the machines that the host lists in LISTS name, as the site spells them. */
GPtrArray *node_admin_choose(const Site *site, const char *const *lists, GError **error);

/* Returns the machines as `tarn node list --json` prints them. */
json_t *node_admin_list(const Instance *instance, const Site *site, GError **error);

gboolean node_admin_check_nodes(const Machine *machine, const Site *site, const GPtrArray *names,
                                GError **error);

/* Fails, naming the jobs, if any run on the machines in NAMES. REMEDY ends the message. */
gboolean node_admin_check_idle(const Instance *instance, const Site *site, const GPtrArray *names,
                               const char *remedy, GError **error);

gboolean node_admin_drain(const Instance *instance, const GPtrArray *names, const char *reason,
                          GError **error);

/* Lifts any drain, and forgives the Xid errors that drain a node. A node that still has a fault
 * drains itself again, and this then fails. The caller holds the head's instance. */
gboolean node_admin_resume(const Instance *instance, const GPtrArray *names, GError **error);

/* Does the node's half of node_admin_resume(). Returns the node's faults. */
json_t *node_admin_recheck(const Instance *instance, GError **error);

/* Takes idle members out of the cluster, and has them stop. The caller holds the head's instance.
 */
gboolean node_admin_remove(Instance *instance, Site *site, const GPtrArray *names, gboolean dry_run,
                           GPtrArray *notes, GError **error);

/* Lifts the drain that node_admin_remove() left on NAME. */
void node_admin_resume_rejoined(const Instance *instance, const char *name);
