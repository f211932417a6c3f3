/* The services' logs, which s6-log writes and rotates. */
#pragma once

#include "cluster/instance.h"

#define LOGS_CHORES "chores"

/* The names of the logs that INSTANCE has, as words. */
GPtrArray *logs_names(const Instance *instance);

char *logs_path(const Instance *instance, const char *name);

/* The last megabytes of the log of a service that has just ended, for its successor to call. */
GBytes *logs_recent(const Instance *instance, const char *name);

/* Starts the logs anew that s6-log does not write, once they are as large as its own get. */
void logs_rotate(const Instance *instance);

char *logs_tail(const Instance *instance, const char *name, guint lines, GError **error);
