/* This module samples what the GPUs are doing now. A GPU is named by the number of its
 * /dev/nvidiaN. */
#pragma once

#include <glib.h>

#define SAMPLE_UNKNOWN (-1)

typedef struct {
    int percent;  /* of the last moments in which a kernel ran, or SAMPLE_UNKNOWN */
    guint64 used; /* bytes */
    guint64 size; /* 0 if it has no memory of its own */
    double watts; /* 0 if unknown */
} GpuSample;

typedef struct {
    guint pid;
    int percent;
    guint64 used;
} GpuProcess;

typedef struct Sampler Sampler;

/* Returns NULL without a working driver. A sampler holds the driver open until it is freed. */
Sampler *sampler_new(void);
void sampler_free(Sampler *sampler);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Sampler, sampler_free)

/* Returns TRUE for a GPU that takes its memory from the machine's. */
gboolean sampler_is_unified(const Sampler *sampler, guint gpu);

GpuSample sampler_read(const Sampler *sampler, guint gpu);

/* Returns an array of GpuProcess. With WANTS_RATES, each process's percent is its use since the
 * last such call. */
GArray *sampler_list(Sampler *sampler, guint gpu, gboolean wants_rates);
