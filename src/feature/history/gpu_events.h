/* This module finds what has happened to a node's GPUs since the last sample. It is private to this
 * folder. */
#pragma once

#include "feature/history/round.h"

/* Adds events for the GPUs that were tested or replaced. */
void gpu_events_add_changes(const Round *round);

/* Adds events for the kernel's new Xids, and each GPU's "xids" and "last_xid". Only an Xid that
 * asks for a reset or a reboot counts in "xids", since most others are a program's own fault. */
void gpu_events_add_xids(const Round *round);
