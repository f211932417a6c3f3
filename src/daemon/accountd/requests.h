/* Keeps the one queue of requests, and describes their kinds. A project's leaders decide who joins
 * it. Administrators decide that too, and all other requests. Private to this folder. */
#pragma once

#include "daemon/accountd/call.h"

/* These are the arguments of 'request new'. */
typedef struct {
    const char *kind;
    const char *subject;
    const char *project;
    const char *amount;
    const char *reason;
} RequestArgs;

/* These are the arguments of 'request approve'. The last three are for a domain, and
 * "until" also for a limit. */
typedef struct {
    const char *id;
    const char *reason;
    gboolean all;
    const char *until;
    const char *length; /* the argument "for" */
} ApproveArgs;

typedef struct {
    const char *kind;
    const json_t *person;    /* the row of whoever asks, or NULL if they have no account */
    const json_t *applicant; /* their row of applicants, if they have no account */
    const char *project;     /* may be NULL */
    const char *subject;
    const char *reason;
    const char *typed_amount; /* what the kind's read() parses */
    gint64 amount;            /* 0 if the request has none */
} NewRequest;

/* Checks ARGS, and adds the caller's request to the queue. */
gboolean requests_submit(AccountdCall *call, const RequestArgs *args, GError **error);

/* Adds DRAFT to the queue, mails those who decide it, and sets the call's result to the request. */
gboolean requests_add(AccountdCall *call, const NewRequest *draft, GError **error);

/* Returns {at, author, text} for each reply to REQUEST. The store owns the result. */
json_t *requests_list_replies(AccountdCall *call, const json_t *request);

/* The caller has checked that the request ID is of the newcomer who calls. */
gboolean requests_reply_as_newcomer(AccountdCall *call, gint64 id, const char *text,
                                    GError **error);

typedef struct {
    const char *name;
    /* Checks and completes DRAFT. It is NULL if 'request new' does not take this kind. */
    gboolean (*read)(AccountdCall *call, NewRequest *draft, GError **error);
    /* Returns what a row of requests asks for, as a phrase. */
    char *(*describe)(const json_t *request);
    /* Does what was asked. The call's args are ApproveArgs. It is NULL if an administrator must do
     * that by other means. */
    gboolean (*carry_out)(AccountdCall *call, const json_t *request, GError **error);
    gboolean has_amount;
} RequestKind;

const RequestKind *request_kinds_find(const char *name, GError **error);
