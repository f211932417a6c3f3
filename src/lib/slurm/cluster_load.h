/* This module asks the controller for the few figures that the history keeps. ENV is the
 * environment that reaches it. Each function returns NULL if it does not answer within seconds. */
#pragma once

#include "lib/base/json_objects.h"

/* Returns {NAME: {state, reason}}, with the resources that node_gres_add() adds. */
json_t *cluster_load_nodes(char **env);

/* Returns {running, waiting, wait_mean, wait_longest}. Each task of an array counts as a job. The
 * waits are those until NOW of the jobs that could start, and so leave out held and dependent ones.
 * *ROWS gets the number of lines that Slurm printed. */
json_t *cluster_load_queue(char **env, gint64 now, guint *rows);
