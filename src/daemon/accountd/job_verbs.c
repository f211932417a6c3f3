/* These verbs are about jobs: their GPUs, their mail, and what their projects may still spend. */
#include "daemon/accountd/lookup.h"
#include "daemon/accountd/mail_compose.h"
#include "daemon/accountd/verbs.h"
#include "feature/usage/balances.h"
#include "lib/base/duration.h"
#include "lib/base/text.h"
#include "lib/store/gpu_runs.h"

#define MAILS_PER_HOUR 200

static const char *viewer(const AccountdCall *call)
{
    return call->is_administrator ? NULL : call->caller;
}

/* This is a node's report on one job. See gpu_runs_put(). */
typedef struct {
    gint64 job;
    const char *node;
    gint64 began;
    gint64 seen;
    const char *user;
    const char *project;
    gint64 nodes;
    gint64 gpus;
    gint64 unused;
    gint64 measured;
    gint64 busy;
    gint64 peak;
    gint64 size;
    gint64 idle;
    gint64 has_ended;
    gint64 held;
    gint64 allowed;
    gint64 warn_after;
    gint64 end_after;
    gint64 energy;
} GpuRunArgs;

const RpcField gpu_record_fields[] = {RPC_REQUIRED(GpuRunArgs, job),
                                      RPC_REQUIRED(GpuRunArgs, node),
                                      RPC_REQUIRED(GpuRunArgs, began),
                                      RPC_REQUIRED(GpuRunArgs, seen),
                                      RPC_REQUIRED(GpuRunArgs, user),
                                      RPC_REQUIRED(GpuRunArgs, project),
                                      RPC_REQUIRED(GpuRunArgs, nodes),
                                      RPC_REQUIRED(GpuRunArgs, gpus),
                                      RPC_REQUIRED(GpuRunArgs, unused),
                                      RPC_REQUIRED(GpuRunArgs, measured),
                                      RPC_REQUIRED(GpuRunArgs, busy),
                                      RPC_REQUIRED(GpuRunArgs, peak),
                                      RPC_REQUIRED(GpuRunArgs, size),
                                      RPC_REQUIRED(GpuRunArgs, idle),
                                      RPC_REQUIRED(GpuRunArgs, has_ended),
                                      RPC_REQUIRED(GpuRunArgs, held),
                                      RPC_REQUIRED(GpuRunArgs, allowed),
                                      RPC_REQUIRED(GpuRunArgs, warn_after),
                                      RPC_REQUIRED(GpuRunArgs, end_after),
                                      RPC_OPTIONAL(GpuRunArgs, energy),
                                      RPC_END(GpuRunArgs)};

gboolean jobs_record(AccountdCall *call, G_GNUC_UNUSED GError **error)
{
    const GpuRunArgs *args = call->args;
    call->result = gpu_runs_put(call->store, call->json_args, call->now);
    const json_t *person = lookup_person(call, args->user, NULL);
    if (!*object_text(call->result, "verdict") || object_flag(call->result, "repeated") || !person)
        return TRUE;
    if (!call_attempt(call, "mails about jobs", object_text(person, "name"), MAILS_PER_HOUR, NULL))
        return TRUE;
    g_autofree char *job = g_strdup_printf("%u", (guint)args->job);
    g_autofree char *idle = duration_format(object_number(call->result, "idle"));
    g_autofree char *limit = duration_format(args->end_after);
    g_autofree char *warning = g_strdup_printf(" At %s, it will be ended.", limit);
    gboolean ends = g_str_equal(object_text(call->result, "verdict"), "end");
    mail_compose_write(call, object_text(person, "email"), "idle",
                       WORDS("JOB", job, "IDLE", idle, "CONSEQUENCE",
                             ends              ? " It was ended for that."
                             : args->end_after ? warning
                                               : ""));
    return TRUE;
}

typedef struct {
    RpcArray jobs;
} GpuRunsArgs;

const RpcField gpu_runs_fields[] = {RPC_REQUIRED(GpuRunsArgs, jobs), RPC_END(GpuRunsArgs)};

gboolean jobs_runs(AccountdCall *call, G_GNUC_UNUSED GError **error)
{
    const GpuRunsArgs *args = call->args;
    return call_set_result(call, gpu_runs_of(call->store, args->jobs.items, viewer(call)));
}

typedef struct {
    const char *user;
} BalancesArgs;

const RpcField balances_fields[] = {RPC_OPTIONAL(BalancesArgs, user), RPC_END(BalancesArgs)};

/* Only an administrator gets another user's balances. */
gboolean jobs_balances(AccountdCall *call, G_GNUC_UNUSED GError **error)
{
    const BalancesArgs *args = call->args;
    const char *user = args->user && *args->user ? args->user : call->caller;
    if (!call->is_administrator && !g_str_equal(user, call->caller)) {
        call->result = json_object();
        return TRUE;
    }
    const json_t *places =
        store_rows(call->store, "SELECT project FROM places WHERE person = ?", TEXT(user));
    call->result = balances_of_user(call->instance, user, places);
    return TRUE;
}

typedef struct {
    const char *user;
    const char *job;
    const char *subject;
    const char *text;
} JobMailArgs;

const RpcField job_mail_fields[] = {RPC_REQUIRED(JobMailArgs, user), RPC_OPTIONAL(JobMailArgs, job),
                                    RPC_REQUIRED(JobMailArgs, subject),
                                    RPC_OPTIONAL(JobMailArgs, text), RPC_END(JobMailArgs)};

/* Mails only the owner's own address, whatever --mail-user says. Otherwise any job could mail
 * anyone. */
gboolean jobs_mail(AccountdCall *call, GError **error)
{
    const JobMailArgs *args = call->args;
    const json_t *person = lookup_person(call, args->user, error);
    if (!person)
        return FALSE;
    if (!call_attempt(call, "mails about jobs", object_text(person, "name"), MAILS_PER_HOUR, error))
        return FALSE;
    const char *subject = args->subject;
    const char *text = args->text;
    mail_compose_write(
        call, object_text(person, "email"), "job",
        WORDS("SUBJECT",
              text_is_line(subject, CALL_TEXT_MAX) ? subject
                                                   : "A job of yours has changed its state",
              "TEXT", text_is_prose(text, CALL_TEXT_MAX) ? text : "", "JOB", args->job));
    return TRUE;
}

typedef struct {
    const char *user;
    const char *list;
} JobLossArgs;

const RpcField job_loss_fields[] = {RPC_REQUIRED(JobLossArgs, user),
                                    RPC_REQUIRED(JobLossArgs, list), RPC_END(JobLossArgs)};

gboolean jobs_tell_of_loss(AccountdCall *call, G_GNUC_UNUSED GError **error)
{
    const JobLossArgs *args = call->args;
    mail_compose_write(call, object_text(lookup_person(call, args->user, NULL), "email"), "loss",
                       WORDS("LIST", args->list));
    call->result = json_object();
    return TRUE;
}

typedef struct {
    RpcArray points;
} UseRecordArgs;

const RpcField use_record_fields[] = {RPC_REQUIRED(UseRecordArgs, points), RPC_END(UseRecordArgs)};

typedef struct {
    const char *job;
    const char *user;
    gint64 milliseconds;
    gint64 bytes;
} UsePoint;

static const RpcField point_fields[] = {RPC_REQUIRED(UsePoint, job), RPC_REQUIRED(UsePoint, user),
                                        RPC_REQUIRED(UsePoint, milliseconds),
                                        RPC_REQUIRED(UsePoint, bytes), RPC_END(UsePoint)};

gboolean jobs_record_use(AccountdCall *call, GError **error)
{
    const UseRecordArgs *args = call->args;
    if (!call_check_records(args->points, point_fields, error))
        return FALSE;
    g_autofree char *points = json_dumps(args->points.items, JSON_COMPACT);
    gpu_runs_forget_points(call->store, call->now);
    store_run(call->store,
              "INSERT OR IGNORE INTO use_points SELECT json_extract(value, '$.job'), ?, '', "
              "json_extract(value, '$.user'), json_extract(value, '$.milliseconds'), 0, "
              "json_extract(value, '$.bytes') FROM json_each(?)",
              NUMBER(call->now), TEXT(points));
    return TRUE;
}

typedef struct {
    const char *id;
} UseArgs;

const RpcField use_fields[] = {RPC_REQUIRED(UseArgs, id), RPC_END(UseArgs)};

/* Each row has the rate since the row before it. The count of CPU time falls when a step ends. */
gboolean jobs_use(AccountdCall *call, G_GNUC_UNUSED GError **error)
{
    const UseArgs *args = call->args;
    gint64 job = text_number(args->id);
    call->result = json_pack(
        "{sO sO}", "cpu",
        store_rows(
            call->store,
            "SELECT at, bytes, iif(work >= lag(work) OVER w, (work - lag(work) OVER w) / (at - "
            "lag(at) OVER w), NULL) AS millicores"
            " FROM use_points WHERE job = ? AND person = ? AND node = '' WINDOW w AS (ORDER BY at)",
            NUMBER(job), TEXT(call->caller)),
        "gpu",
        store_rows(call->store,
                   "SELECT at, node, bytes AS peak_bytes, min(100, abs(100 * (work - lag(work, 1, "
                   "0) OVER w) / nullif(measured - lag(measured, 1, 0) OVER w, 0))) AS percent"
                   " FROM use_points WHERE job = ? AND person = ? AND node != '' WINDOW w AS "
                   "(PARTITION BY node ORDER BY at)",
                   NUMBER(job), TEXT(call->caller)));
    return TRUE;
}
