/* The privileged half of a restore: it has the key, and passes on what one user could have read. */
#pragma once

#include "storage/restic.h"
#include "storage/rights.h"

/* Writes PATH, which is absolute and canonical, from the newest backup that is no later than AT and
 * has it. Names in the archive start below the area, and the directories above PATH come first.
 * Gives when the backup was "made", and the number of entries "withheld". */
json_t *reader_send(const Restic *restic, const Credentials *who, const char *path, gint64 at,
                    ArchiveWriter *writer, GError **error);
