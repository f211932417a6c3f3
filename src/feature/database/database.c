#include "feature/database/database.h"

#include "feature/database/conversion.h"
#include "feature/database/database_files.h"
#include "lib/base/error.h"
#include "lib/base/file_trees.h"
#include "lib/base/files.h"
#include "lib/base/privilege.h"
#include "lib/base/share.h"
#include "lib/base/text.h"
#include "lib/base/words.h"
#include "lib/render/render.h"
#include "lib/service/supervisor.h"

#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#define DRAFT "database.new"
#define INSTALL_TIMEOUT 300
#define QUERY_TIMEOUT 20
#define NAME "slurm_acct_db"
#define DUMP_OPTIONS "--single-transaction", "--hex-blob", "--max-allowed-packet=1G", NAME

gboolean database_is_foreign(const Instance *instance)
{
    g_autofree char *runtime = runtime_directory(NULL);
    g_autofree char *carried = runtime ? database_runtime_series(runtime) : NULL;
    g_autofree char *stored = database_stored_series(instance);
    return carried && stored && !g_str_equal(carried, stored);
}

/* Returns SQL for the part of mariadb-install-db's work that Slurm needs, which takes less than
 * half the time: the system tables, without the help texts and the sys schema. */
static char *bootstrap_script(const Machine *machine, GError **error)
{
    g_autofree char *share = machine_path(machine, STATE_RUNTIME "/share/mariadb");
    g_autofree char *pattern = g_strconcat(share, "/mariadb_system_tables{,_data}.sql", NULL);
    g_autoptr(GPtrArray) found = files_match(pattern);
    g_autofree char *tables = found->len >= 2 ? files_peek(found->pdata[0]) : NULL;
    g_autofree char *rows = found->len >= 2 ? files_peek(found->pdata[1]) : NULL;
    if (tables && rows)
        return share_fill("mariadb.sql", WORDS("TABLES", tables, "ROWS", rows));
    error_fail(error, "MariaDB's system tables are not in %s; install tarn again", share);
    return NULL;
}

gboolean database_begin(const Instance *instance, Running **running, GError **error)
{
    const Machine *machine = instance->machine;
    g_autofree char *draft = machine_path(machine, DRAFT);
    g_autofree char *final = instance_path(instance, DATABASE_DIR);
    if (!machine->is_head)
        return TRUE;
    if (!conversion_resolve_dump(instance, error))
        return FALSE;
    /* The old directory is renamed before it is removed, so that no half of it can be taken for a
     * data directory. */
    if (instance_has(instance, DATABASE_DUMP) && database_is_foreign(instance)) {
        if (!files_remove_tree(draft, error))
            return FALSE;
        if (rename(final, draft) < 0)
            return error_errno(error, "cannot move %s", final);
    }
    if (instance_has(instance, DATABASE_DIR))
        return files_claim_dir(final, 0700, machine_user(machine, USER_SLURM), error);
    if (machine->platform->has_root_daemons && instance_has(instance, "controller/job_state") &&
        !instance_has(instance, DATABASE_DUMP))
        return error_fail(error, "the accounting's database is gone; " DATABASE_REMEDY);
    if (!files_remove_tree(draft, error))
        return FALSE;
    if (!files_make_dir(draft, 0700, machine_user(machine, USER_SLURM), error))
        return FALSE;

    g_autofree char *script = bootstrap_script(machine, error);
    if (!script)
        return FALSE;
    g_autoptr(GPtrArray) argv = render_database_command(machine, DRAFT);
    words_add(argv, "--bootstrap");
    g_auto(GStrv) env = supervisor_environment(instance);
    Run run = {.argv = words_of(argv), .env = env, .input = script, .timeout = INSTALL_TIMEOUT};
    *running = run_start(&run, error);
    return *running != NULL;
}

gboolean database_finish(const Instance *instance, Running *running, GError **error)
{
    if (!running)
        return TRUE;
    if (!run_finish(running, NULL, error)) {
        g_prefix_error(error, "mariadb did not start: ");
        return FALSE;
    }
    g_autofree char *final = instance_path(instance, DATABASE_DIR);
    g_autofree char *draft = instance_path(instance, DRAFT);
    if (rename(draft, final) != 0)
        return error_errno(error, "cannot make %s", final);
    return TRUE;
}

/* Runs PROGRAM as the server's user, since a client acts on what the server or a dump tells it. */
static gboolean ask_client(const Instance *instance, const char *program, Run run, char **output,
                           GError **error)
{
    g_autoptr(GPtrArray) argv = words_new();
    if (instance->machine->platform->has_other_users) {
        privilege_add_switch(argv, USER_SLURM);
        /* A load that outlived tarn would spoil the next. A change of user clears this signal. */
        words_extend(argv, WORDS("setpriv", "--pdeathsig", "KILL"));
    }
    words_extend(argv, WORDS(program, "--no-defaults", "--user=root", "--skip-ssl"));
    words_add(argv, "--socket=%s/" STATE_DATABASE_SOCKET, instance->dir);
    words_extend(argv, run.argv);
    g_auto(GStrv) env = supervisor_environment(instance);
    run.argv = words_of(argv);
    run.env = env;
    run.timeout = run.timeout ? run.timeout : DATABASE_TIMEOUT;
    return run_to_end(&run, output, error);
}

static gboolean run_client(const Instance *instance, const char *program, Run run, GError **error)
{
    return ask_client(instance, program, run, NULL, error);
}

gint64 database_nth_job_end(const Instance *instance, const Site *site, gint64 after, guint count)
{
    g_autofree char *query =
        g_strdup_printf("SELECT time_end FROM `%s_job_table` WHERE time_end > %" G_GINT64_FORMAT
                        " ORDER BY time_end LIMIT 1 OFFSET %u;",
                        site->name, MAX(after, 0), count - 1);
    g_autofree char *printed = NULL;
    Run run = {
        .argv = WORDS("--skip-column-names", NAME), .input = query, .timeout = QUERY_TIMEOUT};
    return ask_client(instance, "mariadb", run, &printed, NULL) ? text_number(printed) : 0;
}

gboolean database_dump(const Instance *instance, const char *path, GError **error)
{
    files_autoclose int fd = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
    if (fd < 0)
        return error_errno(error, "cannot make %s", path);
    if (instance_has(instance, DATABASE_DUMP))
        return error_fail(error, "a restore or an upgrade is unfinished; run 'tarn up'");
    if (instance_expects_conversion(instance))
        return error_fail(error, "an upgrade is unfinished; run 'tarn up'");
    Run run = {.argv = WORDS(DUMP_OPTIONS), .sink = fd};
    return run_client(instance, "mariadb-dump", run, error);
}

gboolean database_dump_server(const char *socket, const char *path, GError **error)
{
    files_autoclose int fd = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
    if (fd < 0)
        return error_errno(error, "cannot make %s", path);
    g_autofree char *where = g_strconcat("--socket=", socket, NULL);
    g_auto(GStrv) env = run_system_environment();
    Run run = {.argv = WORDS("mariadb-dump", "--no-defaults", "--user=root", "--skip-ssl", where,
                             DUMP_OPTIONS),
               .env = env,
               .sink = fd,
               .timeout = DATABASE_TIMEOUT};
    return run_to_end(&run, NULL, error);
}

/* The controller refuses a database that has another number for the cluster than its own file,
 * and takes the database's if it has none. */
static gboolean forget_cluster_number(const Instance *instance, GError **error)
{
    g_autofree char *path = instance_path(instance, "controller/clustername");
    g_autofree char *name = files_peek(path);
    const char *bar = name ? strchr(name, '|') : NULL;
    if (bar && truncate(path, bar - name) != 0)
        return error_errno(error, "cannot change %s", path);
    return TRUE;
}

static gboolean load(const Instance *instance, int dump, GError **error)
{
    Run clear = {.argv =
                     WORDS("--execute=DROP DATABASE IF EXISTS " NAME "; CREATE DATABASE " NAME)};
    Run fill = {.argv = WORDS("--binary-mode", NAME), .source = dump};
    Run convert = {.argv = WORDS(NAME), .input = share_text("mariadb-22.05.sql")};
    if (!run_client(instance, "mariadb", clear, error))
        return FALSE;
    if (!run_client(instance, "mariadb", fill, error))
        return FALSE;
    return run_client(instance, "mariadb", convert, error);
}

gboolean database_load(const Instance *instance, const Site *site, GError **error)
{
    g_autofree char *path = instance_path(instance, DATABASE_DUMP);
    files_autoclose int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return TRUE;
    /* slurmdbd is stopped before a dump is put here, and starts only after the load. */
    if (instance_expects_conversion(instance) && supervisor_service_pid(instance, SERVICE_SLURMDBD))
        return TRUE;
    supervisor_stop_service(instance, SERVICE_SLURMDBD);
    if (!load(instance, fd, error)) {
        g_prefix_error(error, "cannot load %s: ", path);
        return FALSE;
    }
    g_autofree char *skip = share_fill("mariadb-skip.sql", WORDS("CLUSTER", site->name));
    run_client(instance, "mariadb", (Run){.argv = WORDS(NAME), .input = skip}, NULL);
    /* The dump may be from an older release of Slurm. */
    if (!forget_cluster_number(instance, error))
        return FALSE;
    return conversion_expect(instance, error);
}
