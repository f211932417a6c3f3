/* This module lists where the user keeps files, for the page Files and for apps. */
#pragma once

#include "lib/site/site.h"
#include "lib/state/machine.h"

typedef struct {
    const char *name; /* lasts as long as the Site */
    char *path;
    gboolean has_backups;
} UserPlace;

/* Returns an array of the UserPlaces that the user can read, with the home first. */
GArray *places_list(const Site *site, const Machine *machine);
