/* This file has the calls of client.h that go over a Unix socket, to accountd and storaged. */
#include "lib/base/error.h"
#include "lib/base/semaphore.h"
#include "lib/base/sockets.h"
#include "lib/rpc/client.h"

#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#define PIECE_BYTES (1 << 20)

struct RpcStream {
    FILE *file;
    const char *no_reply_message; /* the message if no reply comes */
    guint32 left;                 /* the bytes of the present frame that are still unread */
    char *piece;
};

static _Thread_local guint wait_limit;

void rpc_limit_wait(guint seconds)
{
    wait_limit = seconds;
}

static int connect_to(const char *dir, const char *name)
{
    /* The path may be too long for a socket's address, so the address names a descriptor. */
    g_autofree char *path = g_build_filename(dir, name, NULL);
    files_autoclose int socket_file = open(path, O_PATH | O_NOFOLLOW | O_CLOEXEC);
    files_autoclose int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    snprintf(address.sun_path, sizeof address.sun_path, "/proc/self/fd/%d", socket_file);
    sockets_limit_time(fd, wait_limit ? wait_limit : 2 * RPC_SLOW);
    if (connect(fd, (const struct sockaddr *)&address, sizeof address) < 0)
        return -1;
    return g_steal_fd(&fd);
}

/* Sends REQUEST, and returns the stream for its reply. Returns NULL if nothing listens on
 * SOCKET. */
static RpcStream *send_request(const char *dir, const char *socket, const json_t *request,
                               const char *no_reply_message)
{
    g_debug("calling '%s' at %s/%s", object_text(request, "verb"), dir, socket);
    int fd = connect_to(dir, socket);
    if (fd < 0)
        return NULL;
    g_autofree char *text = json_dumps(request, JSON_COMPACT);
    if (sockets_send(fd, text, strlen(text)))
        shutdown(fd, SHUT_WR);
    RpcStream *stream = g_new0(RpcStream, 1);
    stream->file = fdopen(fd, "r");
    stream->no_reply_message = no_reply_message;
    return stream;
}

gsize rpc_stream_read(RpcStream *stream, const void **data)
{
    int mark = stream->left ? RPC_FRAME : getc(stream->file);
    if (mark != RPC_FRAME) {
        ungetc(mark, stream->file);
        return 0;
    }
    guint32 length = 0;
    if (!stream->left && fread(&length, sizeof length, 1, stream->file) == 1)
        stream->left = GUINT32_FROM_LE(length);
    if (!stream->piece)
        stream->piece = g_malloc(PIECE_BYTES);
    gsize count = fread(stream->piece, 1, MIN(stream->left, PIECE_BYTES), stream->file);
    stream->left -= count;
    *data = stream->piece;
    return count;
}

void rpc_stream_abandon(RpcStream *stream)
{
    fclose(stream->file);
    g_free(stream->piece);
    g_free(stream);
}

json_t *rpc_stream_finish(RpcStream *stream, GError **error)
{
    for (const void *rest; rpc_stream_read(stream, &rest);)
        continue;
    json_t *reply = json_loadf(stream->file, JSON_DISABLE_EOF_CHECK, NULL);
    reply = rpc_decode_reply(reply, stream->no_reply_message, error);
    rpc_stream_abandon(stream);
    return reply;
}

RpcStream *rpc_stream_start(const Instance *instance, const char *verb, json_t *args,
                            GError **error)
{
    g_autoptr(json_t) request = rpc_encode_request(verb, args);
    /* A member's relay has one socket for both daemons. */
    json_object_set_new(request, "storaged", json_true());
    const char *socket = instance->machine->is_head ? STATE_STORAGED_SOCKET : STATE_ACCOUNTD_SOCKET;
    RpcStream *stream =
        send_request(instance->dir, socket, request, "the head's answer broke off; try again");
    if (!stream)
        error_set(error, "tarn's service for that is down here; 'sudo tarn up' starts it");
    return stream;
}

json_t *rpc_storaged(const Instance *instance, const char *verb, json_t *args, GError **error)
{
    static Semaphore calls = {.free = STORAGED_MAX_CALLS / 2};
    G_GNUC_UNUSED g_autoptr(SemaphoreSlot) slot = semaphore_take(&calls);
    RpcStream *stream = rpc_stream_start(instance, verb, args, error);
    if (!stream)
        return NULL;
    return rpc_stream_finish(stream, error);
}

json_t *rpc_accountd_forward(const char *dir, const json_t *request, GError **error)
{
    static Semaphore calls = {.free = ACCOUNTD_MAX_CALLS / 2};
    G_GNUC_UNUSED g_autoptr(SemaphoreSlot) slot = semaphore_take(&calls);
    RpcStream *stream =
        send_request(dir, STATE_ACCOUNTD_SOCKET, request,
                     "no answer came. The change was made whole or not at all; repeat the command");
    if (stream)
        return rpc_stream_finish(stream, error);
    g_set_error(error, TARN_ERROR, TARN_ERROR_UNREACHABLE,
                "the service that keeps people and projects is down here; '%starn up' starts it",
                access(dir, W_OK) == 0 ? "" : "sudo ");
    return NULL;
}

json_t *rpc_accountd_reply(const char *dir, const char *verb, json_t *args, GError **error)
{
    g_autoptr(json_t) request = rpc_encode_request(verb, args);
    return rpc_accountd_forward(dir, request, error);
}

json_t *rpc_accountd(const Instance *instance, const char *verb, json_t *args, GError **error)
{
    g_autoptr(json_t) reply = rpc_accountd_reply(instance->dir, verb, args, error);
    return json_incref(json_object_get(reply, "result"));
}
