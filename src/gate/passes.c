#include "gate/passes.h"

#include "cluster/portal.h"
#include "gate/enrol.h"
#include "gate/secrets.h"
#include "gate/verbs.h"
#include "render/render.h"

#include <string.h>

#define SECRET_LENGTH 32
#define LINK_SECONDS 600
#define PASSES_OF_A_KIND 50
#define TOKEN_DAYS 90
#define TOKEN_DAYS_MAX 730
#define IN_FORCE "expires > ? AND person NOT IN (SELECT name FROM people WHERE is_disabled)"

char *passes_issue(Gate *gate, const char *kind, const char *person, const char *label,
                   gint64 seconds)
{
    char *secret = secrets_make(SECRET_LENGTH);
    g_autofree char *digest = secrets_digest(secret);
    store_run(gate->store,
              "DELETE FROM passes WHERE expires <= ? OR id IN (SELECT id FROM passes WHERE person "
              "= ? AND kind = ? ORDER BY id DESC LIMIT -1 OFFSET ?)",
              NUMBER(gate->now), TEXT(person), TEXT(kind), NUMBER(PASSES_OF_A_KIND - 1));
    store_run(gate->store,
              "INSERT INTO passes (digest, kind, person, label, created, expires) VALUES (?, ?, ?, "
              "?, ?, ?)",
              TEXT(digest), TEXT(kind), TEXT(person), TEXT(label), NUMBER(gate->now),
              NUMBER(gate->now + seconds));
    return secret;
}

const json_t *passes_redeem(Gate *gate, const char *kind)
{
    g_autofree char *digest = secrets_digest(gate_arg(gate, "secret"));
    return store_row(gate->store,
                     "DELETE FROM passes WHERE digest = ? AND kind = ? AND " IN_FORCE
                     " RETURNING *",
                     TEXT(digest), TEXT(kind), NUMBER(gate->now));
}

gboolean passes_sign_in(Gate *gate, const char *person, const char *how)
{
    gint64 seconds = (gint64)gate->site->portal.sign_in_time;
    g_autofree char *secret = passes_issue(gate, "browser", person, "", seconds);
    gate_audit(gate, "%s signed in %s, from %s", person, how, gate->origin);
    if (!gate->result)
        gate->result = json_object();
    json_object_update_new(gate->result,
                           json_pack("{ss sI}", "secret", secret, "seconds", (json_int_t)seconds));
    return TRUE;
}

void passes_revoke_all(Gate *gate, const char *person)
{
    store_run(gate->store, "DELETE FROM passes WHERE person = ?", TEXT(person));
    gate->tells_portal = TRUE;
}

gboolean passes_where(Gate *gate, GError **error)
{
    g_autofree char *url = portal_url(gate->site, gate->instance->target);
    gate->result = json_pack("{ss}", "url", url);
    return gate->instance->target->portal_port ||
           error_fail(error, "the site file turns the portal off");
}

gboolean passes_link(Gate *gate, GError **error)
{
    const Target *target = gate->instance->target;
    gboolean is_root = !target->owner && g_str_equal(gate->caller, "root");
    if (!target->portal_port)
        return error_fail(error, "the site file turns the portal off");
    if (*gate_arg(gate, "user") && !is_root)
        return error_of_kind(error, TARN_ERROR_DENIED, "only root gets a link for somebody else");
    const json_t *person = is_root && !*gate_arg(gate, "user")
                               ? NULL
                               : gate_person_in_reach(gate, gate_arg(gate, "user"), error);
    if (*error)
        return FALSE;
    const char *name = person ? object_text(person, "name") : RENDER_OPERATOR_USER;
    if (object_flag(person, "disabled"))
        return error_fail(error, "the account %s is disabled", name);
    g_autofree char *secret = passes_issue(gate, "link", name, "", LINK_SECONDS);
    g_autofree char *url = portal_url(gate->site, target);
    gate_audit(gate, "made a link that signs %s in", name);
    gate->result = json_pack("{ss++ ss sI}", "url", url, "/login/", secret, "user", name, "expires",
                             (json_int_t)gate->now + LINK_SECONDS);
    return TRUE;
}

gboolean passes_follow_link(Gate *gate, GError **error)
{
    const json_t *link = passes_redeem(gate, "link");
    return link ? passes_sign_in(gate, object_text(link, "person"), "by a link")
                : error_of_kind(error, TARN_ERROR_STRANGER,
                                "that link was used before, or is too old; 'tarn portal url' "
                                "prints a new one");
}

/* The site's proxy has vouched for "who": an email address, or a user name. */
gboolean passes_vouch(Gate *gate, GError **error)
{
    g_autofree char *who = g_ascii_strdown(gate_arg(gate, "who"), -1);
    const json_t *person = enrol_find_by_email(gate, who);
    if (!person && *who && !strchr(who, '@'))
        person = gate_person(gate, gate_arg(gate, "who"), NULL);
    if (!gate->site->portal.sso_proxy || !person || object_flag(person, "disabled"))
        return error_of_kind(error, TARN_ERROR_DENIED,
                             "%s has no account here; ask your project's leader for one",
                             *who && text_is_line(who, GATE_NAME_MAX) ? who : "whoever signed in");
    return passes_sign_in(gate, object_text(person, "name"), "through single sign-on");
}

/* By "secret" or by "id". The result is null for one that is not in force. */
gboolean passes_whose(Gate *gate, G_GNUC_UNUSED GError **error)
{
    g_autofree char *digest = secrets_digest(gate_arg(gate, "secret"));
    json_t *pass = store_row(gate->store,
                             "SELECT id, kind, person AS user, expires, coalesce(full_name, '') AS "
                             "name, coalesce(email, '') AS email,"
                             " password_hash NOTNULL AS is_password, totp_step NOTNULL AS is_totp, "
                             "people.uid NOTNULL AS is_managed,"
                             " (SELECT json_group_array(project) FROM memberships WHERE "
                             "memberships.person = passes.person AND is_leader) AS json_leads"
                             " FROM passes LEFT JOIN people ON name = person WHERE (digest = ? OR "
                             "id = ?) AND kind = ? AND " IN_FORCE,
                             TEXT(digest), NUMBER(object_number(gate->args, "id")),
                             TEXT(gate_arg(gate, "kind")), NUMBER(gate->now));
    const char *user = object_text(pass, "user");
    json_object_set_new(pass, "administrator",
                        json_boolean(gate->instance->target->owner ||
                                     g_str_equal(user, RENDER_OPERATOR_USER) ||
                                     words_contain(gate->site->administrators, user)));
    return gate_give(gate, pass);
}

gboolean passes_sign_out(Gate *gate, G_GNUC_UNUSED GError **error)
{
    store_run(gate->store, "DELETE FROM passes WHERE id = ?",
              NUMBER(object_number(gate->args, "id")));
    gate->tells_portal = TRUE;
    return TRUE;
}

gboolean passes_list_sign_ins(Gate *gate, G_GNUC_UNUSED GError **error)
{
    return gate_give(gate, store_rows(gate->store,
                                      "SELECT id FROM passes WHERE person = ? AND kind = 'browser' "
                                      "AND " IN_FORCE,
                                      TEXT(gate->caller), NUMBER(gate->now)));
}

gboolean passes_list_tokens(Gate *gate, G_GNUC_UNUSED GError **error)
{
    return gate_give(
        gate, store_rows(gate->store,
                         "SELECT id, label AS name, " GATE_ISO("created") " AS created, " GATE_ISO(
                             "expires") " AS expires"
                                        " FROM passes WHERE person = ? AND kind = 'token' AND "
                                        "expires > ? ORDER BY id",
                         TEXT(gate->caller), NUMBER(gate->now)));
}

gboolean passes_add_token(Gate *gate, GError **error)
{
    guint64 days = TOKEN_DAYS;
    if (!gate_person_in_reach(gate, "", error) || !gate_check_line(gate, "name", error))
        return FALSE;
    if (gate_has(gate, "days") &&
        !g_ascii_string_to_unsigned(gate_arg(gate, "days"), 10, 1, TOKEN_DAYS_MAX, &days, NULL))
        return error_fail(error, "a token lasts from 1 to %d days", TOKEN_DAYS_MAX);
    if (json_array_size(store_rows(
            gate->store, "SELECT 1 FROM passes WHERE person = ? AND kind = 'token' AND expires > ?",
            TEXT(gate->caller), NUMBER(gate->now))) >= PASSES_OF_A_KIND)
        return error_fail(error, "a person can have at most %d tokens; remove some first",
                          PASSES_OF_A_KIND);
    g_autofree char *secret =
        passes_issue(gate, "token", gate->caller, gate_arg(gate, "name"), (gint64)days * GATE_DAY);
    gate_audit(gate, "made the token '%s'", gate_arg(gate, "name"));
    gate->result = json_pack("{ss sI}", "token", secret, "id",
                             (json_int_t)object_number(
                                 store_row(gate->store, "SELECT last_insert_rowid() AS id"), "id"));
    words_add(gate->said, "%s", secret);
    return TRUE;
}

gboolean passes_remove_token(Gate *gate, GError **error)
{
    const json_t *gone = store_row(
        gate->store,
        "DELETE FROM passes WHERE id = ? AND person = ? AND kind = 'token' RETURNING label",
        TEXT(gate_arg(gate, "id")), TEXT(gate->caller));
    if (!gone)
        return error_of_kind(
            error, TARN_ERROR_MISSING,
            "you have no token with that number; 'tarn portal token list' shows yours");
    gate_audit(gate, "removed the token '%s'", object_text(gone, "label"));
    words_add(gate->said, "That token works no more.");
    gate->tells_portal = TRUE;
    return TRUE;
}
