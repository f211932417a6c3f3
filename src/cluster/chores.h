/* The head's work on storage that takes long. The timer starts each in a process of its own when it
 * is due, and an administrator can run it at any time. */
#pragma once

#include "base/faults.h"
#include "cluster/instance.h"

typedef enum {
    CHORE_MEASURE, /* every five minutes: usage, and warnings */
    CHORE_REPAIR,  /* nightly: sets every quota again */
    CHORE_PURGE,   /* nightly */
    CHORE_BACKUP,  /* nightly */
    CHORE_TRIAL,   /* weekly, of the backups */
    CHORE_HEAD,    /* hourly: the head's backup of itself */
    CHORE_COPY,    /* every two minutes: keeps copies of that on other machines */
    CHORE_COUNT,
} Chore;

void chores_start_due(const Instance *instance, const Site *site);

/* For the process that was started so. NAME is the chore's. */
gboolean chores_run_named(const Instance *instance, const char *name, GError **error);

/* Waits for one that is under way, runs it and records the result. A purge takes AS_OF, unless that
 * is 0, for the present. */
gboolean chores_run(const Instance *instance, Chore chore, gint64 as_of, GPtrArray *said,
                    GError **error);

/* When it last ended well, or 0. Anyone on the head may ask. */
gint64 chores_last_success(const Instance *instance, Chore chore);

/* Adds a fault for each that has failed or is overdue, and for quotas that do not hold. Only root
 * learns the cause. It touches no mount. */
void chores_check(const Instance *instance, const Site *site, GPtrArray *faults);
