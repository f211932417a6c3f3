/* cli_filter.lua runs `tarn-filter STATE COMMAND PART [OPTIONS]` to check the sbatch, srun or
 * salloc that is its parent. It is a program of its own since every submission waits for it, and
 * tarn's other libraries take longer to load than it takes to check. The COMMAND "record" checks
 * nothing.
 *
 * After its findings it reads a name from standard input, and saves the record of that sbatch under
 * it; see feature/submit/submit_record.h. It prints a NUL byte once all is done. */
#include "feature/check/check.h"
#include "feature/check/cluster_context.h"
#include "feature/check/sbatch_options.h"
#include "feature/submit/submit_record.h"
#include "lib/base/text.h"
#include "lib/base/words.h"

#include <fcntl.h>
#include <locale.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* sbatch kills a filter that hangs, unless sbatch has been killed itself. */
#define LONGEST_SECONDS 60
#define WRAPPER "#!/bin/sh\n%s\n"

/* Returns the arguments of the process PID, without the program's name. */
static GPtrArray *read_arguments(const char *pid)
{
    g_autofree char *path = g_build_filename("/proc", pid, "cmdline", NULL);
    g_autofree char *text = NULL;
    gsize length = 0;
    GPtrArray *words = words_new();
    if (!g_file_get_contents(path, &text, &length, NULL))
        return words;
    for (gsize at = strlen(text) + 1; at < length; at += strlen(text + at) + 1)
        words_add(words, "%s", text + at);
    return words;
}

/* Cuts the script's name and arguments off ARGS, and returns the name. */
static char *split_arguments(GPtrArray *args, char **wrapped)
{
    OptionReader reader = {OPTIONS_SBATCH, words_of(args), .next = 0};
    for (OptionRead read; (read = options_read(&reader)) != READ_END;) {
        if (read == READ_OPTION && g_str_equal(reader.option->name, "wrap") && !*wrapped)
            *wrapped = g_strdup_printf(WRAPPER, reader.value);
        if (read == READ_OPTION || g_str_equal(args->pdata[reader.at], ":"))
            continue;
        char *name = g_strdup(args->pdata[reader.at]);
        g_ptr_array_set_size(args, (gint)reader.at);
        return name;
    }
    return NULL;
}

/* Reads the script NAME again, or else sbatch's standard input. Only a regular file will do, since
 * what sbatch has read from a pipe is gone. */
static GBytes *read_again(const char *pid, const char *name)
{
    const char *number = !name || g_str_equal(name, "/dev/stdin") ? "0" : NULL;
    g_autofree char *path =
        number ? g_build_filename("/proc", pid, "fd", number, NULL) : g_strdup(name);
    files_autoclose int fd = -1;
    if (g_file_test(path, G_FILE_TEST_IS_REGULAR))
        fd = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    return check_read(fd, path, NULL);
}

static void print(const GPtrArray *findings, const char *name, gboolean repeats)
{
    for (guint i = 0; i < findings->len; i++) {
        const CheckFinding *finding = findings->pdata[i];
        g_autofree char *line = check_finding_format(finding, name);
        if (repeats || !finding->is_repeated)
            puts(line);
    }
}

/* Returns FALSE if the script cannot be read again. */
static gboolean check_batch(CheckContext *check_context, const char *pid, gboolean is_first_part)
{
    g_autoptr(GPtrArray) args = read_arguments(pid);
    g_autofree char *wrapped = NULL;
    g_autofree char *name = split_arguments(args, &wrapped);
    g_autoptr(GBytes) bytes = NULL;
    if (wrapped)
        bytes = g_bytes_new(wrapped, strlen(wrapped));
    else
        bytes = read_again(pid, name);
    if (!bytes || !is_first_part)
        return bytes != NULL;
    g_auto(GStrv) env = g_get_environ();
    g_autofree char *cache = g_build_filename(g_get_user_runtime_dir(), "tarn-last-script", NULL);
    CheckInput submission = {name      ? name
                             : wrapped ? "wrap"
                                       : "sbatch",
                             NULL,
                             0,
                             words_of(args),
                             env,
                             cache,
                             .precedes_exit = TRUE};
    submission.bytes = g_bytes_get_data(bytes, &submission.length);
    g_autoptr(GPtrArray) findings = check_script(check_context, &submission);
    print(findings, wrapped ? NULL : name ? name : "-", !wrapped);
    return TRUE;
}

static void check(const Instance *instance, const Site *site, const char *pid, char **args)
{
    g_auto(CheckContext) check_context = cluster_context_of(instance, site);
    check_context.precedes_submission = TRUE;
    if (g_str_equal(args[0], "sbatch") &&
        check_batch(&check_context, pid, g_str_equal(args[1], "0")))
        return;
    g_autoptr(json_t) options = args[2] ? json_loads(args[2], 0, NULL) : NULL;
    if (!options)
        return;
    json_object_set_new(options, "command", json_string(args[0]));
    g_autoptr(GPtrArray) findings = check_options(&check_context, options);
    /* scrontab does not show why the controller has refused an entry. */
    print(findings, NULL, g_str_equal(args[0], "scrontab"));
}

typedef struct {
    const Instance *instance;
    const Site *site;
    const char *pid;
} Recording;

/* This runs beside the check, since the controller answers first. */
static gpointer record(gpointer data)
{
    const Recording *recording = data;
    char name[NAME_MAX + 1] = "";
    if (fgets(name, sizeof name, stdin) && text_matches(name, "^(\\d+|key-[[:xdigit:]]+)\\z"))
        submit_record_record(recording->instance, recording->site, recording->pid, name, NULL);
    return NULL;
}

int main(int argc, char **argv)
{
    setlocale(LC_CTYPE, "C.UTF-8");
    if (argc < 4)
        return EXIT_FAILURE;
    alarm(LONGEST_SECONDS);
    g_autofree char *pid = g_strdup_printf("%d", getppid());
    g_autofree char *state = realpath(argv[1], NULL);
    if (!state)
        return EXIT_FAILURE;
    g_autoptr(Instance) instance = instance_open(state, NULL);
    if (!instance || !instance->machine)
        return EXIT_FAILURE;
    g_autoptr(Site) site = instance_load_site(instance, NULL);
    Recording recording = {instance, site, pid};
    GThread *recorder = g_thread_try_new("record", record, &recording, NULL);
    if (site && !g_str_equal(argv[2], "record"))
        check(instance, site, pid, argv + 2);
    fflush(stdout);
    if (recorder)
        g_thread_join(recorder);
    else
        record(&recording);
    putchar('\0');
    fflush(stdout);
    return EXIT_SUCCESS;
}
