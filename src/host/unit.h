/* The one systemd unit that holds a real machine's services, and starts them at boot. */
#pragma once

#include "render/target.h"

gboolean unit_systemd_runs(void);

/* Fails if the unit is there for an instance other than the one in the directory ROOT. */
gboolean unit_check_free(const char *root, GError **error);

/* Writes and enables it, unless that was done. */
gboolean unit_install(const Target *target, GError **error);
gboolean unit_is_enabled(void);
gboolean unit_start(GError **error);

/* Ends running jobs too. */
gboolean unit_remove(GError **error);

/* In the unit's ExecStop command: asks systemd for five more minutes. Elsewhere it does nothing. */
void unit_extend_stop(void);
