/* The s6 tree that runs an instance's services and restarts them when they die. */
#pragma once

#include "cluster/instance.h"
#include "render/render.h"

#include <sys/types.h>

/* Starts s6 with every service down. */
gboolean supervisor_start(const Instance *instance, GError **error);
gboolean supervisor_is_running(const Instance *instance);

/* Stops the services in order, then s6, then whatever else of INSTANCE is left. Safe to repeat. */
gboolean supervisor_stop(const Instance *instance, GError **error);

/* The plain environment, marked so that supervisor_stop() finds a process that has it. */
char **supervisor_environment(const Instance *instance);

gboolean supervisor_launch(const Instance *instance, Service service, GError **error);

/* Waits until SERVICE listens. If it exits or is late, the error names it and shows its log. */
gboolean supervisor_await(const Instance *instance, Service service, GError **error);

/* Turns ERROR into one that names SERVICE and shows its log. Returns FALSE. */
gboolean supervisor_blame(const Instance *instance, Service service, GError **error);

/* The service's process, or 0; and whether it listens. Any user may ask. */
pid_t supervisor_service_pid(const Instance *instance, Service service);
gboolean supervisor_service_is_ready(const Instance *instance, Service service);
