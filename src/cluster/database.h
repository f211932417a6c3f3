/* MariaDB's data directory, which holds Slurm's accounting. It appears whole or not at all. */
#pragma once

#include "base/run.h"
#include "cluster/instance.h"

#define DATABASE_DIR "database"
#define DATABASE_DUMP "accounting.sql" /* below the instance, until it has been loaded */
#define DATABASE_REMEDY "run 'tarn head restore --history', which takes it from the last backup"

/* Starts making it, so that the caller can do other things meanwhile. *RUNNING stays NULL if it is
 * there. Fails for a shared cluster that has lost it. */
gboolean database_begin(const Instance *instance, Running **running, GError **error);
gboolean database_finish(const Instance *instance, Running *running, GError **error);

/* Writes the accounting as of one moment to the new file PATH, while it is in use. */
gboolean database_dump(const Instance *instance, const char *path, GError **error);

/* With MariaDB up and slurmdbd down: replaces the accounting with DATABASE_DUMP, if that is there.
 */
gboolean database_load(const Instance *instance, const Site *site, GError **error);
