/* Holding a user's logins to their share of the machine, and away from its GPUs. */
#pragma once

#include "render/target.h"

/* For a login that the process SSHD is about to start. With systemd this limits the user's slice,
 * which holds all their sessions and services. If that would harm what they already run, it limits
 * only the new session. An emulated machine gets control groups of tarn's own. ERROR must not be
 * NULL. */
gboolean caps_apply(const Site *site, const Target *target, uid_t uid, pid_t sshd, GError **error);

/* The same for a command that the caller is about to start. PREFIX gets the words to put first. */
gboolean caps_confine_command(const Site *site, const Target *target, uid_t uid, GPtrArray *prefix,
                              GError **error);

/* TRUE if the control group of version 2 in the directory GROUP has more tasks than a login may, or
 * more than MEMORY bytes that the kernel cannot drop. */
gboolean caps_is_exceeded(const char *group, guint64 memory);

void caps_lift(const Target *target);
