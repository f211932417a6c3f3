#include "lib/rpc/server.h"

#include "lib/base/error.h"
#include "lib/base/reader.h"
#include "lib/base/text.h"
#include "lib/base/words.h"
#include "lib/users/names_and_ids.h"

#include <pwd.h>
#include <stdio.h>
#include <sys/socket.h>
#include <unistd.h>

#define REQUEST_TIMEOUT 30
#define WRITE_TIMEOUT 600
#define SIGN_UP_MAX_BYTES (1 << 20)
#define NAME_MAX_CHARACTERS 200
/* The log names the arguments with these keys, so none of them may ever hold a secret. */
#define TARGET_KEYS WORDS("user", "project", "holder", "job", "nodes", "domain", "id")

static const RpcField user_fields[] = {RPC_REQUIRED(RpcUser, uid), RPC_REQUIRED(RpcUser, name),
                                       RPC_REQUIRED(RpcUser, machine), RPC_END(RpcUser)};

RpcUser rpc_peer(int fd)
{
    struct ucred peer = {.uid = (uid_t)-1};
    getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &peer, &(socklen_t){sizeof peer});
    const struct passwd *account = getpwuid(peer.uid);
    gboolean has_name = account && text_is_line(account->pw_name, NAME_MAX_CHARACTERS);
    return (RpcUser){peer.uid, has_name ? g_intern_string(account->pw_name) : "", ""};
}

static size_t read_some(void *buffer, size_t length, void *data)
{
    gsize *left = data;
    ssize_t count = TEMP_FAILURE_RETRY(read(STDIN_FILENO, buffer, MIN(length, *left)));
    *left -= MAX(count, 0);
    return (size_t)count;
}

static json_t *receive(gsize max_bytes, GError **error)
{
    gsize left = max_bytes;
    g_autoptr(json_t) message = json_load_callback(read_some, &left, 0, NULL);
    if (message && json_is_object(json_object_get(message, "args")))
        return g_steal_pointer(&message);
    g_set_error(error, TARN_ERROR, TARN_ERROR_INVALID, "the request is malformed, or over %zu MB",
                max_bytes >> 20);
    return NULL;
}

json_t *rpc_receive(gsize max_bytes, GError **error)
{
    alarm(REQUEST_TIMEOUT);
    json_t *message = receive(max_bytes, error);
    alarm(0);
    return message;
}

/* Returns the user's own request. A member relays that request as the text that it got, so that
 * root on the member does not parse it. */
static json_t *unwrap(json_t *message, GError **error)
{
    if (!json_object_get(message, "text"))
        return json_incref(message);
    g_autoptr(json_t) inner = json_loads(object_text(message, "text"), 0, NULL);
    if (json_is_object(json_object_get(inner, "args")))
        return g_steal_pointer(&inner);
    g_set_error(error, TARN_ERROR, TARN_ERROR_INVALID, "the request is malformed");
    return NULL;
}

/* Sets USER to whoever asks. That is PEER, unless PEER is root and names another user. */
static gboolean identify(const json_t *message, const RpcUser *peer, RpcUser *user, GError **error)
{
    *user = *peer;
    const json_t *named = json_object_get(message, "for");
    if (!named || peer->uid != 0)
        return TRUE;
    g_autofree RpcUser *relayed = rpc_unpack(named, user_fields, error);
    if (!relayed)
        return FALSE;
    *user = *relayed;
    return TRUE;
}

static const RpcVerb *find_verb(const RpcServer *server, const json_t *message, GError **error)
{
    const char *name = object_text(message, "verb");
    for (gsize i = 0; i < server->verb_count; i++) {
        const RpcVerb *verb =
            (const RpcVerb *)((const char *)server->verbs + i * server->verb_size);
        if (g_str_equal(verb->name, name) && object_number(message, "format") <= RPC_FORMAT)
            return verb;
    }
    g_set_error(error, TARN_ERROR, TARN_ERROR_INVALID,
                "tarn " TARN_VERSION " on %s does not know the request '%s'; run 'tarn upgrade' "
                "where the older tarn is",
                g_get_host_name(), text_quotable(name, NAME_MAX_CHARACTERS));
    return NULL;
}

static json_t *run_verb(const RpcServer *server, RpcRequest *request, GError **error)
{
    if (!server->authorise(request, error))
        return NULL;
    if (request->verb->fields) {
        request->args = rpc_unpack(request->json, request->verb->fields, error);
        if (!request->args)
            return NULL;
    }
    return server->run(request, error);
}

static char *describe_caller(const RpcServer *server, const RpcUser *user)
{
    if (!server->sender)
        return g_strdup(server->caller);
    return g_strdup_printf("%s (uid %" G_GINT64_FORMAT ")%s%s",
                           *user->name ? user->name : "nobody known", user->uid,
                           *user->machine ? " on " : "", user->machine);
}

/* Returns the words that say whom or what REQUEST was about, or "". Of the arguments, only those in
 * TARGET_KEYS are named, and only if the handler has accepted them: a refused one may be anything,
 * such as a password in the wrong field. */
static char *describe_target(const RpcRequest *request, gboolean is_served)
{
    if (request->target)
        return g_strconcat(", about ", request->target, NULL);
    GString *text = g_string_new(NULL);
    const RpcField *field = is_served && request->verb ? request->verb->fields : NULL;
    for (; field && field->key; field++) {
        if (!g_strv_contains(TARGET_KEYS, field->key))
            continue;
        const json_t *value = json_object_get(request->json, field->key);
        g_autofree char *name = json_is_integer(value) ? json_dumps(value, JSON_ENCODE_ANY)
                                                       : g_strdup(json_string_value(value));
        if (name && *name)
            g_string_append_printf(text, "%s %s %s", text->len ? "," : ", about", field->key, name);
    }
    return g_string_free(text, FALSE);
}

static void log_outcome(const RpcServer *server, const RpcRequest *request, const GError *error)
{
    g_autofree char *caller = describe_caller(server, &request->user);
    g_autofree char *target = describe_target(request, !error);
    const char *verb = request->verb ? request->verb->name : "unknown";
    if (!error && request->verb && request->verb->logging == RPC_ROUTINE)
        g_debug("served '%s' for %s", verb, caller);
    else if (!error)
        g_info("served '%s' for %s%s", verb, caller, target);
    else
        g_warning("refused '%s' for %s%s: %s", verb, caller, target, error->message);
}

json_t *rpc_dispatch(const RpcServer *server, json_t *message, void *context, GError **error)
{
    g_autoptr(GError) failure = NULL;
    g_autoptr(json_t) inner = NULL;
    RpcRequest request = {.context = context};
    if (!server->sender)
        inner = json_incref(message);
    else if (identify(message, server->sender, &request.user, &failure))
        inner = unwrap(message, &failure);
    /* The agent has no sender. What it writes is kept, and read in a terminal too. */
    if (server->sender)
        reader_set_in_portal(object_flag(inner, "in_portal"));
    if (inner)
        request.verb = find_verb(server, inner, &failure);

    json_t *reply = NULL;
    if (request.verb) {
        request.json = json_object_get(inner, "args");
        reply = run_verb(server, &request, &failure);
        if (!reply && !failure)
            error_set(&failure, "'%s' has no answer", request.verb->name);
        if (server->finish)
            reply = server->finish(&request, reply, &failure);
        g_free(request.args);
    }
    log_outcome(server, &request, reply ? NULL : failure);
    g_free(request.target);
    if (!reply)
        g_propagate_error(error, g_steal_pointer(&failure));
    return reply;
}

static void send_reply(const json_t *reply)
{
    json_dumpf(reply, stdout, JSON_COMPACT);
    fflush(stdout);
    /* The process may go on working, and the caller need not wait for that. */
    shutdown(STDOUT_FILENO, SHUT_RDWR);
    clearerr(stdout);
}

static void send_error(const GError *error)
{
    g_autoptr(json_t) reply = rpc_encode_error(error);
    send_reply(reply);
}

void rpc_refuse(const char *caller, const GError *error)
{
    g_warning("refused a request of %s: %s", caller, error->message);
    send_error(error);
}

gboolean rpc_serve(const RpcServer *server, void *context)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(json_t) message = NULL;
    if (server->sender)
        message = rpc_receive(server->max_bytes, &error);
    else
        message = receive(server->max_bytes, &error);
    if (!message) {
        g_autofree char *caller = describe_caller(server, server->sender);
        rpc_refuse(caller, error);
        return FALSE;
    }
    g_autoptr(json_t) reply = rpc_dispatch(server, message, context, &error);
    if (!reply)
        send_error(error);
    else if (!json_is_null(reply))
        send_reply(reply);
    return reply != NULL;
}

gboolean rpc_write_frame(const void *data, gsize length)
{
    if (!length)
        return TRUE;
    guint32 size = GUINT32_TO_LE(length);
    alarm(WRITE_TIMEOUT);
    putchar(RPC_FRAME);
    fwrite(&size, sizeof size, 1, stdout);
    fwrite(data, length, 1, stdout);
    fflush(stdout);
    alarm(0);
    return !ferror(stdout);
}

gsize rpc_accountd_limit(const RpcUser *peer)
{
    if (peer->uid == NAMES_SIGN_UP_ID)
        return SIGN_UP_MAX_BYTES;
    /* Root passes on what members relay, and such a request has grown by its quoting. */
    return peer->uid == 0 ? 3 * RPC_ACCOUNTD_MAX_BYTES : RPC_ACCOUNTD_MAX_BYTES;
}
