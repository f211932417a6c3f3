/* This file has the requests that the head's agent serves: those of invited machines, of members
 * and of accountd. */
#include "admin/adopt.h"
#include "admin/invitation.h"
#include "admin/node_admin.h"
#include "cluster/bundle.h"
#include "cluster/membership.h"
#include "cluster/reconcile.h"
#include "daemon/agent/handlers.h"
#include "feature/alerts/alert_settings.h"
#include "feature/alerts/alerts.h"
#include "feature/alerts/disk_health.h"
#include "feature/gpus/gpu_test_record.h"
#include "lib/base/error.h"
#include "lib/render/wireguard_conf.h"
#include "lib/rpc/client.h"
#include "lib/service/supervisor.h"
#include "lib/slurm/job_control.h"
#include "lib/state/programs.h"
#include "lib/state/user_directory_file.h"

#include <sys/mman.h>
#include <unistd.h>

/* Machines that were told to join together arrive about this far apart. */
#define GATHER_TIME (300 * G_TIME_SPAN_MILLISECOND)

typedef struct {
    RpcArray people;
} HelloArgs;

const RpcField agent_hello_fields[] = {
    RPC_OPTIONAL(HelloArgs, people),
    RPC_END(HelloArgs),
};

/* Tells an invited machine all that it needs to decide, and no secret. Its people are listed as
 * they would be after it had joined. */
json_t *agent_do_hello(const AgentCall *call, const RpcRequest *request, GError **error)
{
    const HelloArgs *args = request->args;
    g_autofree char *invited = invitation_look_up(call->instance, call->caller->name, error);
    if (!invited)
        return NULL;
    json_t *preview = bundle_load_for(call->instance, BUNDLE_FOR_INVITED, error);
    if (!preview)
        return NULL;
    json_t *people = adopt_register(call->instance->state, args->people.items, TRUE, NULL);
    if (people)
        json_object_set_new(preview, "people", people);
    json_object_set_new(preview, "invited", json_string(invited));
    return preview;
}

typedef struct {
    const char *name;
    const char *key;
} EnrolArgs;

const RpcField agent_enrol_fields[] = {
    RPC_REQUIRED(EnrolArgs, name),
    RPC_REQUIRED(EnrolArgs, key),
    RPC_END(EnrolArgs),
};

/* Checks and uses up the caller's invitation, and queues the machine to join. The request also
 * describes the machine, in the form of lib/state/member.h. */
static gboolean queue_join(const AgentCall *call, const RpcRequest *request, GError **error)
{
    const EnrolArgs *args = request->args;
    const Instance *instance = call->instance;
    g_autofree char *invited = invitation_look_up(instance, call->caller->name, error);
    if (!invited)
        return FALSE;
    g_autoptr(Site) site = instance_load_site(instance, error);
    if (!site)
        return FALSE;
    if (!invitation_check_name(instance->machine, site, invited, args->name, args->key, error))
        return FALSE;
    if (!invitation_use(instance, call->caller->name, error))
        return FALSE;
    const Member *head = instance->machine->members->pdata[0];
    gboolean uses_wireguard =
        render_wireguard_is_wanted(site, instance->machine) && head->uses_wireguard;
    json_object_set_new(request->json, "address", json_string(call->caller->address));
    json_object_set_new(request->json, "uses_wireguard", json_boolean(uses_wireguard));
    return membership_announce(instance, request->json, error);
}

json_t *agent_do_enrol(const AgentCall *call, const RpcRequest *request, GError **error)
{
    const EnrolArgs *args = request->args;
    if (!queue_join(call, request, error))
        return NULL;
    /* The process that gets the head's lock admits all queued machines at once, so most callers
     * find their work done. */
    g_usleep(GATHER_TIME);
    g_autoptr(Instance) instance = instance_take(call->instance->state, RPC_SLOW, error);
    if (!instance)
        return NULL;
    g_autoptr(GPtrArray) notes = words_new();
    if (membership_has_arrival(instance, args->name) && !reconcile_again(instance, notes, error))
        return NULL;
    instance_release(instance);
    node_admin_resume_rejoined(call->instance, args->name);
    return bundle_load_for(call->instance, BUNDLE_FOR_MEMBER, error);
}

typedef struct {
    const char *digest;
    RpcObject disks;
    RpcObject disk_health;
    RpcArray gpu_warnings;
} FetchArgs;

const RpcField agent_fetch_fields[] = {
    RPC_REQUIRED(FetchArgs, digest),
    RPC_OPTIONAL(FetchArgs, disks),
    RPC_OPTIONAL(FetchArgs, disk_health),
    RPC_OPTIONAL(FetchArgs, gpu_warnings),
    RPC_END(FetchArgs),
};

/* Notes what a member says of itself, and returns the bundle if the member's copy is out of date.
 * This takes no lock, since the head may hold the lock while it waits for this very member. */
json_t *agent_do_fetch(const AgentCall *call, const RpcRequest *request, GError **error)
{
    const FetchArgs *args = request->args;
    const Instance *instance = call->instance;
    const Member *known = member_list_find(instance->machine->members, call->caller->name);
    alerts_note_disks(instance, known->name, args->disks.fields);
    disk_health_note(instance, known->name, args->disk_health.fields);
    gpu_test_record_note(instance, known->name, args->gpu_warnings.items);
    if (!membership_note_report(instance, known, request->json, call->caller->address, error))
        return NULL;
    g_autofree char *digest = bundle_digest(instance);
    if (g_str_equal(digest, args->digest))
        return json_object();
    return json_pack("{so}", "bundle", bundle_load_for(instance, BUNDLE_FOR_MEMBER, error));
}

json_t *agent_do_mail_settings(const AgentCall *call, G_GNUC_UNUSED const RpcRequest *request,
                               GError **error)
{
    return alert_settings_export(call->instance, error);
}

typedef struct {
    RpcArray people;
    gboolean dry_run;
} AdoptArgs;

const RpcField agent_adopt_fields[] = {
    RPC_REQUIRED(AdoptArgs, people),
    RPC_OPTIONAL(AdoptArgs, dry_run),
    RPC_END(AdoptArgs),
};

json_t *agent_do_adopt(const AgentCall *call, const RpcRequest *request, GError **error)
{
    const AdoptArgs *args = request->args;
    return json_pack(
        "{so}", "people",
        adopt_register(call->instance->state, args->people.items, args->dry_run, error));
}

typedef struct {
    gint64 uid;
    const char *name;
} RelayedUser;

static const RpcField relayed_user_fields[] = {
    RPC_REQUIRED(RelayedUser, uid), RPC_REQUIRED(RelayedUser, name), RPC_END(RelayedUser)};

typedef struct {
    const char *text; /* the user's request */
    RpcObject user;
} RelayArgs;

const RpcField agent_relay_fields[] = {RPC_REQUIRED(RelayArgs, text),
                                       {"for", offsetof(RelayArgs, user), RPC_OBJECT, TRUE},
                                       RPC_END(RelayArgs)};

/* Returns a relayed request in the form that accountd and storaged take. A member's word on who
 * calls is as good as munge's. The request also names the member, so that its root is not taken for
 * the head's. */
static json_t *wrap_for_daemon(const AgentCall *call, const RelayArgs *args, GError **error)
{
    g_autofree RelayedUser *user = rpc_unpack(args->user.fields, relayed_user_fields, error);
    if (!user)
        return NULL;
    return json_pack("{ss s{sI ss ss} s{}}", "text", args->text, "for", "uid",
                     (json_int_t)user->uid, "name", user->name, "machine", call->caller->name,
                     "args");
}

json_t *agent_do_relay_to_accountd(const AgentCall *call, const RpcRequest *request, GError **error)
{
    g_autoptr(json_t) message = wrap_for_daemon(call, request->args, error);
    if (!message)
        return NULL;
    return rpc_accountd_forward(call->instance->dir, message, error);
}

/* Makes MESSAGE this process's standard input. It sets errno if it fails. */
static gboolean replace_stdin(const json_t *message)
{
    files_autoclose int input = memfd_create("request", MFD_CLOEXEC);
    if (json_dumpfd(message, input, JSON_COMPACT) != 0)
        return FALSE;
    if (lseek(input, 0, SEEK_SET) != 0)
        return FALSE;
    return dup2(input, STDIN_FILENO) >= 0;
}

/* Replaces this process with storaged. If the agent called storaged's socket instead, the users of
 * all members would share root's limit of calls. */
json_t *agent_do_relay_to_storaged(const AgentCall *call, const RpcRequest *request, GError **error)
{
    g_autoptr(json_t) message = wrap_for_daemon(call, request->args, error);
    if (!message)
        return NULL;
    g_autofree char *program = program_path(call->instance->machine, "tarn-storaged");
    if (replace_stdin(message))
        execl(program, program, "serve-relayed", NULL);
    error_set_errno(error, "cannot start storaged");
    return NULL;
}

typedef struct {
    gint64 revision;
} SyncUsersArgs;

const RpcField agent_sync_users_fields[] = {
    RPC_REQUIRED(SyncUsersArgs, revision),
    RPC_END(SyncUsersArgs),
};

/* Puts accountd's changes in force, up to the given revision. If several calls waited for the lock
 * together, the first of them does the work for all. */
json_t *agent_do_sync_users(const AgentCall *call, const RpcRequest *request, GError **error)
{
    const SyncUsersArgs *args = request->args;
    g_autoptr(Instance) instance =
        instance_take(call->instance->state, INSTANCE_LOCK_TIMEOUT, error);
    if (!instance)
        return NULL;
    g_autoptr(UserDirectory) user_directory = user_directory_load(instance, error);
    if (!user_directory)
        return NULL;
    gboolean is_due = user_directory->revision < args->revision || !instance_is_settled(instance);
    g_clear_pointer(&user_directory, user_directory_free);
    g_autoptr(GPtrArray) notes = words_new();
    if (is_due && supervisor_is_running(instance) && !reconcile_users(instance, notes, error))
        return NULL;
    return agent_notes_reply(notes);
}

typedef struct {
    const char *job;
    const char *user;
    gint64 minutes;
} ExtendArgs;

const RpcField agent_extend_fields[] = {
    RPC_REQUIRED(ExtendArgs, job),
    RPC_REQUIRED(ExtendArgs, user),
    RPC_REQUIRED(ExtendArgs, minutes),
    RPC_END(ExtendArgs),
};

json_t *agent_do_extend(const AgentCall *call, const RpcRequest *request, GError **error)
{
    const ExtendArgs *args = request->args;
    g_auto(GStrv) env = instance_plain_environment(call->instance);
    return agent_empty_if(jobs_extend(env, args->job, args->user, args->minutes, error));
}
