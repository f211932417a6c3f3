#include "feature/why/job_records.h"

#include "feature/usage/gpu_use.h"
#include "lib/base/error.h"
#include "lib/base/reader.h"
#include "lib/base/wait.h"
#include "lib/rpc/client.h"
#include "lib/slurm/job_control.h"
#include "lib/slurm/job_history.h"
#include "lib/slurm/job_lookup.h"
#include "lib/slurm/job_queue.h"

#include <string.h>
#include <unistd.h>

#define CATCH_UP_TIMEOUT 15
#define METER_SECONDS 4 /* after a job's end, until its last figures have come */

gboolean job_records_check_id(const char *job, GError **error)
{
    if (jobs_is_id(job))
        return TRUE;
    return error_of_kind(error, TARN_ERROR_USAGE,
                         "name a job by its number, or a task of an array as in 12_3");
}

/* Groups ROWS by their value of KEY. If ONLY is not NULL, only that group is kept: one task has the
 * same number as its array, and asking Slurm for that task returns all of them. */
static json_t *group(const json_t *rows, const char *key, const char *only)
{
    json_t *groups = json_object();
    for (size_t i = 0; i < json_array_size(rows); i++) {
        json_t *row = json_array_get(rows, i);
        const json_t *value = json_object_get(row, key);
        g_autofree char *name = json_is_string(value)
                                    ? g_strdup(json_string_value(value))
                                    : g_strdup_printf("%u", (guint)json_integer_value(value));
        if (only && !g_str_equal(name, only))
            continue;
        object_append(groups, name, json_incref(row));
    }
    return groups;
}

gboolean job_records_is_private(const json_t *job)
{
    return geteuid() != 0 && !g_str_equal(object_text(job, "user"), g_get_user_name());
}

/* Returns TRUE if the accounting database is behind the controller. It learns of a job a few
 * seconds after the controller, and of a short job's end before the rest of its record. */
static gboolean lags(const JobRecords *known)
{
    for (size_t i = 0; i < json_array_size(known->live); i++) {
        const json_t *now = json_array_get(known->live, i);
        const json_t *last =
            explanation_last_of(json_object_get(known->tasks, object_text(now, "id")));
        const char *state = object_text(now, "state");
        if (!last && job_records_is_private(now))
            continue;
        if (g_str_equal(state, "COMPLETING") || (last && !*object_text(last, "directory")) ||
            (*object_text(now, "hosts") && !object_number(last, "start")) ||
            (!explanation_is_active(now) &&
             (last ? explanation_is_active(last) : !strchr(object_text(now, "id"), '_'))))
            return TRUE;
    }
    return FALSE;
}

/* Sets "is_requeued" in each attempt that another follows, or that waits to run again. Sets
 * "ran_before" in each that follows one which started. */
static void mark_requeued(const JobRecords *known)
{
    g_autoptr(json_t) live = group(known->live, "id", NULL);
    const char *id = NULL;
    json_t *attempts = NULL;
    json_object_foreach (known->tasks, id, attempts) {
        gboolean goes_on = explanation_is_active(explanation_last_of(json_object_get(live, id)));
        gboolean has_run = FALSE;
        for (size_t i = 0; i < json_array_size(attempts); i++) {
            json_t *attempt = json_array_get(attempts, i);
            json_object_set_new(attempt, "is_requeued",
                                json_boolean(goes_on || i + 1 < json_array_size(attempts)));
            json_object_set_new(attempt, "ran_before", json_boolean(has_run));
            has_run |= object_number(attempt, "start") > 0;
        }
    }
}

gboolean job_records_have_ended(const JobRecords *known)
{
    const char *id = NULL;
    json_t *attempts = NULL;
    json_object_foreach (known->tasks, id, attempts)
        if (explanation_is_active(explanation_last_of(attempts)))
            return FALSE;
    return json_object_size(known->tasks) > 0;
}

gboolean job_records_gather(JobRecords *known, GError **error)
{
    char **env = known->context.env;
    const char *only = strchr(known->job, '_') ? known->job : NULL;
    g_autoptr(GError) failure = NULL;
    for (Wait wait = wait_begin(CATCH_UP_TIMEOUT); wait_again(&wait);) {
        json_decref(known->live);
        json_decref(known->tasks);
        known->live = queue_list(env, known->job, NULL);
        g_autoptr(json_t) history = history_read(env, known->job, &failure);
        if (known->live)
            lookup_add_outputs(env, known->job, history);
        known->tasks = group(history, "id", only);
        mark_requeued(known);
        if (failure || !lags(known))
            break;
    }
    if (!known->live && !job_records_have_ended(known))
        return error_of_kind(error, TARN_ERROR_UNREACHABLE,
                             "Slurm's controller does not answer, so the state of job %s is "
                             "unknown; try again shortly",
                             known->job);
    if (json_array_size(known->live) || json_object_size(known->tasks))
        return TRUE;
    if (failure)
        return error_fail(error, "cannot ask Slurm about job %s: %s", known->job, failure->message);
    gboolean sees_all =
        geteuid() == 0 || !known->context.instance->machine->platform->has_other_users;
    return error_fail(
        error, READER_ENDING("there is no job %s%s", "; 'squeue --me' and 'sacct' list yours", ""),
        known->job,
        sees_all ? ""
                 : " in the queue or in your own history, and only its owner "
                   "and root see a job that has ended");
}

void job_records_add_use(JobRecords *known)
{
    WhyContext *context = &known->context;
    g_autoptr(json_t) numbers = json_array();
    gint64 newest = 0;
    const char *id = NULL;
    json_t *attempts = NULL;
    json_object_foreach (known->tasks, id, attempts) {
        const json_t *last = explanation_last_of(attempts);
        if (object_number(last, "gpus") || object_number(last, "shards")) {
            json_array_append(numbers, json_object_get(last, "number"));
            newest = MAX(newest, object_number(last, "end"));
        }
    }
    g_autoptr(json_t) rows = NULL;
    for (Wait wait = wait_begin(CLAMP(newest + METER_SECONDS - context->now, 0, METER_SECONDS));
         json_array_size(numbers) && wait_again(&wait);) {
        json_decref(rows);
        rows = gpu_use_of(context->instance, numbers);
        gboolean are_final = json_array_size(rows) >= json_array_size(numbers);
        for (size_t i = 0; i < json_array_size(rows); i++)
            are_final = are_final && object_number(json_array_get(rows, i), "has_ended");
        if (are_final)
            break;
    }
    context->runs = group(rows, "job", NULL);
    g_autoptr(json_t) refused = NULL;
    if (context->site->internet == INTERNET_ALLOW_LIST &&
        context->instance->machine->platform->manages_host)
        refused = rpc_accountd(context->instance, "net refused", NULL, NULL);
    context->refusals = group(refused, "job", NULL);
    context->scripts = json_object();
}

void job_records_forget_use(const JobRecords *known)
{
    json_decref(known->context.runs);
    json_decref(known->context.refusals);
    json_decref(known->context.scripts);
}
