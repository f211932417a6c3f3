/* This module samples a node's GPUs. It is private to this folder. */
#pragma once

#include "feature/history/round.h"

/* Adds "gpus", with each GPU that the node is known to have. One that does not answer has no
 * figures. */
void gpu_sample_take(const Round *round);

/* Works out from their counters what the sample's GPUs did since the round before. */
void gpu_sample_follow_counters(const Round *round);
