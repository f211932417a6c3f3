/* This module answers the routes for the user's app sessions, and relays nginx's connections to the
 * apps. */
#include "daemon/session/session_parts.h"
#include "feature/apps/app_catalog.h"
#include "feature/apps/launch.h"
#include "feature/apps/launch_file.h"
#include "feature/apps/tunnel.h"
#include "feature/portal/portal.h"
#include "feature/submit/submit.h"
#include "lib/base/sockets.h"
#include "lib/base/words.h"

#include <string.h>
#include <unistd.h>

#define APP_HEADER "\r\nX-Tarn-App: "

json_t *launches_menus(HttpCall *call, GError **error)
{
    g_autoptr(Site) site = instance_load_site(session_instance(call), error);
    if (!site)
        return NULL;
    return json_pack("{so}", "menus", app_catalog_menus(site, session_instance(call)->machine));
}

json_t *launches_list(HttpCall *call, GError **error)
{
    g_autoptr(Site) site = instance_load_site(session_instance(call), error);
    if (!site)
        return NULL;
    return json_pack("{so}", "launches", launch_list(session_instance(call), site, FALSE));
}

/* The app is started through `tarn app start`, so that the job gets what the user's profile sets.
 */
json_t *launches_start(HttpCall *call, GError **error)
{
    g_autoptr(GPtrArray) argv = words_split("tarn app start --json", " ");
    for (const char *const *key = WORDS("account", "partition", "time", "gpus", "gpu_type", "cores",
                                        "memory", "key", "reservation");
         *key; key++) {
        g_autofree char *option = g_strdelimit(g_strdup(*key), "_", '-');
        if (*http_arg(call, *key))
            words_add(argv, "--%s=%s", option, http_arg(call, *key));
    }
    const char *name = NULL;
    json_t *value = NULL;
    json_object_foreach (json_object_get(call->args, "fields"), name, value)
        words_add(argv, "--set=%s=%s", name, json_is_string(value) ? json_string_value(value) : "");
    words_extend(argv, WORDS("--", http_arg(call, "app")));
    g_autofree char *printed = NULL;
    UserCommand start = {.argv = words_of(argv),
                         .directory = g_get_home_dir(),
                         .timeout = SUBMIT_TIMEOUT,
                         .output = &printed};
    gboolean is_started = user_command_run(session_instance(call), &start, error);
    g_autoptr(json_t) launch = json_loads(printed, 0, NULL);
    if (is_started && !launch)
        return http_fail(error, TARN_ERROR_FAILED, "the answer was malformed");
    if (is_started)
        return g_steal_pointer(&launch);
    if (g_str_equal(object_text(launch, "state"), "unknown"))
        error_recode(error, TARN_ERROR_UNREACHABLE);
    return NULL;
}

json_t *launches_stop(HttpCall *call, GError **error)
{
    g_autoptr(Site) site = instance_load_site(session_instance(call), error);
    if (!site)
        return NULL;
    if (!launch_stop(session_instance(call), site, http_arg(call, "id"), error))
        return NULL;
    return json_object();
}

json_t *launches_log(HttpCall *call, GError **error)
{
    g_autoptr(Site) site = instance_load_site(session_instance(call), error);
    if (!site)
        return NULL;
    g_autofree char *directory = launch_directory(site);
    g_autofree char *path = launch_file(directory, http_arg(call, "id"), "log");
    if (!path)
        return http_fail(error, TARN_ERROR_MISSING, "you have no app session with that number");
    return api_paths_tail(call, path, error);
}

/* nginx names the app in the line after the request's own, and sends one request on each
 * connection. */
static void relay_request(int fd, const char *directory)
{
    char head[SESSION_HEAD_MAX + 1];
    gsize length = session_read_request_head(fd, head);
    const char *line = strstr(head, "\r\n");
    if (!line || !g_str_has_prefix(line, APP_HEADER))
        return;
    const char *value = line + strlen(APP_HEADER);
    g_autofree char *id = g_strndup(value, strcspn(value, "\r"));
    files_autoclose int app = tunnel_open(directory, id);
    if (app < 0)
        return;
    if (sockets_send(app, head, length))
        sign_ins_join(head, fd, app);
}

static void relay_connection(int fd, gpointer directory)
{
    http_count_in();
    relay_request(fd, directory);
    http_count_out();
}

void launches_relay(const Instance *instance)
{
    g_autoptr(Site) site = instance_load_site(instance, NULL);
    g_autofree char *directory = site ? launch_directory(site) : g_strdup("/nonexistent");
    sockets_serve(PORTAL_APPS_FD, relay_connection, directory);
}
