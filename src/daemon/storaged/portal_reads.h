/* These verbs ask Slurm for the portal server, from which the site's PrivateData hides the answers.
 * Making its account one of Slurm's operators would also let it change jobs and limits. */
#pragma once

#include "daemon/storaged/storaged_call.h"

/* These return the result of slurm_query_jobs() or slurm_query_nodes() as "rows". */
json_t *portal_reads_jobs(const StoragedCall *call, const void *data, GError **error);
json_t *portal_reads_nodes(const StoragedCall *call, const void *data, GError **error);

/* Returns the names of the partitions that are not up as "rows". */
json_t *portal_reads_closed(const StoragedCall *call, const void *data, GError **error);

/* Returns the result of gpu_overview_take(). */
json_t *portal_reads_gpus(const StoragedCall *call, const void *data, GError **error);
