/* This is the client side of tarn's own calls. lib/rpc/message.h has their format.
 *
 * accountd and storaged are reached over Unix sockets, so the kernel tells them who calls. On a
 * member those calls go through the relay. Another machine's agent is reached over OpenSSH, with
 * that machine's key pinned. Every function takes ownership of ARGS, which may be NULL. */
#pragma once

#include "lib/rpc/message.h"
#include "lib/state/instance.h"

/* Calls accountd, and returns the "result" of its reply. */
json_t *rpc_accountd(const Instance *instance, const char *verb, json_t *args, GError **error);

/* Calls accountd and returns its whole reply, which also has the sentences "said" and "notes". DIR
 * is the instance's directory. */
json_t *rpc_accountd_reply(const char *dir, const char *verb, json_t *args, GError **error);

/* Sends accountd a REQUEST that is already encoded, and returns the whole reply. The caller keeps
 * ownership of REQUEST. */
json_t *rpc_accountd_forward(const char *dir, const json_t *request, GError **error);

/* Calls storaged and returns its reply. */
json_t *rpc_storaged(const Instance *instance, const char *verb, json_t *args, GError **error);

/* An RpcStream is a call to storaged whose reply comes after a stream of data. */
typedef struct RpcStream RpcStream;

/* Sends the request. The caller ends the call with rpc_stream_finish() or rpc_stream_abandon(). */
RpcStream *rpc_stream_start(const Instance *instance, const char *verb, json_t *args,
                            GError **error);

/* Points DATA at the next piece of the stream, which is valid until the next call. Returns its
 * length, or 0 at the end. */
gsize rpc_stream_read(RpcStream *stream, const void **data);

/* Skips what is left of the data, frees STREAM and returns the reply. */
json_t *rpc_stream_finish(RpcStream *stream, GError **error);

/* Closes the connection without waiting for the reply, and frees STREAM. */
void rpc_stream_abandon(RpcStream *stream);

typedef struct {
    const char *address;
    const char *key;      /* its public key */
    const char *identity; /* the file with the caller's private key */
} RpcHost;

typedef struct {
    const Member *member;
    json_t *reply; /* NULL after an error */
    GError *error;
} RpcAnswer;

/* Calls the agent at HOST, and waits up to TIMEOUT seconds. The reply holds the "skew" of that
 * machine's clock: the seconds that it is certainly ahead, or behind if the number is negative. */
json_t *rpc_host(const RpcHost *host, const char *verb, json_t *args, guint timeout,
                 GError **error);

/* Calls MEMBER's agent with this machine's key. The reply is like that of rpc_host(). */
json_t *rpc_member(const Instance *instance, const Member *member, const char *verb, json_t *args,
                   guint timeout, GError **error);

/* Calls every other member from the head, many at once. Returns an array of RpcAnswer. */
GPtrArray *rpc_all_members(const Instance *instance, const char *verb, json_t *args, guint timeout);

/* Calls any machine from the head, as rpc_member() does. For the head itself it starts an agent of
 * its own, which only root can do. */
json_t *rpc_machine(const Instance *instance, const Member *member, const char *verb, json_t *args,
                    guint timeout, GError **error);

typedef void RpcAnswerFunc(const RpcAnswer *answer, gpointer data);

/* Calls each of MEMBERS as rpc_machine() does, many at once, and gives each answer to ON_ANSWER as
 * soon as it has come. */
void rpc_each_machine(const Instance *instance, const GPtrArray *members, const char *verb,
                      json_t *args, guint timeout, RpcAnswerFunc *on_answer, gpointer data);

/* Calls the head from a member, and copies whatever it sends to the descriptor SINK. */
gboolean rpc_head_to_fd(const Instance *instance, const char *verb, json_t *args, int sink,
                        GError **error);

/* Calls the agent of this machine. Only accountd may do that. */
json_t *rpc_local_agent(const Instance *instance, const char *verb, json_t *args, GError **error);

/* Makes this thread's calls to accountd and storaged fail after SECONDS of silence, for a caller
 * that can do without their answers. 0 brings back the usual limit, which is long. */
void rpc_limit_wait(guint seconds);
