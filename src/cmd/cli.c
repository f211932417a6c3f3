#include "cmd/cli.h"

#include "base/error.h"
#include "base/files.h"
#include "base/share.h"
#include "base/words.h"
#include "cluster/supervisor.h"
#include "rehearse/session.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static char *state_option;
static GPtrArray *typed; /* the command line, from the command's name on, without --state */

int cli_help(const char *name)
{
    g_autofree char *file = g_strdelimit(g_strdup_printf("help/%s.txt", name), " ", '-');
    g_autofree char *text = share_fill(file, NULL);
    fputs(text, stdout);
    return CLI_FINE;
}

int cli_usage(const char *name, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    g_autofree char *message = g_strdup_vprintf(format, args);
    va_end(args);
    fprintf(stderr, "tarn: %s\nSee 'tarn %s%s--help'.\n", message, name, *name ? " " : "");
    return CLI_USAGE;
}

int cli_fail(const GError *error)
{
    fflush(stdout);
    fprintf(stderr, "tarn: %s\n", error->message);
    return g_error_matches(error, TARN_ERROR, TARN_ERROR_USAGE) ? CLI_USAGE : CLI_FAILED;
}

char **cli_skip_state(char **argv)
{
    if (*argv && g_str_has_prefix(*argv, "--state=")) {
        state_option = *argv + strlen("--state=");
        return argv + 1;
    }
    if (*argv && g_str_equal(*argv, "--state") && argv[1]) {
        state_option = argv[1];
        return argv + 2;
    }
    return argv;
}

void cli_remember(char **argv)
{
    typed = words_new();
    for (; *argv; argv++) {
        if (g_str_equal(*argv, "--state") && argv[1])
            argv++;
        else if (!g_str_has_prefix(*argv, "--state="))
            words_add(typed, "%s", *argv);
    }
}

const char *const *cli_parse(const CliSpec *spec, char **argv)
{
    gboolean help = FALSE;
    char *state = NULL;
    const GOptionEntry common[] = {
        {.long_name = "state", .arg = G_OPTION_ARG_FILENAME, .arg_data = &state},
        {.long_name = "help", .short_name = 'h', .arg_data = &help},
        {0},
    };
    g_autoptr(GOptionContext) context = g_option_context_new(NULL);
    g_option_context_set_help_enabled(context, FALSE);
    g_option_context_set_strict_posix(context, spec->takes_command);
    g_option_context_add_main_entries(context, common, NULL);
    if (spec->options)
        g_option_context_add_main_entries(context, spec->options, NULL);

    /* What follows "--" is kept from GLib, which drops or keeps that word by what comes after. */
    int total = (int)g_strv_length(argv);
    int count = 0;
    while (count < total && !g_str_equal(argv[count], "--"))
        count++;
    char **rest = argv + count;
    g_autoptr(GError) error = NULL;
    if (!g_option_context_parse(context, &count, &argv, &error))
        exit(cli_usage(spec->name, "%s", error->message));
    if (help)
        exit(cli_help(spec->name));
    state_option = state ? state : state_option;
    if (state_option && !*state_option)
        exit(cli_usage(spec->name, "--state needs a directory"));

    if (*rest && (count == 1 || !spec->takes_command))
        rest++;
    else if (*rest)
        argv[count++] = *rest++;
    while (*rest)
        argv[count++] = *rest++;
    argv[count] = NULL;
    if ((guint)count - 1 < spec->least)
        exit(cli_usage(spec->name, "'%s' needs an argument", spec->name));
    if ((guint)count - 1 > spec->most)
        exit(cli_usage(spec->name, "unexpected argument '%s'", argv[spec->most + 1]));
    return (const char *const *)argv + 1;
}

char *cli_state(gboolean own_only)
{
    return instance_choose_state(state_option, own_only);
}

void cli_print_json(const json_t *value)
{
    json_dumpf(value, stdout, JSON_INDENT(2) | JSON_REAL_PRECISION(15));
    putchar('\n');
}

void cli_print_notes(const GPtrArray *notes)
{
    for (guint i = 0; i < notes->len; i++)
        printf("note: %s\n", words_of(notes)[i]);
}

void cli_print_lines(const GPtrArray *lines)
{
    for (guint i = 0; i < lines->len; i++)
        puts(lines->pdata[i]);
}

Instance *cli_open_instance(GError **error)
{
    g_autofree char *state = cli_state(FALSE);
    g_autoptr(Instance) instance = instance_open(state, error);
    if (instance && (!instance->target || !instance->target->root)) {
        error_fail(error, "there is no cluster in %s; start one with 'tarn up'", state);
        return NULL;
    }
    return g_steal_pointer(&instance);
}

Instance *cli_open_shared(GError **error)
{
    g_autoptr(Instance) instance = cli_open_instance(error);
    if (instance && instance->target->owner)
        error_fail(error, "this is for a shared cluster, and %s holds a personal one",
                   instance->state);
    return instance && !instance->target->owner ? g_steal_pointer(&instance) : NULL;
}

static gboolean check_needs(const Instance *instance, CliNeeds needs, GError **error)
{
    const Target *target = instance->target;
    if (access(instance->dir, W_OK) < 0)
        return error_fail(error, "this needs root; run it with sudo");
    if ((needs & CLI_NEEDS_SHARED) && target->owner)
        return error_fail(error, "this is for a shared cluster, and %s holds a personal one",
                          instance->state);
    if ((needs & CLI_NEEDS_HEAD) && !target->is_head)
        return error_fail(error, "run this on the head, %s", target->head);
    return !(needs & CLI_NEEDS_UP) || supervisor_is_running(instance) ||
           error_fail(error, "the cluster in %s is down; start it with 'tarn up'", instance->state);
}

Instance *cli_administer(CliNeeds needs, GError **error)
{
    umask(022);
    g_autoptr(Instance) seen = cli_open_instance(error);
    if (!seen || !check_needs(seen, needs, error))
        return NULL;
    if (!(needs & CLI_NEEDS_LOCK))
        return g_steal_pointer(&seen);
    g_autoptr(Instance) instance = instance_take(seen->state, INSTANCE_LOCK_TIMEOUT, error);
    return instance && check_needs(instance, needs, error) ? g_steal_pointer(&instance) : NULL;
}

gboolean cli_forward(int *status)
{
    return cli_ask_rehearsal(NULL, words_of(typed), status);
}

Ledger *cli_find_rehearsal(const char *on)
{
    g_autofree char *state = cli_state(FALSE);
    g_autoptr(Instance) instance = instance_open(state, NULL);
    g_autoptr(Ledger) ledger = ledger_open(state, NULL);
    return ledger && ledger_find(ledger, on) &&
                   (on || !instance || !supervisor_is_running(instance))
               ? g_steal_pointer(&ledger)
               : NULL;
}

char *cli_shared_dir(GError **error)
{
    g_autoptr(Ledger) ledger = cli_find_rehearsal(NULL);
    if (ledger)
        return g_strdup_printf("/proc/%d/root" INSTANCE_SYSTEM_STATE "/cluster",
                               ledger_find(ledger, NULL)->pid);
    g_autoptr(Instance) instance = cli_open_shared(error);
    return instance ? g_strdup(instance->dir) : NULL;
}

static char *rehearsal_site_link(void)
{
    g_autofree char *state = cli_state(FALSE);
    return g_build_filename(state, "rehearsal", "site", NULL);
}

void cli_set_rehearsal_site(const char *given)
{
    g_autofree char *link = rehearsal_site_link();
    g_autofree char *path = realpath(given, NULL);
    unlink(link);
    if (path && g_file_test(path, G_FILE_TEST_IS_REGULAR))
        files_link(path, link, NULL);
}

char *cli_rehearsal_site(void)
{
    g_autoptr(Ledger) ledger = cli_find_rehearsal(NULL);
    g_autofree char *link = rehearsal_site_link();
    return ledger ? g_file_read_link(link, NULL) : NULL;
}

gboolean cli_ask_rehearsal(const char *on, const char *const *argv, int *status)
{
    g_autoptr(Ledger) ledger = cli_find_rehearsal(on);
    if (!ledger)
        return FALSE;
    const LedgerMachine *machine = ledger_find(ledger, on);
    g_autoptr(GError) error = NULL;
    *status = session_run_tarn_here(ledger, machine, argv, &error);
    if (*status < 0)
        *status = cli_fail(error);
    return TRUE;
}

int cli_run_chore(Chore chore, gint64 as_of)
{
    int status = CLI_FINE;
    if (cli_forward(&status))
        return status;
    g_autoptr(GError) error = NULL;
    g_autoptr(GPtrArray) said = words_new();
    g_autoptr(Instance) instance =
        cli_administer(CLI_NEEDS_SHARED | CLI_NEEDS_HEAD | CLI_NEEDS_UP, &error);
    gboolean is_done = instance && chores_run(instance, chore, as_of, said, &error);
    cli_print_lines(said);
    return is_done ? CLI_FINE : cli_fail(error);
}

char *cli_resolve(const char *path)
{
    g_autofree char *here = realpath(".", NULL);
    g_autofree char *whole = g_canonicalize_filename(path, here);
    for (char *slash = strrchr(whole, '/'); slash && slash != whole;
         slash = memrchr(whole, '/', slash - whole)) {
        g_autofree char *outer = g_strndup(whole, slash - whole);
        g_autofree char *real = realpath(outer, NULL);
        if (real)
            return g_build_filename(real, slash, NULL);
    }
    return g_steal_pointer(&whole);
}
