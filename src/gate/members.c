/* Who is in a project, which its leaders decide. */
#include "gate/members.h"

#include "gate/enrol.h"
#include "gate/queue.h"
#include "gate/secrets.h"
#include "gate/verbs.h"

#define CODE_LENGTH 12
#define CHOSEN_CODE_MIN 8
#define GUESSES_BY_ONE 5
#define GUESSES_FROM_ONE_PLACE 50
#define GUESSES_AT_ONE_PROJECT 200

gboolean members_list(Gate *gate, GError **error)
{
    const json_t *project = gate_project(gate, gate_arg(gate, "project"), error);
    const char *name = object_text(project, "name");
    if (!project)
        return FALSE;
    gboolean leads = gate_leads(gate, name);
    if (!leads && !store_row(gate->store, "SELECT 1 FROM places WHERE project = ? AND person = ?",
                             TEXT(name), TEXT(gate->caller)))
        return error_of_kind(error, TARN_ERROR_DENIED,
                             "only the members of %s, and administrators, can see who is in it",
                             name);
    return gate_give(
        gate,
        store_rows(gate->store,
                   "SELECT person AS user, iif(? OR is_leader OR person = ?, email, NULL) AS "
                   "email, full_name AS name,"
                   " is_leader, is_disabled FROM memberships JOIN people ON people.name = person"
                   " WHERE project = ? ORDER BY person",
                   NUMBER(leads), TEXT(gate->caller), TEXT(name)));
}

gboolean members_add(Gate *gate, GError **error)
{
    const json_t *project = gate_led_project(gate, error);
    const json_t *person = project && gate_check_open(project, error)
                               ? gate_person(gate, gate_arg(gate, "user"), error)
                               : NULL;
    const char *name = object_text(project, "name");
    const char *user = object_text(person, "name");
    if (!person)
        return FALSE;
    if (enrol_in_project(gate, user, name))
        enrol_welcome(gate, person, name);
    gboolean leads = object_flag(gate->args, "leader");
    if (leads && store_run(gate->store,
                           "UPDATE memberships SET is_leader = 1 WHERE project = ? AND person = ? "
                           "AND NOT is_leader",
                           TEXT(name), TEXT(user)))
        gate_change(gate, "made %s a leader of %s", user, name);
    words_add(gate->said, "%s is a %s of %s.", user, leads ? "leader" : "member", name);
    return TRUE;
}

/* Anyone may leave. */
gboolean members_remove(Gate *gate, GError **error)
{
    const json_t *project = g_str_equal(gate_arg(gate, "user"), gate->caller)
                                ? gate_project(gate, gate_arg(gate, "project"), error)
                                : gate_led_project(gate, error);
    const json_t *person = project ? gate_person(gate, gate_arg(gate, "user"), error) : NULL;
    const char *name = object_text(project, "name");
    const char *user = object_text(person, "name");
    if (!person)
        return FALSE;
    const json_t *was = store_row(
        gate->store, "DELETE FROM memberships WHERE project = ? AND person = ? RETURNING is_leader",
        TEXT(name), TEXT(user));
    if (!was)
        return error_fail(error, "%s is no member of %s", user, name);
    if (object_flag(was, "leader") && !gate->is_administrator &&
        !store_row(gate->store, "SELECT 1 FROM memberships WHERE project = ? AND is_leader",
                   TEXT(name)))
        return error_fail(
            error, "%1$s would have no leader; first run 'tarn project add %1$s USER --leader'",
            name);
    gate_change(gate, "took %s out of %s", user, name);
    words_add(gate->said,
              "%s has left %s. Their waiting jobs in it are cancelled, and whatever of theirs is "
              "using its directories is ended. Their other running jobs go on.",
              user, name);
    return TRUE;
}

gboolean members_code(Gate *gate, GError **error)
{
    const json_t *project = gate_led_project(gate, error);
    const char *name = object_text(project, "name");
    if (!project || !gate_check_line(gate, "code", error))
        return FALSE;
    gboolean is_off = object_flag(gate->args, "off");
    g_autofree char *code =
        gate_has(gate, "code") ? g_strdup(gate_arg(gate, "code")) : secrets_make(CODE_LENGTH);
    g_autofree char *folded = secrets_fold(code);
    if (g_utf8_strlen(folded, -1) < CHOSEN_CODE_MIN)
        return error_fail(error,
                          "a join code needs %d characters, besides blanks and hyphens; without "
                          "--code, tarn makes one",
                          CHOSEN_CODE_MIN);
    g_autofree char *hash = is_off ? NULL : secrets_hash(code);
    store_run(gate->store, "UPDATE projects SET code_hash = ? WHERE name = ?", TEXT(hash),
              TEXT(name));
    gate_audit(gate, "%s the join code of %s", is_off ? "removed" : "changed", name);
    if (is_off)
        words_add(gate->said, "%s has no join code, so nobody can ask to join it.", name);
    else
        words_add(
            gate->said,
            "The join code of %s is %s\nIt is shown only now, and any earlier one no longer works.",
            name, code);
    gate->result = json_pack("{ss ss?}", "project", name, "code", is_off ? NULL : code);
    return TRUE;
}

const json_t *members_check_code(Gate *gate, const char *who, GError **error)
{
    g_autofree char *name = g_ascii_strdown(gate_arg(gate, "project"), -1);
    g_autofree char *by = g_strconcat("by ", who, NULL);
    g_autofree char *from = g_strconcat("from ", gate->origin, NULL);
    g_autofree char *at = g_strconcat("at ", name, NULL);
    if (!gate_check_line(gate, "project", error) || !gate_check_line(gate, "code", error) ||
        !gate_attempt(gate, "wrong join codes", by, GUESSES_BY_ONE, error) ||
        !gate_attempt(gate, "wrong join codes", from, GUESSES_FROM_ONE_PLACE, error) ||
        !gate_attempt(gate, "wrong join codes", at, GUESSES_AT_ONE_PROJECT, error))
        return NULL;
    const json_t *project = gate_project(gate, name, NULL);
    if (!secrets_match(object_text(project, "code_hash"), gate_arg(gate, "code"))) {
        error_fail(error, "no project has that name and join code; ask its leader for both");
        return NULL;
    }
    gate_forgive(gate);
    return gate_check_open(project, error) ? project : NULL;
}

gboolean members_join(Gate *gate, GError **error)
{
    const json_t *person = gate_person_in_reach(gate, "", error);
    const json_t *project = person ? members_check_code(gate, gate->caller, error) : NULL;
    return project && queue_file(gate,
                                 &(Asking){.kind = "membership",
                                           .person = person,
                                           .project = object_text(project, "name"),
                                           .subject = ""},
                                 error);
}
