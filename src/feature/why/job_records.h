/* This module gathers what the controller, the accounting and tarn's own records know of a job. It
 * is private to this folder. */
#pragma once

#include "feature/why/explanation.h"

/* Fails unless JOB has the form of a job's id. */
gboolean job_records_check_id(const char *job, GError **error);

/* Sets "live" and "tasks" in KNOWN, which the caller frees also after a failure. It waits some
 * seconds for an accounting that is behind the controller. */
gboolean job_records_gather(JobRecords *known, GError **error);

/* Sets the "runs", "refusals" and "scripts" of KNOWN's context, until job_records_forget_use(). */
void job_records_add_use(JobRecords *known);
void job_records_forget_use(const JobRecords *known);

/* Returns TRUE if the accounting database has the end of every task. */
gboolean job_records_have_ended(const JobRecords *known);

/* Slurm's accounting shows a job only to its owner and root. JOB comes from queue_list(). */
gboolean job_records_is_private(const json_t *job);
