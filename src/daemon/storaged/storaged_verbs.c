#include "daemon/storaged/storaged_verbs.h"

#include "daemon/storaged/backup_reads.h"
#include "daemon/storaged/portal_reads.h"
#include "daemon/storaged/session_launcher.h"
#include "daemon/storaged/share_verbs.h"
#include "daemon/storaged/storaged_access.h"
#include "daemon/storaged/storaged_call.h"
#include "feature/guide/guide.h"
#include "feature/purge/purge_run.h"
#include "feature/recovery/lost_jobs.h"
#include "feature/storage/disk_usage.h"
#include "feature/usage/charging.h"
#include "feature/why/why.h"
#include "lib/base/error.h"
#include "lib/base/reader.h"
#include "lib/rpc/arguments.h"
#include "lib/rpc/server.h"
#include "lib/slurm/portal_queries.h"
#include "lib/state/user_directory_file.h"

#include <pwd.h>
#include <unistd.h>

#define LATEST_MOMENT ((gint64)1 << 40)

typedef struct {
    const char *user;
    gboolean all;
} QuotaArgs;

static const RpcField quota_fields[] = {
    RPC_OPTIONAL(QuotaArgs, user),
    RPC_OPTIONAL(QuotaArgs, all),
    RPC_END(QuotaArgs),
};

static json_t *quota(const StoragedCall *call, const void *data, GError **error)
{
    const QuotaArgs *args = data;
    const char *user = *args->user ? args->user : call->user->name;
    gboolean wants_all = args->all || (call->user->uid == 0 && !*args->user);
    gboolean is_own = !wants_all && g_str_equal(user, call->user->name);
    if (!is_own && !call->is_administrator) {
        g_set_error(error, TARN_ERROR, TARN_ERROR_DENIED,
                    "only an administrator sees others' usage");
        return NULL;
    }
    if (!wants_all && !user_directory_person(call->storage.user_directory, user)) {
        error_set(error, READER_ENDING("that is no user of the cluster",
                                       "; 'tarn user list' shows them", ""));
        return NULL;
    }
    return json_pack("{so}", "rows",
                     disk_usage_report(&call->storage, wants_all ? NULL : user, error));
}

typedef struct {
    gint64 until;
} PurgeArgs;

static const RpcField purge_fields[] = {
    RPC_REQUIRED(PurgeArgs, until),
    RPC_END(PurgeArgs),
};

/* Lists what the purge would remove by the given time. */
static json_t *purge(const StoragedCall *call, const void *data, GError **error)
{
    const PurgeArgs *args = data;
    files_autoclose int lock = storaged_lock_user(call, error);
    if (lock < 0)
        return NULL;
    const char *user = call->user->uid == 0 ? NULL : call->user->name;
    return purge_run_preview(call->instance, &call->storage, user,
                             CLAMP(args->until, 0, LATEST_MOMENT), error);
}

static json_t *list_backups(const StoragedCall *call, G_GNUC_UNUSED const void *data,
                            GError **error)
{
    return backup_reads_list(call, error);
}

typedef struct {
    const char *path;
    gint64 at;
} RestoreArgs;

static const RpcField restore_fields[] = {
    RPC_REQUIRED(RestoreArgs, path),
    RPC_REQUIRED(RestoreArgs, at),
    RPC_END(RestoreArgs),
};

static json_t *restore(const StoragedCall *call, const void *data, GError **error)
{
    const RestoreArgs *args = data;
    return backup_reads_send(call, args->path, args->at, error);
}

static json_t *list_directory(const StoragedCall *call, const void *data, GError **error)
{
    const RestoreArgs *args = data;
    return backup_reads_list_directory(call, args->path, args->at, error);
}

static json_t *update_usage(const StoragedCall *call, G_GNUC_UNUSED const void *data,
                            GError **error)
{
    if (!charging_update(call->instance, error))
        return NULL;
    return json_object();
}

static json_t *guide(const StoragedCall *call, G_GNUC_UNUSED const void *data, GError **error)
{
    return guide_extras(call->instance, call->storage.site, error);
}

typedef struct {
    const char *job;
    const char *again;
    gboolean whole;
} LostJobsArgs;

static const RpcField lost_jobs_fields[] = {
    RPC_OPTIONAL(LostJobsArgs, job),
    RPC_OPTIONAL(LostJobsArgs, again),
    RPC_OPTIONAL(LostJobsArgs, whole),
    RPC_END(LostJobsArgs),
};

static json_t *lost_jobs(const StoragedCall *call, const void *data, GError **error)
{
    const LostJobsArgs *args = data;
    return lost_jobs_answer(call->instance, call->user->uid,
                            &(LostJobsQuery){args->job, args->again, args->whole}, error);
}

typedef struct {
    const char *user;
} AllowSessionArgs;

static const RpcField allow_session_fields[] = {
    RPC_OPTIONAL(AllowSessionArgs, user),
    RPC_END(AllowSessionArgs),
};

static json_t *allow_session(const StoragedCall *call, const void *data, GError **error)
{
    const AllowSessionArgs *args = data;
    const char *user = call->user->name;
    if (call->user->uid == 0) {
        user = *args->user ? args->user : USER_OPERATOR;
    } else if (!user_directory_person(call->storage.user_directory, user)) {
        g_set_error(error, TARN_ERROR, TARN_ERROR_DENIED,
                    "only root can prolong this account's sign-in");
        return NULL;
    }
    return session_launcher_allow(call->instance, call->storage.site, user, error);
}

typedef struct {
    const char *user;
} SessionArgs;

static const RpcField session_fields[] = {
    RPC_REQUIRED(SessionArgs, user),
    RPC_END(SessionArgs),
};

static json_t *start_session(const StoragedCall *call, const void *data, GError **error)
{
    const SessionArgs *args = data;
    return session_launcher_start_session(call->instance, args->user, NULL, error);
}

static json_t *start_supervisor(const StoragedCall *call, const void *data, GError **error)
{
    const SessionArgs *args = data;
    return session_launcher_start_supervisor(call->instance, args->user, error);
}

typedef struct {
    const char *predecessor;
} RenewArgs;

static const RpcField renew_fields[] = {
    RPC_REQUIRED(RenewArgs, predecessor),
    RPC_END(RenewArgs),
};

static json_t *renew_session(const StoragedCall *call, const void *data, GError **error)
{
    const RenewArgs *args = data;
    if (!call->instance->machine->portal_port || !g_uuid_string_is_valid(args->predecessor)) {
        g_set_error(error, TARN_ERROR, TARN_ERROR_DENIED,
                    "only a session of the portal asks for that");
        return NULL;
    }
    return session_launcher_start_session(call->instance, call->user->name, args->predecessor,
                                          error);
}

typedef struct {
    const char *nodes;
    const char *reason;
    gboolean resume;
} NodesArgs;

static const RpcField nodes_fields[] = {
    RPC_REQUIRED(NodesArgs, nodes),
    RPC_OPTIONAL(NodesArgs, reason),
    RPC_REQUIRED(NodesArgs, resume),
    RPC_END(NodesArgs),
};

static json_t *set_nodes(const StoragedCall *call, const void *data, GError **error)
{
    const NodesArgs *args = data;
    return session_launcher_set_nodes(call->instance, call->user->name, args->nodes, args->reason,
                                      args->resume, error);
}

typedef struct {
    RpcArray jobs;
} UseArgs;

static const RpcField use_fields[] = {
    RPC_REQUIRED(UseArgs, jobs),
    RPC_END(UseArgs),
};

/* Returns what running jobs use. The portal cannot ask Slurm that itself, since nodes answer only
 * root and a job's owner. */
static json_t *job_use(const StoragedCall *call, const void *data, G_GNUC_UNUSED GError **error)
{
    const UseArgs *args = data;
    g_auto(GStrv) env = instance_plain_environment(call->instance);
    return slurm_query_use(env, args->jobs.items);
}

typedef struct {
    const char *job;
    const char *user;
} WhyArgs;

static const RpcField why_fields[] = {
    RPC_REQUIRED(WhyArgs, job),
    RPC_REQUIRED(WhyArgs, user),
    RPC_END(WhyArgs),
};

/* Returns the explanation of `tarn why`, for the mail that the controller sends to a job's
 * owner. */
static json_t *explain_job(const StoragedCall *call, const void *data, GError **error)
{
    const WhyArgs *args = data;
    /* The text is for a mail, which links to the job's page if there is a portal. */
    reader_set_in_portal(call->instance->machine->portal_port != 0);
    g_autoptr(json_t) explained = why_explain(call->instance, args->job, error);
    if (!explained)
        return NULL;
    if (!g_str_equal(object_text(json_object_get(explained, "details"), "user"), args->user)) {
        error_set(error, "job %s is not that user's", args->job);
        return NULL;
    }
    g_autofree char *text = why_text(explained);
    return json_pack("{ss+}", "text", text, "\n");
}

typedef struct {
    RpcVerb rpc;
    StoragedPermission permission;
    json_t *(*run)(const StoragedCall *call, const void *args, GError **error);
} StoragedVerb;

static const StoragedVerb verbs[] = {
    {{"quota", quota_fields, RPC_ROUTINE}, STORAGED_USER, quota},
    {{"purge", purge_fields, RPC_LOGGED}, STORAGED_USER, purge},
    {{"backups", NULL, RPC_LOGGED}, STORAGED_USER, list_backups},
    {{"restore", restore_fields, RPC_LOGGED}, STORAGED_USER, restore},
    {{"backup directory", restore_fields, RPC_LOGGED}, STORAGED_USER, list_directory},
    {{"share add", share_verbs_fields, RPC_LOGGED}, STORAGED_USER, share_verbs_add},
    {{"share remove", share_verbs_fields, RPC_LOGGED}, STORAGED_USER, share_verbs_remove},
    {{"share list", NULL, RPC_ROUTINE}, STORAGED_USER, share_verbs_list},
    {{"usage", NULL, RPC_ROUTINE}, STORAGED_USER, update_usage},
    {{"guide", NULL, RPC_ROUTINE}, STORAGED_USER, guide},
    {{"lost jobs", lost_jobs_fields, RPC_ROUTINE}, STORAGED_ANY_ACCOUNT, lost_jobs},
    {{"allow session", allow_session_fields, RPC_LOGGED}, STORAGED_USER, allow_session},
    {{"renew session", renew_fields, RPC_LOGGED}, STORAGED_USER, renew_session},
    {{"nodes", nodes_fields, RPC_LOGGED}, STORAGED_ADMINISTRATOR, set_nodes},
    {{"session", session_fields, RPC_LOGGED}, STORAGED_PORTAL, start_session},
    {{"supervisor", session_fields, RPC_LOGGED}, STORAGED_PORTAL, start_supervisor},
    {{"use", use_fields, RPC_ROUTINE}, STORAGED_PORTAL, job_use},
    {{"list jobs", NULL, RPC_ROUTINE}, STORAGED_PORTAL, portal_reads_jobs},
    {{"list nodes", NULL, RPC_ROUTINE}, STORAGED_PORTAL, portal_reads_nodes},
    {{"list closed partitions", NULL, RPC_ROUTINE}, STORAGED_PORTAL, portal_reads_closed},
    {{"list gpus", NULL, RPC_ROUTINE}, STORAGED_PORTAL, portal_reads_gpus},
    {{"why", why_fields, RPC_ROUTINE}, STORAGED_CONTROLLER, explain_job},
};

/* Checks that the caller has the same account on the head, and sets the call's gid. A uid may
 * belong to somebody else on a member, and a member's root is not the head's. */
static gboolean find_account(StoragedCall *call, GError **error)
{
    const RpcUser *user = call->user;
    const struct passwd *account = getpwnam(user->name);
    gboolean is_same = account && account->pw_uid == user->uid;
    if (*user->machine && (!is_same || user->uid == 0))
        return error_of_kind(error, TARN_ERROR_DENIED, "run this on the head, %s",
                             call->instance->machine->head);
    if (!is_same)
        return error_of_kind(error, TARN_ERROR_DENIED, "your account is unknown on the head");
    call->gid = account->pw_gid;
    return TRUE;
}

static gboolean load_users(StoragedCall *call, GError **error)
{
    call->storage.machine = call->instance->machine;
    call->storage.site = instance_load_site(call->instance, error);
    if (!call->storage.site)
        return FALSE;
    call->is_administrator = storaged_is_administrator(call->user, call->storage.site);
    call->storage.user_directory = user_directory_load(call->instance, error);
    return call->storage.user_directory != NULL;
}

static gboolean authorise(RpcRequest *request, GError **error)
{
    StoragedCall *call = request->context;
    const StoragedVerb *verb = (const StoragedVerb *)request->verb;
    call->user = &request->user;
    if (!find_account(call, error))
        return FALSE;
    if (storaged_needs_users(verb->permission) && !load_users(call, error))
        return FALSE;
    return storaged_permits(verb->permission, call->user, call->storage.site,
                            call->storage.user_directory, error);
}

static json_t *run(RpcRequest *request, GError **error)
{
    const StoragedVerb *verb = (const StoragedVerb *)request->verb;
    return verb->run(request->context, request->args, error);
}

static void serve(const Instance *instance, const RpcUser *sender, gsize max_bytes)
{
    const RpcServer server = {RPC_VERBS(verbs), .max_bytes = max_bytes, .sender = sender,
                              .authorise = authorise, .run = run};
    StoragedCall call = {.instance = instance};
    rpc_serve(&server, &call);
    if (call.storage.site)
        site_free((Site *)call.storage.site);
    user_directory_free((UserDirectory *)call.storage.user_directory);
}

void storaged_serve(const Instance *instance)
{
    RpcUser peer = rpc_peer(STDIN_FILENO);
    serve(instance, &peer, RPC_STORAGED_MAX_BYTES);
}

/* The limit is larger because a relayed request has grown by its quoting. */
void storaged_serve_relayed(const Instance *instance)
{
    serve(instance, &(RpcUser){0, "root", ""}, 3 * RPC_STORAGED_MAX_BYTES);
}
