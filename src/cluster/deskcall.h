/* Calls to the head's desk, which answers users' questions about their storage as root. A request
 * is as the gate's, and other machines pass it on through the gate's relay. The answer is any
 * number of frames of data, each DESKCALL_FRAME, a length of four bytes and the data; and then a
 * JSON object.
 */
#pragma once

#include "base/object.h"
#include "cluster/instance.h"

#define DESKCALL_FRAME 'D'
#define DESKCALL_MAX_BYTES (1 << 20)

typedef struct DeskCall DeskCall;

/* Takes ARGS, which may be NULL. */
DeskCall *deskcall_start(const Instance *instance, const char *verb, json_t *args, GError **error);

/* The next piece of data, which lasts until the next call. Gives its length; 0 at the end. */
gsize deskcall_read(DeskCall *call, const void **data);

/* Skips what is left of the data, gives the object, and frees CALL. */
json_t *deskcall_finish(DeskCall *call, GError **error);
void deskcall_abandon(DeskCall *call);

/* Those two together. */
json_t *deskcall(const Instance *instance, const char *verb, json_t *args, GError **error);

/* For the desk: writes one frame to standard output. It ends the process if nobody reads. */
gboolean deskcall_write(const void *data, gsize length);
