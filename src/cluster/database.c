#include "cluster/database.h"

#include "base/error.h"
#include "base/files.h"
#include "base/share.h"
#include "base/words.h"
#include "cluster/supervisor.h"

#include <stdio.h>

#define DRAFT "database.new"
#define INSTALL_TIMEOUT 300

/* The part of mariadb-install-db's work that Slurm needs, in less than half its time: the system
 * tables, without the help texts and the sys schema. */
static char *bootstrap_script(GError **error)
{
    g_autoptr(GPtrArray) found =
        files_match("/usr/share/{mariadb,mysql}/m*_system_tables{,_data}.sql");
    g_autofree char *tables = found->len >= 2 ? files_peek(found->pdata[0]) : NULL;
    g_autofree char *rows = found->len >= 2 ? files_peek(found->pdata[1]) : NULL;
    if (tables && rows)
        return share_fill("mariadb.sql", WORDS("TABLES", tables, "ROWS", rows));
    error_fail(error, "MariaDB's system tables are not in /usr/share; install mariadb-server-core");
    return NULL;
}

gboolean database_begin(const Instance *instance, Running **running, GError **error)
{
    const Target *target = instance->target;
    g_autofree char *final = target_path(target, "database");
    g_autofree char *draft = target_path(target, DRAFT);
    if (!target->is_head || g_file_test(final, G_FILE_TEST_EXISTS))
        return TRUE;
    if (!files_remove_tree(draft, error) ||
        !files_make_dir(draft, 0700, target_user(target, RENDER_SLURM_USER), error))
        return FALSE;

    g_autofree char *script = bootstrap_script(error);
    if (!script)
        return FALSE;
    g_autoptr(GPtrArray) argv = render_database_command(target, DRAFT);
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
    g_autofree char *final = instance_path(instance, "database");
    g_autofree char *draft = instance_path(instance, DRAFT);
    return rename(draft, final) == 0 || error_errno(error, "cannot make %s", final);
}
