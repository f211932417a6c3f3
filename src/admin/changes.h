/* What a new site file changes. Pure. */
#pragma once

#include "site/site.h"
#include "slurm/control.h"

/* Each setting that differs, by its place in the file, and then what follows for nodes and
 * partitions. As words. */
GPtrArray *changes_describe(const Site *before, const Site *after);

/* What the change does to JOB, or NULL if nothing. *IS_LOST tells whether Slurm would end it. */
char *changes_effect_on(const Site *before, const Site *after, const SlurmJob *job,
                        gboolean *is_lost);
