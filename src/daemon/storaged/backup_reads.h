/* This module lets a user read the backups, whose key only root has. */
#pragma once

#include "daemon/storaged/storaged_call.h"

/* Returns an object whose "backups" lists restic's snapshots. */
json_t *backup_reads_list(const StoragedCall *call, GError **error);

/* Sends what the user could have read of PATH, in the last backup before AT, as frames of a tar
 * stream. PATH is percent-encoded. */
json_t *backup_reads_send(const StoragedCall *call, const char *path, gint64 at, GError **error);

/* Lists the directory PATH instead, if the user could have done so. See restore_reader_read(). */
json_t *backup_reads_list_directory(const StoragedCall *call, const char *path, gint64 at,
                                    GError **error);
