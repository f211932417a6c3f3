/* What the timer of a shared cluster's machine, share/service/rounds, does each time. */
#pragma once

#include "cluster/instance.h"

/* Finishes a boot or an interrupted change, follows the head, mounts what is missing, drains or
 * resumes this node, and moves reboots on. NOTES gets a line for each thing that is amiss; the
 * next round then comes sooner. */
void watch_round(const char *state, GPtrArray *notes);

/* The check before a job, for when the hook sees a change. Returns whether the node is fit. */
gboolean watch_check(const Instance *instance, const Site *site, GPtrArray *notes);
