#include "cluster/link.h"

#include "base/clock.h"
#include "base/duration.h"
#include "base/error.h"
#include "base/run.h"
#include "base/words.h"
#include "render/render.h"

#include <stdio.h>
#include <string.h>
#include <unistd.h>

#define AT_ONCE 48

typedef struct {
    Running *running;
    gint64 start;
} Call;

/* The public half appears last, and whole. */
static gboolean generate_key(const char *path, const char *public, GError **error)
{
    g_autofree char *draft = g_strconcat(path, ".new", NULL);
    g_autofree char *public_draft = g_strconcat(draft, ".pub", NULL);
    unlink(draft);
    return run_system(WORDS("ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-C", "", "-f", draft),
                      0, NULL, error) &&
           ((rename(draft, path) == 0 && rename(public_draft, public) == 0) ||
            error_errno(error, "cannot make %s", path));
}

char *link_make_key(const char *path, GError **error)
{
    g_autofree char *directory = g_path_get_dirname(path);
    g_autofree char *public = g_strconcat(path, ".pub", NULL);
    g_mkdir_with_parents(directory, 0755);
    if (access(public, F_OK) < 0 && !generate_key(path, public, error))
        return NULL;
    g_autofree char *line = files_peek(public);
    const char *blank = line ? strchr(line, ' ') : NULL;
    if (blank && member_key_is_fit(blank + 1))
        return g_strdup(blank + 1);
    error_fail(error, "%s is damaged; delete it to get a new key", public);
    return NULL;
}

char *link_encode(const char *verb, json_t *args)
{
    g_autoptr(json_t) request = json_pack("{si ss so}", "format", LINK_FORMAT, "verb", verb, "args",
                                          args ? args : json_object());
    return json_dumps(request, JSON_COMPACT);
}

static Call call_start(const LinkPeer *peer, const char *request, guint timeout, int sink,
                       GError **error)
{
    g_autoptr(GPtrArray) argv = words_split(
        "ssh -F none -T -l " RENDER_LINK_USER
        " -p " G_STRINGIFY(TARGET_LINK_PORT) " -oBatchMode=yes -oIdentitiesOnly=yes "
                                             "-oIdentityAgent=none -oLogLevel=ERROR"
                                             " -oStrictHostKeyChecking=yes "
                                             "-oUserKnownHostsFile=none -oGlobalKnownHostsFile=none"
                                             " -oHostKeyAlias=peer "
                                             "-oKexAlgorithms=curve25519-sha256 -oConnectTimeout=15"
                                             " -oServerAliveInterval=20",
        " ");
    words_add(argv, "-oKnownHostsCommand=/bin/echo peer ssh-ed25519 %s", peer->key);
    words_extend(argv, WORDS("-i", peer->identity, peer->address, "steward"));
    Run run = {.argv = words_of(argv), .input = request, .timeout = timeout, .sink = sink};
    return (Call){run_start(&run, error), clock_now()};
}

static void explain(const GError *cause, const char *address, GError **error)
{
    if (strstr(cause->message, "Permission denied"))
        g_set_error(error, TARN_ERROR, TARN_ERROR_DENIED, "%s does not accept this machine's key",
                    address);
    else if (strstr(cause->message, "Host key verification failed"))
        g_set_error(error, TARN_ERROR, TARN_ERROR_UNREACHABLE,
                    "the machine at %s is not the expected one: its host key differs", address);
    else
        g_set_error(error, TARN_ERROR, TARN_ERROR_UNREACHABLE, "%s does not answer on port %d (%s)",
                    address, TARGET_LINK_PORT, cause->message);
}

static json_t *call_finish(Call call, const char *address, GError **error)
{
    g_autofree char *printed = NULL;
    g_autoptr(GError) cause = NULL;
    if (!call.running)
        return NULL;
    if (!run_finish(call.running, &printed, &cause)) {
        explain(cause, address, error);
        return NULL;
    }
    g_autoptr(json_t) reply = json_loads(printed, 0, NULL);
    if (!json_is_object(reply) || json_object_get(reply, "error")) {
        error_fail(error, "%s",
                   *object_text(reply, "error") ? object_text(reply, "error")
                                                : "the answer was not tarn's");
        return NULL;
    }
    gint64 time = object_number(reply, "time");
    json_object_set_new(reply, "skew", json_integer(time - CLAMP(time, call.start, clock_now())));
    return g_steal_pointer(&reply);
}

json_t *link_ask(const LinkPeer *peer, const char *verb, json_t *args, guint timeout,
                 GError **error)
{
    g_autofree char *request = link_encode(verb, args);
    return call_finish(call_start(peer, request, timeout, 0, error), peer->address, error);
}

json_t *link_ask_member(const Instance *instance, const Member *member, const char *verb,
                        json_t *args, guint timeout, GError **error)
{
    g_autofree char *identity = instance_path(instance, TARGET_LINK_KEY);
    return link_ask(&(LinkPeer){member->address, member->key, identity}, verb, args, timeout,
                    error);
}

gboolean link_stream(const Instance *instance, const char *verb, json_t *args, int sink,
                     GError **error)
{
    const Member *head = instance->target->members->pdata[0];
    g_autofree char *identity = instance_path(instance, TARGET_LINK_KEY);
    g_autofree char *request = link_encode(verb, args);
    g_autoptr(GError) cause = NULL;
    Call call = call_start(&(LinkPeer){head->address, head->key, identity}, request,
                           LINK_STREAM_TIMEOUT, sink, &cause);
    if (call.running && run_finish(call.running, NULL, &cause))
        return TRUE;
    explain(cause, head->address, error);
    return FALSE;
}

static void answer_free(gpointer data)
{
    LinkAnswer *answer = data;
    json_decref(answer->reply);
    g_clear_error(&answer->error);
    g_free(answer);
}

GPtrArray *link_ask_all(const Instance *instance, const char *verb, json_t *args, guint timeout)
{
    const GPtrArray *members = instance->target->members;
    g_autofree char *identity = instance_path(instance, TARGET_LINK_KEY);
    g_autofree char *request = link_encode(verb, args);
    GPtrArray *answers = g_ptr_array_new_with_free_func(answer_free);
    guint count = MAX(members->len, 1) - 1;
    g_autofree Call *calls = g_new0(Call, count + 1);
    for (guint done = 0; done < count; done++) {
        while (answers->len < MIN(done + AT_ONCE, count)) {
            LinkAnswer *answer = g_new0(LinkAnswer, 1);
            answer->member = members->pdata[answers->len + 1];
            LinkPeer peer = {answer->member->address, answer->member->key, identity};
            calls[answers->len] = call_start(&peer, request, timeout, 0, &answer->error);
            g_ptr_array_add(answers, answer);
        }
        LinkAnswer *answer = answers->pdata[done];
        answer->reply = call_finish(calls[done], answer->member->address, &answer->error);
    }
    return answers;
}

void link_check_skew(gint64 skew, GPtrArray *faults)
{
    g_autofree char *length = duration_format(ABS(skew));
    if (ABS(skew) > LINK_SKEW_MAX)
        faults_add(faults, "clock",
                   "Slurm refuses messages across such a gap; set both clocks from the network: "
                   "timedatectl set-ntp true",
                   "this machine's clock is %s %s the head's", length,
                   skew > 0 ? "ahead of" : "behind");
}
