/* This module lists the partitions and resources that a form for a job or an app may offer the
 * caller. */
#pragma once

#include "lib/base/json_objects.h"
#include "lib/state/instance.h"

/* Returns {account, partitions}, where the account is the caller's default. A partition has its
 * name, the caller's accounts that it admits, whether it is the default, shared or whole_nodes,
 * max_seconds, max_seconds_by_account, gpu_types, and the most gpus, cores and megabytes of a job
 * on one node. The partitions that a job's time limit selects are listed as one, called "".
 *
 * Its gpu_choices are any whole GPU, which has the type "", and then each type of GPU and slice.
 * Each says whether it is a slice or shared, and has the most gpus, cores and megabytes, and the
 * default_cores and default_megabytes for one. Its without_gpus has the last four for a job without
 * GPUs. */
json_t *form_options_find(const Instance *instance, const Site *declared, GError **error);
