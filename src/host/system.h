/* Everything outside its state directory that a machine of a shared cluster gets from tarn. */
#pragma once

#include "render/target.h"

/* Fails if this machine has a Slurm that is not tarn's. */
gboolean system_check_no_slurm(GError **error);

/* Packages and service accounts, which stay for good. */
gboolean system_prepare(const Site *site, const Target *target, GError **error);

/* Names, logins, exports, mounts, Slurm's default configuration and the unit. Safe to repeat. */
gboolean system_configure(const Site *site, const Target *target, GPtrArray *notes, GError **error);

/* Undoes that, except for the unit, and withdraws the people. People's directories stay. */
void system_restore(const Target *target);

/* The part of system_configure() that follows the machine's own state too: mounts, the rules for
 * logins, and the secrets for mail. */
void system_refresh(const Site *site, const Target *target, GPtrArray *notes);
