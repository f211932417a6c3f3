/* Putting newly installed packages to work, under running jobs. */
#pragma once

#include "cluster/instance.h"

typedef struct {
    gboolean dry_run;
    gboolean new_history; /* leave the queue and the history in the backup, and start without */
} UpgradeOptions;

/* On the head: checks that Slurm allows the step, backs the state up, and restarts the database,
 * slurmdbd, the controller and then the members. On a member: restarts its services. The caller
 * holds the instance. REPORT gets what is done, or would be. */
gboolean upgrade_machine(Instance *instance, UpgradeOptions options, GPtrArray *report,
                         GPtrArray *notes, GError **error);
