/* This module opens the history's database, and keeps it within its bounds. share/history has the
 * schema. On a shared cluster only accountd's user opens it.
 *
 * Everything is bounded by a number of rows and not by age, so a wrong clock erases nothing. */
#pragma once

#include "lib/store/store.h"

#define HISTORY_RESOLUTIONS 4
/* This is the start of the year 3000. Later times are refused, so that sums cannot overflow. */
#define HISTORY_TIME_MAX G_GINT64_CONSTANT(32503680000)

typedef struct {
    gint64 step;
    gint64 kept;
    gint64 since;
} HistoryResolution;

typedef struct {
    Store *store;
    HistoryResolution resolutions[HISTORY_RESOLUTIONS]; /* the finest first */
    gint64 now;
    gint64 stale_after;       /* the seconds after which a sample is no longer the present */
    const GPtrArray *members; /* of Member; NULL or empty where there is only one machine */
    const char *viewer;       /* the only user whose jobs may be shown; NULL for all */
} History;

/* Opens PATH, which it makes if need be, and begins a transaction. */
History *history_file_open(const char *path, gboolean writes, GError **error);
void history_file_close(History *history);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(History, history_file_close)

/* Deletes the oldest of whatever is past its bound. */
void history_file_expire(History *history);

/* Writes the new file COPY for a backup. It has every day of PATH, and up to ROWS of the newest
 * rows of each finer resolution and of the jobs' GPUs. */
gboolean history_file_copy(const char *path, const char *copy, gint64 rows, GError **error);
