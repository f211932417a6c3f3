/* This module serves the pages and files that are outside the API. */
#include "daemon/portal/portal_handlers.h"
#include "daemon/portal/portal_parts.h"
#include "feature/portal/certificate.h"
#include "lib/base/share.h"
#include "lib/base/text.h"
#include "lib/base/words.h"

#include <stdlib.h>
#include <string.h>

#define CONTENT_POLICY                                                                             \
    "default-src 'none'; script-src 'self'; img-src 'self' data:; connect-src 'self'; "            \
    "form-action 'self'; base-uri 'none'; "
#define PAGES                                                                                      \
    "^/"                                                                                           \
    "($|(apps|endpoints|starting|jobs|compose|files|edit|view|backups|terminal|storage|usage|"     \
    "limits|requests|"                                                                             \
    "projects|report|gpus|nodes|history|"                                                          \
    "account|admin|signup|reset|forgot)(/|$))"

json_t *pages_send_html(HttpCall *call, guint status, const char *html)
{
    http_send(call, status, "text/html; charset=utf-8", html, strlen(html));
    /* The terminal writes styles of its own, so it has a document of its own. */
    http_add_header(call, "Content-Security-Policy", "%s",
                    g_str_equal(call->path, "/terminal-frame") ? CONTENT_POLICY
                        "style-src 'self' 'unsafe-inline'; frame-ancestors 'self'"
                                                               : CONTENT_POLICY
                        "style-src 'self'; frame-src 'self'; frame-ancestors 'none'");
    return NULL;
}

json_t *pages_send_notice(HttpCall *call, guint status, const char *message)
{
    request_log_status(call, status, message);
    g_autofree char *valid = g_utf8_make_valid(message, -1);
    if (!strchr(valid, '@'))
        *valid = g_ascii_toupper(*valid);
    g_autofree char *text = g_markup_escape_text(valid, -1);
    g_autofree char *html = share_fill(
        "portal/notice.html",
        WORDS("CLUSTER", ((const PortalServer *)call->server)->site->name, "TEXT", text));
    return pages_send_html(call, status, html);
}

static json_t *send_asset(HttpCall *call, GError **error)
{
    static const char *const assets[][2] = {
        {"app.js", "text/javascript"},  {"app.css", "text/css"},
        {"plot.js", "text/javascript"}, {"terminal.js", "text/javascript"},
        {"terminal.css", "text/css"},   {"icon.svg", "image/svg+xml"}};
    for (guint i = 0; i < G_N_ELEMENTS(assets); i++) {
        if (!g_str_equal(assets[i][0], http_arg(call, "name")))
            continue;
        g_autofree char *name = g_strconcat("web/", assets[i][0], NULL);
        const char *text = share_text(name);
        g_autofree char *tag = g_strdup_printf("\"%08x-%zx\"", g_str_hash(text), strlen(text));
        gboolean is_known = strstr(http_header(call, "If-None-Match"), tag) != NULL;
        http_send(call, is_known ? 304 : 200, assets[i][1], text, is_known ? 0 : strlen(text));
        http_add_header(call, "ETag", "%s", tag);
        http_add_header(call, "Cache-Control", "no-cache");
        return NULL;
    }
    return http_fail(error, TARN_ERROR_MISSING, "there is no such file");
}

static json_t *send_ca_certificate(HttpCall *call, G_GNUC_UNUSED GError **error)
{
    const Instance *instance = ((const PortalServer *)call->server)->instance;
    g_autofree char *path = instance_path(instance, STATE_PORTAL_CA);
    g_autofree char *text = NULL;
    if (certificate_is_own(instance))
        g_file_get_contents(path, &text, NULL, NULL);
    if (!text)
        return pages_send_notice(call, 404,
                                 "this portal needs no certificate of its own authority");
    return http_send(call, 200, "application/x-x509-ca-cert", text, strlen(text));
}

static json_t *send_terminal(HttpCall *call, G_GNUC_UNUSED GError **error)
{
    return pages_send_html(call, 200, share_text("portal/terminal.html"));
}

json_t *pages_openapi(HttpCall *call, G_GNUC_UNUSED GError **error)
{
    static const char *text;
    if (g_once_init_enter(&text))
        g_once_init_leave(&text, http_describe_api());
    return http_send(call, 200, "application/json", text, strlen(text));
}

json_t *pages_serve(HttpCall *call, GError **error)
{
    static const Route routes[] = {
        {"GET", "/status", ROUTE_PUBLIC, status_page, NULL},
        {"GET", "/status.json", ROUTE_PUBLIC, views_status, NULL},
        {"GET", "/status.atom", ROUTE_PUBLIC, status_feed, NULL},
        {"GET", "/metrics", ROUTE_PUBLIC, gpu_routes_metrics, NULL},
        {"GET", "/ca.crt", ROUTE_PUBLIC, send_ca_certificate, NULL},
        {"GET", "/assets/{name}", ROUTE_PUBLIC, send_asset, NULL},
        {"GET", "/terminal-frame", ROUTE_PUBLIC, send_terminal, NULL},
        {"GET", "/login/{secret}", ROUTE_PUBLIC, auth_follow_link, NULL},
        {"GET", "/open/{id}", ROUTE_PUBLIC, app_origins_open, NULL},
        {0},
    };
    static const Route guide = {"GET", "/guide/*", ROUTE_PUBLIC, guide_pages_serve, NULL};
    call->route = http_find_route(routes, call->method, call->path, call->args);
    if (g_str_equal(call->method, "GET") && text_matches(call->path, "^/guide(/|\\z)"))
        call->route = &guide;
    if (call->route)
        return call->route->run(call, error);
    if (!g_str_equal(call->method, "GET") || !text_matches(call->path, PAGES))
        return pages_send_notice(call, 404, "there is no such page");
    g_autofree char *html = share_fill(
        "portal/index.html", WORDS("CLUSTER", ((const PortalServer *)call->server)->site->name));
    return pages_send_html(call, 200, html);
}
