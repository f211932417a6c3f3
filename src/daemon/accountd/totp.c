#include "daemon/accountd/totp.h"

#include "daemon/accountd/lookup.h"
#include "daemon/accountd/mail_compose.h"
#include "daemon/accountd/secrets.h"
#include "daemon/accountd/verbs.h"
#include "lib/base/reader.h"

#include <liboath/oath.h>
#include <sodium.h>
#include <stdlib.h>
#include <string.h>

#define SECRET_BYTES 20
#define STEP_SECONDS 30
#define STEPS_OF_SKEW 1
#define RECOVERY_CODES 10
#define RECOVERY_LENGTH 16
#define FAILURES_PER_HOUR 10

gboolean totp_is_enrolled(const json_t *person)
{
    return json_is_integer(json_object_get(person, "totp_step"));
}

json_t *totp_offer(AccountdCall *call, const json_t *person)
{
    guchar bytes[SECRET_BYTES];
    randombytes_buf(bytes, sizeof bytes);
    g_autofree char *fresh = NULL;
    oath_base32_encode((const char *)bytes, sizeof bytes, &fresh, NULL);
    const json_t *kept = store_row(call->store,
                                   "UPDATE people SET totp_secret = coalesce(totp_secret, ?) WHERE "
                                   "name = ? AND totp_step IS NULL RETURNING totp_secret",
                                   TEXT(fresh), TEXT(object_text(person, "name")));
    return json_pack("{sb sO*}", "enrolled", totp_is_enrolled(person), "secret",
                     json_object_get(kept, "totp_secret"));
}

/* A machine's root names the user who is logging in. Anyone else sets up their own second factor,
 * and their verbs take no user. */
typedef struct {
    const char *user;
    const char *code;
} TotpArgs;

const RpcField totp_begin_fields[] = {RPC_REQUIRED(TotpArgs, user), RPC_END(TotpArgs)};
const RpcField totp_check_fields[] = {RPC_REQUIRED(TotpArgs, user), RPC_REQUIRED(TotpArgs, code),
                                      RPC_END(TotpArgs)};
const RpcField totp_check_own_fields[] = {RPC_OPTIONAL(TotpArgs, code), RPC_END(TotpArgs)};
const RpcField totp_reset_fields[] = {RPC_OPTIONAL(TotpArgs, user), RPC_OPTIONAL(TotpArgs, code),
                                      RPC_END(TotpArgs)};

gboolean totp_begin(AccountdCall *call, GError **error)
{
    const TotpArgs *args = call->args;
    const json_t *person = lookup_person(call, args->user, error);
    if (!person)
        return FALSE;
    call->result = totp_offer(call, person);
    return TRUE;
}

gboolean totp_begin_own(AccountdCall *call, GError **error)
{
    const json_t *person = lookup_permitted_person(call, "", error);
    if (!person)
        return FALSE;
    call->result = totp_offer(call, person);
    return TRUE;
}

static gboolean use_code(AccountdCall *call, const json_t *person, const char *code)
{
    const char *encoded = object_text(person, "totp_secret");
    if (!text_matches(code, "^[0-9]{6}\\z") || !*encoded)
        return FALSE;
    g_autofree char *secret = NULL;
    size_t length = 0;
    if (oath_base32_decode(encoded, strlen(encoded), &secret, &length) != OATH_OK)
        return FALSE;
    uint64_t step = 0;
    if (oath_totp_validate3(secret, length, call->now, STEP_SECONDS, 0, STEPS_OF_SKEW, NULL, &step,
                            code) < 0)
        return FALSE;
    return store_run(
               call->store,
               "UPDATE people SET totp_step = ?1 WHERE name = ?2 AND coalesce(totp_step, 0) < ?1",
               NUMBER((gint64)step), TEXT(object_text(person, "name"))) > 0;
}

static gboolean use_recovery_code(AccountdCall *call, const char *name, const char *code)
{
    g_autofree char *hash = secrets_digest(code);
    if (!store_run(call->store, "DELETE FROM recovery_codes WHERE person = ? AND hash = ?",
                   TEXT(name), TEXT(hash)))
        return FALSE;
    call_audit(call, "%s used a recovery code", name);
    call->tells_portal = TRUE;
    const json_t *left =
        store_rows(call->store, "SELECT 1 FROM recovery_codes WHERE person = ?", TEXT(name));
    json_object_set_new(call->result, "left", json_integer((json_int_t)json_array_size(left)));
    return TRUE;
}

static void issue_recovery_codes(AccountdCall *call, const char *name)
{
    json_t *codes = json_array();
    for (guint i = 0; i < RECOVERY_CODES; i++) {
        g_autofree char *code = secrets_make(RECOVERY_LENGTH);
        g_autofree char *hash = secrets_digest(code);
        store_run(call->store, "INSERT INTO recovery_codes VALUES (?, ?)", TEXT(name), TEXT(hash));
        json_array_append_new(codes, json_string(code));
    }
    json_object_set_new(call->result, "recovery_codes", codes);
    call->tells_portal = TRUE;
    call_audit(call, "%s set up their second factor", name);
}

gboolean totp_verify(AccountdCall *call, const json_t *person, const char *typed, GError **error)
{
    const char *name = object_text(person, "name");
    if (!call_attempt(call, "wrong codes", name, FAILURES_PER_HOUR, error))
        return FALSE;
    g_autofree char *code = secrets_fold(typed);
    call->result = json_object();
    gboolean is_accepted = use_code(call, person, code);
    if (!is_accepted)
        is_accepted = use_recovery_code(call, name, code);
    if (!is_accepted)
        return error_of_kind(error, TARN_ERROR_WRONG_CODE,
                             "that code is wrong, or was used before");
    if (!totp_is_enrolled(person))
        issue_recovery_codes(call, name);
    call_cancel_attempts(call);
    return TRUE;
}

gboolean totp_check(AccountdCall *call, GError **error)
{
    const TotpArgs *args = call->args;
    const json_t *person = lookup_person(call, args->user, error);
    if (!person)
        return FALSE;
    return totp_verify(call, person, args->code, error);
}

gboolean totp_check_own(AccountdCall *call, GError **error)
{
    const TotpArgs *args = call->args;
    const json_t *person = lookup_permitted_person(call, "", error);
    if (!person)
        return FALSE;
    return totp_verify(call, person, args->code, error);
}

/* Whoever finds a browser or a terminal left open must not be able to remove the factor. */
gboolean totp_reset(AccountdCall *call, GError **error)
{
    const TotpArgs *args = call->args;
    const json_t *person = lookup_permitted_person(call, args->user, error);
    const char *name = object_text(person, "name");
    if (!person)
        return FALSE;
    gboolean needs_proof = totp_is_enrolled(person) && g_str_equal(name, call->caller);
    if (needs_proof && !*args->code)
        return error_of_kind(
            error, TARN_ERROR_DENIED,
            READER_ENDING(
                "give a code from your app, or a recovery code",
                ", with --code. If you have lost both, an administrator can remove your second "
                "factor",
                ". If you have lost both, an administrator can remove your second factor"));
    if (needs_proof && !totp_verify(call, person, args->code, error))
        return FALSE;
    g_clear_pointer(&call->result, json_decref);
    if (totp_is_enrolled(person))
        mail_compose_write(call, object_text(person, "email"), "factor-removed",
                           WORDS("USER", name, "ACTOR", call->caller));
    store_run(call->store, "UPDATE people SET totp_secret = NULL, totp_step = NULL WHERE name = ?",
              TEXT(name));
    store_run(call->store, "DELETE FROM recovery_codes WHERE person = ?", TEXT(name));
    store_run(call->store, "DELETE FROM attempts WHERE what = 'wrong codes ' || ?", TEXT(name));
    call->tells_portal = TRUE;
    call_audit(call, "reset the second factor of %s", name);
    words_add(call->said,
              call->site->login.totp ? "At the next login, %s sets up a new second factor."
                                     : "%s has no second factor now.",
              name);
    return TRUE;
}
