/* These verbs say who may call an endpoint. Each of those people has a token of their own for it.
 * A token is derived from the endpoint's key, so asking for it again gives the same one. */
#include "daemon/accountd/endpoint_lookup.h"
#include "daemon/accountd/lookup.h"
#include "daemon/accountd/verbs.h"
#include "feature/portal/certificate.h"
#include "lib/base/reader.h"
#include "lib/render/nginx_conf.h"

#include <string.h>

#define TOKEN_DIGITS 48
#define NAMES_AT_ONCE 1000
#define USERS                                                                                      \
    "SELECT DISTINCT person, coalesce(count, 0) AS rotations FROM endpoint_users"                  \
    " LEFT JOIN endpoint_rotations USING (endpoint, person) WHERE endpoint = ?"

/* USER is a row of USERS. */
static char *derive_token(const json_t *endpoint, const json_t *user)
{
    const char *key = object_text(endpoint, "key");
    g_autofree char *text = g_strdup_printf("%s %" G_GINT64_FORMAT, object_text(user, "person"),
                                            object_number(user, "rotations"));
    g_autofree char *mac =
        g_compute_hmac_for_string(G_CHECKSUM_SHA256, (const guchar *)key, strlen(key), text, -1);
    return g_strdup_printf("tarn-%.*s", TOKEN_DIGITS, mac);
}

static void rotate(AccountdCall *call, gint64 endpoint, const char *person)
{
    store_run(call->store,
              "INSERT INTO endpoint_rotations VALUES (?, ?, 1)"
              " ON CONFLICT DO UPDATE SET count = count + 1",
              NUMBER(endpoint), TEXT(person));
    call->tells_portal = TRUE;
}

typedef struct {
    const char *name;
} TokenArgs;

const RpcField serve_token_fields[] = {RPC_REQUIRED(TokenArgs, name), RPC_END(TokenArgs)};

/* The result's "authority" is the certificate that a client must trust, or "" if the portal has a
 * public one. Its "inner_url" is for the cluster's own machines, and differs only in a rehearsal.
 */
gboolean endpoints_token(AccountdCall *call, GError **error)
{
    const TokenArgs *args = call->args;
    const json_t *row = endpoint_lookup(call, args->name, ENDPOINT_AS_USER, error);
    if (!row)
        return FALSE;
    const json_t *user = store_row(call->store, USERS " AND person = ?",
                                   NUMBER(object_number(row, "id")), TEXT(call->caller));
    g_autofree char *token = derive_token(row, user);
    g_autofree char *url = endpoint_lookup_url(call, row);
    g_autofree char *authority = NULL;
    if (call->instance->machine->platform->has_public_portal && certificate_is_own(call->instance))
        authority = instance_peek(call->instance, STATE_PORTAL_CA);
    g_autofree char *path = endpoint_lookup_path(row);
    g_autofree char *portal = render_portal_url(call->site, call->instance->machine);
    call->result = json_pack("{ss ss ss+ ss}", "token", token, "url", url, "inner_url", portal,
                             path, "authority", authority ? authority : "");
    return TRUE;
}

gboolean endpoints_rotate(AccountdCall *call, GError **error)
{
    const TokenArgs *args = call->args;
    const json_t *row = endpoint_lookup(call, args->name, ENDPOINT_AS_USER, error);
    if (!row)
        return FALSE;
    rotate(call, object_number(row, "id"), call->caller);
    call_audit(call, "replaced their token for the endpoint %s/%s", object_text(row, "owner"),
               object_text(row, "name"));
    return endpoints_token(call, error);
}

typedef struct {
    const char *owner;
    const char *name;
} AccessArgs;

const RpcField serve_access_fields[] = {RPC_REQUIRED(AccessArgs, owner),
                                        RPC_REQUIRED(AccessArgs, name), RPC_END(AccessArgs)};

/* Returns {id, users}, in which each user's name is under the SHA-256 of their token. The result is
 * null if there is no such endpoint. */
gboolean endpoints_access(AccountdCall *call, G_GNUC_UNUSED GError **error)
{
    const AccessArgs *args = call->args;
    const json_t *row = store_row(call->store,
                                  "SELECT * FROM endpoints WHERE owner = ? AND name = ? AND owner"
                                  " IN (SELECT name FROM people WHERE NOT is_disabled)",
                                  TEXT(args->owner), TEXT(args->name));
    if (!row)
        return TRUE;
    const json_t *users = store_rows(call->store, USERS, NUMBER(object_number(row, "id")));
    json_t *by_digest = json_object();
    for (size_t i = 0; i < json_array_size(users); i++) {
        const json_t *user = json_array_get(users, i);
        g_autofree char *token = derive_token(row, user);
        g_autofree char *digest = g_compute_checksum_for_string(G_CHECKSUM_SHA256, token, -1);
        json_object_set(by_digest, digest, json_object_get(user, "person"));
    }
    call->result = json_pack("{sO so}", "id", json_object_get(row, "id"), "users", by_digest);
    return TRUE;
}

typedef struct {
    const char *name;
    const char *user;
    const char *project;
} ShareArgs;

const RpcField serve_share_fields[] = {RPC_REQUIRED(ShareArgs, name), RPC_OPTIONAL(ShareArgs, user),
                                       RPC_OPTIONAL(ShareArgs, project), RPC_END(ShareArgs)};

/* One of PERSON and PROJECT is NULL. */
typedef gboolean ShareChange(AccountdCall *call, const json_t *endpoint, const char *person,
                             const char *project, GError **error);

static gboolean add_share(AccountdCall *call, const json_t *endpoint, const char *person,
                          const char *project, GError **error)
{
    if (g_strcmp0(person, call->caller) == 0)
        return error_fail(error, "you can always call your own endpoint; name somebody else");
    if (store_run(call->store, "INSERT OR IGNORE INTO endpoint_shares VALUES (?, ?, ?)",
                  NUMBER(object_number(endpoint, "id")), TEXT(person), TEXT(project)))
        call_audit(call, "shared the endpoint %s with %s", object_text(endpoint, "name"),
                   person ? person : project);
    return TRUE;
}

static gboolean remove_share(AccountdCall *call, const json_t *endpoint, const char *person,
                             const char *project, GError **error)
{
    const char *name = object_text(endpoint, "name");
    if (!store_run(
            call->store,
            "DELETE FROM endpoint_shares WHERE endpoint = ? AND person IS ? AND project IS ?",
            NUMBER(object_number(endpoint, "id")), TEXT(person), TEXT(project)))
        return error_fail(error,
                          READER_ENDING("%s is not shared with %s%s%s",
                                        "; 'tarn serve show %s' lists who has it", ""),
                          name, person ? "" : "the project ", person ? person : project,
                          person ? " by name" : "", name);
    call_audit(call, "stopped sharing the endpoint %s with %s", name, person ? person : project);
    return TRUE;
}

static gboolean change_shares(AccountdCall *call, const json_t *endpoint, ShareChange *change,
                              GError **error)
{
    const ShareArgs *args = call->args;
    g_autoptr(GPtrArray) people = words_split(args->user, ",; \t\r\n");
    g_autoptr(GPtrArray) projects = words_split(args->project, ",; \t\r\n");
    if (!people->len && !projects->len)
        return error_fail(error, "name a user or a project");
    if (people->len + projects->len > NAMES_AT_ONCE)
        return error_fail(error, "name at most %d users and projects at once", NAMES_AT_ONCE);
    for (const char *const *name = words_of(people); *name; name++) {
        const json_t *person = lookup_person(call, *name, error);
        if (!person || !change(call, endpoint, object_text(person, "name"), NULL, error))
            return FALSE;
    }
    for (const char *const *name = words_of(projects); *name; name++) {
        const json_t *project = lookup_project(call, *name, error);
        if (!project || !change(call, endpoint, NULL, object_text(project, "name"), error))
            return FALSE;
    }
    call->tells_portal = TRUE;
    return call_set_result(call, endpoint_lookup_shares(call, object_number(endpoint, "id")));
}

gboolean endpoints_share(AccountdCall *call, GError **error)
{
    const ShareArgs *args = call->args;
    const json_t *row = endpoint_lookup(call, args->name, ENDPOINT_AS_OWNER, error);
    if (!row || !change_shares(call, row, add_share, error))
        return FALSE;
    words_add(call->said,
              READER_ENDING("They can call it now. Each gets a token ",
                            "with 'tarn serve token %s/%s', or on the portal's page Endpoints.",
                            "on the page Endpoints."),
              call->caller, object_text(row, "name"));
    return TRUE;
}

gboolean endpoints_unshare(AccountdCall *call, GError **error)
{
    const ShareArgs *args = call->args;
    const json_t *row = endpoint_lookup(call, args->name, ENDPOINT_AS_OWNER, error);
    if (!row)
        return FALSE;
    gint64 id = object_number(row, "id");
    const json_t *before = store_rows(call->store, USERS, NUMBER(id));
    if (!change_shares(call, row, remove_share, error))
        return FALSE;
    const json_t *after =
        store_row(call->store, "SELECT json_group_object(person, 1) AS json_users FROM (" USERS ")",
                  NUMBER(id));
    const json_t *remaining = json_object_get(after, "users");
    /* A token that was revoked must not work again when the endpoint is shared anew. */
    guint lost = 0;
    for (size_t i = 0; i < json_array_size(before); i++) {
        const char *person = object_text(json_array_get(before, i), "person");
        if (json_object_get(remaining, person))
            continue;
        rotate(call, id, person);
        lost++;
    }
    if (lost)
        words_add(call->said, "%u %s can no longer call it.", lost,
                  lost == 1 ? "person" : "people");
    else
        words_add(call->said, "That share is removed, and nobody has lost access.");
    g_autofree char *folded = g_ascii_strdown(args->user, -1);
    g_autoptr(GPtrArray) named = words_split(folded, ",; \t\r\n");
    for (const char *const *name = words_of(named); *name; name++)
        if (json_object_get(remaining, *name))
            words_add(call->said,
                      "%s can still call it, through a project with which it is shared.", *name);
    return TRUE;
}
