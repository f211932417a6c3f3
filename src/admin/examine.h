/* All that `tarn doctor` looks at on one machine. It changes nothing in Slurm. */
#pragma once

#include "base/object.h"
#include "cluster/instance.h"

/* Its Slurm's "release", its tarn's "version", its bundle's "digest", its "boot", and whether it
 * is "settled". */
json_t *examine_describe(const Instance *instance);

/* The same, with its "faults". */
json_t *examine_machine(const Instance *instance, GError **error);
