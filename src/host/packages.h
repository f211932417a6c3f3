/* The distribution's packages that a machine's role needs. */
#pragma once

#include "render/target.h"

/* Those that are missing, as words. */
GPtrArray *packages_missing(const Site *site, const Target *target);

/* Fails, naming them, if any is missing. */
gboolean packages_check(const Site *site, const Target *target, GError **error);

/* Installs them, without starting or enabling a service of theirs. Needs root. */
gboolean packages_install(const Site *site, const Target *target, GError **error);
gboolean packages_add(const char *const *names, GError **error);

/* The release of Slurm that this machine has, or else would get; NULL if that is unknown. */
char *packages_slurm_release(void);
