/* Holding a user's logins to their share of the machine, and away from its GPUs. */
#pragma once

#include "render/target.h"

/* For a login that the process SSHD is about to start. With systemd this limits the user's slice,
 * which holds all their sessions and services. An emulated machine gets control groups of tarn's
 * own. */
gboolean caps_apply(const Site *site, const Target *target, uid_t uid, pid_t sshd, GError **error);

void caps_lift(const Target *target);
