/* Putting on disk what a start needs: directories, rendered files, the key and the people. */
#pragma once

#include "cluster/instance.h"

/* Nothing of INSTANCE may be running. */
gboolean generation_install(const Instance *instance, const Site *site, GError **error);

/* Removes what only a running instance needs. Its queue, history, logs and key stay. */
void generation_remove(const Instance *instance);
