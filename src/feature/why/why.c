#include "feature/why/why.h"

#include "feature/recovery/lost_jobs.h"
#include "feature/why/array_state.h"
#include "feature/why/cron_entries.h"
#include "feature/why/endpoint_jobs.h"
#include "feature/why/explanation.h"
#include "feature/why/job_records.h"
#include "feature/why/output_files.h"
#include "lib/base/clock.h"
#include "lib/base/datetime.h"
#include "lib/base/error.h"
#include "lib/base/privilege.h"
#include "lib/base/reader.h"
#include "lib/base/text.h"
#include "lib/base/words.h"
#include "lib/slurm/arrays.h"
#include "lib/slurm/job_history.h"
#include "lib/slurm/typed_resources.h"

#include <string.h>
#include <unistd.h>

#define OWNER_TIMEOUT 100
#define ATTEMPTS_SHOWN 10

static void add_headline(const WhyContext *context, const json_t *attempt, gboolean went_wrong,
                         json_t *findings)
{
    const char *id = object_text(attempt, "id");
    const char *state = object_text(attempt, "state");
    const char *elapsed = explanation_duration(explanation_elapsed(context, attempt));
    const char *limit = explanation_duration(object_number(attempt, "limit"));
    if (explanation_is_active(attempt))
        explanation_add(findings, "state", "Job %s is running on %s, and has used %s of its %s.",
                        id, object_text(attempt, "hosts"), elapsed, limit);
    else if (!object_number(attempt, "start"))
        explanation_add(findings, "state", "Job %s %s, and %s.", id, explanation_ending(state),
                        object_flag(attempt, "ran_before")
                            ? "did not run again after it was requeued"
                            : "never ran");
    else
        explanation_add(
            findings, "state", "Job %s %s after %s of its %s, on %s%s", id,
            explanation_ending(state), elapsed, limit, object_text(attempt, "hosts"),
            went_wrong && g_str_equal(state, "COMPLETED") ? ", but something failed in it." : ".");
}

static void explain_earlier(const WhyContext *context, const json_t *attempts, size_t count,
                            json_t *findings)
{
    size_t first = count > ATTEMPTS_SHOWN ? count - ATTEMPTS_SHOWN : 0;
    if (first)
        explanation_add(findings, "attempt",
                        READER_ENDING("Attempts 1 to %zu are left out",
                                      "; 'sacct --duplicates' lists them.", "."),
                        first);
    for (size_t i = first; i < count; i++) {
        const json_t *attempt = json_array_get(attempts, i);
        g_autoptr(json_t) causes = json_array();
        ending_explain(context, attempt, FALSE, causes);
        const char *ending = explanation_ending(object_text(attempt, "state"));
        const char *cause = object_text(json_array_get(causes, 0), "text");
        if (object_number(attempt, "start"))
            explanation_add(findings, "attempt", "Attempt %zu %s after %s, on %s. %s", i + 1,
                            ending, explanation_duration(explanation_elapsed(context, attempt)),
                            object_text(attempt, "hosts"), cause);
        else
            explanation_add(findings, "attempt", "Attempt %zu %s, with no record of a start. %s",
                            i + 1, ending, cause);
    }
}

static void explain_one(const WhyContext *context, const json_t *attempts, const json_t *live,
                        json_t *findings)
{
    json_t *last = json_array_get(attempts, json_array_size(attempts) - 1);
    gboolean is_waiting = g_str_equal(object_text(live, "state"), "PENDING");
    if (is_waiting) {
        explanation_add(findings, "state", "Job %s is waiting in %s.", object_text(live, "id"),
                        object_text(live, "partition"));
        pending_reasons_explain(context, live, findings);
    } else if (!last && job_records_is_private(live)) {
        explanation_add(findings, "state",
                        "Job %s is %s. Only its owner, %s, and root are told more.",
                        object_text(live, "id"), explanation_state(object_text(live, "state")),
                        object_text(live, "user"));
    } else if (!last) {
        explanation_add(findings, "state", "Job %s is %s. Slurm's accounting does not know it yet.",
                        object_text(live, "id"), explanation_state(object_text(live, "state")));
    } else {
        g_autoptr(json_t) causes = json_array();
        ending_explain(context, last, explanation_is_own(last), causes);
        const char *kind = object_text(json_array_get(causes, 0), "kind");
        gboolean went_wrong = *kind && !g_str_equal(kind, EXPLANATION_TRACEBACK);
        json_object_set_new(last, "went_wrong", json_boolean(went_wrong));
        add_headline(context, last, went_wrong, findings);
        json_array_extend(findings, causes);
        if (object_number(last, "start"))
            resource_advice_explain(context, last, findings);
        if (!explanation_is_own(last) && object_flag(last, "is_batch"))
            explanation_add(findings, "note", "Only its owner is told what its output shows.");
    }
    explain_earlier(context, attempts,
                    json_array_size(attempts) -
                        (last && (!is_waiting || explanation_is_active(last))),
                    findings);
}

/* Adds the types of GPU or slice that JOB has, or that it names if it has not started. */
static void add_types(const WhyContext *context, const json_t *job, json_t *details)
{
    if (!object_number(job, "gpus") && !object_number(job, "slices"))
        return;
    g_autoptr(json_t) record = typed_resources_of_record(context->env, object_text(job, "id"));
    json_t *types = json_object_get(record, "given");
    if (!json_object_size(types))
        types = json_object_get(record, "named");
    if (json_object_size(types))
        json_object_set(details, "gpu_types", types);
}

static json_t *describe(const WhyContext *context, const json_t *job)
{
    json_t *details = json_object();
    for (const char *const *key =
             WORDS("name", "user", "account", "partition", "hosts", "directory");
         *key; key++) {
        g_autofree char *text = text_show(object_text(job, *key));
        if (*object_text(job, *key) && (object_number(job, "start") || !g_str_equal(*key, "hosts")))
            json_object_set_new(details, *key, json_string(text));
    }
    g_autofree char *output = output_path(job, "output");
    if (output)
        json_object_set_new(details, "output", json_string(explanation_keep(text_show(output))));
    for (const char *const *key = WORDS("submit", "start", "end"); *key; key++)
        if (object_number(job, *key) && json_object_get(job, "submit"))
            json_object_set_new(
                details, *key,
                json_string(explanation_keep(datetime_format_iso(object_number(job, *key)))));
    for (const char *const *key =
             WORDS("limit", "nodes", "cores", "megabytes", "gpus", "shards", "slices", "code");
         *key; key++)
        json_object_set(details, *key, json_object_get(job, *key));
    add_types(context, job, details);
    g_autoptr(json_t) gpus = explanation_gpus(context, job);
    if (object_number(gpus, "measured"))
        json_object_update_new(
            details, json_pack("{sI sO}", "gpu_busy_percent",
                               (json_int_t)(0.5 + 100.0 * (double)object_number(gpus, "busy") /
                                                      (double)object_number(gpus, "measured")),
                               "gpu_peak_bytes", json_object_get(gpus, "peak")));
    return details;
}

static json_t *explain(gpointer data, G_GNUC_UNUSED GError **error)
{
    JobRecords *known = data;
    job_records_add_use(known);
    history_correct_statuses(known->context.env, known->tasks);
    const json_t *attempts = json_object_iter_value(json_object_iter(known->tasks));
    const json_t *live = json_array_get(known->live, 0);
    const json_t *any = attempts ? explanation_last_of(attempts) : live;
    gboolean is_many = !strpbrk(known->job, "_+") && strpbrk(object_text(any, "id"), "_+") &&
                       (json_object_size(known->tasks) > 1 || json_array_size(known->live) > 1 ||
                        strchr(object_text(any, "id"), '['));
    json_t *findings = json_array();
    if (is_many)
        array_explain(known, findings);
    else if (!cron_entries_explain(&known->context, attempts, live, findings))
        explain_one(&known->context, attempts, live, findings);
    endpoint_jobs_explain(&known->context, any, findings);
    json_t *counts = is_many ? array_state_count_states(known) : NULL;
    const char *state = is_many ? arrays_overall_state(counts)
                                : object_text(explanation_is_active(live) ? live : any, "state");
    json_t *answer =
        json_pack("{ss ss? so* so so}", "job", known->job, "state", state, "tasks", counts,
                  "details", describe(&known->context, any), "findings", findings);
    job_records_forget_use(known);
    explanation_forget();
    return answer;
}

/* Puts the NOTICES of crash recovery, which Slurm cannot know of, before the findings in ANSWER.
 * Takes ownership of ANSWER, which is NULL for a lost job. */
static json_t *add_notices(const char *job, const GPtrArray *notices, json_t *answer)
{
    const LostJobNotice *first = lost_job_notice_list_first(notices);
    if (!answer && first)
        answer =
            json_pack("{ss ss s{ss ss} s[]}", "job", job, "state", "LOST", "details", "name",
                      explanation_keep(text_show(first->name)), "user", first->user, "findings");
    for (guint i = first ? MIN(notices->len, ATTEMPTS_SHOWN) : 0; i-- > 0;)
        json_array_insert_new(json_object_get(answer, "findings"), 0,
                              json_pack("{ss ss}", "kind", "forgotten", "text",
                                        explanation_keep(lost_jobs_explain(notices->pdata[i]))));
    explanation_forget();
    return answer;
}

json_t *why_explain(const Instance *instance, const char *job, GError **error)
{
    if (!job_records_check_id(job, error))
        return NULL;
    const LostJobsQuery query = {.job = job};
    g_autoptr(GPtrArray) notices = lost_jobs_ask(instance, &query, NULL);
    if (lost_jobs_is_lost(lost_job_notice_list_first(notices)))
        return add_notices(job, notices, NULL);
    g_autoptr(Site) site = instance_load_site(instance, error);
    if (!site)
        return NULL;
    g_auto(GStrv) env = instance_plain_environment(instance);
    JobRecords known = {.context = {instance, site, env, .now = 0}, .job = job};
    json_t *answer = NULL;
    g_autoptr(GError) failure = NULL;
    gboolean is_found = job_records_gather(&known, &failure);
    /* The controller may just have lost the job in a crash. The notices of a crash come seconds
     * later. */
    if (known.live && !json_array_size(known.live) && !job_records_have_ended(&known)) {
        g_autoptr(GError) pending = NULL;
        g_clear_pointer(&notices, g_ptr_array_unref);
        notices = lost_jobs_await(instance, &query, &pending);
        if (g_error_matches(pending, TARN_ERROR, TARN_ERROR_UNREACHABLE)) {
            g_clear_error(&failure);
            failure = g_steal_pointer(&pending);
            is_found = FALSE;
        }
    }
    gboolean is_lost = lost_jobs_is_lost(lost_job_notice_list_first(notices));
    if (!is_found && !is_lost)
        g_propagate_error(error, g_steal_pointer(&failure));
    if (is_found && !is_lost) {
        known.context.now = clock_now();
        uid_t owner = object_number(
            explanation_last_of(json_object_iter_value(json_object_iter(known.tasks))), "uid");
        if (geteuid() == 0 && owner)
            answer = privilege_call(owner, explain, &known, OWNER_TIMEOUT, error);
        else
            answer = explain(&known, error);
    }
    json_decref(known.live);
    json_decref(known.tasks);
    if (!answer && !is_lost)
        return NULL;
    return add_notices(job, notices, answer);
}

char *why_text(const json_t *answer)
{
    const json_t *findings = json_object_get(answer, "findings");
    GString *text = g_string_new(NULL);
    for (size_t i = 0; i < json_array_size(findings); i++) {
        const json_t *finding = json_array_get(findings, i);
        g_string_append_printf(text, "%s%s\n",
                               g_str_equal(object_text(finding, "kind"), "header") ? "  " : "",
                               object_text(finding, "text"));
    }
    return g_string_free(text, FALSE);
}

char *why_output_path(const json_t *attempt, const char *stream)
{
    static GMutex lock;
    g_autoptr(GMutexLocker) held = g_mutex_locker_new(&lock);
    char *path = output_path(attempt, stream);
    explanation_forget();
    return path;
}
