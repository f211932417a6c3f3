/* Mails the owners of jobs that a change has cancelled, ended, or left unable to start. */
#include "daemon/accountd/mail_compose.h"
#include "daemon/accountd/verbs.h"

/* The object "lists" holds the lines about each user's jobs, by the user's name. */
typedef struct {
    RpcObject lists;
} JobNoticeArgs;

const RpcField job_notice_fields[] = {RPC_REQUIRED(JobNoticeArgs, lists), RPC_END(JobNoticeArgs)};

static gboolean mail_owners(AccountdCall *call, const char *template, GError **error)
{
    const JobNoticeArgs *args = call->args;
    const char *user = NULL;
    json_t *list = NULL;
    json_object_foreach (args->lists.fields, user, list) {
        if (!json_is_string(list))
            return error_of_kind(error, TARN_ERROR_INVALID, "each value in 'lists' must be text");
        const json_t *person = store_row(
            call->store, "SELECT email FROM people WHERE name = ? AND NOT is_disabled", TEXT(user));
        mail_compose_write(call, object_text(person, "email"), template,
                           WORDS("LIST", json_string_value(list)));
    }
    call->result = json_object();
    return TRUE;
}

gboolean job_notices_cancelled(AccountdCall *call, GError **error)
{
    return mail_owners(call, "cancelled", error);
}

gboolean job_notices_stranded(AccountdCall *call, GError **error)
{
    return mail_owners(call, "stranded", error);
}

gboolean job_notices_revoked(AccountdCall *call, GError **error)
{
    return mail_owners(call, "revoked", error);
}

gboolean job_notices_unscheduled(AccountdCall *call, GError **error)
{
    return mail_owners(call, "unscheduled", error);
}
