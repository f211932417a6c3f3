/* From the store to the machines: the census, and all that is derived from it. */
#pragma once

#include "cluster/instance.h"
#include "people/census.h"

/* The one that was last saved on this machine; an empty one before the first. Only root can read
 * it. */
json_t *population_load(const Instance *instance, GError **error);
gboolean population_save(const Instance *instance, const json_t *census, GError **error);

/* Has the next count first tell the gate that its store is from a backup of the time MADE. If that
 * IS_WHOLE, with the queue, everybody gets a mail. */
gboolean population_expect_restore(const Instance *instance, gint64 made, gboolean is_whole,
                                   GError **error);

/* On the head, with the gate up: takes a new census and saves it. Fails, with nothing changed, if
 * SITE is not the one in force and lacks a project that has members. */
json_t *population_count(const Instance *instance, const Site *site, GPtrArray *notes,
                         GError **error);

/* What that would do, with nothing kept: the census "before" and "after", the "changes" and
 * "obstacles" among the projects as sentences, and the names of the projects that are "removed". */
json_t *population_preview(const Instance *instance, const Site *site, GError **error);

/* Gives this machine the users and groups of CENSUS, and ends the processes of those who are
 * disabled. */
gboolean population_publish(const Instance *instance, const Site *site, const json_t *census,
                            GPtrArray *notes, GError **error);

/* On the head, with Slurm up: directories, associations and budgets. */
gboolean population_provide(const Instance *instance, const Site *site, const json_t *census,
                            GPtrArray *notes, GError **error);

/* TRUE if that has left work for later. */
gboolean population_has_leavers(const Instance *instance);
