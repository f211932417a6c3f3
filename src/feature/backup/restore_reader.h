/* This module is the privileged half of a restore. It has the repository's key, and passes on only
 * what one user could have read. */
#pragma once

#include "feature/backup/restic.h"
#include "lib/archive/access_rights.h"
#include "lib/users/user_directory.h"

#define RESTORE_READER_LISTED_MAX 10000

/* Writes PATH, which is absolute and canonical, to WRITER. It uses the newest backup that is no
 * later than AT and has PATH, also under a former name of its project in USER_DIRECTORY. Names in
 * the archive start below the area, and the directories above PATH come first.
 *
 * Returns when the backup was "made", the number of entries "withheld", and the number "lost" with
 * their "losses". If an earlier backup has files of the directory that this backup lacks, then
 * "earlier" has when it was "made" and the number of those "files".
 *
 * Without a WRITER, it only lists the directory PATH. It then returns "made", the times of all the
 * area's "backups", the "total" number of entries, and "entries" from snapshot_describe_nodes(). */
json_t *restore_reader_read(const Restic *restic, const Credentials *who, const char *path,
                            const UserDirectory *user_directory, gint64 at, ArchiveWriter *writer,
                            GError **error);
