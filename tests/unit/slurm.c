#include "base/words.h"
#include "slurm/accounting.h"
#include "slurm/interactive.h"

#include <string.h>

static void assert_translates(const char *typed, const char *expected)
{
    g_autoptr(GPtrArray) args = words_split(typed, " ");
    g_autoptr(GPtrArray) dropped = words_new();
    g_autoptr(GError) error = NULL;
    g_autoptr(GPtrArray) argv = interactive_command(words_of(args), dropped, &error);
    g_autofree char *result = argv ? words_join(argv, " ") : g_strdup(error->message);
    if (argv ? !g_str_equal(result, expected) : !strstr(result, expected))
        g_error("'%s' gave: %s", typed, result);
}

static void sbatch_options_become_sallocs(void)
{
    assert_translates("-A lab -N2 --time 5 --exclusive -Q",
                      "salloc -A lab -N2 --time 5 --exclusive -Q");
    assert_translates("-o log -eerr --output=x --export ALL --requeue -c 2", "salloc -c 2");
    assert_translates("-J -o --comment --wait", "salloc -J -o --comment --wait");
    assert_translates("--array=1-2", "use sbatch");
    assert_translates("--exclusive python", "use srun");
}

static void sbatch_variables_become_sallocs(void)
{
    char **given = g_strsplit("SBATCH_ACCOUNT=a SBATCH_QOS=b SALLOC_QOS=c SBATCH_WAIT=1", " ", -1);
    g_auto(GStrv) env = interactive_environment(given);
    g_assert_cmpstr(g_environ_getenv(env, "SALLOC_ACCOUNT"), ==, "a");
    g_assert_cmpstr(g_environ_getenv(env, "SALLOC_QOS"), ==, "c");
    g_assert_null(g_environ_getenv(env, "SALLOC_WAIT"));
}

static void existing_entries_are_not_added_again(void)
{
    g_autoptr(GPtrArray) entries = accounting_entries_new();
    accounting_entries_add(entries, ACCOUNTING_ACCOUNT, "old", NULL, "Fairshare=2");
    accounting_entries_add(entries, ACCOUNTING_USER, "Demo", "old", "");
    accounting_entries_add(entries, ACCOUNTING_ACCOUNT, "new", NULL, "Fairshare=1");
    accounting_entries_add(entries, ACCOUNTING_USER, "Demo", "new", "");
    g_autofree char *commands = accounting_commands(entries, "root|\nold|\nold|demo\n");
    g_assert_cmpstr(commands, ==,
                    "modify account where Name=old set Fairshare=2\n"
                    "add account Name=new Fairshare=1\n"
                    "add user Name=Demo Account=new\n");
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/slurm/sbatch-options-become-sallocs", sbatch_options_become_sallocs);
    g_test_add_func("/slurm/sbatch-variables-become-sallocs", sbatch_variables_become_sallocs);
    g_test_add_func("/slurm/existing-entries-are-not-added-again",
                    existing_entries_are_not_added_again);
    return g_test_run();
}
