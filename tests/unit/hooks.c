/* These test a site's hooks: their section, their scripts, their runs and their verdicts. */
#include "cluster/bundle.h"
#include "feature/hooks/health_hooks.h"
#include "feature/hooks/hook_results.h"
#include "lib/base/file_trees.h"
#include "lib/base/process.h"
#include "lib/base/text.h"
#include "lib/base/trusted_path.h"
#include "lib/service/logs.h"
#include "lib/site/hook_scripts.h"
#include "lib/site/site_load.h"
#include "lib/slurm/stopped_jobs.h"
#include "lib/state/hook_store.h"

#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define SITE                                                                                       \
    "version: 1\nname: lab\nnodes:\n  big: {names: [n1, n2], cores: 8, memory: 64 GB}\n"           \
    "  n3: {cores: 8, memory: 64 GB}\nhooks:\n  "
#define SH "#!/bin/sh\n"
#define NOW 1800000000
#define assert_has(text, part) g_assert_cmpstr(strstr(text, part) ? (part) : (text), ==, part)

/* The site file, its scripts and the state of the node n1 are in a directory of each test's own. */
static Instance *instance;

static char *put(const char *name, const char *text, int mode)
{
    char *path = g_build_filename(instance->state, name, NULL);
    g_assert_true(files_write(path, text, mode, NULL));
    g_assert_cmpint(chmod(path, mode), ==, 0);
    return path;
}

static Site *try_load(const char *section, const char *script, GError **error)
{
    g_autofree char *text = g_strconcat(SITE, section, NULL);
    g_autofree char *path = put("site.yaml", text, 0644);
    if (script)
        g_free(put("a.sh", script, 0644));
    return hook_scripts_load_site(path, error);
}

/* Loads a site whose script a.sh is SCRIPT, and stores it. */
static Site *load(const char *section, const char *script)
{
    g_autoptr(GError) error = NULL;
    Site *site = try_load(section, script, &error);
    g_assert_no_error(error);
    g_assert_true(instance_save_site(instance, site, NULL));
    return site;
}

static void assert_refused(const char *section, const char *script, const char *reason)
{
    g_autoptr(GError) error = NULL;
    g_assert_null(try_load(section, script, &error));
    assert_has(error->message, reason);
}

static void test_section(void)
{
    g_autoptr(Site) site = load("before_job: [a.sh, {script: ./a.sh, nodes: big, timeout: 2m}]\n"
                                "  health: {script: a.sh, nodes: n3}",
                                SH);
    g_autoptr(GPtrArray) on_big = hooks_of_node(site, HOOK_BEFORE_JOB, "n2");
    g_autoptr(GPtrArray) on_other = hooks_of_node(site, HOOK_BEFORE_JOB, "n3");
    g_assert_cmpuint(on_big->len, ==, 2);
    g_assert_cmpuint(on_other->len, ==, 1);
    g_assert_cmpint(((Hook *)on_big->pdata[0])->on_failure, ==, HOOK_HOLD);
    g_assert_cmpuint(hooks_total_timeout(site, HOOK_BEFORE_JOB), ==, 150);
    g_assert_true(hooks_run_on_node(site, HOOK_HEALTH, "n3"));
    g_assert_false(hooks_run_on_node(site, HOOK_HEALTH, "n1"));
    g_assert_false(hooks_run_on_node(site, HOOK_BEFORE_JOB, NULL));
    for (const char *const *section = WORDS("hooks.before_job", "hooks.after_job"); *section;
         section++) {
        g_assert_cmpstr(schema_key(*section, "on_failure")->choices[HOOK_IGNORE], ==, "ignore");
        g_assert_cmpstr(schema_key(*section, "on_failure")->choices[HOOK_DRAIN], ==, "drain");
    }
}

static void test_mistakes(void)
{
    static const char *const cases[][3] = {
        {"before_jobs: a.sh", SH, "did you mean 'before_job'?"},
        {"before_job: {nodes: big}", SH, "a hook has no 'script'"},
        {"before_job: {script: a.sh, nodes: bug}", SH, "no node or node group is called 'bug'"},
        {"before_job: {script: a.sh, nodes: []}", SH, "would run on no node"},
        {"before_job: {script: a.sh, every: 1m}", SH, "unknown key 'every'"},
        {"after_job: {script: a.sh, on_failure: hold}", SH, "'hold' is "},
        {"health: [a.sh, a.sh]", SH, "given twice"},
        {"health: [a, b, c, d, e, f, g, h, i, j, k]", SH, "the limit is 10"},
        {"health: \"a.sh\\nslurm: x\"", SH, "control character"},
        {"health: b.sh", SH, "site.yaml:7:11: error: cannot read "},
        {"health: a.sh --quick", SH, "without arguments"},
        {"health: .", SH, "is not a plain file"},
        {"health: /dev/zero", SH, "is not a plain file"},
        {"health: a.sh", "", "has no #! line"},
        {"health: a.sh", "\n" SH, "has no #! line"},
        {"health: a.sh", "#!bash\n", "has no #! line"},
        {"health: a.sh", SH "echo \xe9\n", "is not UTF-8 text"},
    };
    for (guint i = 0; i < G_N_ELEMENTS(cases); i++)
        assert_refused(cases[i][0], cases[i][1], cases[i][2]);
    g_autofree char *large = g_strnfill(HOOK_SCRIPT_MAX_BYTES + 1, '#');
    assert_refused("health: a.sh", large, "larger than the limit of 128 KB");
}

static void test_trust(void)
{
    g_autofree char *script = put("open/a.sh", SH, 0646);
    g_autofree char *directory = g_path_get_dirname(script);
    g_autofree char *link = g_build_filename(instance->state, "link.sh", NULL);
    g_assert_true(files_link("open/a.sh", link, NULL));
    assert_refused("health: open/a.sh", NULL, "everyone can write to ");
    assert_refused("health: link.sh", NULL, "everyone can write to ");
    chmod(script, 0644);
    chmod(directory, 0757);
    assert_refused("health: link.sh", NULL, "/open\n");
    chmod(directory, 01777);
    g_assert_true(trusted_path_check(link, geteuid(), NULL));
    if (geteuid() == 0)
        g_assert_cmpint(chown(script, 4321, 4321), ==, 0);
    g_autoptr(GError) error = NULL;
    g_assert_false(trusted_path_check(link, geteuid() + 1, &error));
    assert_has(error->message, " belongs to ");
    if (geteuid() != 0)
        return;
    g_assert_true(trusted_path_check(link, 4321, NULL));
    chmod(script, 0664);
    g_clear_error(&error);
    g_assert_false(trusted_path_check(link, 4321, &error));
    assert_has(error->message, "its group can write to ");
}

static void test_digests(void)
{
    g_autoptr(Site) plain = load("health: a.sh", SH "true\n");
    g_autoptr(Site) windows = load("health: a.sh", "\xef\xbb\xbf#!/bin/sh\r\ntrue\r\n");
    g_assert_cmpstr(windows->text, ==, plain->text);
    /* An administrator may copy the site in force over the site file. */
    g_autoptr(Site) copied = load(plain->text + strlen(SITE), NULL);
    g_assert_cmpstr(copied->text, ==, plain->text);
    g_autoptr(Site) edited = load(plain->text + strlen(SITE), SH "false\n");
    g_autoptr(GPtrArray) lines = words_new();
    hook_scripts_describe_changes(plain, copied, lines);
    hook_scripts_describe_changes(plain, edited, lines);
    g_assert_cmpstrv(words_of(lines), WORDS("hooks.health: the script a.sh has changed"));
    g_assert_null(hooks_find_digest("\n# tarn's copy of the script a has the SHA-256 ../x\n", "a"));
}

static void test_store(void)
{
    g_autoptr(Site) first = load("health: a.sh", SH "echo 1\n");
    g_autoptr(Site) second = load("health: a.sh", SH "echo 2\n");
    g_autofree char *previous = put("cluster/site.previous.yaml", first->text, 0644);
    g_autofree char *path = hook_store_path(instance->dir, first->hooks->pdata[0]);
    hook_store_prune(instance->dir);
    g_assert_cmpint(access(path, X_OK), ==, 0);
    unlink(previous);
    hook_store_prune(instance->dir);
    g_assert_cmpint(access(path, F_OK), ==, -1);

    g_autoptr(Site) received = instance_load_site(instance, NULL);
    const Hook *hook = received->hooks->pdata[0];
    g_autoptr(json_t) wrong = json_pack("{ss}", hook->digest, SH);
    hook_store_from_json(received, wrong);
    g_assert_null(hook->text);
    g_autoptr(json_t) sent = hook_store_to_json(instance->dir, second);
    hook_store_from_json(received, sent);
    g_assert_cmpstr(hook->text, ==, SH "echo 2\n");
}

static void test_only_members_get_scripts(void)
{
    g_free(put("cluster/link/bundle.json", "{\"scripts\": {}}", 0600));
    g_autoptr(json_t) for_member = bundle_load_for(instance, BUNDLE_FOR_MEMBER, NULL);
    g_autoptr(json_t) for_invited = bundle_load_for(instance, BUNDLE_FOR_INVITED, NULL);
    g_assert_nonnull(json_object_get(for_member, "scripts"));
    g_assert_nonnull(for_invited);
    g_assert_null(json_object_get(for_invited, "scripts"));
}

static HookOutcome *run(const char *script)
{
    g_autoptr(Site) site = load("health: {script: a.sh, timeout: 1s}", script);
    return hook_run(instance, site->hooks->pdata[0], NULL);
}

static void test_runs(void)
{
    g_autoptr(HookOutcome) failed = run(SH "echo oh >&2; echo; echo \" $0 $TARN_HOOK\"; exit 3");
    g_assert_cmpstr(failed->failure, ==, "exited with status 3");
    g_assert_cmpstr(failed->said, ==, "a.sh health");
    g_assert_cmpstr(failed->complaint, ==, "oh");
    g_autoptr(HookOutcome) foreign = run("#!/no/such/shell\n");
    assert_has(foreign->failure, "interpreter that is not installed");
    g_autoptr(HookOutcome) loud = run(SH "head -c 1000000 /dev/zero");
    g_assert_null(loud->failure);
    g_assert_cmpuint(loud->output->len, ==, 16 << 10);
    g_assert_cmpuint(loud->output->len + loud->dropped, ==, 1000000);
}

static void assert_all_ended(const HookOutcome *outcome, guint count)
{
    g_autoptr(GPtrArray) pids = words_split(outcome->output->str, "\n");
    g_assert_cmpuint(pids->len, ==, count);
    for (const char *const *pid = words_of(pids); *pid; pid++)
        g_assert_true(process_await_exit((pid_t)text_number(*pid), 5));
}

static void test_children(void)
{
    g_autoptr(HookOutcome) passed = run(SH "sleep 60 & echo $!");
    g_assert_null(passed->failure);
    assert_all_ended(passed, 1);
    g_autoptr(HookOutcome) slow = run(SH "(setsid sleep 60 & echo $!)\n"
                                         "env -i setsid sleep 60 & echo $!\n"
                                         "trap '' TERM; echo $$; sleep 60");
    g_assert_cmpstr(slow->failure, ==, "did not finish within 1s");
    assert_all_ended(slow, 3);
}

static void assert_fault(const Site *site, gint64 now, const char *expected)
{
    g_autoptr(GPtrArray) faults = faults_new();
    hook_results_add_faults(instance, site, now, faults);
    g_assert_cmpstr(faults->len ? ((Fault *)faults->pdata[0])->what : NULL, ==, expected);
}

static void test_checks(void)
{
    const char *fault = "the check a.sh exited with status 1: hot?[2J";
    g_autoptr(Site) site = load("health: a.sh", SH "printf 'hot\\033[2J\\nmore\\n' >&2; exit 1");
    g_autofree char *key = hook_results_key(site->hooks->pdata[0]);
    g_assert_true(health_hooks_run(instance, site, key));
    g_assert_false(health_hooks_run(instance, site, key));
    hook_results_dismiss(instance, site);
    assert_fault(site, NOW, fault);
    g_autofree char *log = logs_tail(instance, LOGS_HOOKS, 2, NULL);
    assert_has(log, " health a.sh> more\n");
    /* The verdict stands until the edited script has run. */
    g_autoptr(Site) edited = load("health: {script: a.sh, every: 1h}", SH);
    const Hook *hook = edited->hooks->pdata[0];
    assert_fault(edited, NOW, fault);
    g_assert_true(health_hooks_run(instance, edited, key));
    assert_fault(edited, NOW, NULL);
    hook_results_note_check(instance, hook, NULL, NOW);
    g_assert_true(hook_results_is_due(instance, site->hooks->pdata[0], NOW));
    g_assert_false(hook_results_is_due(instance, hook, NOW + 3599));
    g_assert_true(hook_results_is_due(instance, hook, NOW + 3600));
    hook_results_note_check(instance, hook, "x", NOW);
    g_assert_true(hook_results_is_due(instance, hook, NOW + 30));
}

static void test_users_in_a_row(void)
{
    g_autoptr(Site) site = load("before_job: a.sh", SH);
    const Hook *hook = site->hooks->pdata[0];
    for (const char *const *user = WORDS("1", "1", "1", "1", "2"); *user; user++)
        g_assert_false(hook_results_note_failure(instance, hook, *user, "x", NOW));
    hook_results_note_success(instance, hook);
    for (const char *const *user = WORDS("3", "1"); *user; user++)
        g_assert_false(hook_results_note_failure(instance, hook, *user, "x", NOW));
    assert_fault(site, NOW, NULL);
    g_assert_true(hook_results_note_failure(instance, hook, "2", "x", NOW));
    assert_fault(site, NOW, "for the jobs of 3 users in a row, x");
    g_autoptr(Site) fixed = load("before_job: a.sh", SH "true\n");
    assert_fault(fixed, NOW, NULL);
    assert_fault(site, NOW + HOOK_RESULTS_PAUSE, NULL);
    g_assert_false(hook_results_note_failure(instance, hook, "2", "x", NOW + HOOK_RESULTS_PAUSE));
}

static void test_drain_lasts(void)
{
    g_autoptr(Site) site = load("after_job: [a.sh, {script: ./a.sh, on_failure: drain}]", SH);
    g_assert_false(hook_results_note_failure(instance, site->hooks->pdata[0], "1", "x", NOW));
    g_assert_true(hook_results_note_failure(instance, site->hooks->pdata[1], "1", "y", NOW));
    hook_results_note_success(instance, site->hooks->pdata[1]);
    assert_fault(site, NOW + 100 * HOOK_RESULTS_PAUSE, "y");
    hook_results_dismiss(instance, site);
    assert_fault(site, NOW, NULL);
}

static void test_reasons(void)
{
    g_autofree char *first = stopped_jobs_add_reason("tarn:1 key:k grace:1:set:0", 5, "old");
    g_autofree char *second = stopped_jobs_add_reason(first, 7, "it's | a key:x");
    g_assert_true(text_matches(second, "^tarn:1 hook:7:[\\w+/=]+ key:k grace:1:set:0$"));
    g_autofree char *reason = stopped_jobs_find_reason(second, 7);
    g_assert_cmpstr(reason, ==, "it's | a key:x");
    g_assert_null(stopped_jobs_find_reason(second, 5));
    g_autofree char *alone = stopped_jobs_add_reason("(null)", 7, "a");
    g_assert_cmpstr(alone, ==, "tarn:1 hook:7:YQ==");
}

static void run_test(gconstpointer test)
{
    g_autofree char *state = g_dir_make_tmp("hooks-XXXXXX", NULL);
    instance = instance_open(state, NULL);
    instance->machine = machine_new();
    instance->machine->root = g_strdup(instance->dir);
    instance->machine->node = g_strdup("n1");
    (*(const GTestFunc *)test)();
    g_clear_pointer(&instance, instance_free);
    files_remove_tree(state, NULL);
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        GTestFunc run;
    } tests[] = {
        {"/hooks/section", test_section},
        {"/hooks/mistakes", test_mistakes},
        {"/hooks/trust", test_trust},
        {"/hooks/digests", test_digests},
        {"/hooks/store", test_store},
        {"/hooks/only-members-get-scripts", test_only_members_get_scripts},
        {"/hooks/runs", test_runs},
        {"/hooks/children", test_children},
        {"/hooks/checks", test_checks},
        {"/hooks/users-in-a-row", test_users_in_a_row},
        {"/hooks/drain-lasts", test_drain_lasts},
        {"/hooks/reasons", test_reasons},
    };
    g_test_init(&argc, &argv, NULL);
    for (guint i = 0; i < G_N_ELEMENTS(tests); i++)
        g_test_add_data_func(tests[i].name, &tests[i].run, run_test);
    return g_test_run();
}
