#include "lib/render/nginx_conf.h"

#include "lib/base/share.h"
#include "lib/base/words.h"
#include "lib/render/renderers.h"
#include "lib/state/ports.h"

#define HTTPS_PORT 443

const char *render_portal_host(const Site *site, const Machine *machine)
{
    if (site->portal.address)
        return site->portal.address;
    return site->login.address && !site->logins->len ? site->login.address
                                                     : machine_head_address(machine);
}

char *render_portal_url(const Site *site, const Machine *machine)
{
    if (!machine->platform->has_public_portal)
        return g_strdup_printf("http://localhost:%u", machine->portal_port);
    return g_strdup_printf(machine->portal_port == HTTPS_PORT ? "https://%s" : "https://%s:%u",
                           render_portal_host(site, machine), machine->portal_port);
}

char *render_portal_ports(const Site *site, const Machine *machine)
{
    const PortalPolicy *portal = &site->portal;
    GString *text = g_string_new(portal->acme_email ? "80, " : "");
    g_string_append_printf(text, "%u", machine->portal_port);
    if (!portal->app_domain)
        g_string_append_printf(text, " and %u-%u", portal->first_app_port, portal->last_app_port);
    return g_string_free(text, FALSE);
}

char *render_portal_cookies(const Site *site)
{
    const PortalPolicy *portal = &site->portal;
    return g_strdup_printf("(?:__Host-|__Secure-)?(?:tarn%s%s)", portal->sso_proxy ? "|" : "",
                           portal->sso_proxy ? portal->sso_cookie : "");
}

/* Returns the line PATTERN once for each cookie that an app can set, with its number in place of
 * "#". See feature/apps/cookies.h. */
static char *for_each_cookie(const char *pattern)
{
    GString *text = g_string_new(NULL);
    for (guint i = 1; i <= RENDER_APP_COOKIES_MAX; i++) {
        g_autofree char *number = g_strdup_printf("%u", i);
        g_autoptr(GString) line = g_string_new(pattern);
        g_string_replace(line, "#", number, 0);
        g_string_append_printf(text, "%s    %s", i > 1 ? "\n" : "", line->str);
    }
    return g_string_free(text, FALSE);
}

/* Returns the "listen" lines of the main port, each with OPTIONS. */
static char *listeners(const Machine *machine, const char *options)
{
    GString *text = g_string_new(NULL);
    if (!machine->platform->has_public_portal)
        g_string_append_printf(text, "listen 127.0.0.1:%u%s;", machine->portal_port, options);
    else
        g_string_append_printf(text, "listen %u ssl http2%s;", machine->portal_port, options);
    /* Browsers try this address first, so another user must not be able to listen there. */
    if (machine->has_loopback6)
        g_string_append_printf(text, " listen [::1]:%u%s;", machine->portal_port, options);
    if (machine->platform->has_forwarded_portal)
        g_string_append_printf(text, " listen unix:%s/" STATE_PORTAL_FORWARD " ssl http2%s;",
                               machine->root, options);
    return g_string_free(text, FALSE);
}

static void append_app_servers(GString *servers, const PortalPolicy *portal, const Machine *machine)
{
    g_autofree char *listen = listeners(machine, "");
    const char *format = "    server { %s server_name *.%s; include nginx-app.conf; }\n";
    if (!machine->platform->has_public_portal || machine->platform->has_forwarded_portal)
        g_string_append_printf(servers, format, listen, RENDER_LOCAL_APPS);
    if (machine->platform->has_public_portal && portal->app_domain)
        g_string_append_printf(servers, format, listen, portal->app_domain);
    else if (machine->platform->has_public_portal)
        g_string_append_printf(servers,
                               "    server { listen %u-%u ssl http2; include nginx-app.conf; }\n",
                               portal->first_app_port, portal->last_app_port);
}

static char *app_notice(const Site *site, const char *title, const char *text)
{
    return share_fill("portal/app-notice.html",
                      WORDS("CLUSTER", site->name, "TITLE", title, "TEXT", text));
}

void render_portal(GPtrArray *files, const Site *site, const Machine *machine)
{
    const PortalPolicy *portal = &site->portal;
    g_autofree char *url = render_portal_url(site, machine);
    g_autofree char *header =
        g_strdelimit(g_ascii_strdown(portal->sso_proxy ? portal->sso_header : "", -1), "-", '_');
    g_autofree char *listen = listeners(machine, " default_server");
    g_autofree char *reserved = render_portal_cookies(site);
    g_autofree char *check_cookies = for_each_cookie(
        "map $upstream_http_x_tarn_cookie_# $app_cookie_# { include nginx-cookie.conf; }");
    g_autofree char *set_cookies = for_each_cookie(
        "proxy_hide_header X-Tarn-Cookie-#; add_header Set-Cookie $app_cookie_# always;");
    g_autoptr(GPtrArray) pairs = words_new();
    words_extend(pairs, WORDS("ROOT", machine->root, "URL", url, "LISTEN", listen, "HEADER", header,
                              "PROXY", portal->sso_proxy ? portal->sso_proxy : "", "CONNECTIONS",
                              machine->platform->portal_connections));
    words_extend(pairs, WORDS("RESERVED", reserved, "CHECK_COOKIES", check_cookies, "SET_COOKIES",
                              set_cookies, "ENDPOINT_PORT", G_STRINGIFY(PORT_ENDPOINT)));
    g_autofree char *refused = app_notice(site, "Open this app from the portal",
                                          "This browser is not signed in to the app. Sign in to "
                                          "the portal, and press Open beside it.");
    g_autofree char *gone = app_notice(site, "This app does not answer",
                                       "Its job may have ended. The portal says why, and can start "
                                       "the app again. The files that you saved are kept.");
    words_extend(pairs, WORDS("REFUSED", refused, "GONE", gone, "LOCAL_APPS", RENDER_LOCAL_APPS));
    g_autoptr(GString) servers = g_string_new(NULL);
    g_autoptr(GString) sso = g_string_new(NULL);
    if (machine->platform->has_public_portal)
        share_append(servers, "portal/tls.conf", words_of(pairs));
    if (machine->platform->has_public_portal && portal->acme_email)
        share_append(servers, "portal/acme.conf", words_of(pairs));
    if (machine->platform->has_public_portal && portal->sso_proxy)
        share_append(sso, "portal/sso.conf", words_of(pairs));
    append_app_servers(servers, portal, machine);
    /* nginx takes a "user" line only when it runs as root, and without one its workers would then
     * run as nobody. */
    const char *user = "user " USER_PORTAL ";";
    if (!machine->platform->has_other_users)
        user = g_str_equal(machine->owner, "root") ? "user root;" : "";
    words_extend(pairs, WORDS("SERVERS", servers->str, "SSO", sso->str, "USER", user));
    for (const char *const *name = WORDS("nginx.conf", "nginx-app.conf", "nginx-front.conf",
                                         "nginx-cookie.conf", "nginx-endpoint.conf");
         *name; name++) {
        g_autofree char *source = g_strconcat("portal/", *name, NULL);
        g_autofree char *path = g_build_filename(STATE_PORTAL, *name, NULL);
        render_add(files, path, 0644, share_fill(source, words_of(pairs)));
    }
    /* The portal has its own copy of the site file. It starts before the site is in force, so that
     * it can report a Slurm that does not start. */
    render_add(files, STATE_PORTAL "/site.yaml", 0644, g_strdup(site->text));
}
