/* Requests to another machine's steward: a JSON object each way, over OpenSSH with the other
 * machine's key pinned. */
#pragma once

#include "base/object.h"
#include "cluster/instance.h"

#define LINK_FORMAT 1
#define LINK_MAX_BYTES (256 << 20)
#define LINK_QUICK 120
#define LINK_SLOW 1800
#define LINK_STREAM_TIMEOUT (20 * 24 * 3600)

/* Slurm's launch credentials last 60 s. */
#define LINK_SKEW_MAX 30

typedef struct {
    const char *address;
    const char *key;      /* its public key */
    const char *identity; /* the file with the caller's private key */
} LinkPeer;

typedef struct {
    const Member *member;
    json_t *reply; /* NULL after an error */
    GError *error;
} LinkAnswer;

/* The public half of the key in PATH, which is made if it is not there. */
char *link_make_key(const char *path, GError **error);

/* The text of a request. Takes ARGS, which may be NULL. */
char *link_encode(const char *verb, json_t *args);

/* These take ARGS, which may be NULL. A reply holds the "skew" of the other machine's clock: the
 * seconds that it is certainly ahead, or behind if negative. */
json_t *link_ask(const LinkPeer *peer, const char *verb, json_t *args, guint timeout,
                 GError **error);
json_t *link_ask_member(const Instance *instance, const Member *member, const char *verb,
                        json_t *args, guint timeout, GError **error);

/* From a member to the head. The answer goes to the descriptor SINK as it comes. */
gboolean link_stream(const Instance *instance, const char *verb, json_t *args, int sink,
                     GError **error);

/* From the head to every other member, many at once. An array of LinkAnswer. */
GPtrArray *link_ask_all(const Instance *instance, const char *verb, json_t *args, guint timeout);

/* Adds a fault if this SKEW of a machine's clock, against the head's, is too large. */
void link_check_skew(gint64 skew, GPtrArray *faults);
