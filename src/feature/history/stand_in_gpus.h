/* This module makes up the readings of a rehearsal's stand-in GPUs. Their samples are labelled
 * "stand_in". It is private to this folder. */
#pragma once

#include "feature/history/round.h"
#include "lib/gpu/gpu_device.h"

/* This file sets readings, as {"all": {READINGS}, INDEX: {READINGS}}. A null makes one unknown. */
#define STAND_IN_GPUS_FILE "/run/tarn-stand-in-gpus.json"

/* Gives GPU the readings that DEVICE would have while it is idle. */
void stand_in_gpus_add_idle(json_t *gpu, const GpuDevice *device);

/* Labels the sample, makes the GPUs of its running jobs busy, and applies STAND_IN_GPUS_FILE. */
void stand_in_gpus_steer(const Round *round);
