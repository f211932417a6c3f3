/* This module manages MariaDB's data directory, which holds Slurm's accounting. The directory
 * appears whole or not at all. */
#pragma once

#include "lib/base/run.h"
#include "lib/state/instance.h"

#define DATABASE_TIMEOUT (12 * 3600) /* for a copy, a dump or a load */
#define DATABASE_REMEDY "run 'tarn head restore --history', which takes it from the last backup"

/* Returns TRUE if the data directory is of another series than the running program carries. */
gboolean database_is_foreign(const Instance *instance);

/* Starts making the data directory, so that the caller can do other things meanwhile. *RUNNING
 * stays NULL if the directory exists. Fails for a shared cluster that has lost it. */
gboolean database_begin(const Instance *instance, Running **running, GError **error);
gboolean database_finish(const Instance *instance, Running *running, GError **error);

/* Returns the moment by which COUNT jobs had ended since AFTER. Returns 0 if fewer have, or if the
 * database does not say. Slurm's commands cannot tell this without loading all those jobs. */
gint64 database_nth_job_end(const Instance *instance, const Site *site, gint64 after, guint count);

/* Writes the accounting as of one moment to the new file PATH, while it is in use. */
gboolean database_dump(const Instance *instance, const char *path, GError **error);

/* Writes the accounting to the new file PATH from the server at SOCKET, which may be of any series.
 * It runs the carried client as the caller. */
gboolean database_dump_server(const char *socket, const char *path, GError **error);

/* Replaces the accounting with DATABASE_DUMP, if that exists and slurmdbd is not converting it
 * already. MariaDB must be up. */
gboolean database_load(const Instance *instance, const Site *site, GError **error);
