/* People's and projects' directories in the shared areas. None is ever removed. */
#pragma once

#include "people/census.h"
#include "render/target.h"

/* Makes the directory NAME in AREA, unless it is there. It appears whole: with its owner and MODE
 * and, if SKELETON is not NULL, the plain files from that directory. */
gboolean homes_make(const char *area, const char *name, uid_t uid, gid_t gid, mode_t mode,
                    const char *skeleton, GError **error);

/* For each person a home and a scratch directory; for each course one in the area "class"; for each
 * other project one in "project" or "depot". What fails goes into NOTES. */
void homes_update(const json_t *census, const Site *site, const Target *target, GPtrArray *notes);
