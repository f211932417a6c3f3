#include "cluster/deskcall.h"

#include "base/error.h"
#include "base/turns.h"
#include "cluster/gatecall.h"

#include <stdio.h>
#include <unistd.h>

#define PIECE_BYTES (1 << 20)
#define WRITE_TIMEOUT 600

struct DeskCall {
    FILE *stream;
    guint32 left; /* of the frame */
    char piece[PIECE_BYTES];
};

DeskCall *deskcall_start(const Instance *instance, const char *verb, json_t *args, GError **error)
{
    g_autoptr(json_t) request = gatecall_request(verb, args);
    json_object_set_new(request, "desk", json_true());
    int fd =
        gatecall_post(instance->dir,
                      instance->target->is_head ? TARGET_DESK_SOCKET : TARGET_GATE_SOCKET, request);
    if (fd < 0) {
        error_fail(error, "tarn's service for that is down here; 'sudo tarn up' starts it");
        return NULL;
    }
    DeskCall *call = g_new0(DeskCall, 1);
    call->stream = fdopen(fd, "r");
    return call;
}

gsize deskcall_read(DeskCall *call, const void **data)
{
    int mark = call->left ? DESKCALL_FRAME : getc(call->stream);
    if (mark != DESKCALL_FRAME) {
        ungetc(mark, call->stream);
        return 0;
    }
    guint32 length = 0;
    if (!call->left && fread(&length, sizeof length, 1, call->stream) == 1)
        call->left = GUINT32_FROM_LE(length);
    gsize count = fread(call->piece, 1, MIN(call->left, PIECE_BYTES), call->stream);
    call->left -= count;
    *data = call->piece;
    return count;
}

void deskcall_abandon(DeskCall *call)
{
    fclose(call->stream);
    g_free(call);
}

json_t *deskcall_finish(DeskCall *call, GError **error)
{
    for (const void *rest; deskcall_read(call, &rest);)
        continue;
    g_autoptr(json_t) reply = json_loadf(call->stream, JSON_DISABLE_EOF_CHECK, NULL);
    deskcall_abandon(call);
    if (json_is_object(reply) && !json_object_get(reply, "error"))
        return g_steal_pointer(&reply);
    error_fail(error, "%s",
               reply ? object_text(reply, "error") : "the head's answer broke off; try again");
    return NULL;
}

json_t *deskcall(const Instance *instance, const char *verb, json_t *args, GError **error)
{
    static Turns turns = {.free = TARGET_DESK_CALLS / 2};
    G_GNUC_UNUSED g_autoptr(Turn) turn = turns_take(&turns);
    DeskCall *call = deskcall_start(instance, verb, args, error);
    return call ? deskcall_finish(call, error) : NULL;
}

gboolean deskcall_write(const void *data, gsize length)
{
    guint32 size = GUINT32_TO_LE(length);
    alarm(WRITE_TIMEOUT);
    gboolean is_written =
        !length || (putchar(DESKCALL_FRAME) != EOF && fwrite(&size, sizeof size, 1, stdout) &&
                    fwrite(data, length, 1, stdout) && fflush(stdout) == 0);
    alarm(0);
    return is_written;
}
