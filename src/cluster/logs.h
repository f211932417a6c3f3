/* The services' logs, which s6-log writes and rotates. */
#pragma once

#include "cluster/instance.h"

#define LOGS_CHORES "chores"

/* The names of the logs that INSTANCE has, as words. */
GPtrArray *logs_names(const Instance *instance);

char *logs_path(const Instance *instance, const char *name);
char *logs_tail(const Instance *instance, const char *name, guint lines, GError **error);
