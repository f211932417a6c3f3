#include "daemon/accountd/serve.h"

#include "daemon/accountd/enrol.h"
#include "daemon/accountd/mail_send.h"
#include "daemon/accountd/verbs.h"
#include "lib/base/clock.h"
#include "lib/base/reader.h"
#include "lib/base/run.h"
#include "lib/rpc/client.h"
#include "lib/rpc/message.h"
#include "lib/users/names_and_ids.h"

#include <pwd.h>
#include <sodium.h>
#include <stdio.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#define CHANGES_PER_HOUR 1000

/* Any verb may come with these arguments. */
typedef struct {
    gboolean dry_run;
    const char *origin; /* the address of a visitor who has not signed in */
} CommonArgs;

static const RpcField common_fields[] = {RPC_OPTIONAL(CommonArgs, dry_run),
                                         RPC_OPTIONAL(CommonArgs, origin), RPC_END(CommonArgs)};

static AccessCluster describe_cluster(const AccountdCall *call)
{
    return (AccessCluster){.owner = call->instance->machine->owner,
                           .head = call->instance->machine->head,
                           .administrators = call->site ? call->site->administrators : NULL,
                           .uses_existing_accounts = call->site && call->site->existing_accounts};
}

/* Looks USER up among the head's accounts and in the store, and notes in CALL who they are. */
static AccessCaller identify(AccountdCall *call, const AccessCluster *cluster, const RpcUser *user)
{
    call->caller = access_caller_name(user, getpwnam(user->name));
    call->caller_row =
        store_row(call->store, "SELECT * FROM people WHERE name = ?", TEXT(call->caller));
    AccessCaller caller = {.user = user,
                           .name = call->caller,
                           .is_enrolled = call->caller_row != NULL,
                           .is_disabled = object_flag(call->caller_row, "disabled")};
    call->is_portal = access_is_portal(&caller);
    call->is_administrator = access_is_administrator(cluster, &caller);
    return caller;
}

/* Carries out what access_decide() decides. */
static gboolean admit(AccountdCall *call, const Verb *verb, const RpcUser *user, GError **error)
{
    AccessCluster cluster = describe_cluster(call);
    AccessCaller caller = identify(call, &cluster, user);
    AccessVerb asked = {verb->rpc.name, verb->permission, verb->only_reads};
    switch (access_decide(&cluster, &caller, &asked, error)) {
    case ACCESS_REFUSED:
        return FALSE;
    case ACCESS_GRANTED:
        return TRUE;
    case ACCESS_RATE_LIMITED:
        return call_attempt(call, "changes", call->caller, CHANGES_PER_HOUR, error);
    case ACCESS_ENROL_OWNER:
        call->caller_row = store_row(
            call->store, "INSERT INTO people (name) VALUES (?) RETURNING *", TEXT(call->caller));
        return TRUE;
    case ACCESS_ENROL_EXISTING:
        call->caller_row = enrol_existing(call, call->caller);
        if (!call->caller_row)
            return access_refuse_unknown(&cluster, &caller, error);
        return call_attempt(call, "changes", call->caller, CHANGES_PER_HOUR, error);
    }
    return FALSE;
}

static gboolean read_common_args(AccountdCall *call, const RpcRequest *request, GError **error)
{
    g_autofree CommonArgs *args = rpc_unpack(request->json, common_fields, error);
    if (!args)
        return FALSE;
    if (args->dry_run && !verbs_have_dry_run((const Verb *)request->verb))
        return error_fail(error, "'%s' has no dry run, so nothing was done; leave out 'dry_run'",
                          call->verb);
    call->is_dry_run = args->dry_run;
    gboolean is_for_visitor = request->user.uid == NAMES_SIGN_UP_ID || call->is_portal;
    gboolean is_line = text_is_line(args->origin, CALL_NAME_MAX);
    call->origin = g_strdup(is_for_visitor && is_line ? args->origin : call->caller);
    return TRUE;
}

/* Asks the agent to put the stored change in force on the machines. */
static void sync_users(AccountdCall *call)
{
    g_autoptr(GError) error = NULL;
    const json_t *revision =
        store_row(call->store, "SELECT value AS revision FROM counters WHERE name = 'revision'");
    g_autoptr(json_t) reply =
        rpc_local_agent(call->instance, "sync users", json_copy((json_t *)revision), &error);
    if (!reply)
        words_add(call->notes, "this is stored, and tarn keeps trying to put it in force: %s",
                  error->message);
    else if (call->is_administrator)
        object_to_words(json_object_get(reply, "notes"), call->notes);
}

/* Makes the portal drop what it has cached of sign-ins and incidents. */
static void tell_portal(const AccountdCall *call)
{
    g_autofree char *path = instance_path(call->instance, STATE_ACCOUNTD_EPOCH);
    g_autofree char *epoch = g_uuid_string_random();
    if (files_write(path, epoch, 0644, NULL))
        chmod(path, 0644);
}

/* Refuses to create an empty store in place of a lost one, which would take everybody's keys away.
 */
static Store *open_store(const Instance *instance, GError **error)
{
    gboolean is_shared = instance->machine->platform->has_other_users;
    g_autofree char *path = instance_path(instance, is_shared ? STATE_STORE_FILE : STATE_OWN_STORE);
    struct stat status;
    if (!instance_has(instance, STATE_USER_DIRECTORY) ||
        (stat(path, &status) == 0 && status.st_size))
        return store_open(path, error);
    error_fail(error,
               READER_ENDING("the store %s is gone; ", "see 'sudo tarn doctor' on the head",
                             "tell an administrator"),
               path);
    return NULL;
}

/* Begins the call's transaction, since who may do what is in the store. */
static gboolean authorise(RpcRequest *request, GError **error)
{
    AccountdCall *call = request->context;
    const Verb *verb = (const Verb *)request->verb;
    call->verb = verb->rpc.name;
    call->store = open_store(call->instance, error);
    if (!call->store)
        return FALSE;
    store_begin(call->store, !verb->only_reads);
    call->now = clock_now();
    if (!call->site && verb->run != system_user_directory)
        return error_fail(error, "the cluster is still starting");
    if (!admit(call, verb, &request->user, error))
        return FALSE;
    return read_common_args(call, request, error);
}

static json_t *run(RpcRequest *request, GError **error)
{
    AccountdCall *call = request->context;
    const Verb *verb = (const Verb *)request->verb;
    call_set_args(call, request->json, verb->rpc.fields, request->args);
    gboolean is_done = verb->run(call, error);
    if (call->account)
        request->target = g_strconcat("user ", call->account, NULL);
    if (!is_done)
        return NULL;
    return json_object();
}

/* Attempts are counted even if all else is undone. */
static gboolean commit(AccountdCall *call, gboolean keeps_changes, GError **error)
{
    if (!keeps_changes) {
        store_undo(call->store);
        call->changed = FALSE;
    }
    for (const char *const *what = words_of(call->attempts); *what; what++)
        store_run(call->store, "INSERT INTO attempts VALUES (?, ?)", TEXT(*what),
                  NUMBER(call->now));
    if (call->changed)
        store_run(call->store, "UPDATE counters SET value = value + 1 WHERE name = 'revision'");
    return store_commit(call->store, error);
}

static json_t *finish(RpcRequest *request, json_t *reply, GError **error)
{
    AccountdCall *call = request->context;
    const Verb *verb = (const Verb *)request->verb;
    g_autoptr(json_t) owned = reply;
    if (!call->store)
        return NULL;
    /* A failure of the store is the real cause of whatever the verb made of it. */
    g_autoptr(GError) failure = NULL;
    if (!commit(call, reply && !call->is_dry_run, &failure)) {
        g_clear_error(error);
        g_propagate_error(error, g_steal_pointer(&failure));
        return NULL;
    }
    if (!reply)
        return NULL;
    if (call->changed || call->tells_portal)
        tell_portal(call);
    /* Root's own calls come from a reconcile, which goes on to sync the users. */
    if (call->changed && verb->permission != PERMIT_ROOT)
        sync_users(call);
    return json_pack("{sO? so so}", "result", call->result, "said", object_from_words(call->said),
                     "notes", object_from_words(call->notes));
}

void accountd_serve(const Instance *instance)
{
    /* Work that has begun is finished, even if the caller has gone. */
    signal(SIGPIPE, SIG_IGN);
    umask(077);
    if (sodium_init() < 0)
        g_error("libsodium cannot start");
    g_autoptr(Site) site = instance_load_site(instance, NULL);
    g_autoptr(GPtrArray) said = words_new();
    g_autoptr(GPtrArray) notes = words_new();
    g_autoptr(GPtrArray) attempts = words_new();
    g_autoptr(GHashTable) suffixes = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    AccountdCall call = {.instance = instance,
                         .site = site,
                         .said = said,
                         .notes = notes,
                         .attempts = attempts,
                         .suffixes = suffixes};
    RpcUser peer = rpc_peer(STDIN_FILENO);
    const RpcServer server = {.verbs = accountd_verbs,
                              .verb_count = accountd_verb_count,
                              .verb_size = sizeof *accountd_verbs,
                              .max_bytes = rpc_accountd_limit(&peer),
                              .sender = &peer,
                              .authorise = authorise,
                              .run = run,
                              .finish = finish};
    gboolean is_served = rpc_serve(&server, &call);
    /* The request is gone, and the mail that follows has no caller. */
    call.args = NULL;
    call.json_args = NULL;
    if (is_served && site)
        mail_send_deliver(&call);
    json_decref(call.result);
    g_free(call.caller);
    g_free(call.origin);
    g_free(call.account);
    if (call.store)
        store_free(call.store);
}
