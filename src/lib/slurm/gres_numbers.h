/* This module finds which device Slurm means by a number, as in SLURM_JOB_GPUS. Slurm counts a
 * node's lines of gres.conf for each resource by itself, and takes those of one type together. So a
 * GPU's number is not that of its device file where kinds alternate, or a GPU is closed or sliced.
 */
#pragma once

#include "lib/base/json_objects.h"

/* Returns a word for each of NODE's devices of the resource NAME in the text CONF, in the order of
 * Slurm's numbers. The word has the device's files, with commas between. CONF may be NULL. */
GPtrArray *gres_numbers_files(const char *conf, const char *node, const char *name);

/* Returns the same words as {TYPE: [FILES]}. */
json_t *gres_numbers_by_type(const char *conf, const char *node, const char *name);
