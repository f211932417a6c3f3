/* This module writes the tables of `tarn gpus`. GPUS are those of gpu_overview.h. */
#pragma once

#include "lib/base/json_objects.h"
#include "lib/base/terminal.h"

typedef struct {
    Terminal terminal;
    const char *user; /* whose jobs stand out */
    gint64 now;
} GpuViewer;

/* Appends a table with a row for each GPU, and one more for each further job on it. */
void gpu_tables_append_gpus(const GpuViewer *viewer, GString *out, const json_t *gpus);

/* Appends a table with a row for each node, and a character for each of its GPUs. */
void gpu_tables_append_nodes(const GpuViewer *viewer, GString *out, const json_t *gpus);

/* Appends a line that explains those characters. */
void gpu_tables_append_legend(const GpuViewer *viewer, GString *out, const json_t *gpus);

/* Returns SECONDS in at most two units, such as "2d3h", "1h5m" or "12m". */
char *gpu_tables_format_span(gint64 seconds);
