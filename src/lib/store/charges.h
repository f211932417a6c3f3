/* Keeps the record of usage in the table charges, which reports and budgets read. The caller holds
 * a transaction. Results name a project as it is called now, whatever its name was when a job ran.
 */
#pragma once

#include "lib/store/store.h"
#include "lib/users/limit_rule.h"

/* Answers a request with a new object. It has only the projects of VIEWER, unless that is NULL. */
typedef json_t *ChargesRequest(Store *store, const json_t *args, const char *viewer);

/* Stores whichever of these ARGS has:
 *
 *   sharing        jobs_per_gpu by partition, for the runs that start from now on
 *   first_sharing  jobs_per_gpu for all earlier runs; ignored once any sharing is on record
 *   rates          as gpu_rates_to_json() returns them, for the runs that start from now on
 *   first_rates    the same for all earlier runs; ignored once such are on record
 *   hardware       as capacity_record() takes it, from now on
 *   former_hardware  the same, for the moment before
 *   runs           as job_usage_read() returns them; one recorded as ended stays as it is
 *   until          the moment up to which all of Slurm's records are now in */
ChargesRequest charges_answer_record;

/* Updates the figures of the run of JOB that a row of gpu_runs, which BEGAN then, belongs to. */
void charges_note_measurement(Store *store, gint64 job, gint64 began);

/* Returns the moment up to which Slurm's records are in, which is 0 before the first reading. */
gint64 charges_recorded_until(Store *store);

/* Returns the moment up to which Slurm's records are in as "until", which is 0 before the first
 * reading. It also returns the number of "rows", up to the argument "most". */
ChargesRequest charges_answer_status;

/* Returns the moment up to which Slurm's records are in as "recorded", and:
 *
 *   rows     {project, user, month, and what usage_sum_to_json() gives} between the arguments
 *            "from" and "until". A run counts in the local month of its start, and its hours where
 *            they fall
 *   minutes  the weighted GPU minutes of each project in the argument "starts", since the moment
 *            there
 *   sums     the same for each {project, user, each_member, start} in the argument "spans", whose
 *            names are those of a LimitRule. For each member, it is an object by user name in lower
 *            case. A VIEWER gets none */
ChargesRequest charges_answer_totals;

/* Returns the weighted GPU minutes that count against RULE, which is on GPU hours, at NOW. USER
 * matters only if the rule is for each member. With "" for USER, that gives all members' sum. */
double charges_minutes_used(Store *store, const LimitRule *rule, const char *user, gint64 now);

/* Returns the same for the BUDGET of PROJECT, which is a rule for budget_at(). */
double charges_budget_used(Store *store, const char *project, const json_t *budget, gint64 now);
