/* Mail to the owners of jobs that a change has cancelled, ended, or left unable to start. */
#include "gate/letters.h"
#include "gate/verbs.h"

/* The argument "lists" holds the lines about each user's jobs, by the user's name. */
static gboolean mail_owners(Gate *gate, const char *letter)
{
    const char *user = NULL;
    json_t *list = NULL;
    json_object_foreach (json_object_get(gate->args, "lists"), user, list) {
        const json_t *person = store_row(
            gate->store, "SELECT email FROM people WHERE name = ? AND NOT is_disabled", TEXT(user));
        if (json_is_string(list))
            letters_write(gate, object_text(person, "email"), letter,
                          WORDS("LIST", json_string_value(list)));
    }
    gate->result = json_object();
    return TRUE;
}

gboolean job_notices_cancelled(Gate *gate, G_GNUC_UNUSED GError **error)
{
    return mail_owners(gate, "cancelled");
}

gboolean job_notices_stranded(Gate *gate, G_GNUC_UNUSED GError **error)
{
    return mail_owners(gate, "stranded");
}

gboolean job_notices_revoked(Gate *gate, G_GNUC_UNUSED GError **error)
{
    return mail_owners(gate, "revoked");
}
