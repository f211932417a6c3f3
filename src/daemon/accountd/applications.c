/* These verbs let a newcomer follow their requests, and answer a leader's questions, before they
 * have an account. Any token that was mailed to their address will do. */
#include "daemon/accountd/applicants.h"
#include "daemon/accountd/requests.h"
#include "daemon/accountd/verbs.h"

#define LISTED_MAX 20

typedef struct {
    const char *token;
    const char *text;
    const char *request;
} ApplicationArgs;

const RpcField register_status_fields[] = {RPC_OPTIONAL(ApplicationArgs, token),
                                           RPC_END(ApplicationArgs)};
const RpcField register_reply_fields[] = {
    RPC_OPTIONAL(ApplicationArgs, token), RPC_OPTIONAL(ApplicationArgs, text),
    RPC_OPTIONAL(ApplicationArgs, request), RPC_END(ApplicationArgs)};

static void say_request(AccountdCall *call, const json_t *request)
{
    const json_t *replies = json_object_get(request, "replies");
    words_add(call->said, "Request %u, for a place in %s, is %s. %s",
              (guint)object_number(request, "id"), object_text(request, "project"),
              object_text(request, "state"), object_text(request, "verdict"));
    for (size_t i = 0; i < json_array_size(replies); i++)
        words_add(call->said, "  %s: %s", object_text(json_array_get(replies, i), "author"),
                  object_text(json_array_get(replies, i), "text"));
}

/* What has been written in these requests is now for the account alone to read. */
static gboolean say_admitted(AccountdCall *call, const char *email)
{
    json_t *requests = store_rows(
        call->store,
        "SELECT id, project, state FROM requests WHERE email = ? ORDER BY id DESC LIMIT ?",
        TEXT(email), NUMBER(LISTED_MAX));
    for (size_t i = 0; i < json_array_size(requests); i++)
        say_request(call, json_array_get(requests, i));
    words_add(call->said, "You have an account now. The welcome mail has your user name.");
    call->result = json_pack("{sb sO}", "has_account", TRUE, "requests", requests);
    return TRUE;
}

gboolean register_status(AccountdCall *call, GError **error)
{
    const ApplicationArgs *args = call->args;
    const char *admitted = applicants_find_admitted(call, args->token);
    if (admitted)
        return say_admitted(call, admitted);
    const json_t *applicant = applicants_find(call, args->token, error);
    if (!applicant)
        return FALSE;
    json_t *requests = store_rows(
        call->store,
        "SELECT id, project, state, reason, coalesce(verdict, '') AS "
        "verdict, " CALL_ISO("created") " AS created FROM requests WHERE "
                                        "person ISNULL AND email = ? ORDER BY id DESC LIMIT ?",
        TEXT(object_text(applicant, "email")), NUMBER(LISTED_MAX));
    for (size_t i = 0; i < json_array_size(requests); i++) {
        json_t *request = json_array_get(requests, i);
        json_object_set(request, "replies", requests_list_replies(call, request));
        say_request(call, request);
    }
    if (!json_array_size(requests))
        words_add(call->said, "You have not asked to join a project yet.");
    call->result =
        json_pack("{sb sO}", "has_password", *object_text(applicant, "password_hash") != '\0',
                  "requests", requests);
    return TRUE;
}

gboolean register_reply(AccountdCall *call, GError **error)
{
    const ApplicationArgs *args = call->args;
    const json_t *applicant = applicants_find(call, args->token, error);
    if (!applicant)
        return FALSE;
    const json_t *request = store_row(
        call->store,
        "SELECT id FROM requests WHERE person ISNULL AND email = ?1 AND state = 'pending' AND "
        "?2 IN ('', CAST(id AS TEXT)) ORDER BY (SELECT max(at) FROM replies WHERE request = id) "
        "DESC, id DESC",
        TEXT(object_text(applicant, "email")), TEXT(args->request));
    if (!request)
        return error_of_kind(error, TARN_ERROR_MISSING, "no such request of yours is waiting");
    return requests_reply_as_newcomer(call, object_number(request, "id"), args->text, error);
}
