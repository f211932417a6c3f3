/* The conversion of the accounting database, which MariaDB and slurmdbd do at their first start
 * after an upgrade or a restore. It happens before they listen, can take hours, and leaves the
 * tables unusable if it is cut short. */
#pragma once

#include "cluster/instance.h"

/* The exit status of a daemon that conversion_check_release() kept from starting. The services'
 * finish script pauses after it. */
#define CONVERSION_REFUSED 78

/* Records that the next start may convert the database. The record survives a reboot, and stays
 * until conversion_finish(). */
gboolean conversion_expect(const Instance *instance, GError **error);
gboolean conversion_is_expected(const Instance *instance);
void conversion_finish(const Instance *instance);

/* Fails unless the installed Slurm is of the release that last ran on TARGET's state. Another
 * release would convert that state for good, with no backup. */
gboolean conversion_check_release(const Target *target, GError **error);
