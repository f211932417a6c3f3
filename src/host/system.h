/* Everything outside its state directory that a machine of a shared cluster gets from tarn. */
#pragma once

#include "render/target.h"

/* Fails if this machine has a Slurm that is not tarn's. */
gboolean system_check_no_slurm(GError **error);

/* Packages and service accounts, which stay for good. */
gboolean system_prepare(const Site *site, const Target *target, GError **error);

/* Names, people, exports, mounts, Slurm's default configuration and the unit. Safe to repeat. */
gboolean system_configure(const Site *site, const Target *target, GPtrArray *notes, GError **error);

/* Undoes that, except for the unit. People's directories stay. */
void system_restore(const Target *target);
