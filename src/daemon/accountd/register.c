/* These verbs let a newcomer sign up. A newcomer has no account yet, and is known by a token that
 * was mailed to them. */
#include "daemon/accountd/applicants.h"
#include "daemon/accountd/enrol.h"
#include "daemon/accountd/mail_compose.h"
#include "daemon/accountd/passwords.h"
#include "daemon/accountd/project_members.h"
#include "daemon/accountd/requests.h"
#include "daemon/accountd/secrets.h"
#include "daemon/accountd/verbs.h"
#include "lib/base/reader.h"
#include "lib/users/ssh_keys.h"

#define CONFIRM_DAYS 2
#define JOIN_DAYS 30
#define STARTS_FOR_ONE_ADDRESS 3
#define STARTS_FROM_ONE_PLACE 200
#define STARTS_IN_ALL 2000

/* A token gives an account its first key, and no later one. Otherwise a mailbox would be a way in.
 */
static gboolean takes_first_key(const json_t *person)
{
    return object_number(person, "uid") && !object_flag(person, "disabled") &&
           !object_flag(person, "claimed");
}

typedef struct {
    const char *email;
    const char *name;
} RegisterStartArgs;

const RpcField register_start_fields[] = {RPC_OPTIONAL(RegisterStartArgs, email),
                                          RPC_OPTIONAL(RegisterStartArgs, name),
                                          RPC_END(RegisterStartArgs)};

/* The reply is the same whether or not the address has an account. */
gboolean register_start(AccountdCall *call, GError **error)
{
    const RegisterStartArgs *args = call->args;
    if (call->site->existing_accounts)
        return error_fail(
            error, READER_ENDING("this cluster uses the accounts that people have; ",
                                 "log in, and run 'tarn project join'",
                                 "sign in with yours, and ask to join on the page Projects"));
    if (call->is_portal && !call->site->sign_up)
        return error_of_kind(
            error, TARN_ERROR_DENIED,
            "this cluster has no open sign-up; ask your project's leader for an account");
    g_autofree char *email = call_read_email(args->email, error);
    if (!email)
        return FALSE;
    if (!call_check_line("name", args->name, error))
        return FALSE;
    if (!call_attempt(call, "registrations", email, STARTS_FOR_ONE_ADDRESS, error))
        return FALSE;
    if (!call_attempt(call, "registrations", call->origin, STARTS_FROM_ONE_PLACE, error))
        return FALSE;
    if (!call_attempt(call, "registrations", "in all", STARTS_IN_ALL, error))
        return FALSE;
    const json_t *person = enrol_find_by_email(call, email);
    if (person && !takes_first_key(person)) {
        mail_compose_write(call, email, "known", WORDS("USER", object_text(person, "name")));
    } else {
        g_autofree char *token = enrol_make_token(call, email, args->name, CONFIRM_DAYS * CALL_DAY);
        mail_compose_write(call, email, call->is_portal ? "confirm-in-portal" : "confirm",
                           WORDS("TOKEN", token, "DAYS", G_STRINGIFY(CONFIRM_DAYS), "KEY",
                                 call->site->sign_up ? "" : " --key ~/.ssh/id_ed25519.pub"));
    }
    call_audit(call, "%s registered from %s", email, call->origin);
    words_add(call->said, "A message with the next step is on its way to %s.", email);
    return TRUE;
}

typedef struct {
    const char *token;
    const char *key;
    const char *password;
} RegisterConfirmArgs;

const RpcField register_confirm_fields[] = {
    RPC_OPTIONAL(RegisterConfirmArgs, token), RPC_OPTIONAL(RegisterConfirmArgs, key),
    RPC_OPTIONAL(RegisterConfirmArgs, password), RPC_END(RegisterConfirmArgs)};

/* Gives PERSON's account its first key or, unless HASH is NULL, that hash of a password. */
static gboolean claim_account(AccountdCall *call, const json_t *person, const char *hash,
                              GError **error)
{
    const RegisterConfirmArgs *args = call->args;
    const char *name = object_text(person, "name");
    if (!takes_first_key(person))
        return error_fail(
            error, "this address has the account %s, to which a token can give no further key",
            name);
    if (!hash && !call_is_given(args->key))
        return error_fail(error, READER_ENDING("give your public key ", "with --key", ""));
    store_run(call->store, "DELETE FROM applicants WHERE email = ?",
              TEXT(object_text(person, "email")));
    g_autofree char *ssh = mail_compose_ssh_command(call, name);
    call->result = json_pack("{ss}", "user", name);
    if (hash) {
        passwords_store(call, name, hash);
        words_add(call->said, "Sign in as %s, with that password.", name);
        return TRUE;
    }
    words_add(call->said, "Your key is in place. Log in with: %s", ssh);
    return enrol_keys(call, person, args->key, error);
}

gboolean register_confirm(AccountdCall *call, GError **error)
{
    const RegisterConfirmArgs *args = call->args;
    const json_t *applicant = applicants_find(call, args->token, error);
    const char *email = object_text(applicant, "email");
    if (!applicant)
        return FALSE;
    const json_t *person = enrol_find_by_email(call, email);
    g_autofree char *hash = NULL;
    if (call->is_portal) {
        hash = passwords_hash(args->password, email, error);
        if (!hash)
            return FALSE;
    }
    if (person)
        return claim_account(call, person, hash, error);
    g_autoptr(json_t) keys = NULL;
    if (call_is_given(args->key)) {
        keys = ssh_keys_parse(args->key, error);
        if (!keys)
            return FALSE;
    }
    store_run(call->store,
              "UPDATE applicants SET is_confirmed = 1, keys = coalesce(?, keys), password_hash = "
              "coalesce(?, password_hash), expires = ? WHERE id = ?",
              TEXT(keys ? args->key : NULL), TEXT(hash), NUMBER(call->now + JOIN_DAYS * CALL_DAY),
              NUMBER(object_number(applicant, "id")));
    call_audit(call, "%s confirmed their address", email);
    g_autofree char *command = mail_compose_register_command(call);
    words_add(call->said,
              "%1$s is confirmed. Now ask to join a project, with the code from its leader if it "
              "needs one:\n  %2$s "
              "join TOKEN --project NAME --code CODE\nTo find a project:\n  %2$s search WORDS",
              email, command);
    return TRUE;
}

typedef struct {
    const char *token;
    const char *project;
    const char *code;
    const char *reason;
} RegisterJoinArgs;

const RpcField register_join_fields[] = {
    RPC_OPTIONAL(RegisterJoinArgs, token), RPC_OPTIONAL(RegisterJoinArgs, project),
    RPC_OPTIONAL(RegisterJoinArgs, code), RPC_OPTIONAL(RegisterJoinArgs, reason),
    RPC_END(RegisterJoinArgs)};

gboolean register_join(AccountdCall *call, GError **error)
{
    const RegisterJoinArgs *args = call->args;
    const json_t *applicant = applicants_find(call, args->token, error);
    if (!applicant)
        return FALSE;
    if (!object_flag(applicant, "confirmed"))
        return error_fail(error, "first confirm your address, as the message to it says");
    const json_t *project =
        members_check_code(call, args->project, args->code, object_text(applicant, "email"), error);
    if (!project)
        return FALSE;
    NewRequest draft = {.kind = "membership",
                        .applicant = applicant,
                        .project = object_text(project, "name"),
                        .subject = "",
                        .reason = args->reason};
    return requests_add(call, &draft, error);
}
