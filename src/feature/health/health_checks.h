/* This is the table of a machine's health checks. To add a check, add a row in health_checks.c, and
 * a row for each of its kinds of fault in docs/reference/health.md. A unit test compares the two.
 */
#pragma once

#include "lib/state/instance.h"

typedef enum {
    HEALTH_ON_ALL_MACHINES,
    HEALTH_ON_NODES,
    HEALTH_ON_GPU_NODES,
} HealthScope;

/* A fault drains its node, unless it costs only one GPU; see gpu_faults.h. These flags say what
 * else a check's faults do. */
typedef enum {
    HEALTH_DRAINS_ONLY = 0,
    /* slurmd does not start without its GPUs' device files. While there is such a fault, a boot or
     * a reconcile does not wait for slurmd, and leaves one that runs to finish its jobs. */
    HEALTH_BLOCKS_SLURMD = 1 << 0,
    /* The check compares the machine with the hardware that the site file declares, so `tarn apply`
     * also runs it against a new site file. */
    HEALTH_VETS_SITE_FILE = 1 << 1,
} HealthEffects;

typedef struct {
    const Instance *instance;
    const Site *site;
    const NodeGroup *group; /* NULL on a machine that is not a node */
} HealthContext;

typedef struct {
    const char *name;
    const char *const *kinds; /* of the faults that it reports; the list ends with NULL */
    void (*run)(const HealthContext *context, GPtrArray *faults);
    HealthScope scope;
    HealthEffects effects;
} HealthCheck;

/* The checks run in this order. The last row has no name. */
extern const HealthCheck health_checks[];

/* Returns TRUE if CHECK runs on a machine of GROUP, which is NULL unless the machine is a node. */
gboolean health_check_applies(const HealthCheck *check, const NodeGroup *group);

/* Returns TRUE if one of FAULTS is of a kind whose check has EFFECT. */
gboolean health_faults_have_effect(const GPtrArray *faults, HealthEffects effect);

/* Returns the bytes that must be free on a local disk of TOTAL bytes. That is 1 GB, or a fiftieth
 * of a small disk. */
guint64 health_least_free(guint64 total);

/* Adds a fault if the disk that holds PATH is full or cannot be written. */
void health_check_disk(const char *path, GPtrArray *faults);

/* Runs the tarn-gpu-probe command ARGS, and adds the faults that it prints. The probe is a process
 * of its own because the driver may hang it. */
void health_probe(const Instance *instance, const char *const *args, GPtrArray *faults);
