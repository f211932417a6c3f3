#include "daemon/accountd/applicants.h"

#include "daemon/accountd/enrol.h"
#include "daemon/accountd/mail_compose.h"
#include "daemon/accountd/passwords.h"
#include "daemon/accountd/secrets.h"

const json_t *applicants_find(AccountdCall *call, const char *token, GError **error)
{
    g_autofree char *hash = secrets_digest(token);
    const json_t *applicant =
        store_row(call->store, "SELECT * FROM applicants WHERE token_hash = ? AND expires > ?",
                  TEXT(hash), NUMBER(call->now));
    g_autofree char *command = mail_compose_register_command(call);
    if (!applicant && call->is_portal)
        error_fail(error,
                   "that link is used up or too old; if you have no account yet, sign up again");
    else if (!applicant)
        error_fail(error, "that token is unknown, used up or too old; '%s start' sends a new one",
                   command);
    return applicant;
}

void applicants_admit(AccountdCall *call, const char *email)
{
    store_run(call->store,
              "INSERT INTO admitted_tokens SELECT token_hash, email, expires FROM applicants "
              "WHERE email = ?",
              TEXT(email));
    store_run(call->store, "DELETE FROM applicants WHERE email = ?", TEXT(email));
}

const char *applicants_find_admitted(AccountdCall *call, const char *token)
{
    g_autofree char *hash = secrets_digest(token);
    const json_t *row = store_row(
        call->store, "SELECT email FROM admitted_tokens WHERE token_hash = ? AND expires > ?",
        TEXT(hash), NUMBER(call->now));
    return row ? object_text(row, "email") : NULL;
}

void applicants_take_over(AccountdCall *call, const json_t *person, gint64 applicant_id)
{
    const char *name = object_text(person, "name");
    const char *email = object_text(person, "email");
    const json_t *applicant =
        store_row(call->store,
                  "SELECT applicants.* FROM applicants JOIN requests ON applicant = applicants.id "
                  "WHERE applicants.email = ?1 AND state = 'pending' AND ?2 IN (0, applicant) "
                  "ORDER BY requests.id DESC",
                  TEXT(email), NUMBER(applicant_id));
    if (!applicant)
        return;
    if (*object_text(applicant, "password_hash"))
        passwords_store(call, name, object_text(applicant, "password_hash"));
    /* The keys were parsed when they were stored. */
    if (*object_text(applicant, "keys"))
        enrol_keys(call, person, object_text(applicant, "keys"), NULL);
    store_run(call->store, "UPDATE requests SET person = ? WHERE person IS NULL AND email = ?",
              TEXT(name), TEXT(email));
    applicants_admit(call, email);
}
