/* The purge of all trees, on the head. Root keeps who was warned of what, and each tree's work is
 * done by a process of its holder's. */
#pragma once

#include "cluster/instance.h"
#include "storage/estate.h"

/* Records jumps of the clock. To be called at least hourly. */
void purging_watch_clock(const Target *target);

/* Records which areas are not purged though the site file asks for it, and why. */
void purging_note_objections(const Estate *estate);

/* That reason as a clause, or NULL. It touches no mount. */
char *purging_objection(const Target *target, const StorageArea *area);

/* Warns, moves what is due to the trash, and deletes what has had its grace. */
gboolean purging_act(const Instance *instance, const Estate *estate, gint64 as_of, GPtrArray *said,
                     GError **error);

/* Changes nothing. Gives the "units" of purge_tree(), each with its "tree", and "notes": of USER
 * and their projects, or of all for NULL. UNTIL may be 0. */
json_t *purging_foresee(const Instance *instance, const Estate *estate, const char *user,
                        gint64 until, GError **error);
