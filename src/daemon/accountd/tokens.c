#include "daemon/accountd/tokens.h"

#include "daemon/accountd/enrol.h"
#include "daemon/accountd/lookup.h"
#include "daemon/accountd/secrets.h"
#include "daemon/accountd/verbs.h"
#include "feature/portal/portal.h"
#include "lib/base/reader.h"

#include <string.h>

#define SECRET_LENGTH 32
#define LINK_SECONDS 600
#define SECRETS_OF_A_KIND 50
#define TOKEN_DAYS 90
#define TOKEN_DAYS_MAX 730
/* A token of the kind "metrics" opens only /metrics. */
#define IS_TOKEN "kind IN ('token', 'metrics')"
#define IN_FORCE "expires > ? AND person NOT IN (SELECT name FROM people WHERE is_disabled)"

char *tokens_issue(AccountdCall *call, const char *kind, const char *person, const char *label,
                   gint64 seconds)
{
    char *secret = secrets_make(SECRET_LENGTH);
    g_autofree char *digest = secrets_digest(secret);
    store_run(call->store,
              "DELETE FROM passes WHERE expires <= ? OR id IN (SELECT id FROM passes WHERE person "
              "= ? AND kind = ? ORDER BY id DESC LIMIT -1 OFFSET ?)",
              NUMBER(call->now), TEXT(person), TEXT(kind), NUMBER(SECRETS_OF_A_KIND - 1));
    store_run(call->store,
              "INSERT INTO passes (digest, kind, person, label, created, expires) VALUES (?, ?, ?, "
              "?, ?, ?)",
              TEXT(digest), TEXT(kind), TEXT(person), TEXT(label), NUMBER(call->now),
              NUMBER(call->now + seconds));
    return secret;
}

const json_t *tokens_redeem(AccountdCall *call, const char *kind, const char *secret)
{
    g_autofree char *digest = secrets_digest(secret);
    return store_row(call->store,
                     "DELETE FROM passes WHERE digest = ? AND kind = ? AND " IN_FORCE
                     " RETURNING *",
                     TEXT(digest), TEXT(kind), NUMBER(call->now));
}

gboolean tokens_sign_in(AccountdCall *call, const char *person, const char *how)
{
    gint64 seconds = (gint64)call->site->portal.sign_in_time;
    g_autofree char *secret = tokens_issue(call, "browser", person, "", seconds);
    call_name_account(call, person);
    call_audit(call, "%s signed in %s, from %s", person, how, call->origin);
    if (!call->result)
        call->result = json_object();
    json_object_update_new(call->result,
                           json_pack("{ss sI}", "secret", secret, "seconds", (json_int_t)seconds));
    return TRUE;
}

void tokens_revoke_all(AccountdCall *call, const char *person)
{
    store_run(call->store, "DELETE FROM passes WHERE person = ?", TEXT(person));
    call->tells_portal = TRUE;
}

/* Root is the operator in the portal, unless the cluster is its personal one. */
static gboolean is_operator(const AccountdCall *call)
{
    return call->instance->machine->platform->has_other_users && g_str_equal(call->caller, "root");
}

static const char *holder_of(const AccountdCall *call)
{
    return is_operator(call) ? USER_OPERATOR : call->caller;
}

gboolean tokens_where(AccountdCall *call, GError **error)
{
    g_autofree char *url = portal_url(call->site, call->instance->machine);
    call->result = json_pack("{ss}", "url", url);
    if (!call->instance->machine->portal_port)
        return error_fail(error, "the site file turns the portal off");
    return TRUE;
}

typedef struct {
    const char *user;
} LinkArgs;

const RpcField portal_url_fields[] = {RPC_OPTIONAL(LinkArgs, user), RPC_END(LinkArgs)};

gboolean tokens_link(AccountdCall *call, GError **error)
{
    const LinkArgs *args = call->args;
    const Machine *machine = call->instance->machine;
    gboolean is_root = is_operator(call);
    if (!machine->portal_port)
        return error_fail(error, "the site file turns the portal off");
    if (*args->user && !is_root)
        return error_of_kind(error, TARN_ERROR_DENIED, "only root gets a link for somebody else");
    const json_t *person = NULL;
    if (!is_root || *args->user) {
        person = lookup_permitted_person(call, args->user, error);
        if (!person)
            return FALSE;
    }
    const char *name = person ? object_text(person, "name") : USER_OPERATOR;
    if (object_flag(person, "disabled"))
        return error_fail(error, "the account %s is disabled", name);
    g_autofree char *secret = tokens_issue(call, "link", name, "", LINK_SECONDS);
    g_autofree char *url = portal_url(call->site, machine);
    call_name_account(call, name);
    call_audit(call, "made a link that signs %s in", name);
    call->result = json_pack("{ss++ ss sI}", "url", url, "/login/", secret, "user", name, "expires",
                             (json_int_t)call->now + LINK_SECONDS);
    return TRUE;
}

typedef struct {
    const char *secret;
} FollowArgs;

const RpcField portal_follow_fields[] = {RPC_REQUIRED(FollowArgs, secret), RPC_END(FollowArgs)};

gboolean tokens_follow_link(AccountdCall *call, GError **error)
{
    const FollowArgs *args = call->args;
    const json_t *link = tokens_redeem(call, "link", args->secret);
    if (!link)
        return error_of_kind(error, TARN_ERROR_STRANGER,
                             "that link was used before, or is too old; 'tarn portal url' "
                             "prints a new one");
    return tokens_sign_in(call, object_text(link, "person"), "by a link");
}

typedef struct {
    const char *who;
} VouchArgs;

const RpcField portal_vouch_fields[] = {RPC_REQUIRED(VouchArgs, who), RPC_END(VouchArgs)};

/* The site's proxy has vouched for "who": an email address, or a user name. */
gboolean tokens_vouch(AccountdCall *call, GError **error)
{
    const VouchArgs *args = call->args;
    g_autofree char *who = g_ascii_strdown(args->who, -1);
    const json_t *person = enrol_find_by_email(call, who);
    if (!person && *who && !strchr(who, '@'))
        person = lookup_person(call, args->who, NULL);
    if (!call->site->portal.sso_proxy || !person || object_flag(person, "disabled"))
        return error_of_kind(error, TARN_ERROR_DENIED,
                             "%s has no account here; ask your project's leader for one",
                             *who && text_is_line(who, CALL_NAME_MAX) ? who : "whoever signed in");
    return tokens_sign_in(call, object_text(person, "name"), "through single sign-on");
}

typedef struct {
    const char *kind;
    const char *secret;
    gint64 id;
} WhoseArgs;

const RpcField portal_whose_fields[] = {RPC_REQUIRED(WhoseArgs, kind),
                                        RPC_OPTIONAL(WhoseArgs, secret),
                                        RPC_OPTIONAL(WhoseArgs, id), RPC_END(WhoseArgs)};

/* Finds a sign-in or a token by its secret or by its id. The result is null for one that is not in
 * force. */
gboolean tokens_whose(AccountdCall *call, G_GNUC_UNUSED GError **error)
{
    const WhoseArgs *args = call->args;
    g_autofree char *digest = secrets_digest(args->secret);
    json_t *pass = store_row(call->store,
                             "SELECT id, kind, person AS user, expires, coalesce(full_name, '') AS "
                             "name, coalesce(email, '') AS email,"
                             " password_hash NOTNULL AS is_password, totp_step NOTNULL AS is_totp, "
                             "people.uid NOTNULL AS is_managed,"
                             " (SELECT count(*) FROM recovery_codes WHERE recovery_codes.person = "
                             "passes.person) AS recovery_codes,"
                             " (SELECT json_group_array(project) FROM memberships WHERE "
                             "memberships.person = passes.person AND is_leader) AS json_leads"
                             " FROM passes LEFT JOIN people ON name = person WHERE (digest = ? OR "
                             "id = ?) AND kind = ? AND " IN_FORCE,
                             TEXT(digest), NUMBER(args->id), TEXT(args->kind), NUMBER(call->now));
    const char *user = object_text(pass, "user");
    json_object_set_new(pass, "administrator",
                        json_boolean(!call->instance->machine->platform->has_other_users ||
                                     g_str_equal(user, USER_OPERATOR) ||
                                     words_contain(call->site->administrators, user)));
    return call_set_result(call, pass);
}

typedef struct {
    gint64 id;
} SignOutArgs;

const RpcField portal_sign_out_fields[] = {RPC_REQUIRED(SignOutArgs, id), RPC_END(SignOutArgs)};

gboolean tokens_sign_out(AccountdCall *call, G_GNUC_UNUSED GError **error)
{
    const SignOutArgs *args = call->args;
    store_run(call->store, "DELETE FROM passes WHERE id = ?", NUMBER(args->id));
    call->tells_portal = TRUE;
    return TRUE;
}

gboolean tokens_list_sign_ins(AccountdCall *call, G_GNUC_UNUSED GError **error)
{
    return call_set_result(call,
                           store_rows(call->store,
                                      "SELECT id FROM passes WHERE person = ? AND kind = 'browser' "
                                      "AND " IN_FORCE,
                                      TEXT(call->caller), NUMBER(call->now)));
}

gboolean tokens_list_tokens(AccountdCall *call, G_GNUC_UNUSED GError **error)
{
    static const char query[] =
        "SELECT id, label AS name, iif(kind = 'token', 'all', kind) AS "
        "scope, " CALL_ISO("created") " AS created, " CALL_ISO(
            "expires") " AS expires"
                       " FROM passes WHERE person = ? AND " IS_TOKEN " AND expires > ? ORDER BY id";
    return call_set_result(
        call, store_rows(call->store, query, TEXT(holder_of(call)), NUMBER(call->now)));
}

typedef struct {
    const char *name;
    const char *days;
    gboolean metrics;
} TokenAddArgs;

const RpcField token_add_fields[] = {RPC_OPTIONAL(TokenAddArgs, name),
                                     RPC_OPTIONAL(TokenAddArgs, days),
                                     RPC_OPTIONAL(TokenAddArgs, metrics), RPC_END(TokenAddArgs)};

gboolean tokens_add_token(AccountdCall *call, GError **error)
{
    const TokenAddArgs *args = call->args;
    guint64 days = args->metrics ? TOKEN_DAYS_MAX : TOKEN_DAYS;
    if (is_operator(call) && !args->metrics)
        return error_fail(error, "root can have only a token for Prometheus, with --metrics; make "
                                 "any other as the person whom it stands for");
    if (!is_operator(call) && !lookup_permitted_person(call, "", error))
        return FALSE;
    if (!call_check_line("name", args->name, error))
        return FALSE;
    if (call_is_given(args->days) &&
        !g_ascii_string_to_unsigned(args->days, 10, 1, TOKEN_DAYS_MAX, &days, NULL))
        return error_fail(error, "a token lasts from 1 to %d days", TOKEN_DAYS_MAX);
    if (json_array_size(store_rows(
            call->store, "SELECT 1 FROM passes WHERE person = ? AND " IS_TOKEN " AND expires > ?",
            TEXT(holder_of(call)), NUMBER(call->now))) >= SECRETS_OF_A_KIND)
        return error_fail(error, "a person can have at most %d tokens; remove some first",
                          SECRETS_OF_A_KIND);
    g_autofree char *secret = tokens_issue(call, args->metrics ? "metrics" : "token",
                                           holder_of(call), args->name, (gint64)days * CALL_DAY);
    call_audit(call, "made the token '%s'%s", args->name, args->metrics ? ", for metrics" : "");
    call->result = json_pack("{ss sI}", "token", secret, "id",
                             (json_int_t)object_number(
                                 store_row(call->store, "SELECT last_insert_rowid() AS id"), "id"));
    words_add(call->said, "%s", secret);
    return TRUE;
}

typedef struct {
    const char *id;
} TokenRemoveArgs;

const RpcField token_remove_fields[] = {RPC_REQUIRED(TokenRemoveArgs, id),
                                        RPC_END(TokenRemoveArgs)};

gboolean tokens_remove_token(AccountdCall *call, GError **error)
{
    const TokenRemoveArgs *args = call->args;
    const json_t *gone =
        store_row(call->store,
                  "DELETE FROM passes WHERE id = ? AND person = ? AND " IS_TOKEN " RETURNING label",
                  TEXT(args->id), TEXT(holder_of(call)));
    if (!gone)
        return error_of_kind(error, TARN_ERROR_MISSING,
                             READER_ENDING("you have no token with that number",
                                           "; 'tarn portal token list' shows yours", ""));
    call_audit(call, "removed the token '%s'", object_text(gone, "label"));
    words_add(call->said, "That token works no more.");
    call->tells_portal = TRUE;
    return TRUE;
}
