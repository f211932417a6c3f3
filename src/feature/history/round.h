/* A Round is what the parts of the sampler share while they take one sample. It is private to this
 * folder. */
#pragma once

#include "lib/base/json_objects.h"
#include "lib/state/instance.h"

typedef struct {
    const Instance *instance;
    json_t *sample; /* as lib/history/ingest.h describes it */
    json_t *state;  /* lasts from one round to the next; each part has keys of its own */
    gint64 at;
    double uptime;
    double elapsed; /* seconds since the last round; 0 if that was long ago, or in another boot */
    gboolean is_first;
    gboolean is_new_boot;
    GPtrArray *notes;
} Round;

/* Adds an event of GPU, which is an element of the sample's "gpus", or of the node if that is NULL.
 */
void round_add_event(const Round *round, const json_t *gpu, const char *kind, const char *text);

/* Returns the sample's GPU that has the device file at the start of FILES, or NULL. */
json_t *round_find_gpu(const Round *round, const char *files);

/* Runs ARGV, which may get stuck in the kernel for good, and returns its output or NULL. While an
 * earlier run with the same NAME is stuck, it starts no other. ENV may be NULL. */
char *round_run(const Round *round, const char *name, const char *const *argv, char **env,
                guint timeout);

/* Returns {used, size, free} for a file system that has these numbers of blocks. */
json_t *round_describe_space(guint64 block_size, guint64 blocks, guint64 unused, guint64 available);
