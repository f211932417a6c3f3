/* People's accounts and keys. */
#include "base/text.h"
#include "gate/enrol.h"
#include "gate/passes.h"
#include "gate/verbs.h"

#define SELECT_USERS                                                                               \
    "SELECT name AS user, email, full_name AS name, uid, uid IS NOT NULL AS is_managed, "          \
    "is_disabled,"                                                                                 \
    " totp_step IS NOT NULL AS is_totp, (SELECT count(*) FROM keys WHERE person = people.name) "   \
    "AS keys,"                                                                                     \
    " (SELECT json_group_array(project) FROM memberships JOIN projects ON projects.name = project" \
    "  WHERE person = people.name AND state = 'open') AS json_projects FROM people "

static gboolean give_user(Gate *gate, const char *name)
{
    return gate_give(gate,
                     store_row(gate->store, SELECT_USERS "WHERE people.name = ?", TEXT(name)));
}

static gboolean check_email_free(Gate *gate, const char *email, const char *user, GError **error)
{
    const json_t *holder = enrol_find_by_email(gate, email);
    return !holder || g_str_equal(object_text(holder, "name"), user) ||
           error_fail(error, "%s is the address of the user %s; one address has one account", email,
                      object_text(holder, "name"));
}

/* Takes the arguments "email" and "name", where they are given. */
static gboolean update(Gate *gate, const char *user, GError **error)
{
    g_autofree char *email = gate_has(gate, "email") ? gate_email(gate, "email", error) : NULL;
    if (*error || (email && !check_email_free(gate, email, user, error)) ||
        !gate_check_line(gate, "name", error))
        return FALSE;
    if (email &&
        store_run(gate->store, "UPDATE people SET email = ?1 WHERE name = ?2 AND email IS NOT ?1",
                  TEXT(email), TEXT(user)))
        gate_audit(gate, "set the address of %s to %s", user, email);
    if (gate_has(gate, "name") &&
        store_run(gate->store,
                  "UPDATE people SET full_name = ?1 WHERE name = ?2 AND full_name != ?1",
                  TEXT(gate_arg(gate, "name")), TEXT(user)))
        gate_audit(gate, "set the name of %s to %s", user, gate_arg(gate, "name"));
    return TRUE;
}

/* Adding the same person again is no error. */
static const json_t *find_or_make(Gate *gate, const char *email, GError **error)
{
    const char *given = gate_arg(gate, "user");
    const json_t *person = gate_person(gate, given, gate->site->existing_accounts ? error : NULL);
    if (person && *object_text(person, "email") &&
        !g_str_equal(object_text(person, "email"), email)) {
        error_fail(error,
                   "there is a user %s already, with another address. Choose another name, or "
                   "change that with 'tarn user set'",
                   given);
        return NULL;
    }
    if (person || *error)
        return person;
    g_autofree char *name = g_ascii_strdown(given, -1);
    const char *objection = enrol_lost_id(gate, name) ? NULL : enrol_objection(gate, name);
    if (objection)
        error_fail(error, "'%s' cannot be a user name: %s", text_quotable(given, GATE_NAME_MAX),
                   objection);
    return !objection && check_email_free(gate, email, name, error)
               ? enrol_managed(gate, name, email, "")
               : NULL;
}

/* Only a newcomer joins the site's first project by default. Which one is first can change, and
 * repeating the command must not open another project to somebody. */
static gboolean join_project(Gate *gate, const char *user, gboolean is_newcomer, GError **error)
{
    if (!gate_has(gate, "project") && !is_newcomer) {
        words_add(gate->said,
                  "%s is a user of the cluster already; --project adds them to a project.", user);
        return TRUE;
    }
    const Project *first = gate->site->projects->pdata[0];
    const json_t *project = gate_project(
        gate, gate_has(gate, "project") ? gate_arg(gate, "project") : first->name, error);
    if (!project || !gate_check_open(project, error))
        return FALSE;
    const char *name = object_text(project, "name");
    if (enrol_in_project(gate, user, name))
        enrol_welcome(gate, gate_person(gate, user, NULL), name);
    words_add(gate->said, "%s is a user of the cluster, in the project %s.", user, name);
    return TRUE;
}

gboolean users_add(Gate *gate, GError **error)
{
    gboolean is_newcomer =
        !store_row(gate->store, "SELECT 1 FROM people WHERE name IN (?1, lower(?1))",
                   TEXT(gate_arg(gate, "user")));
    g_autofree char *email = gate_email(gate, "email", error);
    const json_t *person = email ? find_or_make(gate, email, error) : NULL;
    const char *name = object_text(person, "name");
    if (!person || !update(gate, name, error))
        return FALSE;
    if (gate_has(gate, "key") && !enrol_keys(gate, person, gate_arg(gate, "key"), error))
        return FALSE;
    if (!join_project(gate, name, is_newcomer, error))
        return FALSE;
    if (object_flag(person, "disabled"))
        words_add(gate->notes, "the account is disabled; 'tarn user enable %s' opens it", name);
    return give_user(gate, name);
}

gboolean users_list(Gate *gate, G_GNUC_UNUSED GError **error)
{
    return gate_give(gate,
                     store_rows(gate->store,
                                SELECT_USERS "WHERE ? OR people.name = ? ORDER BY people.name",
                                NUMBER(gate->is_administrator), TEXT(gate->caller)));
}

gboolean users_set(Gate *gate, GError **error)
{
    const json_t *person = gate_person_in_reach(gate, gate_arg(gate, "user"), error);
    if (!person)
        return FALSE;
    /* Nobody has confirmed the new address, and class lists find people by it. */
    if (gate_has(gate, "email") && !gate->is_administrator)
        return error_of_kind(
            error, TARN_ERROR_DENIED,
            "only an administrator can change an address; ask with 'tarn request new help'");
    gate->tells_portal = TRUE;
    words_add(gate->said, "Changed %s.", object_text(person, "name"));
    return update(gate, object_text(person, "name"), error) &&
           give_user(gate, object_text(person, "name"));
}

static gboolean set_disabled(Gate *gate, gboolean disabled, GError **error)
{
    const json_t *person = gate_person(gate, gate_arg(gate, "user"), error);
    const char *name = object_text(person, "name");
    if (!person)
        return FALSE;
    if (disabled && g_str_equal(name, gate->caller))
        return error_fail(error, "nobody can disable their own account");
    store_run(gate->store, "UPDATE people SET is_disabled = ? WHERE name = ?", NUMBER(disabled),
              TEXT(name));
    gate_change(gate, "%s %s", disabled ? "disabled" : "enabled", name);
    if (disabled)
        passes_revoke_all(gate, name);
    if (disabled)
        store_run(gate->store,
                  "UPDATE requests SET state = 'closed', decider = ? WHERE state = 'pending' AND "
                  "person = ?",
                  TEXT(gate->caller), TEXT(name));
    words_add(gate->said,
              disabled ? "%s is disabled: their logins and jobs have ended, and their files stay."
                       : "%s can log in and run jobs again.",
              name);
    return give_user(gate, name);
}

gboolean users_disable(Gate *gate, GError **error)
{
    return set_disabled(gate, TRUE, error);
}

gboolean users_enable(Gate *gate, GError **error)
{
    return set_disabled(gate, FALSE, error);
}

gboolean users_list_keys(Gate *gate, GError **error)
{
    const json_t *person = gate_person_in_reach(gate, gate_arg(gate, "user"), error);
    return person &&
           gate_give(
               gate,
               store_rows(
                   gate->store,
                   "SELECT fingerprint, substr(key, 1, instr(key, ' ') - 1) AS type, comment, key"
                   " FROM keys WHERE person = ? ORDER BY rowid",
                   TEXT(object_text(person, "name"))));
}

static gboolean report_keys(Gate *gate, const json_t *person, GError **error)
{
    if (!users_list_keys(gate, error))
        return FALSE;
    guint count = json_array_size(gate->result);
    words_add(gate->said, "%s has %u key%s now.", object_text(person, "name"), count,
              words_plural(count));
    return TRUE;
}

gboolean users_add_keys(Gate *gate, GError **error)
{
    const json_t *person = gate_person_in_reach(gate, gate_arg(gate, "user"), error);
    return person && enrol_keys(gate, person, gate_arg(gate, "key"), error) &&
           report_keys(gate, person, error);
}

gboolean users_remove_key(Gate *gate, GError **error)
{
    const json_t *person = gate_person_in_reach(gate, gate_arg(gate, "user"), error);
    if (!person)
        return FALSE;
    const json_t *gone =
        store_rows(gate->store,
                   "DELETE FROM keys WHERE person = ?1 AND ?2 IN (fingerprint, substr(fingerprint, "
                   "8), nullif(comment, ''))"
                   " RETURNING fingerprint",
                   TEXT(object_text(person, "name")), TEXT(gate_arg(gate, "which")));
    if (json_array_size(gone) != 1)
        return error_fail(error, "%s; give a fingerprint from 'tarn user key list'",
                          json_array_size(gone) ? "several keys have that comment"
                                                : "there is no such key");
    gate_change(gate, "took the key %s from %s",
                object_text(json_array_get(gone, 0), "fingerprint"), object_text(person, "name"));
    return report_keys(gate, person, error);
}
