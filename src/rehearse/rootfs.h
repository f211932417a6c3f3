/* The files of an emulated machine: the host's, under an overlay that lives in memory. */
#pragma once

#include "rehearse/plan.h"

#include <sys/types.h>

typedef struct {
    const char *dir; /* on the host: the site's shared areas, and each machine's own disks */
    const Site *site;
    const PlannedMachine *machine; /* NULL for the switch, which needs no files of its own */
    const GPtrArray *cgroups;
    const GArray *gpu_devices; /* of dev_t */
    const GPtrArray *plan;
} RootSpec;

/* The host directory that MACHINE sees as its state directory. */
char *rootfs_state_dir(const char *dir, const char *machine);

/* A MachineSetup that takes a RootSpec. */
gboolean rootfs_build(gconstpointer data, GError **error);

/* While a root is built: shows at PATH the directory SOURCE of the rehearsal's, made with MODE. */
gboolean rootfs_mount_from_host(const char *source, const char *path, int mode, GError **error);
