/* This module answers the routes that describe, list and cancel the user's jobs. */
#include "daemon/session/session_parts.h"
#include "feature/apps/form_options.h"
#include "feature/portal/job_list.h"
#include "feature/recovery/lost_jobs.h"
#include "feature/why/why.h"
#include "lib/base/clock.h"
#include "lib/base/words.h"
#include "lib/rpc/client.h"
#include "lib/slurm/job_control.h"
#include "lib/slurm/job_lookup.h"
#include "lib/slurm/portal_queries.h"

#include <unistd.h>

#define HISTORY_DAYS 30
#define HISTORY_DAYS_MAX 366
#define WHY_TIMEOUT 180

json_t *user_jobs_find_own(const HttpCall *call, GError **error)
{
    const char *id = http_arg(call, "id");
    if (!jobs_is_id(id))
        return http_fail(error, TARN_ERROR_MISSING, "you have no job with that number");
    g_auto(GStrv) env = instance_plain_environment(session_instance(call));
    g_autoptr(json_t) job = lookup_job(env, id, error);
    if (job && object_number(job, "uid") != geteuid())
        return http_fail(error, TARN_ERROR_MISSING, "you have no job %s", id);
    return g_steal_pointer(&job);
}

/* Fails unless the call's job is the user's. A job of the user's that Slurm has lost passes too. */
static gboolean check_own_or_lost(const HttpCall *call, GError **error)
{
    const char *id = http_arg(call, "id");
    g_autoptr(GError) failure = NULL;
    g_autoptr(json_t) job = user_jobs_find_own(call, &failure);
    if (job)
        return TRUE;
    if (jobs_is_id(id) && failure->code == TARN_ERROR_MISSING) {
        g_autoptr(GPtrArray) notices =
            lost_jobs_await(session_instance(call), &(LostJobsQuery){.job = id}, error);
        if (!notices)
            return FALSE;
        const LostJobNotice *notice = lost_job_notice_list_first(notices);
        if (notice && (notice->kind == LOST_JOB_UNKNOWN || notice->uid == geteuid()))
            return TRUE;
    }
    g_propagate_error(error, g_steal_pointer(&failure));
    return FALSE;
}

json_t *user_jobs_describe(HttpCall *call, GError **error)
{
    if (!check_own_or_lost(call, error))
        return NULL;
    UserCommand why = {.argv = WORDS("tarn", "why", "--json", http_arg(call, "id")),
                       .timeout = WHY_TIMEOUT};
    return user_command_ask(session_instance(call), &why, error);
}

json_t *user_jobs_cancel(HttpCall *call, GError **error)
{
    g_autoptr(json_t) job = user_jobs_find_own(call, error);
    if (!job)
        return NULL;
    UserCommand cancel = {.argv = WORDS("scancel", "--quiet", http_arg(call, "id"))};
    if (!user_command_run(session_instance(call), &cancel, error))
        return NULL;
    return json_object();
}

json_t *user_jobs_release(HttpCall *call, GError **error)
{
    g_autoptr(json_t) job = user_jobs_find_own(call, error);
    if (!job)
        return NULL;
    UserCommand release = {.argv = WORDS("scontrol", "release", http_arg(call, "id"))};
    if (!user_command_run(session_instance(call), &release, error))
        return NULL;
    return json_object();
}

json_t *user_jobs_log(HttpCall *call, GError **error)
{
    g_autoptr(json_t) job = user_jobs_find_own(call, error);
    if (!job)
        return NULL;
    const char *stream = g_str_equal(http_arg(call, "stream"), "error") ? "error" : "output";
    g_autofree char *path = object_number(job, "start") ? why_output_path(job, stream) : NULL;
    if (!path)
        return http_fail(error, TARN_ERROR_MISSING,
                         "it has no output file: it has not started, or is no batch job");
    return api_paths_tail(call, path, error);
}

json_t *user_jobs_use(HttpCall *call, GError **error)
{
    g_autoptr(json_t) job = user_jobs_find_own(call, error);
    if (!job)
        return NULL;
    g_autofree char *number = g_strdup_printf("%" G_GINT64_FORMAT, object_number(job, "number"));
    return rpc_accountd(session_instance(call), "use", json_pack("{ss}", "id", number), error);
}

static json_t *list_history(const HttpCall *call, guint days, GError **error)
{
    const char *id = http_arg(call, "id");
    g_auto(GStrv) env = instance_plain_environment(session_instance(call));
    if (!*id)
        return slurm_query_history(env, g_get_user_name(), days, error);
    if (!jobs_is_id(id))
        return http_fail(error, TARN_ERROR_USAGE, "give 'id' as a job's number");
    return slurm_query_tasks(env, g_get_user_name(), id, error);
}

json_t *user_jobs_history(HttpCall *call, GError **error)
{
    gint64 days = http_number(call, "days", HISTORY_DAYS, HISTORY_DAYS_MAX, error);
    if (*error)
        return NULL;
    g_autoptr(json_t) jobs = list_history(call, days, error);
    if (!jobs)
        return NULL;
    gboolean joins = json_object_get(call->args, "arrays") && !*http_arg(call, "id");
    g_autoptr(json_t) rows = joins ? job_list_join_arrays(jobs) : json_incref(jobs);
    json_t *page = job_list_page(rows, call, "", error);
    json_object_set_new(page, "at", json_integer(clock_now()));
    return page;
}

json_t *user_jobs_offers(HttpCall *call, GError **error)
{
    g_autoptr(Site) site = instance_load_site(session_instance(call), error);
    if (!site)
        return NULL;
    return form_options_find(session_instance(call), site, error);
}
