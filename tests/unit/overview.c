/* These tests make the overview of the GPUs from given facts, and write it for terminals. */
#include "admin/node_test.h"
#include "feature/overview/gpu_holders.h"
#include "feature/overview/gpu_offers.h"
#include "feature/overview/gpu_rows.h"
#include "feature/overview/gpu_screen.h"
#include "feature/overview/job_plot.h"
#include "feature/why/efficiency.h"
#include "lib/site/site_load.h"
#include "lib/slurm/job_queue.h"
#include "lib/slurm/node_gres.h"
#include "lib/slurm/reservations.h"
#include "lib/slurm/short_queue.h"
#include "lib/slurm/user_accounts.h"
#include "lib/users/limit_rule.h"
#include "quoted_json.h"

#include <string.h>

#define NOW G_GINT64_CONSTANT(1800000000)
#define HOUR G_GINT64_CONSTANT(3600)
#define SITE                                                                                       \
    "version: 1\nname: lab\n"                                                                      \
    "nodes: {g: {names: 'g[01-26]', cores: 64, memory: 1 TB, gpus: {type: h200, count: 8}}}\n"     \
    "scheduling: {by_walltime: [3h, 2d], max_gpus_per_user: 12}\n"

static GpuFacts facts;

static void set_up(G_GNUC_UNUSED gpointer fixture, G_GNUC_UNUSED gconstpointer data)
{
    g_autoptr(Findings) findings = findings_new("site.yaml");
    Site *site = site_parse(SITE, strlen(SITE), findings);
    g_assert_nonnull(site);
    facts = (GpuFacts){site,
                       machine_new(),
                       NOW,
                       json_array(),
                       quoted_json_parse("{'started': [], 'planned': [], 'waiting': []}"),
                       g_ptr_array_new_with_free_func((GDestroyNotify)reservation_free),
                       NULL};
}

static void tear_down(G_GNUC_UNUSED gpointer fixture, G_GNUC_UNUSED gconstpointer data)
{
    site_free((Site *)facts.site);
    machine_free((Machine *)facts.machine);
    json_decref(facts.nodes);
    json_decref(facts.queue);
    json_decref(facts.latest);
    g_ptr_array_unref(facts.reservations);
}

/* The node's first USED GPUs are in use. */
static void add_node(const char *name, guint used)
{
    g_autofree char *in_use = used ? g_strdup_printf("gpu:h200:%u(IDX:0-%u),tmp:0", used, used - 1)
                                   : g_strdup("gpu:h200:0(IDX:N/A),tmp:0");
    json_t *node = json_pack("{ss ss sb si si si so}", "name", name, "state", "mixed", "works",
                             TRUE, "cores", 64, "used_cores", used, "megabytes", 1000000, "units",
                             node_gres_list_used(in_use));
    node_gres_add(node, "gpu:h200:8", in_use);
    json_array_append_new(facts.nodes, node);
}

static json_t *add_job(const char *list, guint number, const char *user, const char *hosts,
                       guint gpus)
{
    g_autofree char *resources = g_strdup_printf("cpu=%u,node=1,gres/gpu=%u", gpus, gpus);
    json_t *job = json_pack("{so si ss ss ss ss ss sI sI sI ss}", "id", json_sprintf("%u", number),
                            "number", number, "user", user, "account", "general", "partition",
                            "upto-2d", "state", "RUNNING", "hosts", hosts, "start", NOW - HOUR,
                            "end", NOW + 5 * HOUR, "limit", 6 * HOUR, "resources", resources);
    queue_add_resources(job, resources);
    object_append(facts.queue, list, job);
    return job;
}

/* WANTED has the job of each of NODE's GPUs, or "-". */
static void expect_jobs(const json_t *by_node, const char *node, const char *wanted)
{
    const json_t *gpus = json_object_get(by_node, node);
    g_autoptr(GString) found = g_string_new(NULL);
    for (size_t i = 0; i < json_array_size(gpus); i++) {
        const char *job = object_text(json_array_get(gpus, i), "job");
        g_string_append(found, *job ? job : "-");
    }
    g_assert_cmpstr(found->str, ==, wanted);
}

static void test_holders(G_GNUC_UNUSED gpointer fixture, G_GNUC_UNUSED gconstpointer data)
{
    /* On g01, the sample names one job and the other has what is left. g02's sample is of an
     * earlier attempt. g03 has a job that the caller may not see. */
    add_node("g01", 3);
    add_node("g02", 2);
    add_node("g03", 2);
    add_job("started", 1, "ada", "g01", 2);
    add_job("started", 2, "bob", "g01", 1);
    add_job("started", 3, "ada", "g02", 1);
    add_job("started", 4, "bob", "g02", 1);
    add_job("started", 5, "ada", "g03", 1);
    facts.latest = quoted_json_parse(
        "{'nodes': {'g01': {'at': 1799999990, 'gpus': [{'index': 1, 'jobs': [2], 'busy': 96.6}]},"
        " 'g02': {'at': 1799990000, 'stale': true, 'gpus': [{'index': 0, 'jobs': [3], "
        "'temperature': 50}]}}}");
    g_autoptr(json_t) by_node = gpu_rows_make(&facts);
    g_autoptr(json_t) left = gpu_holders_deduce(&facts, by_node);
    expect_jobs(by_node, "g01", "121-----");
    expect_jobs(by_node, "g02", "--------");
    expect_jobs(by_node, "g03", "--------");
    g_autoptr(json_t) units = quoted_json_parse(
        "{'3': {'g02': ['gpu:1']}, '4': {'g02': ['gpu:0']}, '5': {'g03': ['gpu:1']}}");
    gpu_holders_assign(&facts, by_node, left, units);
    expect_jobs(by_node, "g02", "43------");
    expect_jobs(by_node, "g03", "-5------");
    g_autoptr(json_t) gpus = gpu_rows_flatten(by_node);
    g_assert_cmpint(object_number(json_array_get(gpus, 1), "busy_percent"), ==, 97);
    g_assert_true(json_is_null(json_object_get(json_array_get(gpus, 8), "temperature")));
    g_assert_true(gpu_rows_state_is(json_array_get(gpus, 16), "used"));
    g_assert_true(gpu_rows_state_is(json_array_get(gpus, 24), "down"));
}

/* MINUTES is what ada's project has left. WANTED has the options of each offer, or the obstacle. */
static void expect_offers(const char *minutes, const char *wanted)
{
    g_autoptr(json_t) accounts =
        json_pack("[{ss so}]", "account", "general", "minutes", quoted_json_parse(minutes));
    g_autoptr(GPtrArray) rules = limit_rules_new();
    g_autoptr(json_t) by_node = gpu_rows_make(&facts);
    g_autoptr(json_t) found =
        gpu_offers_find(&facts, &(GpuAsker){"ada", accounts, rules, NULL}, by_node);
    const json_t *offers = json_object_get(found, "offers");
    g_autoptr(GPtrArray) lines = words_new();
    for (size_t i = 0; i < json_array_size(offers); i++)
        words_add(lines, "%s", object_text(json_array_get(offers, i), "options"));
    g_autofree char *text = words_join(lines, "; ");
    g_assert_cmpstr(lines->len ? text : object_text(found, "obstacle"), ==, wanted);
}

static void test_offers(G_GNUC_UNUSED gpointer fixture, G_GNUC_UNUSED gconstpointer data)
{
    add_node("g01", 0);
    add_node("g02", 7);
    add_job("started", 1, "bob", "g02", 7);
    expect_offers("{}", "--gpus=h200:8 --time=2-00:00:00");
    expect_offers("{'gres/gpu': 241}",
                  "--gpus=h200:8 --time=00:30:00; --gpus=h200:1 --time=04:00:00");
    expect_offers("{'gres/gpu': 5}", "your GPU hours in the project general are used up");
    json_t *planned = add_job("planned", 2, "bob", "g01", 8);
    json_object_update_new(planned, json_pack("{ss sI}", "state", "PENDING", "start", NOW + HOUR));
    expect_offers("{}", "--gpus=h200:8 --time=00:55:00; --gpus=h200:1 --time=2-00:00:00");
    add_node("g03", 8);
    add_job("started", 3, "ada", "g03", 8);
    expect_offers("{}", "--gpus=h200:4 --time=00:55:00; --gpus=h200:1 --time=2-00:00:00");
    add_node("g04", 4);
    add_job("started", 4, "ada", "g04", 4);
    expect_offers("{}", "you have reached your limit of 12 GPUs");
}

/* Returns the reasons of g01's GPUs, with "b" for a booking and "." for none. */
static char *draw_booked(void)
{
    g_autoptr(json_t) by_node = gpu_rows_make(&facts);
    json_decref(gpu_holders_deduce(&facts, by_node));
    gpu_rows_mark_booked(&facts, by_node);
    const json_t *gpus = json_object_get(by_node, "g01");
    GString *text = g_string_new(NULL);
    for (size_t i = 0; i < json_array_size(gpus); i++) {
        const char *reason = object_text(json_array_get(gpus, i), "reason");
        g_string_append_c(text, g_str_has_prefix(reason, "booked as lab until") ? 'b' : '.');
    }
    return g_string_free(text, FALSE);
}

static void test_booked(G_GNUC_UNUSED gpointer fixture, G_GNUC_UNUSED gconstpointer data)
{
    add_node("g01", 1);
    json_t *job = add_job("started", 1, "ada", "g01", 1);
    Reservation *lab = reservation_new();
    lab->name = g_strdup("lab");
    lab->nodes = g_strdup("g01");
    lab->end = NOW + HOUR;
    lab->gpus = 3;
    reservation_set_cores(lab, "g01", 24);
    g_ptr_array_add(facts.reservations, lab);
    g_autofree char *beside = draw_booked();
    g_assert_cmpstr(beside, ==, ".bbb....");
    json_object_set_new(job, "reservation", json_string("lab"));
    g_autofree char *inside = draw_booked();
    g_assert_cmpstr(inside, ==, ".bb.....");
    lab->start = NOW + 1;
    g_autofree char *before = draw_booked();
    g_assert_cmpstr(before, ==, "........");
}

static char *write_full_cluster(Terminal terminal, GpuLayoutChoice choice)
{
    for (guint i = json_array_size(facts.nodes) + 1; i <= 24; i++) {
        g_autofree char *name = g_strdup_printf("g%02u", i);
        add_node(name, 7);
        add_job("started", i, i % 2 ? "ada" : "a\033[2Jvery-long-name-of-somebody-else", name, 7);
    }
    g_autoptr(json_t) by_node = gpu_rows_make(&facts);
    json_decref(gpu_holders_deduce(&facts, by_node));
    g_autoptr(json_t) overview =
        json_pack("{so s[] s[]}", "gpus", gpu_rows_flatten(by_node), "waiting", "offers");
    return gpu_screen_write(&(GpuViewer){terminal, "ada", NOW}, choice, overview,
                            json_object_get(overview, "gpus"));
}

static void test_screen(G_GNUC_UNUSED gpointer fixture, G_GNUC_UNUSED gconstpointer data)
{
    g_autofree char *plain = write_full_cluster((Terminal){0}, (GpuLayoutChoice){0});
    g_assert_nonnull(strstr(plain, "\ng01       h200  #######.     1    5h  ada:7 (5h)\n"));
    g_assert_nonnull(strstr(plain, "\ng[25-26]  h200  --------     0        Slurm does not list"));
    g_assert_nonnull(strstr(plain, "\n208 GPUs: 24 free, 168 used, 16 down.\n"));
    g_assert_null(strchr(plain, '\033'));
    for (guint columns = 20; columns <= 120; columns += 10) {
        for (guint lists_each = 0; lists_each < 2; lists_each++) {
            g_autofree char *text = write_full_cluster((Terminal){TRUE, columns, 24, TRUE, TRUE},
                                                       (GpuLayoutChoice){lists_each, TRUE});
            g_auto(GStrv) lines = g_strsplit(text, "\n", -1);
            g_assert_cmpuint(g_strv_length(lines), <=, 24);
            g_assert_nonnull(strstr(text, "208 GPUs"));
            g_assert_null(strstr(text, "\033[2J"));
            for (char **line = lines; *line; line++)
                g_assert_cmpuint(terminal_width(*line), <=, columns);
        }
    }
}

/* Returns the screen for ada, who asks about TYPE, with the GPUs of g01. */
static char *write_first_node(guint columns, const char *type)
{
    g_autoptr(json_t) accounts = quoted_json_parse("[{'account': 'general', 'minutes': {}}]");
    g_autoptr(GPtrArray) rules = limit_rules_new();
    g_autoptr(json_t) by_node = gpu_rows_make(&facts);
    json_decref(gpu_holders_deduce(&facts, by_node));
    g_autoptr(json_t) overview =
        gpu_offers_find(&facts, &(GpuAsker){"ada", accounts, rules, type}, by_node);
    json_object_set_new(overview, "gpus", gpu_rows_flatten(by_node));
    return gpu_screen_write(&(GpuViewer){{.columns = columns}, "ada", NOW}, (GpuLayoutChoice){0},
                            overview, json_object_get(by_node, "g01"));
}

static void test_warnings(G_GNUC_UNUSED gpointer fixture, G_GNUC_UNUSED gconstpointer data)
{
    add_node("g01", 8);
    add_node("g02", 0);
    add_job("started", 1, "ada", "g01", 8);
    json_object_update_new(
        json_array_get(facts.nodes, 0),
        quoted_json_parse("{'state': 'draining', 'works': false, 'reason': 'fans'}"));
    facts.latest =
        quoted_json_parse("{'nodes': {'g01': {'at': 1799999990, 'gpus': [{'index': 1, 'busy': 90, "
                          "'memory': 0, 'temperature': 91, 'throttled': 100}]}}}");
    g_autofree char *narrow = write_first_node(50, NULL);
    g_assert_nonnull(strstr(narrow, "91C  throttled"));
    g_assert_nonnull(strstr(narrow, "drained: fans"));
    g_autofree char *wide = write_first_node(0, "H200");
    g_assert_nonnull(strstr(wide, "--gpus=h200:4 --time=2-00:00:00\n"
                                  "More would start, but you have a limit of 12 GPUs.\n"));
    g_autofree char *other = write_first_node(0, "h20");
    g_assert_nonnull(strstr(other, "You could start no h20 job now."));
}

static void expect_title(const char *figures, const char *wanted)
{
    g_autoptr(json_t) plot = quoted_json_parse(figures);
    g_autofree char *text = job_plot_write(&(Terminal){0}, plot);
    g_assert_cmpstr(text, ==, wanted);
}

static void test_empty_plot(void)
{
    expect_title("{'job': '7_6', 'state': 'FAILED', 'until': 5, 'ended': true, 'tasks': 6}",
                 "Job 7_6, FAILED, ended after 5 s, before its first sample. It is one of 6 tasks; "
                 "name another as 7_TASK.\n");
    expect_title("{'job': '7', 'state': 'RUNNING', 'until': 5}",
                 "Job 7, RUNNING, has no samples yet. The first comes within about a minute.\n");
    expect_title("{'job': '7', 'state': 'FAILED', 'until': 900, 'ended': true}",
                 "Job 7, FAILED, has no samples.\n");
}

static void test_plot(void)
{
    g_autoptr(json_t) plot = quoted_json_parse(
        "{'job': '7', 'state': 'RUNNING', 'from': 0, 'until': 3600, 'lines': ["
        "{'node': 'n1', 'gpu': '0', 'figure': 'busy', 'most': 100, 'values': [0, 100, null, 100, "
        "100]},"
        "{'node': 'n1', 'gpu': '1', 'figure': 'busy', 'most': 100, 'values': [0, 0, null, 0, 100]},"
        "{'figure': 'cores', 'most': 8, 'values': [1, 8, 8, 8, 5]}]}");
    g_autofree char *text = job_plot_write(&(Terminal){.has_unicode = TRUE}, plot);
    g_assert_cmpstr(text, ==,
                    "Job 7, RUNNING.\n"
                    "           MEAN  PEAK    OF\n"
                    "GPUs busy              100%      █\n"
                    "                        75%   ▁ ▁█\n"
                    "                        50%   █ ██\n"
                    "                        25%  ▁█ ██\n"
                    "n1:0 busy   75%  100%        ▁█ ██\n"
                    "n1:1 busy   25%  100%        ▁▁ ▁█\n"
                    "cores       6.0   8.0   8.0  ▂███▅\n"
                    "                             0  1h\n");
    g_autofree char *plain = job_plot_write(&(Terminal){0}, plot);
    g_assert_true(g_str_is_ascii(plain));
}

static void test_seff(void)
{
    g_autoptr(json_t) figures = quoted_json_parse(
        "{'job': '12_3', 'number': 15, 'cluster': 'lab', 'user': 'ada', 'group': 'staff', 'state': "
        "'FAILED',"
        " 'exit_code': 2, 'start': 1, 'end': 2, 'seconds': 43200, 'nodes': 2, 'cores': 8, "
        "'cpu_seconds': 86400.0,"
        " 'memory_bytes': 4294967296, 'memory_used_bytes': 536870912, 'gpus': 2, 'gpu_kind': 'gpu',"
        " 'gpu_busy_percent': 40.0, 'gpu_peak_bytes': 1073741824, 'gpu_memory_bytes': 2147483648}");
    g_autofree char *text = efficiency_text(figures);
    g_assert_cmpstr(
        text, ==,
        "Job ID: 15\nArray Job ID: 12_3\nCluster: lab\nUser/Group: ada/staff\n"
        "State: FAILED (exit code 2)\nNodes: 2\nCores per node: 4\nCPU Utilized: 1-00:00:00\n"
        "CPU Efficiency: 25.00% of 4-00:00:00 core-walltime\nJob Wall-clock time: 12:00:00\n"
        "Memory Utilized: 512.00 MB\nMemory Efficiency: 12.50% of 4.00 GB on a node\n"
        "GPUs: 2\nGPU Efficiency: 40.00% of 1-00:00:00 GPU-walltime\n"
        "GPU Memory Utilized: 1.00 GB of 2.00 GB on a GPU\n");
}

static void test_sq_options(void)
{
    for (const char *const *option = WORDS("-u", "-uada", "-hj7", "--user=ada", "--jobs", "--me");
         *option; option++) {
        g_autoptr(GPtrArray) argv = short_queue_command(WORDS(*option));
        g_assert_cmpuint(argv->len, ==, 2);
    }
    for (const char *const *option = WORDS("-tR", "-plong", "--states=suspended", "-h", "-njob");
         *option; option++) {
        g_autoptr(GPtrArray) argv = short_queue_command(WORDS(*option));
        g_assert_true(words_contain(argv, "--me"));
        g_assert_false(short_queue_has_own_format(WORDS(*option)));
    }
    for (const char *const *option = WORDS("-l", "-ho%i", "--Format=JobID", "--start", "--json");
         *option; option++)
        g_assert_true(short_queue_has_own_format(WORDS(*option)));
}

static void test_accounts(void)
{
    g_autoptr(json_t) accounts = user_accounts_parse(
        "Association Records\n"
        "ClusterName=lab Account=a UserName= DefAssoc=No GrpTRESMins=cpu=N(9),gres/gpu=600(100) "
        "GrpTRESRunMins=cpu=N(7),gres/gpu=N(200)\n"
        "ClusterName=lab Account=a UserName=ada(7) DefAssoc=No "
        "GrpTRESMins=cpu=N(9),gres/gpu=900(50) GrpTRESRunMins=cpu=N(0),gres/gpu=N(0)\n"
        "ClusterName=lab Account=b UserName=ada(7) DefAssoc=Yes MaxSubmitJobs= MaxWallPJ=\n"
        "ClusterName=lab Account=c UserName=ada(7) DefAssoc=No MaxSubmitJobs=0(0) MaxWallPJ=\n"
        "ClusterName=lab Account=d UserName=adam(8) DefAssoc=Yes\n",
        "Ada");
    g_autoptr(json_t) wanted = quoted_json_parse(
        "[{'account': 'b', 'minutes': {}}, {'account': 'a', 'minutes': {'gres/gpu': 300}}]");
    g_assert_true(json_equal(accounts, wanted));
}

static void test_long_node_names(void)
{
    g_autoptr(json_t) report =
        quoted_json_parse("{'nodes': [{'name': 'a', 'gpus': [{'index': 7}]},"
                          " {'name': 'workstation-under-the-stairs', 'gpus': [{'index': 7}]}]}");
    g_autofree char *table = node_test_format(report);
    g_auto(GStrv) lines = g_strsplit(table, "\n", -1);
    size_t column = strlen("workstation-under-the-stairs ");
    g_assert_cmpuint(strcspn(lines[0], "G"), ==, column);
    g_assert_cmpuint(strcspn(lines[1], "7"), ==, column);
    g_assert_cmpuint(strcspn(lines[2], "7"), ==, column);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_vtable("/overview/holders", 0, NULL, set_up, test_holders, tear_down);
    g_test_add_vtable("/overview/offers", 0, NULL, set_up, test_offers, tear_down);
    g_test_add_vtable("/overview/booked", 0, NULL, set_up, test_booked, tear_down);
    g_test_add_vtable("/overview/screen", 0, NULL, set_up, test_screen, tear_down);
    g_test_add_vtable("/overview/warnings", 0, NULL, set_up, test_warnings, tear_down);
    g_test_add_func("/overview/empty-plot", test_empty_plot);
    g_test_add_func("/overview/plot", test_plot);
    g_test_add_func("/overview/seff", test_seff);
    g_test_add_func("/overview/sq-options", test_sq_options);
    g_test_add_func("/overview/accounts", test_accounts);
    g_test_add_func("/overview/long-node-names", test_long_node_names);
    return g_test_run();
}
