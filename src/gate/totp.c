/* The second factor: codes of RFC 6238, each good once, and recovery codes. */
#include "gate/totp.h"

#include "gate/secrets.h"
#include "gate/verbs.h"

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

json_t *totp_offer(Gate *gate, const json_t *person)
{
    guchar bytes[SECRET_BYTES];
    randombytes_buf(bytes, sizeof bytes);
    g_autofree char *fresh = NULL;
    oath_base32_encode((const char *)bytes, sizeof bytes, &fresh, NULL);
    const json_t *kept = store_row(gate->store,
                                   "UPDATE people SET totp_secret = coalesce(totp_secret, ?) WHERE "
                                   "name = ? AND totp_step IS NULL RETURNING totp_secret",
                                   TEXT(fresh), TEXT(object_text(person, "name")));
    return json_pack("{sb sO*}", "enrolled", totp_is_enrolled(person), "secret",
                     json_object_get(kept, "totp_secret"));
}

/* A machine's root names the "user" who is logging in. Anyone else sets up their own. */
static const json_t *subject(Gate *gate, GError **error)
{
    return g_str_has_prefix(gate->verb, "totp") ? gate_person(gate, gate_arg(gate, "user"), error)
                                                : gate_person_in_reach(gate, "", error);
}

gboolean totp_begin(Gate *gate, GError **error)
{
    const json_t *person = subject(gate, error);
    gate->result = person ? totp_offer(gate, person) : NULL;
    return person != NULL;
}

static gboolean use_code(Gate *gate, const json_t *person, const char *code)
{
    const char *encoded = object_text(person, "totp_secret");
    g_autofree char *secret = NULL;
    size_t length = 0;
    uint64_t step = 0;
    return text_matches(code, "^[0-9]{6}\\z") && *encoded &&
           oath_base32_decode(encoded, strlen(encoded), &secret, &length) == OATH_OK &&
           oath_totp_validate3(secret, length, gate->now, STEP_SECONDS, 0, STEPS_OF_SKEW, NULL,
                               &step, code) >= 0 &&
           store_run(
               gate->store,
               "UPDATE people SET totp_step = ?1 WHERE name = ?2 AND coalesce(totp_step, 0) < ?1",
               NUMBER((gint64)step), TEXT(object_text(person, "name")));
}

static gboolean use_recovery_code(Gate *gate, const char *name, const char *code)
{
    g_autofree char *hash = secrets_digest(code);
    if (!store_run(gate->store, "DELETE FROM recovery_codes WHERE person = ? AND hash = ?",
                   TEXT(name), TEXT(hash)))
        return FALSE;
    gate_audit(gate, "%s used a recovery code", name);
    const json_t *left =
        store_rows(gate->store, "SELECT 1 FROM recovery_codes WHERE person = ?", TEXT(name));
    json_object_set_new(gate->result, "left", json_integer((json_int_t)json_array_size(left)));
    return TRUE;
}

static void issue_recovery_codes(Gate *gate, const char *name)
{
    json_t *codes = json_array();
    for (guint i = 0; i < RECOVERY_CODES; i++) {
        g_autofree char *code = secrets_make(RECOVERY_LENGTH);
        g_autofree char *hash = secrets_digest(code);
        store_run(gate->store, "INSERT INTO recovery_codes VALUES (?, ?)", TEXT(name), TEXT(hash));
        json_array_append_new(codes, json_string(code));
    }
    json_object_set_new(gate->result, "recovery_codes", codes);
    gate->tells_portal = TRUE;
    gate_audit(gate, "%s set up their second factor", name);
}

gboolean totp_verify(Gate *gate, const json_t *person, GError **error)
{
    const char *name = object_text(person, "name");
    if (!gate_attempt(gate, "wrong codes", name, FAILURES_PER_HOUR, error))
        return FALSE;
    g_autofree char *code = secrets_fold(gate_arg(gate, "code"));
    gate->result = json_object();
    if (!use_code(gate, person, code) && !use_recovery_code(gate, name, code))
        return error_fail(error, "that code is wrong, or was used before");
    if (!totp_is_enrolled(person))
        issue_recovery_codes(gate, name);
    gate_forgive(gate);
    return TRUE;
}

gboolean totp_check(Gate *gate, GError **error)
{
    const json_t *person = subject(gate, error);
    return person && totp_verify(gate, person, error);
}

gboolean totp_reset(Gate *gate, GError **error)
{
    const json_t *person = gate_person_in_reach(gate, gate_arg(gate, "user"), error);
    const char *name = object_text(person, "name");
    if (!person)
        return FALSE;
    store_run(gate->store, "UPDATE people SET totp_secret = NULL, totp_step = NULL WHERE name = ?",
              TEXT(name));
    store_run(gate->store, "DELETE FROM recovery_codes WHERE person = ?", TEXT(name));
    store_run(gate->store, "DELETE FROM attempts WHERE what = 'wrong codes ' || ?", TEXT(name));
    gate->tells_portal = TRUE;
    gate_audit(gate, "reset the second factor of %s", name);
    words_add(gate->said, "At the next login, %s sets up a new second factor.", name);
    return TRUE;
}
