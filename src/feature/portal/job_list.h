/* This module searches, sorts and pages the portal's lists of jobs. A list is an array in the form
 * of slurm_query_jobs(). */
#pragma once

#include "lib/http/http.h"

/* Returns JOBS with one row for each array, at the place of its first task. That row has the
 * array's number as its id, and the number of its tasks in each state under "states". */
json_t *job_list_join_arrays(const json_t *jobs);

/* Returns {total, jobs} for the page of JOBS that the call asks for. Unless ID is empty, only that
 * job's rows count. With ID or the argument "arrays", "tasks" has the number of jobs and array
 * tasks in each state, over all pages. */
json_t *job_list_page(const json_t *jobs, const HttpCall *call, const char *id, GError **error);
