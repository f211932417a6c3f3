/* The head's backups of itself. Each is a tar file, compressed with gzip, of its instance's
 * directory, with these changes:
 *
 *   backup.json      the "format", and the time at which it was "made"
 *   accounting.sql   in place of MariaDB's files
 *   outside/         the site file, the secrets that it names and sshd's keys, by their full paths
 */
#pragma once

#include "cluster/instance.h"

#define ARCHIVE_DIR "backups" /* below the state directory */
#define ARCHIVE_LATEST ARCHIVE_DIR "/latest.tar.gz"
#define ARCHIVE_OUTSIDE "outside"

/* FALSE for the parts of an instance's directory that no backup holds. */
gboolean archive_takes(const char *part);

/* Makes one while the cluster runs, deletes those that are past keeping, and gives its path. The
 * caller must not hold the instance. */
char *archive_make(const Instance *instance, const Site *site, GError **error);

/* Fills the new directory INTO from SOURCE: such a file, or a copy of a stopped head's state or
 * instance, which may be in a tar file. All of it becomes root's. Gives the backup's time, or 0. */
gint64 archive_unpack(const char *source, const char *into, GError **error);
