/* Signing in to the portal with a password. It opens nothing else. */
#include "gate/passwords.h"

#include "gate/letters.h"
#include "gate/passes.h"
#include "gate/secrets.h"
#include "gate/totp.h"
#include "gate/verbs.h"

#include <string.h>

#define LENGTH_LEAST 10
#define LENGTH_MOST 256
#define RESET_SECONDS GATE_HOUR
/* A stranger elsewhere cannot lock somebody out with a few tries, and a class shares one address.
 */
#define FAILURES_OF_ONE_FROM_ONE_PLACE 10
#define FAILURES_OF_ONE 100
#define FAILURES_FROM_ONE_PLACE 1000
#define RESETS_FOR_ONE 3
#define RESETS_FROM_ONE_PLACE 200

/* Keyboards compose the same letter in different ways. */
static char *typed(const Gate *gate, const char *key)
{
    return g_utf8_normalize(gate_arg(gate, key), -1, G_NORMALIZE_NFKC);
}

char *passwords_hash(const Gate *gate, const char *email, GError **error)
{
    g_autofree char *password = typed(gate, "password");
    glong length = g_utf8_strlen(password, -1);
    if (length < LENGTH_LEAST || length > LENGTH_MOST)
        error_fail(error, "a password has from %d to %d characters; a few words make a good one",
                   LENGTH_LEAST, LENGTH_MOST);
    else if (g_ascii_strcasecmp(password, email) == 0 ||
             text_matches(password,
                          "^(.{1,3})\\1+\\z|^(?i:password|0?123456789|qwerty)\\w{0,5}\\z"))
        error_fail(error, "that password is among the first that anyone would try");
    return *error ? NULL : secrets_hash_exactly(password);
}

void passwords_store(Gate *gate, const char *user, const char *hash)
{
    store_run(gate->store, "UPDATE people SET password_hash = ?, is_claimed = 1 WHERE name = ?",
              TEXT(hash), TEXT(user));
    gate_audit(gate, "set the password of %s", user);
    gate->tells_portal = TRUE;
}

static const json_t *find(Gate *gate, const char *who)
{
    return store_row(gate->store,
                     "SELECT * FROM people WHERE name IN (?1, lower(?1)) OR email = lower(?1) "
                     "ORDER BY name != ?1",
                     TEXT(who));
}

/* It takes as long, and says the same, whether or not there is such a person. */
static gboolean check(Gate *gate, const json_t *person, const char *who, const char *key,
                      GError **error)
{
    g_autofree char *name = g_ascii_strdown(
        person ? object_text(person, "name") : who,
        MIN((gssize)strlen(person ? object_text(person, "name") : who), GATE_NAME_MAX));
    g_autofree char *pair = g_strjoin(" from ", name, gate->origin, NULL);
    g_autofree char *place = g_strconcat("from ", gate->origin, NULL);
    g_autofree char *password = typed(gate, key);
    if (!gate_attempt(gate, "wrong passwords", pair, FAILURES_OF_ONE_FROM_ONE_PLACE, error) ||
        !gate_attempt(gate, "wrong passwords", name, FAILURES_OF_ONE, error) ||
        !gate_attempt(gate, "wrong passwords", place, FAILURES_FROM_ONE_PLACE, error))
        return FALSE;
    const char *hash = object_text(person, "password_hash");
    if (!*hash)
        g_free(secrets_hash_exactly(password));
    if (!secrets_match_exactly(hash, password) || object_flag(person, "disabled"))
        return FALSE;
    gate_forgive(gate);
    return TRUE;
}

/* Where a "code" is needed and not given, the result says so, with the secret for a first one. */
gboolean passwords_sign_in(Gate *gate, GError **error)
{
    g_autofree char *who = g_strstrip(g_strdup(gate_arg(gate, "user")));
    const json_t *person = find(gate, who);
    if (!check(gate, person, who, "password", error))
        return !*error &&
               error_of_kind(error, TARN_ERROR_STRANGER, "the name or the password is wrong");
    gboolean needs_code = gate->site->login.totp || totp_is_enrolled(person);
    if (needs_code && !*gate_arg(gate, "code")) {
        gate->result = json_pack("{so}", "second_factor", totp_offer(gate, person));
        return TRUE;
    }
    return (!needs_code || totp_verify(gate, person, error)) &&
           passes_sign_in(gate, object_text(person, "name"), "with a password");
}

gboolean passwords_change(Gate *gate, GError **error)
{
    const json_t *person = gate_person_in_reach(gate, "", error);
    gboolean had_one = *object_text(person, "password_hash") != 0;
    if (!person || (had_one && !check(gate, person, "", "old", error)))
        return !*error && error_of_kind(error, TARN_ERROR_DENIED, "the old password is wrong");
    g_autofree char *hash = passwords_hash(gate, object_text(person, "email"), error);
    if (!hash)
        return FALSE;
    passwords_store(gate, gate->caller, hash);
    if (had_one)
        store_run(gate->store, "DELETE FROM passes WHERE person = ? AND kind != 'token'",
                  TEXT(gate->caller));
    words_add(gate->said, had_one ? "Your password is changed, and every browser is signed out."
                                  : "You can sign in with that password now.");
    return TRUE;
}

gboolean passwords_ask_reset(Gate *gate, GError **error)
{
    g_autofree char *email = gate_email(gate, "email", error);
    if (!email || !gate_attempt(gate, "password resets", email, RESETS_FOR_ONE, error) ||
        !gate_attempt(gate, "password resets", gate->origin, RESETS_FROM_ONE_PLACE, error))
        return FALSE;
    const json_t *person = find(gate, email);
    if (person && !object_flag(person, "disabled")) {
        g_autofree char *secret =
            passes_issue(gate, "reset", object_text(person, "name"), "", RESET_SECONDS);
        letters_write(gate, email, "reset",
                      WORDS("USER", object_text(person, "name"), "TOKEN", secret));
    }
    words_add(gate->said, "If %s has an account here, a link is on its way there.", email);
    return TRUE;
}

/* The second factor stays, so a mailbox alone is no way in where there is one. */
gboolean passwords_reset(Gate *gate, GError **error)
{
    const json_t *pass = passes_redeem(gate, "reset");
    if (!pass)
        return error_fail(error,
                          "that link was used before, or is over an hour old; ask for a new one");
    const char *user = object_text(pass, "person");
    g_autofree char *hash = passwords_hash(gate, object_text(find(gate, user), "email"), error);
    if (!hash)
        return FALSE;
    passwords_store(gate, user, hash);
    passes_revoke_all(gate, user);
    store_run(gate->store,
              "DELETE FROM attempts WHERE instr(what || ' ', 'wrong passwords ' || ? || ' ') = 1",
              TEXT(user));
    words_add(gate->said, "Sign in as %s, with your new password.", user);
    return TRUE;
}
