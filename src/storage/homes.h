/* People's and projects' directories in the shared areas. None is ever removed. */
#pragma once

#include "storage/estate.h"
#include "storage/volume.h"

/* Makes the directory NAME in AREA, whose VOLUME that is, unless it is there. It appears whole:
 * with its owner and MODE and, if SKELETON is not NULL, the plain files from that directory. */
gboolean homes_make(const Volume *volume, const char *area, const char *name, uid_t uid, gid_t gid,
                    mode_t mode, const char *skeleton, GError **error);

/* Makes each holding of a person or an open project. What fails goes into NOTES. */
void homes_update(const Estate *estate, GPtrArray *notes);

/* Closes a person's directory to others, or gives a project's its default ACL. FALSE if the
 * directory is not there. */
gboolean homes_guard(const Holding *holding, GPtrArray *notes);
