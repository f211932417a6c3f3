/* This module finds out who a call comes from, and signs browsers in and out. accountd decides, and
 * its answers are cached until it says that they may have changed. */
#include "daemon/portal/portal_parts.h"
#include "lib/base/clock.h"
#include "lib/base/text.h"
#include "lib/base/words.h"
#include "lib/rpc/client.h"

#include <sodium.h>
#include <string.h>

#define COOKIE "tarn"
#define CACHE_MAX 20000

static char *signing_key;

gboolean auth_load_key(const Instance *instance, GError **error)
{
    g_autofree char *path = instance_path(instance, STATE_PORTAL_DATA "/key");
    if (!files_make_secret(path, error))
        return FALSE;
    return g_file_get_contents(path, &signing_key, NULL, error);
}

char *auth_sign(const char *text)
{
    return g_compute_hmac_for_string(G_CHECKSUM_SHA256, (const guchar *)signing_key,
                                     strlen(signing_key), text, -1);
}

gboolean auth_is_signed(const char *text, const char *signature)
{
    g_autofree char *right = auth_sign(text);
    return strlen(signature) == strlen(right) &&
           sodium_memcmp(signature, right, strlen(right)) == 0;
}

char *auth_epoch(const PortalServer *server)
{
    g_autofree char *path = instance_path(server->instance, STATE_ACCOUNTD_EPOCH);
    return files_peek(path);
}

json_t *auth_ask_cached(const PortalServer *server, AuthCache *cache, json_t *question,
                        GError **error)
{
    g_autoptr(json_t) args = question;
    g_autofree char *name = json_dumps(args, JSON_COMPACT);
    g_autofree char *epoch = auth_epoch(server);
    g_mutex_lock(&cache->lock);
    if (!cache->answers || g_strcmp0(epoch, cache->epoch) != 0 ||
        json_object_size(cache->answers) > cache->most) {
        json_decref(cache->answers);
        g_free(cache->epoch);
        cache->answers = json_object();
        cache->epoch = g_strdup(epoch);
    }
    json_t *answer = name ? json_incref(json_object_get(cache->answers, name)) : json_null();
    g_mutex_unlock(&cache->lock);
    if (answer)
        return answer;
    answer = rpc_accountd(server->instance, cache->verb, json_incref(args), error);
    g_autoptr(GMutexLocker) held = g_mutex_locker_new(&cache->lock);
    if (answer && g_strcmp0(epoch, cache->epoch) == 0)
        json_object_set(cache->answers, name, answer);
    return answer;
}

/* Returns the sign-in or token that QUESTION names, or NULL if it is unknown or has expired. Takes
 * ownership of QUESTION. */
static json_t *look_up(const PortalServer *server, json_t *question, GError **error)
{
    static AuthCache cache = {.verb = "portal whose", .most = CACHE_MAX};
    g_autoptr(json_t) sign_in = auth_ask_cached(server, &cache, question, error);
    if (object_number(sign_in, "expires") <= clock_now())
        return NULL;
    return g_steal_pointer(&sign_in);
}

json_t *auth_find_sign_in(const PortalServer *server, gint64 id)
{
    return look_up(server, json_pack("{ss sI}", "kind", "browser", "id", (json_int_t)id), NULL);
}

static gboolean is_secure(const HttpCall *call)
{
    return g_str_equal(http_header(call, "X-Forwarded-Proto"), "https");
}

char *auth_origin(const HttpCall *call)
{
    return g_strconcat(is_secure(call) ? "https://" : "http://", http_header(call, "Host"), NULL);
}

/* The port is part of the name, since a browser shares a host's cookies among its ports. */
char *auth_cookie_name(const HttpCall *call, const char *stem)
{
    const char *port = strrchr(http_header(call, "Host"), ':');
    gboolean has_port = port && text_matches(port, "^:\\d{1,5}\\z");
    return g_strconcat(is_secure(call) ? "__Host-" : "", stem, has_port ? "-" : NULL,
                       has_port ? port + 1 : NULL, NULL);
}

void auth_set_cookie(HttpCall *call, const char *stem, const char *value, gint64 seconds)
{
    g_autofree char *name = auth_cookie_name(call, stem);
    http_add_header(call, "Set-Cookie",
                    "%s=%s; Path=/; Max-Age=%" G_GINT64_FORMAT "; HttpOnly; SameSite=Lax%s", name,
                    value, seconds, is_secure(call) ? "; Secure" : "");
}

/* An app is another origin of the same site, so SameSite does not keep it out. */
static gboolean check_origin(const HttpCall *call, GError **error)
{
    g_autofree char *own = auth_origin(call);
    const char *origin = http_header(call, "Origin");
    if (*origin && !g_str_equal(origin, own))
        return error_of_kind(error, TARN_ERROR_DENIED, "another site may not call the portal");
    return TRUE;
}

static char *csrf_text(const json_t *sign_in)
{
    return g_strdup_printf("csrf %" G_GINT64_FORMAT " %" G_GINT64_FORMAT,
                           object_number(sign_in, "id"), object_number(sign_in, "expires"));
}

/* Returns the secret of the call's token, or NULL if it has none. */
static const char *read_token(const HttpCall *call)
{
    const char *authorization = http_header(call, "Authorization");
    if (g_ascii_strncasecmp(authorization, "Bearer ", strlen("Bearer ")) != 0)
        return NULL;
    return authorization + strlen("Bearer ");
}

/* Sets the call's "who" to the pass that has SECRET and is of one of KINDS, if there is one. It
 * fails only if that cannot be found out. */
static gboolean find_caller(HttpCall *call, const char *secret, const char *const *kinds,
                            GError **error)
{
    g_autoptr(GError) failure = NULL;
    if (!text_matches(secret, "^[a-z0-9-]{32,64}\\z"))
        return TRUE;
    for (; *kinds && !call->who && !failure; kinds++)
        call->who =
            look_up(call->server, json_pack("{ss ss}", "kind", *kinds, "secret", secret), &failure);
    if (!failure)
        return TRUE;
    /* The caller is told less than this. */
    g_warning("cannot check a sign-in: %s", failure->message);
    return error_of_kind(error, TARN_ERROR_UNREACHABLE,
                         "sign-ins cannot be checked now; the status page says more");
}

gboolean auth_identify_scraper(HttpCall *call, GError **error)
{
    const char *token = read_token(call);
    if (!token)
        return TRUE;
    if (!find_caller(call, token, WORDS("metrics", "token"), error))
        return FALSE;
    if (!call->who)
        return error_of_kind(error, TARN_ERROR_STRANGER, "that token is unknown or too old");
    return TRUE;
}

gboolean auth_identify(HttpCall *call, const char *method, GError **error)
{
    const char *token = read_token(call);
    gboolean is_token = token != NULL;
    g_autofree char *name = auth_cookie_name(call, COOKIE);
    if (!check_origin(call, error))
        return FALSE;
    if (!find_caller(call, is_token ? token : http_cookie(call, name),
                     WORDS(is_token ? "token" : "browser"), error))
        return FALSE;
    call->is_signed_out = !call->who && !is_token;
    if (!call->who)
        return error_of_kind(error, TARN_ERROR_STRANGER,
                             is_token ? "that token is unknown or too old, or is only for /metrics"
                                      : "sign in first");
    if (is_token || g_str_equal(method, "GET"))
        return TRUE;
    g_autofree char *csrf = csrf_text(call->who);
    if (auth_is_signed(csrf, http_header(call, "X-Csrf-Token")))
        return TRUE;
    return error_of_kind(error, TARN_ERROR_DENIED,
                         "a change needs the header X-Csrf-Token, from " HTTP_API
                         "/me; reload the page");
}

/* Describes the caller. On the public route, it returns only what the sign-in page needs to know of
 * the cluster. */
json_t *auth_describe(HttpCall *call, G_GNUC_UNUSED GError **error)
{
    const PortalServer *server = call->server;
    const Site *site = server->site;
    gboolean is_shared = server->instance->machine->platform->has_other_users;
    g_autoptr(json_t) cluster =
        json_pack("{ss sb sb sb sb sb}", "name", site->name, "personal", !is_shared, "sign_up",
                  is_shared && site->sign_up, "sso", is_shared && site->portal.sso_proxy, "backups",
                  is_shared && site_has_backups(site), "stand_in",
                  server->instance->machine->platform == &platform_emulated);
    if (call->route->kind == ROUTE_PUBLIC)
        return g_steal_pointer(&cluster);
    json_t *me = json_object();
    for (const char *const *field =
             WORDS("user", "name", "email", "administrator", "leads", "password", "totp",
                   "recovery_codes", "managed", "expires");
         *field; field++)
        json_object_set(me, *field, json_object_get(call->who, *field));
    g_autofree char *text = csrf_text(call->who);
    g_autofree char *csrf = auth_sign(text);
    json_object_update_new(me, json_pack("{sb ss sO}", "operator",
                                         g_str_equal(object_text(me, "user"), USER_OPERATOR),
                                         "csrf", csrf, "cluster", cluster));
    return me;
}

/* Calls accountd for somebody who is not signed in, and returns its whole reply. Takes ownership of
 * ARGS. */
static json_t *ask_for_visitor(const HttpCall *call, const char *verb, json_t *args, GError **error)
{
    const PortalServer *server = call->server;
    json_object_set_new(args, "origin", object_from_bytes(http_header(call, "X-Real-IP")));
    return rpc_accountd_reply(server->instance->dir, verb, args, error);
}

json_t *auth_ask_accountd(HttpCall *call, GError **error)
{
    /* An HTML form cannot have this content type, so no browser sends it to another site without
     * asking that site first. */
    if (!g_str_has_prefix(http_header(call, "Content-Type"), "application/json"))
        return http_fail(error, TARN_ERROR_DENIED, "send this as application/json");
    if (!check_origin(call, error))
        return NULL;
    return ask_for_visitor(call, call->route->detail, json_copy(call->args), error);
}

static void set_sign_in_cookie(HttpCall *call, const json_t *result)
{
    auth_set_cookie(call, COOKIE, object_text(result, "secret"), object_number(result, "seconds"));
}

json_t *auth_sign_in(HttpCall *call, GError **error)
{
    g_autoptr(json_t) reply = auth_ask_accountd(call, error);
    json_t *result = json_object_get(reply, "result");
    if (!json_object_get(result, "secret"))
        return json_incref(result);
    g_autoptr(json_t) shown = json_copy(result);
    json_object_del(shown, "secret");
    http_send_json(call, 200, shown);
    set_sign_in_cookie(call, result);
    return NULL;
}

json_t *auth_sign_out(HttpCall *call, GError **error)
{
    const PortalServer *server = call->server;
    g_autoptr(json_t) done =
        rpc_accountd(server->instance, "portal sign out",
                     json_pack("{sO}", "id", json_object_get(call->who, "id")), error);
    if (done) {
        http_send(call, 200, "application/json", "{}", 2);
        auth_set_cookie(call, COOKIE, "", 0);
    }
    return NULL;
}

/* Signs the browser in through accountd's VERB, and sends it to the first page. Takes ownership of
 * ARGS. */
static json_t *sign_in_and_redirect(HttpCall *call, const char *verb, json_t *args)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(json_t) reply = ask_for_visitor(call, verb, args, &error);
    if (!reply)
        return pages_send_notice(call, 403, error->message);
    http_send_redirect(call, "/");
    set_sign_in_cookie(call, json_object_get(reply, "result"));
    return NULL;
}

json_t *auth_follow_link(HttpCall *call, G_GNUC_UNUSED GError **error)
{
    return sign_in_and_redirect(call, "portal follow",
                                json_pack("{ss}", "secret", http_arg(call, "secret")));
}

json_t *auth_vouch(HttpCall *call, G_GNUC_UNUSED GError **error)
{
    return sign_in_and_redirect(
        call, "portal vouch",
        json_pack("{so}", "who", object_from_bytes(http_header(call, "X-Tarn-Vouched"))));
}
