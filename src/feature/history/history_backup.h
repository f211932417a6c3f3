/* This module puts the history into a backup of the head. */
#pragma once

#include "lib/state/instance.h"

/* Copies every day, and the newest of the finer points, into the directory STAGE. The rest of a
 * backup matters more, so a failure is only logged. */
void history_backup_stage(const Instance *instance, const char *stage);
