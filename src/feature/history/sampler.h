/* This module takes a machine's samples for the history. Each round is a new process, and only
 * tarn-gpu-probe opens the GPUs' driver, for a moment. */
#pragma once

#include "lib/state/instance.h"

/* Takes one sample, and delivers it if that is due. It adds what goes wrong to NOTES. */
void sampler_round(const Instance *instance, GPtrArray *notes);

/* Returns why this machine's samples do not reach the history, or NULL if they do, or if only a few
 * wait. Only the sampler's own user can tell. */
char *sampler_find_problem(const Instance *instance);
