#include "cluster/gatecall.h"

#include "base/error.h"
#include "base/sockets.h"
#include "base/text.h"
#include "base/turns.h"
#include "cluster/link.h"

#include <errno.h>
#include <fcntl.h>
#include <pwd.h>
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#define REQUEST_TIMEOUT 30
#define PEER_NAME_MAX 200
#define REPLY_MAX_BYTES (1 << 30)

typedef struct {
    int fd;
    gsize left;
} Source;

static size_t read_some(void *buffer, size_t length, void *data)
{
    Source *source = data;
    ssize_t count = TEMP_FAILURE_RETRY(read(source->fd, buffer, MIN(length, source->left)));
    source->left -= MAX(count, 0);
    return (size_t)count;
}

json_t *gatecall_request(const char *verb, json_t *args)
{
    return json_pack("{si ss so}", "format", GATECALL_FORMAT, "verb", verb, "args",
                     args ? args : json_object());
}

static int connect_to(const char *dir, const char *name)
{
    /* Through a descriptor, since the path may be too long for a socket's address. */
    g_autofree char *path = g_build_filename(dir, name, NULL);
    files_autoclose int place = open(path, O_PATH | O_NOFOLLOW | O_CLOEXEC);
    files_autoclose int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    snprintf(address.sun_path, sizeof address.sun_path, "/proc/self/fd/%d", place);
    const struct timeval patience = {.tv_sec = 2 * LINK_SLOW};
    return setsockopt(fd, SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof patience) == 0 &&
                   setsockopt(fd, SOL_SOCKET, SO_SNDTIMEO, &patience, sizeof patience) == 0 &&
                   connect(fd, (const struct sockaddr *)&address, sizeof address) == 0
               ? g_steal_fd(&fd)
               : -1;
}

int gatecall_post(const char *dir, const char *socket, const json_t *request)
{
    int fd = connect_to(dir, socket);
    g_autofree char *text = json_dumps(request, JSON_COMPACT);
    if (fd >= 0 && sockets_send(fd, text, strlen(text)))
        shutdown(fd, SHUT_WR);
    return fd;
}

json_t *gatecall_send(const char *dir, const json_t *request, GError **error)
{
    static Turns turns = {.free = TARGET_GATE_CALLS / 2};
    G_GNUC_UNUSED g_autoptr(Turn) turn = turns_take(&turns);
    files_autoclose int fd = gatecall_post(dir, TARGET_GATE_SOCKET, request);
    if (fd < 0) {
        g_set_error_literal(
            error, TARN_ERROR, TARN_ERROR_UNREACHABLE,
            "the service that keeps people and projects is down here; 'sudo tarn up' starts it");
        return NULL;
    }
    g_autoptr(json_t) reply =
        json_load_callback(read_some, &(Source){fd, REPLY_MAX_BYTES}, JSON_DISABLE_EOF_CHECK, NULL);
    if (json_is_object(reply) && !json_object_get(reply, "error"))
        return g_steal_pointer(&reply);
    /* A refusal is never the caller's wrong usage, nor the silence of a machine. */
    int code = (int)object_number(reply, "code");
    g_set_error_literal(
        error, TARN_ERROR, code >= TARN_ERROR_DENIED ? code : TARN_ERROR_FAILED,
        reply ? object_text(reply, "error")
              : "no answer came. The change was made whole or not at all; repeat the command");
    return NULL;
}

json_t *gatecall(const Instance *instance, const char *verb, json_t *args, GError **error)
{
    g_autoptr(json_t) request = gatecall_request(verb, args);
    g_autoptr(json_t) reply = gatecall_send(instance->dir, request, error);
    return json_incref(json_object_get(reply, "result"));
}

json_t *gatecall_receive(gsize limit)
{
    alarm(REQUEST_TIMEOUT);
    g_autoptr(json_t) request =
        json_load_callback(read_some, &(Source){STDIN_FILENO, limit}, 0, NULL);
    alarm(0);
    return json_is_object(json_object_get(request, "args")) ? g_steal_pointer(&request) : NULL;
}

json_t *gatecall_describe_peer(int fd)
{
    struct ucred peer = {.uid = (uid_t)-1};
    getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &peer, &(socklen_t){sizeof peer});
    const struct passwd *account = getpwuid(peer.uid);
    return json_pack("{sI ss}", "uid", (json_int_t)peer.uid, "name",
                     account && text_is_line(account->pw_name, PEER_NAME_MAX) ? account->pw_name
                                                                              : "");
}

json_t *gatecall_unwrap(json_t *request, GError **error)
{
    if (!json_object_get(request, "text"))
        return json_incref(request);
    g_autoptr(json_t) inner = json_loads(object_text(request, "text"), 0, NULL);
    if (!json_is_object(json_object_get(inner, "args")) ||
        json_object_set(inner, "for", json_object_get(request, "for")) < 0) {
        error_fail(error, "the request is malformed");
        return NULL;
    }
    return g_steal_pointer(&inner);
}
