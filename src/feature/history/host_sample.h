/* This module samples a machine's processors, memory, disks and network. It is private to this
 * folder. */
#pragma once

#include "feature/history/round.h"

/* Adds the node's figures and its "disks". ROOT comes before /proc and /sys, and is normally "". */
void host_sample_take(const Round *round, const char *root);
