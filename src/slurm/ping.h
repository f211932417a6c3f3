/* Asking Slurm's daemons whether they are alive. ENV reaches Slurm. */
#pragma once

#include <glib.h>

/* Returns those of the nodes NAMES whose slurmd gives no authenticated answer within a few seconds,
 * as words and in the same order. */
GPtrArray *ping_list_silent_nodes(char **env, const GPtrArray *names);

/* Fails if this build of Slurm can ask only the local slurmd. The list above means nothing then. */
gboolean ping_check_build(char **env, GError **error);

/* TRUE if the controller answers within a few seconds. */
gboolean ping_controller(char **env);
