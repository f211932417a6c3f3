/* `tarn app` starts, lists and stops apps that run as jobs, and changes the site's catalog of apps.
 */
#include "cli/accountd_command.h"
#include "feature/apps/app_catalog.h"
#include "feature/apps/app_runner.h"
#include "feature/apps/launch.h"
#include "feature/apps/launch_state.h"
#include "feature/apps/private_network.h"
#include "lib/base/clock.h"
#include "lib/base/duration.h"
#include "lib/base/error.h"
#include "lib/base/wait.h"
#include "lib/base/words.h"
#include "lib/rpc/client.h"

#include <sodium.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#define WAIT_TIMEOUT (7 * DURATION_DAY)
#define TEXT_OPTION(name, index)                                                                   \
    {                                                                                              \
        .long_name = (name), .arg = G_OPTION_ARG_STRING, .arg_data = &values[index]                \
    }

typedef struct {
    const Instance *instance;
    const Site *site;
    const char *argument;
} AppContext;

static gboolean json;
static gboolean waits;
static char **settings;
static const char *const keys[] = {"account", "partition", "time", "gpus",       "gpu_type",
                                   "cores",   "memory",    "key",  "reservation"};
static char *values[G_N_ELEMENTS(keys)];

/* Returns the caller's app sessions, each with the time that it has left and its address. */
static json_t *list_sessions(const AppContext *context)
{
    g_autoptr(json_t) place = rpc_accountd(context->instance, "portal where", NULL, NULL);
    json_t *launches = launch_list(context->instance, context->site, TRUE);
    for (size_t i = 0; i < json_array_size(launches); i++) {
        json_t *launch = json_array_get(launches, i);
        gint64 end = object_number(launch, "end");
        g_autofree char *left = duration_format(MAX(end - clock_now(), 0) / 60 * 60);
        g_autofree char *url =
            g_strconcat(object_text(place, "url"), "/open/", object_text(launch, "id"), NULL);
        json_object_update_new(launch,
                               json_pack("{ss ss}", "time_left", end ? left : "", "url",
                                         place && !launch_state_is_over(launch) ? url : ""));
    }
    return launches;
}

static json_t *find_session(const AppContext *context, const char *id, GError **error)
{
    g_autoptr(json_t) launches = list_sessions(context);
    for (size_t i = 0; i < json_array_size(launches); i++)
        if (g_str_equal(object_text(json_array_get(launches, i), "id"), id))
            return json_incref(json_array_get(launches, i));
    error_fail(error, "the app session %s was stopped", id);
    return NULL;
}

/* Returns the session ID. With --wait, this first waits until the session is ready or over. */
static json_t *await_session(const AppContext *context, const char *id, GError **error)
{
    json_t *launch = NULL;
    for (Wait wait = wait_begin(WAIT_TIMEOUT); wait_again(&wait); g_usleep(G_USEC_PER_SEC / 2)) {
        json_decref(launch);
        launch = find_session(context, id, error);
        if (!waits || !g_strv_contains(WORDS("waiting", "starting", "stopping", "unknown"),
                                       object_text(launch, "state")))
            break;
    }
    return launch;
}

static gboolean start(const AppContext *context, GError **error)
{
    g_autoptr(json_t) args =
        json_pack("{so s{}}", "app", object_from_bytes(context->argument), "fields");
    for (guint i = 0; i < G_N_ELEMENTS(keys); i++)
        json_object_set_new(args, keys[i], json_string(values[i]));
    for (char **setting = settings; setting && *setting; setting++) {
        g_auto(GStrv) parts = g_strsplit(*setting, "=", 2);
        if (g_strv_length(parts) < 2)
            return error_of_kind(error, TARN_ERROR_USAGE, "write --set as NAME=VALUE");
        json_object_set_new(json_object_get(args, "fields"), parts[0], json_string(parts[1]));
    }
    g_autoptr(json_t) started = launch_start(context->instance, context->site, args, error);
    if (json && g_error_matches(*error, TARN_ERROR, TARN_ERROR_UNREACHABLE)) {
        g_autoptr(json_t) unknown = json_pack("{ss}", "state", "unknown");
        cli_print_json(unknown);
    }
    if (!started)
        return FALSE;
    const char *id = object_text(started, "id");
    g_autoptr(json_t) launch = await_session(context, id, error);
    if (!launch)
        return FALSE;
    g_autofree char *directory = launch_directory(context->site);
    if (waits && launch_state_is_over(launch))
        return error_fail(error, "the app ended before it was ready. %s\nIts log is %s/%s.log",
                          object_text(launch, "reason"), directory, id);
    if (!json && *object_text(launch, "reservation"))
        printf("It uses the booking %s, and ends with that at the latest. '--reservation none' "
               "starts an app outside it.\n",
               object_text(launch, "reservation"));
    if (json)
        cli_print_json(launch);
    else
        printf("%s is job %s, and is %s. Sign in with 'tarn portal url', and then open:\n%s\n",
               object_text(launch, "title"), id, object_text(launch, "state"),
               object_text(launch, "url"));
    return TRUE;
}

static gboolean list(const AppContext *context, G_GNUC_UNUSED GError **error)
{
    g_autoptr(json_t) launches = list_sessions(context);
    if (json)
        cli_print_json(launches);
    else
        accountd_command_print_table(launches, "id app state host time_left reason url");
    return TRUE;
}

static gboolean stop(const AppContext *context, GError **error)
{
    if (!launch_stop(context->instance, context->site, context->argument, error))
        return FALSE;
    printf("The app session %s is stopped.\n", context->argument);
    return TRUE;
}

static gboolean menu(const AppContext *context, G_GNUC_UNUSED GError **error)
{
    g_autoptr(json_t) menus = app_catalog_menus(context->site, context->instance->machine);
    if (json)
        cli_print_json(menus);
    for (size_t i = 0; !json && i < json_array_size(menus); i++) {
        printf("%s%s\n", i ? "\n" : "", object_text(json_array_get(menus, i), "title"));
        accountd_command_print_table(json_object_get(json_array_get(menus, i), "apps"),
                                     "name title missing");
    }
    return TRUE;
}

static gboolean add(const AppContext *context, GError **error)
{
    g_autofree char *name =
        app_catalog_add(context->site, context->instance->machine, context->argument, error);
    if (!name)
        return FALSE;
    printf("The portal offers %s now.\n", name);
    return TRUE;
}

static gboolean remove_app(const AppContext *context, GError **error)
{
    if (!app_catalog_remove(context->site, context->instance->machine, context->argument, error))
        return FALSE;
    printf("Removed %s. Sessions that run go on.\n", context->argument);
    return TRUE;
}

#define JSON                                                                                       \
    {                                                                                              \
        .long_name = "json", .arg_data = &json                                                     \
    }

static const struct {
    const char *name;
    gboolean (*run)(const AppContext *context, GError **error);
    guint arguments;
    gboolean administers;
    GOptionEntry options[G_N_ELEMENTS(keys) + 4];
} verbs[] = {
    {"start",
     start,
     1,
     FALSE,
     {JSON,
      {.long_name = "wait", .arg_data = &waits},
      {.long_name = "set", .arg = G_OPTION_ARG_STRING_ARRAY, .arg_data = &settings},
      TEXT_OPTION("account", 0),
      TEXT_OPTION("partition", 1),
      TEXT_OPTION("time", 2),
      TEXT_OPTION("gpus", 3),
      TEXT_OPTION("gpu-type", 4),
      TEXT_OPTION("cores", 5),
      TEXT_OPTION("memory", 6),
      TEXT_OPTION("key", 7),
      TEXT_OPTION("reservation", 8)}},
    {"list", list, 0, FALSE, {JSON}},
    {"stop", stop, 1, FALSE, {{0}}},
    {"menu", menu, 0, FALSE, {JSON}},
    {"add", add, 1, TRUE, {{0}}},
    {"remove", remove_app, 1, TRUE, {{0}}},
};

static int perform(guint index, char **argv)
{
    const char *const *args =
        cli_parse(&(CliSpec){"app", verbs[index].options, verbs[index].arguments,
                             verbs[index].arguments, FALSE},
                  argv);
    g_autoptr(GError) error = NULL;
    g_autoptr(Instance) instance =
        verbs[index].administers ? cli_administer(0, &error) : cli_open_instance(&error);
    if (!instance)
        return cli_fail(error);
    g_autoptr(Site) site = instance_load_site(instance, &error);
    if (!site)
        return cli_fail(error);
    if (verbs[index].run(&(AppContext){instance, site, args[0]}, &error))
        return CLI_FINE;
    return error ? cli_fail(error) : CLI_FAILED;
}

/* An app's job runs the verbs "serve" and "fence", which are no part of the interface. */
static int run_in_job(const char *const *argv)
{
    g_autoptr(GError) error = NULL;
    int status = CLI_FINE;
    if (g_str_equal(argv[0], "fence")) {
        g_autoptr(GPtrArray) command = words_split("app", " ");
        words_extend(command, argv);
        private_network_use_profile(words_of(command));
        status = app_runner_fence(g_ascii_strtoull(argv[1], NULL, 10), argv + 2, &error);
    } else {
        status = app_runner_serve(argv[1], g_str_equal(argv[2], "loopback"), argv + 3, &error);
    }
    return error ? cli_fail(error) : status;
}

int cmd_app(char **argv)
{
    argv = cli_skip_common_options(argv + 1);
    const char *verb = *argv ? *argv : "";
    if (g_strv_contains(WORDS("serve", "fence"), verb) && g_strv_length(argv) > 3 &&
        sodium_init() >= 0)
        return run_in_job((const char *const *)argv);
    for (guint i = 0; i < G_N_ELEMENTS(verbs); i++)
        if (g_str_equal(verb, verbs[i].name))
            return perform(i, argv);
    return cli_other_verb("app", verb, "start, list, stop, menu, add, remove");
}
