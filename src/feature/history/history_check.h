/* This module is `tarn doctor`'s check of the history. */
#pragma once

#include "lib/base/faults.h"
#include "lib/state/instance.h"

/* Adds a fault if this machine's samples do not reach the history or, on the head, if that cannot
 * be read. */
void history_check(const Instance *instance, GPtrArray *faults);
