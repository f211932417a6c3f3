#include "gate/serve.h"

#include "base/clock.h"
#include "base/run.h"
#include "cluster/gatecall.h"
#include "cluster/link.h"
#include "gate/enrol.h"
#include "gate/post.h"
#include "gate/verbs.h"
#include "people/names.h"
#include "render/render.h"

#include <pwd.h>
#include <sodium.h>
#include <stdio.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#define STRANGER_MAX_BYTES (1 << 20)
#define CHANGES_PER_HOUR 1000

static json_t *receive(const json_t *peer, GError **error)
{
    gsize limit =
        object_number(peer, "uid") == NAMES_SIGN_UP_ID ? STRANGER_MAX_BYTES : GATECALL_MAX_BYTES;
    /* A request that a member relays has grown by its quoting. */
    json_t *request = gatecall_receive(object_number(peer, "uid") ? limit : 3 * limit);
    if (!request)
        error_fail(error, "the request is malformed, or over %zu MB", limit >> 20);
    return request;
}

/* WHO has a "machine" if it comes through a relay, where an id may belong to somebody else. */
static void identify(Gate *gate, const json_t *who)
{
    const char *name = object_text(who, "name");
    const char *machine = object_text(who, "machine");
    gint64 uid = object_number(who, "uid");
    const struct passwd *account = getpwnam(name);
    gboolean is_same = account && account->pw_uid == uid && (uid || !*machine);
    gate->caller = is_same
                       ? g_strdup(name)
                       : g_strdup_printf("uid %u%s%s", (guint)uid, *machine ? " on " : "", machine);
    const char *owner = gate->instance->target->owner;
    gate->is_portal = !*machine && g_str_equal(gate->caller, RENDER_PORTAL_USER);
    gboolean is_stranger = (uid == NAMES_SIGN_UP_ID || gate->is_portal) &&
                           text_is_line(gate_arg(gate, "origin"), GATE_NAME_MAX);
    gate->origin = g_strdup(is_stranger ? gate_arg(gate, "origin") : gate->caller);
    gate->own = store_row(gate->store, "SELECT * FROM people WHERE name = ?", TEXT(gate->caller));
    gate->is_administrator =
        (is_same && uid == 0) || g_strcmp0(gate->caller, owner) == 0 ||
        (!*machine && g_str_equal(gate->caller, RENDER_OPERATOR_USER)) ||
        (gate->own && gate->site && words_contain(gate->site->administrators, name));
}

/* A personal cluster's gate serves only its portal, and only its owner can reach it. */
static gboolean admit_owner(Gate *gate, const Verb *verb, GError **error)
{
    if (!text_matches(verb->name, "^(portal|use|incident)\\b") ||
        !g_str_equal(gate->caller, gate->instance->target->owner))
        return error_of_kind(error, TARN_ERROR_MISSING,
                             "this is for a shared cluster, and this one is personal");
    if (!gate->own && !verb->only_reads)
        gate->own = store_row(gate->store, "INSERT INTO people (name) VALUES (?) RETURNING *",
                              TEXT(gate->caller));
    return TRUE;
}

static gboolean admit(Gate *gate, const Verb *verb, const json_t *who, GError **error)
{
    gboolean is_root = object_number(who, "uid") == 0;
    gboolean is_relayed = *object_text(who, "machine") != 0;
    if (gate->instance->target->owner)
        return admit_owner(gate, verb, error);
    if (verb->circle == ANYONE || (verb->circle == PORTAL && gate->is_portal) ||
        (verb->circle <= ADMINISTRATOR && gate->is_administrator && !gate->own) ||
        (is_root && (!is_relayed || verb->circle == ANY_ROOT)) ||
        (verb->circle == CONTROLLER && !is_relayed &&
         g_str_equal(gate->caller, RENDER_SLURM_USER)) ||
        (verb->circle == PROXY && !is_relayed && g_str_equal(gate->caller, RENDER_PROXY_USER)))
        return TRUE;
    if (is_root)
        return error_fail(error, "run this on the head, %s", gate->instance->target->head);
    if (object_flag(gate->own, "disabled"))
        return error_fail(error, "the account %s is disabled", gate->caller);
    if (verb->circle > ADMINISTRATOR || (verb->circle == ADMINISTRATOR && !gate->is_administrator))
        return error_of_kind(error, TARN_ERROR_DENIED,
                             "only an administrator can do that; run it with sudo");
    if (!gate->own && gate->site && gate->site->existing_accounts && !verb->only_reads)
        gate->own = enrol_existing(gate, gate->caller);
    if (!gate->own)
        return error_fail(error, "%s is no user of the cluster; %s", gate->caller,
                          gate->site && gate->site->existing_accounts
                              ? "'tarn project join' asks for a place in a project"
                              : "an administrator runs this with sudo");
    return verb->only_reads || gate->is_administrator ||
           gate_attempt(gate, "changes", gate->caller, CHANGES_PER_HOUR, error);
}

static gboolean transact(Gate *gate, const Verb *verb, const json_t *who, GError **error)
{
    g_autoptr(GError) refusal = NULL;
    store_begin(gate->store, !verb->only_reads);
    gate->now = clock_now();
    identify(gate, who);
    if (!gate->site && verb->run != upkeep_census)
        error_fail(&refusal, "the cluster is still starting");
    if (refusal || !admit(gate, verb, who, &refusal) || !verb->run(gate, &refusal) ||
        object_flag(gate->args, "dry_run")) {
        store_undo(gate->store);
        gate->changed = FALSE;
    }
    for (const char *const *what = words_of(gate->attempts); *what; what++)
        store_run(gate->store, "INSERT INTO attempts VALUES (?, ?)", TEXT(*what),
                  NUMBER(gate->now));
    if (gate->changed)
        store_run(gate->store, "UPDATE counters SET value = value + 1 WHERE name = 'revision'");
    if (!store_commit(gate->store, error))
        return FALSE;
    return !refusal ||
           error_of_kind(error, refusal->domain == TARN_ERROR ? refusal->code : TARN_ERROR_FAILED,
                         "%s", refusal->message);
}

/* Root's own calls come from a reconcile, which goes on to do this. */
static void settle(Gate *gate)
{
    g_autoptr(GError) error = NULL;
    const json_t *revision =
        store_row(gate->store, "SELECT value AS revision FROM counters WHERE name = 'revision'");
    g_autoptr(json_t) reply =
        gate_ask_steward(gate, "settle", json_copy((json_t *)revision), &error);
    if (!reply)
        words_add(gate->notes, "this is stored, and tarn keeps trying to put it in force: %s",
                  error->message);
    else if (gate->is_administrator)
        object_to_words(json_object_get(reply, "notes"), gate->notes);
}

static void tell_portal(const Gate *gate)
{
    g_autofree char *path = instance_path(gate->instance, TARGET_GATE_EPOCH);
    g_autofree char *epoch = g_uuid_string_random();
    if (files_write(path, epoch, 0644, NULL))
        chmod(path, 0644);
}

static json_t *perform(Gate *gate, const json_t *request, const json_t *peer, GError **error)
{
    const json_t *named = json_object_get(request, "for");
    const Verb *verb = verbs_find(request, error);
    gate->verb = object_text(request, "verb");
    gate->args = json_object_get(request, "args");
    if (!verb || !verbs_check_dry_run(verb, gate->args, error))
        return NULL;
    if (!transact(gate, verb, named && object_number(peer, "uid") == 0 ? named : peer, error))
        return NULL;
    if (gate->changed || gate->tells_portal)
        tell_portal(gate);
    if (gate->changed && verb->circle != ROOT)
        settle(gate);
    return json_pack("{sO? so so}", "result", gate->result, "said", object_from_words(gate->said),
                     "notes", object_from_words(gate->notes));
}

static void send_reply(const json_t *reply, const GError *error)
{
    g_autofree char *message = reply ? NULL : g_utf8_make_valid(error->message, -1);
    g_autoptr(json_t) refusal =
        reply ? NULL
              : json_pack("{ss si}", "error", message, "code",
                          error->domain == TARN_ERROR ? error->code : TARN_ERROR_FAILED);
    json_dumpf(reply ? reply : refusal, stdout, JSON_COMPACT);
    fflush(stdout);
    shutdown(STDOUT_FILENO, SHUT_RDWR);
    clearerr(stdout);
}

/* An empty store in place of a lost one would take everybody's keys away. */
static Store *open_store(const Instance *instance, GError **error)
{
    gboolean is_shared = !instance->target->owner;
    g_autofree char *path =
        instance_path(instance, is_shared ? TARGET_STORE_FILE : TARGET_OWN_STORE);
    struct stat status;
    if (!instance_has(instance, TARGET_CENSUS) || (stat(path, &status) == 0 && status.st_size))
        return store_open(path, error);
    error_fail(error, "the store %s is gone; see 'sudo tarn doctor' on the head", path);
    return NULL;
}

void serve_call(const Instance *instance)
{
    /* Work that has begun is finished, though the caller has gone. */
    signal(SIGPIPE, SIG_IGN);
    umask(077);
    g_autoptr(GError) error = NULL;
    g_autoptr(json_t) peer = gatecall_describe_peer(STDIN_FILENO);
    g_autoptr(json_t) received = sodium_init() >= 0 || error_fail(&error, "libsodium cannot start")
                                     ? receive(peer, &error)
                                     : NULL;
    g_autoptr(json_t) request = received ? gatecall_unwrap(received, &error) : NULL;
    g_autoptr(Store) store = request ? open_store(instance, &error) : NULL;
    g_autoptr(Site) site = instance_load_site(instance, NULL);
    g_autoptr(GPtrArray) said = words_new();
    g_autoptr(GPtrArray) notes = words_new();
    g_autoptr(GPtrArray) attempts = words_new();
    g_autoptr(GHashTable) suffixes = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    Gate gate = {.instance = instance,
                 .site = site,
                 .store = store,
                 .said = said,
                 .notes = notes,
                 .attempts = attempts,
                 .suffixes = suffixes};
    g_autoptr(json_t) reply = store ? perform(&gate, request, peer, &error) : NULL;
    send_reply(reply, error);
    if (reply && site)
        post_deliver(&gate);
    json_decref(gate.result);
    g_free(gate.caller);
    g_free(gate.origin);
}

/* The relay has no key. Root passes the request on as text, and learns who asks from the caller's
 * own socket, to which it also writes the answer. */
void serve_relay(const Instance *instance)
{
    signal(SIGPIPE, SIG_IGN);
    g_autoptr(GError) error = NULL;
    g_autoptr(json_t) peer = gatecall_describe_peer(STDIN_FILENO);
    g_autoptr(json_t) request = receive(peer, &error);
    g_autofree char *text = json_dumps(request, JSON_COMPACT);
    g_autofree char *socket = target_path(instance->target, TARGET_STEWARD_SOCKET);
    Run run = {.argv = WORDS("s6-sudo", "-e", socket, "relay",
                             object_flag(request, "desk") ? "desk" : "relay", "local"),
               .input = text,
               .timeout = LINK_STREAM_TIMEOUT,
               .sink = STDOUT_FILENO};
    if (!request || !run_to_end(&run, NULL, &error))
        send_reply(NULL, error);
}
