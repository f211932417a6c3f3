/* Questions and orders to a running controller. ENV is the environment that reaches it. */
#pragma once

#include <glib.h>

typedef struct {
    char *name;
    char *state; /* as sinfo's long form, such as "idle", "drained" or "down*" */
    char *reason;
} SlurmNode;

typedef struct {
    guint running;
    guint pending;
} SlurmQueue;

/* An array of SlurmNode: one for each node, or for ONLY if that is not NULL. */
GPtrArray *slurm_list_nodes(char **env, const char *only, GError **error);

/* TRUE if the node's daemon has reported in; it may still be drained. */
gboolean slurm_node_is_registered(const SlurmNode *node);
gboolean slurm_node_takes_jobs(const SlurmNode *node);

gboolean slurm_count_jobs(char **env, SlurmQueue *queue, GError **error);

/* Until the controller restarts, lets no job start. Puts running batch jobs back in the queue,
 * cancels those that cannot be requeued, and waits until all have left their nodes. *MOVED gets
 * the number that were running. */
gboolean slurm_vacate(char **env, guint *moved, GError **error);
