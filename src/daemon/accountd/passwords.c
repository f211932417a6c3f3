#include "daemon/accountd/passwords.h"

#include "daemon/accountd/lookup.h"
#include "daemon/accountd/mail_compose.h"
#include "daemon/accountd/secrets.h"
#include "daemon/accountd/tokens.h"
#include "daemon/accountd/totp.h"
#include "daemon/accountd/verbs.h"

#include <string.h>

#define LENGTH_LEAST 10
#define LENGTH_MOST 256
#define RESET_SECONDS CALL_HOUR
/* A stranger elsewhere cannot lock somebody out with a few tries, and a class shares one address.
 */
#define FAILURES_OF_ONE_FROM_ONE_PLACE 10
#define FAILURES_OF_ONE 100
#define FAILURES_FROM_ONE_PLACE 1000
#define RESETS_FOR_ONE 3
#define RESETS_FROM_ONE_PLACE 200

/* Keyboards compose the same letter in different ways. */
static char *normalise(const char *typed)
{
    return g_utf8_normalize(typed, -1, G_NORMALIZE_NFKC);
}

char *passwords_hash(const char *typed, const char *email, GError **error)
{
    g_autofree char *password = normalise(typed);
    glong length = g_utf8_strlen(password, -1);
    if (length < LENGTH_LEAST || length > LENGTH_MOST) {
        error_fail(error, "a password has from %d to %d characters; a few words make a good one",
                   LENGTH_LEAST, LENGTH_MOST);
        return NULL;
    }
    if (g_ascii_strcasecmp(password, email) == 0 ||
        text_matches(password, "^(.{1,3})\\1+\\z|^(?i:password|0?123456789|qwerty)\\w{0,5}\\z")) {
        error_fail(error, "that password is among the first that anyone would try");
        return NULL;
    }
    return secrets_hash_exactly(password);
}

void passwords_store(AccountdCall *call, const char *user, const char *hash)
{
    store_run(call->store, "UPDATE people SET password_hash = ?, is_claimed = 1 WHERE name = ?",
              TEXT(hash), TEXT(user));
    call_audit(call, "set the password of %s", user);
    call->tells_portal = TRUE;
}

static const json_t *find(AccountdCall *call, const char *who)
{
    return store_row(call->store,
                     "SELECT * FROM people WHERE name IN (?1, lower(?1)) OR email = lower(?1) "
                     "ORDER BY name != ?1",
                     TEXT(who));
}

/* Returns the password's hash and the project of a newcomer whose request waits, or NULL. */
static const json_t *find_waiting(AccountdCall *call, const char *email)
{
    return store_row(
        call->store,
        "SELECT password_hash, project FROM applicants JOIN requests ON applicant = applicants.id "
        "WHERE applicants.email = lower(?) AND state = 'pending' ORDER BY requests.id DESC",
        TEXT(email));
}

/* Counts a try at the password of WHO, or fails if there were too many. */
static gboolean count_attempt(AccountdCall *call, const char *who, GError **error)
{
    g_autofree char *name = g_ascii_strdown(who, MIN((gssize)strlen(who), CALL_NAME_MAX));
    g_autofree char *pair = g_strjoin(" from ", name, call->origin, NULL);
    g_autofree char *place = g_strconcat("from ", call->origin, NULL);
    if (!call_attempt(call, "wrong passwords", pair, FAILURES_OF_ONE_FROM_ONE_PLACE, error))
        return FALSE;
    if (!call_attempt(call, "wrong passwords", name, FAILURES_OF_ONE, error))
        return FALSE;
    return call_attempt(call, "wrong passwords", place, FAILURES_FROM_ONE_PLACE, error);
}

/* PERSON may be NULL. The check takes as long then, so that it does not reveal who has an account.
 */
static gboolean is_password_of(const json_t *person, const char *typed)
{
    g_autofree char *password = normalise(typed);
    const char *hash = object_text(person, "password_hash");
    if (!*hash)
        g_free(secrets_hash_exactly(password));
    return secrets_match_exactly(hash, password) && !object_flag(person, "disabled");
}

typedef struct {
    const char *user;
    const char *password;
    const char *code;
} SignInArgs;

const RpcField password_sign_in_fields[] = {RPC_OPTIONAL(SignInArgs, user),
                                            RPC_OPTIONAL(SignInArgs, password),
                                            RPC_OPTIONAL(SignInArgs, code), RPC_END(SignInArgs)};

/* If a code is needed and was not given, the result says so. For a first code it has the secret
 * too. */
gboolean passwords_sign_in(AccountdCall *call, GError **error)
{
    const SignInArgs *args = call->args;
    g_autofree char *who = g_strstrip(g_strdup(args->user));
    const json_t *person = find(call, who);
    if (person)
        call_name_account(call, object_text(person, "name"));
    if (!count_attempt(call, person ? object_text(person, "name") : who, error))
        return FALSE;
    const json_t *applicant = person ? NULL : find_waiting(call, who);
    if (!is_password_of(person ? person : applicant, args->password))
        return error_of_kind(error, TARN_ERROR_STRANGER, "the name or the password is wrong");
    call_cancel_attempts(call);
    if (applicant)
        return error_of_kind(
            error, TARN_ERROR_DENIED,
            "your request to join %s is still waiting. You get mail when its leaders have decided, "
            "and the link in your first mail shows how it stands",
            object_text(applicant, "project"));
    if (call->site->login.totp || totp_is_enrolled(person)) {
        if (!*args->code) {
            call->result = json_pack("{so}", "second_factor", totp_offer(call, person));
            return TRUE;
        }
        if (!totp_verify(call, person, args->code, error))
            return FALSE;
    }
    return tokens_sign_in(call, object_text(person, "name"), "with a password");
}

typedef struct {
    const char *password;
    const char *old;
} PasswordChangeArgs;

const RpcField password_change_fields[] = {RPC_OPTIONAL(PasswordChangeArgs, password),
                                           RPC_OPTIONAL(PasswordChangeArgs, old),
                                           RPC_END(PasswordChangeArgs)};

gboolean passwords_change(AccountdCall *call, GError **error)
{
    const PasswordChangeArgs *args = call->args;
    const json_t *person = lookup_permitted_person(call, "", error);
    if (!person)
        return FALSE;
    gboolean had_one = *object_text(person, "password_hash") != 0;
    if (had_one) {
        if (!count_attempt(call, object_text(person, "name"), error))
            return FALSE;
        if (!is_password_of(person, args->old))
            return error_of_kind(error, TARN_ERROR_DENIED, "the old password is wrong");
        call_cancel_attempts(call);
    }
    g_autofree char *hash = passwords_hash(args->password, object_text(person, "email"), error);
    if (!hash)
        return FALSE;
    passwords_store(call, call->caller, hash);
    if (had_one)
        store_run(call->store,
                  "DELETE FROM passes WHERE person = ? AND kind NOT IN ('token', 'metrics')",
                  TEXT(call->caller));
    words_add(call->said, had_one ? "Your password is changed, and every browser is signed out."
                                  : "You can sign in with that password now.");
    return TRUE;
}

typedef struct {
    const char *email;
} ForgottenArgs;

const RpcField password_forgotten_fields[] = {RPC_OPTIONAL(ForgottenArgs, email),
                                              RPC_END(ForgottenArgs)};

gboolean passwords_ask_reset(AccountdCall *call, GError **error)
{
    const ForgottenArgs *args = call->args;
    g_autofree char *email = call_read_email(args->email, error);
    if (!email)
        return FALSE;
    if (!call_attempt(call, "password resets", email, RESETS_FOR_ONE, error))
        return FALSE;
    if (!call_attempt(call, "password resets", call->origin, RESETS_FROM_ONE_PLACE, error))
        return FALSE;
    const json_t *person = find(call, email);
    if (person && !object_flag(person, "disabled")) {
        g_autofree char *secret =
            tokens_issue(call, "reset", object_text(person, "name"), "", RESET_SECONDS);
        mail_compose_write(call, email, "reset",
                           WORDS("USER", object_text(person, "name"), "TOKEN", secret));
    }
    words_add(call->said, "If %s has an account here, a link is on its way there.", email);
    return TRUE;
}

typedef struct {
    const char *secret;
    const char *password;
} PasswordResetArgs;

const RpcField password_reset_fields[] = {RPC_OPTIONAL(PasswordResetArgs, secret),
                                          RPC_OPTIONAL(PasswordResetArgs, password),
                                          RPC_END(PasswordResetArgs)};

/* The second factor stays, so a mailbox alone does not open an account that has one. */
gboolean passwords_reset(AccountdCall *call, GError **error)
{
    const PasswordResetArgs *args = call->args;
    const json_t *link = tokens_redeem(call, "reset", args->secret);
    if (!link)
        return error_fail(error,
                          "that link was used before, or is over an hour old; ask for a new one");
    const char *user = object_text(link, "person");
    call_name_account(call, user);
    g_autofree char *hash =
        passwords_hash(args->password, object_text(find(call, user), "email"), error);
    if (!hash)
        return FALSE;
    passwords_store(call, user, hash);
    tokens_revoke_all(call, user);
    store_run(call->store,
              "DELETE FROM attempts WHERE instr(what || ' ', 'wrong passwords ' || ? || ' ') = 1",
              TEXT(user));
    words_add(call->said,
              "Sign in as %s, with your new password. Every browser is signed out, and your API "
              "tokens have ended.",
              user);
    return TRUE;
}
