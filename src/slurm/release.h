/* Slurm's releases, named as in "22.05", and which of them work together. */
#pragma once

#include "base/faults.h"

/* The first release that TEXT names, or NULL. */
char *release_find(const char *text);

/* That of the commands on PATH; NULL if there are none. */
char *release_installed(void);

/* TRUE if a controller of the release OWN can read the state of OTHER, and talk to its daemons. */
gboolean release_accepts(const char *own, const char *other);

/* The newest release that accepts FROM, on the way to TO; NULL if none is known. */
const char *release_step(const char *from, const char *to);

/* Adds a fault unless a machine with the release OWN can work with a head that has HEAD. */
void release_check_member(const char *head, const char *own, GPtrArray *faults);
