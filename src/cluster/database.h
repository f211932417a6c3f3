/* Making MariaDB's data directory, once. It appears whole or not at all. */
#pragma once

#include "base/run.h"
#include "cluster/instance.h"

/* Starts the work, so that the caller can do other things meanwhile. *RUNNING stays NULL if there
 * is none to do. */
gboolean database_begin(const Instance *instance, Running **running, GError **error);
gboolean database_finish(const Instance *instance, Running *running, GError **error);
