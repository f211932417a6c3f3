/* This module runs the head's long work. The monitor starts each task in a process of
 * its own when it is due, and an administrator can run it at any time. */
#pragma once

#include "lib/base/faults.h"
#include "lib/state/instance.h"

typedef enum {
    TASK_MEASURE,       /* every five minutes: usage, and warnings */
    TASK_REPAIR,        /* nightly: sets every quota again */
    TASK_PURGE,         /* nightly */
    TASK_BACKUP,        /* nightly */
    TASK_VERIFY_BACKUP, /* weekly, of the backups */
    TASK_HEAD,          /* hourly: the head's backup of itself */
    TASK_COPY,          /* every two minutes: keeps copies of that on other machines */
    TASK_SHARING,       /* every minute: hides what was moved next to a shared directory */
    TASK_REPORT,        /* nightly: mails last month's report to those who have not had it */
    TASK_COUNT,
} ScheduledTask;

/* These are the facts that decide whether a task is due. Times are in seconds since the epoch, and
 * 0 means never. */
typedef struct {
    gint64 now;
    gint64 last_night;   /* when the site's hour for nightly work last struck */
    gint64 wanted_since; /* when the cluster first had a use for the task */
    gint64 tried;        /* when the last run began */
    gint64 begun;        /* when the last run that succeeded began */
    gboolean has_backup; /* a backup has been begun, so that there is something to try restoring */
} ScheduleFacts;

/* Returns TRUE if TASK should start now. This function is pure. */
gboolean scheduled_tasks_is_due(ScheduledTask task, const ScheduleFacts *facts);

/* Starts each task that is due, in a process of its own. */
void scheduled_tasks_start_due(const Instance *instance, const Site *site);

/* Runs the task called NAME, unless its lock is held. The process that scheduled_tasks_start_due()
 * starts calls this. */
gboolean scheduled_tasks_run_named(const Instance *instance, const char *name, GError **error);

/* Waits for a run that is under way, then runs TASK and records the result. A purge takes AS_OF,
 * unless that is 0, for the present time. SAID gets the task's report. */
gboolean scheduled_tasks_run(const Instance *instance, ScheduledTask task, gint64 as_of,
                             GPtrArray *said, GError **error);

/* Returns when TASK last succeeded, or 0. Anyone on the head may ask. */
gint64 scheduled_tasks_last_success(const Instance *instance, ScheduledTask task);

/* Adds a fault for each task that has failed or is overdue, and for quotas that do not hold. Only
 * root learns the cause of a failure. This touches no mount. */
void scheduled_tasks_check(const Instance *instance, const Site *site, GPtrArray *faults);

/* Returns TRUE if the task's last run failed. */
gboolean scheduled_tasks_has_failed(const Instance *instance, ScheduledTask task);
