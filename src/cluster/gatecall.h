/* Calls to the gate, the store's one writer: a JSON object each way, over a Unix socket. The gate
 * knows the caller from the kernel. On other machines than the head, the socket leads to a relay.
 */
#pragma once

#include "base/object.h"
#include "cluster/instance.h"

#define GATECALL_FORMAT 1
#define GATECALL_MAX_BYTES (24 << 20)

/* {format, verb, args}. Takes ARGS, which may be NULL. */
json_t *gatecall_request(const char *verb, json_t *args);

/* The reply has a "result", and the sentences "said" and "notes". DIR is the instance's directory.
 */
json_t *gatecall_send(const char *dir, const json_t *request, GError **error);

/* Only sends it, to SOCKET below DIR. Gives the descriptor of the answer, or -1. */
int gatecall_post(const char *dir, const char *socket, const json_t *request);

/* Makes the request and sends it, for the result alone. */
json_t *gatecall(const Instance *instance, const char *verb, json_t *args, GError **error);

/* For the serving side: one request from standard input, or NULL if it is malformed, slow or over
 * LIMIT bytes. */
json_t *gatecall_receive(gsize limit);

/* {uid, name} of the process at the other end of the socket FD. The name is "" if it is unknown. */
json_t *gatecall_describe_peer(int fd);

/* A member relays a request as {text, for, args: {}}. This gives the request in its text, with
 * the member's word on who sent it. Any other request is given as it is. */
json_t *gatecall_unwrap(json_t *request, GError **error);
