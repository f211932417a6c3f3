/* Putting on disk what a start needs: directories, rendered files, programs and the key. */
#pragma once

#include "cluster/instance.h"

/* Safe under running services and jobs: each file is replaced atomically. */
gboolean generation_install(const Instance *instance, const Site *site, GError **error);

/* Removes what only a running instance needs. Its queue, history, logs and key stay. */
void generation_remove(const Instance *instance);
