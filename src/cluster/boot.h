/* Starting an instance's services, each when those that it needs are ready. */
#pragma once

#include "cluster/instance.h"

/* Returns when this machine's part of the cluster can run jobs. Under a running supervisor it
 * starts only what is down. NOTES gets what the administrator should know. */
gboolean boot_services(const Instance *instance, const Site *site, GPtrArray *notes,
                       GError **error);

/* Fails, naming the package, unless every program that TARGET's role needs is installed. */
gboolean boot_check_programs(const Target *target, GError **error);
