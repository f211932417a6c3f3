/* `tarn gpus` shows who has the GPUs and what the caller could start, or plots one job's use. */
#include "cli/cli.h"
#include "feature/overview/gpu_overview.h"
#include "feature/overview/gpu_screen.h"
#include "feature/overview/job_plot.h"
#include "lib/base/error.h"
#include "lib/base/hostlist.h"
#include "lib/base/text.h"

#include <pwd.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#define WATCH_PAUSE 2
#define PLOT_PAUSE 10
/* A watcher rests this many times as long as the controller took to answer it. */
#define REST_FACTOR 20
#define PAUSE_MOST 30
#define QUOTED_MAX 100

typedef struct {
    const char *const *nodes;
    char *type, *user, *job;
    gboolean as_json, lists_each, watches;
} Choice;

/* Returns the names of the nodes in the host LISTS, as SITE spells them. */
static GPtrArray *find_nodes(const Site *site, const char *const *lists, GError **error)
{
    g_autoptr(GPtrArray) typed = words_new();
    for (; *lists; lists++) {
        g_autofree char *list = g_strstrip(g_strdup(*lists));
        if (!hostlist_expand(list, SITE_MAX_NODES, typed, NULL))
            words_add(typed, "%s", list);
    }
    g_autoptr(GPtrArray) names = words_new();
    for (const char *const *name = words_of(typed); *name; name++) {
        const Node *node = site_find_node(site, *name);
        if (!node) {
            g_autofree char *all = site_hostlist(site->nodes);
            error_of_kind(error, TARN_ERROR_USAGE, "there is no node '%s'; the nodes are %s%s",
                          text_quotable(*name, QUOTED_MAX), all,
                          g_ascii_isdigit(**name) ? ", and --job names a job" : "");
            return NULL;
        }
        words_add(names, "%s", node->name);
    }
    return g_steal_pointer(&names);
}

static gboolean has_named(const json_t *list, const char *key, const char *name)
{
    for (size_t i = 0; i < json_array_size(list); i++)
        if (g_ascii_strcasecmp(object_text(json_array_get(list, i), key), name) == 0)
            return TRUE;
    return FALSE;
}

static gboolean has_type(const json_t *gpu, const char *type)
{
    return g_ascii_strcasecmp(object_text(gpu, "type"), type) == 0 ||
           has_named(json_object_get(gpu, "slices"), "type", type);
}

static void add_type(GPtrArray *types, const json_t *unit)
{
    if (*object_text(unit, "type") && !words_contain(types, object_text(unit, "type")))
        words_add(types, "%s", object_text(unit, "type"));
}

static gboolean check_type(const json_t *gpus, const char *type, GError **error)
{
    g_autoptr(GPtrArray) types = words_new();
    for (size_t i = 0; i < json_array_size(gpus); i++) {
        const json_t *gpu = json_array_get(gpus, i);
        if (has_type(gpu, type))
            return TRUE;
        add_type(types, gpu);
        const json_t *slices = json_object_get(gpu, "slices");
        for (size_t j = 0; j < json_array_size(slices); j++)
            add_type(types, json_array_get(slices, j));
    }
    g_autofree char *hint = words_suggest(type, words_of(types));
    return error_of_kind(error, TARN_ERROR_USAGE, "no GPU has the type '%s'; %s",
                         text_quotable(type, QUOTED_MAX),
                         types->len ? hint : "the site file names no types");
}

/* Somebody whose account is gone may still have a job. */
static gboolean check_user(const json_t *gpus, const char *user, GError **error)
{
    for (size_t i = 0; i < json_array_size(gpus); i++)
        if (has_named(json_object_get(json_array_get(gpus, i), "jobs"), "user", user))
            return TRUE;
    g_autofree char *lower = g_ascii_strdown(user, -1);
    return getpwnam(user) || getpwnam(lower) ||
           error_of_kind(error, TARN_ERROR_USAGE, "there is no user '%s'; give a login name",
                         text_quotable(user, QUOTED_MAX));
}

static json_t *select_gpus(const Choice *choice, const GPtrArray *nodes, const json_t *gpus)
{
    json_t *chosen = json_array();
    for (size_t i = 0; i < json_array_size(gpus); i++) {
        json_t *gpu = json_array_get(gpus, i);
        if ((!nodes->len || words_contain(nodes, object_text(gpu, "node"))) &&
            (!choice->type || has_type(gpu, choice->type)) &&
            (!choice->user || has_named(json_object_get(gpu, "jobs"), "user", choice->user)))
            json_array_append(chosen, gpu);
    }
    return chosen;
}

/* A watcher's program reads one value from each line. */
static char *write_json(const Choice *choice, const json_t *value)
{
    g_autofree char *text = json_dumps(
        value, JSON_REAL_PRECISION(15) | (choice->watches ? JSON_COMPACT : JSON_INDENT(2)));
    return g_strconcat(text, "\n", NULL);
}

static char *write_gpus(const Choice *choice, const Instance *instance, const Terminal *terminal,
                        GError **error)
{
    g_autoptr(Site) site = instance_load_site(instance, error);
    if (!site)
        return NULL;
    g_autoptr(GPtrArray) nodes = find_nodes(site, choice->nodes, error);
    if (!nodes)
        return NULL;
    g_autoptr(json_t) overview =
        gpu_overview_take_for(instance, site, g_get_user_name(), choice->type, error);
    if (!overview)
        return NULL;
    const json_t *all = json_object_get(overview, "gpus");
    if (choice->type && !check_type(all, choice->type, error))
        return NULL;
    if (choice->user && !check_user(all, choice->user, error))
        return NULL;
    g_autoptr(json_t) gpus = select_gpus(choice, nodes, all);
    if (choice->as_json)
        return write_json(choice, gpus);
    if (!json_array_size(all))
        return g_strdup("This cluster has no GPUs; 'sinfo' shows its nodes.\n");
    const GpuViewer viewer = {*terminal, g_get_user_name(), object_number(overview, "at")};
    const GpuLayoutChoice layout = {choice->lists_each || nodes->len == 1,
                                    choice->watches && terminal->is_terminal};
    return gpu_screen_write(&viewer, layout, overview, gpus);
}

/* The site and its GPUs can change during a watch, so each round opens the cluster anew. */
static char *write_screen(const Choice *choice, const Terminal *terminal, GError **error)
{
    g_autoptr(Instance) instance = cli_open_instance(error);
    if (!instance || !cli_check_up(instance, error))
        return NULL;
    if (!choice->job)
        return write_gpus(choice, instance, terminal, error);
    g_autoptr(json_t) plot = job_plot_gather(instance, choice->job, terminal, error);
    if (!plot)
        return NULL;
    return choice->as_json ? write_json(choice, plot) : job_plot_write(terminal, plot);
}

/* Draws TEXT over the last screen. No mode of the terminal changes, so any signal may end a watch.
 */
static void redraw(const Terminal *terminal, const char *text)
{
    g_auto(GStrv) lines = g_strsplit(text, "\n", -1);
    g_autoptr(GString) screen = g_string_new("\033[H");
    guint width = terminal->columns ? terminal->columns : G_MAXUINT;
    for (guint i = 0; lines[i] && lines[i + 1] && (!terminal->rows || i + 1 < terminal->rows);
         i++) {
        terminal_append_cut(g_string_append(screen, "\033[K"), lines[i], width);
        g_string_append_c(screen, '\n');
    }
    g_autoptr(GDateTime) now = g_date_time_new_now_local();
    g_autofree char *footer = g_date_time_format(now, "%T  Ctrl-C ends this. ");
    g_string_append(screen, "\033[J");
    terminal_append_cut(screen, footer, width - 1);
    fputs(screen->str, stdout);
}

static void wake(G_GNUC_UNUSED int number)
{
}

/* A watch outlasts a restart of the controller. Any other failure of its first round ends it. */
static int watch(const Choice *choice)
{
    signal(SIGWINCH, wake);
    for (guint round = 0;; round++) {
        gint64 began = g_get_monotonic_time();
        Terminal terminal = terminal_detect();
        gboolean redraws = terminal.is_terminal && !choice->as_json;
        g_autoptr(GError) error = NULL;
        g_autofree char *text = write_screen(choice, &terminal, &error);
        if (!text && !round && !error_is(error, TARN_ERROR_UNREACHABLE))
            return cli_fail(error);
        if (!text && redraws)
            text = g_strconcat(error->message, "\n", NULL);
        if (!text)
            cli_fail(error);
        else if (redraws)
            redraw(&terminal, text);
        else
            printf("%s%s", round && !choice->as_json ? "\n" : "", text);
        if (fflush(stdout) != 0)
            return CLI_FAILED;
        gint64 rest = (g_get_monotonic_time() - began) * REST_FACTOR / G_USEC_PER_SEC;
        sleep(CLAMP(rest, choice->job ? PLOT_PAUSE : WATCH_PAUSE, PAUSE_MOST));
    }
}

int cmd_gpus(char **argv)
{
    Choice choice = {0};
    const GOptionEntry options[] = {
        {.long_name = "json", .arg_data = &choice.as_json},
        {.long_name = "long", .short_name = 'l', .arg_data = &choice.lists_each},
        {.long_name = "watch", .short_name = 'w', .arg_data = &choice.watches},
        {.long_name = "type", .arg = G_OPTION_ARG_STRING, .arg_data = &choice.type},
        {.long_name = "user",
         .short_name = 'u',
         .arg = G_OPTION_ARG_STRING,
         .arg_data = &choice.user},
        {.long_name = "job",
         .short_name = 'j',
         .arg = G_OPTION_ARG_STRING,
         .arg_data = &choice.job},
        {0},
    };
    choice.nodes = cli_parse(&(CliSpec){"gpus", options, 0, G_MAXUINT, FALSE}, argv);
    G_GNUC_UNUSED g_autofree char *type = choice.type;
    G_GNUC_UNUSED g_autofree char *user = choice.user;
    G_GNUC_UNUSED g_autofree char *job = choice.job;
    if (job && (*choice.nodes || type || user || choice.lists_each))
        return cli_usage("gpus", "--job plots one job, and goes only with --watch and --json");
    int status = CLI_FINE;
    if (cli_forward(&status))
        return status;
    if (choice.watches)
        return watch(&choice);
    g_autoptr(GError) error = NULL;
    Terminal terminal = terminal_detect();
    g_autofree char *text = write_screen(&choice, &terminal, &error);
    if (!text)
        return cli_fail(error);
    fputs(text, stdout);
    return CLI_FINE;
}
