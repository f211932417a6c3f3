/* A newcomer's way in. They have no account yet, and are known by a token that was mailed to them.
 */
#include "gate/enrol.h"
#include "gate/letters.h"
#include "gate/members.h"
#include "gate/passwords.h"
#include "gate/queue.h"
#include "gate/secrets.h"
#include "gate/verbs.h"
#include "people/keys.h"

#define CONFIRM_DAYS 2
#define JOIN_DAYS 30
#define STARTS_FOR_ONE_ADDRESS 3
#define STARTS_FROM_ONE_PLACE 200
#define STARTS_IN_ALL 2000

/* A token gives an account its first key, and no later one: else a mailbox would be a way in. */
static gboolean takes_first_key(const json_t *person)
{
    return object_number(person, "uid") && !object_flag(person, "disabled") &&
           !object_flag(person, "claimed");
}

/* The reply is the same whether or not the address has an account. */
gboolean register_start(Gate *gate, GError **error)
{
    if (gate->site->existing_accounts)
        return error_fail(
            error,
            "this cluster uses the accounts that people have; log in, and run 'tarn project join'");
    if (gate->is_portal && !gate->site->sign_up)
        return error_of_kind(
            error, TARN_ERROR_DENIED,
            "this cluster has no open sign-up; ask your project's leader for an account");
    g_autofree char *email = gate_email(gate, "email", error);
    if (!email || !gate_check_line(gate, "name", error) ||
        !gate_attempt(gate, "registrations", email, STARTS_FOR_ONE_ADDRESS, error) ||
        !gate_attempt(gate, "registrations", gate->origin, STARTS_FROM_ONE_PLACE, error) ||
        !gate_attempt(gate, "registrations", "in all", STARTS_IN_ALL, error))
        return FALSE;
    const json_t *person = enrol_find_by_email(gate, email);
    if (person && !takes_first_key(person)) {
        letters_write(gate, email, "known", WORDS("USER", object_text(person, "name")));
    } else {
        g_autofree char *token =
            enrol_make_token(gate, email, gate_arg(gate, "name"), CONFIRM_DAYS * GATE_DAY);
        letters_write(gate, email, gate->is_portal ? "confirm-in-portal" : "confirm",
                      WORDS("TOKEN", token, "DAYS", G_STRINGIFY(CONFIRM_DAYS), "KEY",
                            gate->site->sign_up ? "" : " --key ~/.ssh/id_ed25519.pub"));
    }
    gate_audit(gate, "%s registered from %s", email, gate->origin);
    words_add(gate->said, "A message with the next step is on its way to %s.", email);
    return TRUE;
}

static const json_t *find_applicant(Gate *gate, GError **error)
{
    g_autofree char *hash = secrets_digest(gate_arg(gate, "token"));
    const json_t *applicant =
        store_row(gate->store, "SELECT * FROM applicants WHERE token_hash = ? AND expires > ?",
                  TEXT(hash), NUMBER(gate->now));
    g_autofree char *command = letters_register_command(gate);
    if (!applicant && gate->is_portal)
        error_fail(error, "that link is used up or too old; sign up again for a new one");
    else if (!applicant)
        error_fail(error, "that token is unknown, used up or too old; '%s start' sends a new one",
                   command);
    return applicant;
}

/* With a key, or with the HASH of a password. */
static gboolean claim_account(Gate *gate, const json_t *person, const char *hash, GError **error)
{
    const char *name = object_text(person, "name");
    if (!takes_first_key(person))
        return error_fail(
            error, "this address has the account %s, to which a token can give no further key",
            name);
    if (!hash && !gate_has(gate, "key"))
        return error_fail(error, "give your public key with --key");
    store_run(gate->store, "DELETE FROM applicants WHERE email = ?",
              TEXT(object_text(person, "email")));
    g_autofree char *ssh = letters_ssh_command(gate, name);
    gate->result = json_pack("{ss}", "user", name);
    if (hash) {
        passwords_store(gate, name, hash);
        words_add(gate->said, "Sign in as %s, with that password.", name);
        return TRUE;
    }
    words_add(gate->said, "Your key is in place. Log in with: %s", ssh);
    return enrol_keys(gate, person, gate_arg(gate, "key"), error);
}

gboolean register_confirm(Gate *gate, GError **error)
{
    const json_t *applicant = find_applicant(gate, error);
    const char *email = object_text(applicant, "email");
    if (!applicant)
        return FALSE;
    const json_t *person = enrol_find_by_email(gate, email);
    g_autofree char *hash = gate->is_portal ? passwords_hash(gate, email, error) : NULL;
    if (*error)
        return FALSE;
    if (person)
        return claim_account(gate, person, hash, error);
    g_autoptr(json_t) keys =
        gate_has(gate, "key") ? keys_parse(gate_arg(gate, "key"), error) : NULL;
    if (*error)
        return FALSE;
    store_run(gate->store,
              "UPDATE applicants SET is_confirmed = 1, keys = coalesce(?, keys), password_hash = "
              "coalesce(?, password_hash), expires = ? WHERE id = ?",
              TEXT(keys ? gate_arg(gate, "key") : NULL), TEXT(hash),
              NUMBER(gate->now + JOIN_DAYS * GATE_DAY), NUMBER(object_number(applicant, "id")));
    gate_audit(gate, "%s confirmed their address", email);
    g_autofree char *command = letters_register_command(gate);
    words_add(gate->said,
              "%s is confirmed. Now ask to join a project, with the code from its leader:\n  %s "
              "join TOKEN --project NAME --code CODE",
              email, command);
    return TRUE;
}

gboolean register_join(Gate *gate, GError **error)
{
    const json_t *applicant = find_applicant(gate, error);
    if (applicant && !object_flag(applicant, "confirmed"))
        return error_fail(error, "first confirm your address, as the message to it says");
    const json_t *project =
        applicant ? members_check_code(gate, object_text(applicant, "email"), error) : NULL;
    return project && queue_file(gate,
                                 &(Asking){.kind = "membership",
                                           .applicant = applicant,
                                           .project = object_text(project, "name"),
                                           .subject = ""},
                                 error);
}
