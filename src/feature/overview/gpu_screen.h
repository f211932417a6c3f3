/* This module writes the whole text of `tarn gpus`: the GPUs, their totals, who waits, and what the
 * viewer could start. */
#pragma once

#include "feature/overview/gpu_tables.h"

typedef struct {
    gboolean lists_each; /* there is a row for each GPU, however many they are */
    gboolean must_fit;   /* rows are left out rather than let the terminal scroll */
} GpuLayoutChoice;

/* OVERVIEW comes from gpu_overview_take_for(), and GPUS are those of its GPUs that are to be shown.
 */
char *gpu_screen_write(const GpuViewer *viewer, GpuLayoutChoice choice, const json_t *overview,
                       const json_t *gpus);
