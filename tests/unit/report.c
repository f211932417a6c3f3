/* The figures of a report, its page and its CSV. */
#include "feature/report/report.h"
#include "feature/report/wording.h"
#include "lib/base/clock.h"
#include "lib/base/file_trees.h"
#include "lib/base/words.h"
#include "lib/site/site_load.h"
#include "lib/store/capacity.h"
#include "lib/store/gpu_runs.h"
#include "lib/store/usage_summary.h"
#include "lib/store/waits.h"

#include <math.h>
#include <string.h>

#define HOUR ((gint64)3600)
#define DAY (24 * HOUR)
#define MARCH ((gint64)1772319600) /* 2026-03-01 00:00 in the tests' zone */
#define ZONE "CET-1CEST,M3.5.0,M10.5.0/3"
#define assert_near(a, b) g_assert_cmpfloat_with_epsilon(a, b, 1e-6)

typedef struct {
    gint64 job, start, end, wait;
    const char *account, *user, *type;
    int gpus;
    double fraction;
} MadeRun;

static Store *open_store(void)
{
    Store *store = store_open(":memory:", NULL);
    store_begin(store, TRUE);
    return store;
}

static void record(Store *store, const MadeRun *run)
{
    json_t *gpus = json_array();
    if (run->gpus)
        json_array_append_new(gpus, json_pack("{si ss so*}", "count", run->gpus, "type", run->type,
                                              "fraction",
                                              run->fraction ? json_real(run->fraction) : NULL));
    g_autoptr(json_t) args =
        json_pack("{s[{sI sI sI ss ss ss sI sI si so}] sI}", "runs", "job", run->job, "submit",
                  run->start - run->wait, "eligible", run->start - run->wait, "account",
                  run->account, "user", run->user, "state", "ended", "start", run->start, "end",
                  run->end, "cores", 2, "gpus", gpus, "until", clock_now());
    json_decref(charges_answer_record(store, args, NULL));
}

static void measure(Store *store, gint64 job, const char *node, gint64 began, gint64 seconds,
                    int percent)
{
    g_autoptr(json_t) run =
        json_pack("{sI ss sI sI sI sI}", "job", job, "node", node, "began", began, "measured",
                  seconds * 1000, "busy", seconds * 10 * percent, "energy", seconds * 500);
    json_decref(gpu_runs_put(store, run, began));
}

static json_t *summarise(Store *store, gint64 from, gint64 until, const char *project)
{
    g_autoptr(json_t) args = json_pack("{sI sI so*}", "from", from, "until", until, "projects",
                                       project ? json_pack("[s]", project) : NULL);
    json_t *summary = usage_summary_answer(store, args, NULL);
    g_autoptr(GError) error = NULL;
    store_commit(store, &error);
    g_assert_no_error(error);
    store_begin(store, TRUE);
    return summary;
}

static double total_of(const json_t *summary, const char *key)
{
    return wording_value(json_object_get(summary, "totals"), key);
}

static double sum_of(const json_t *object, const char *table, const char *key)
{
    double sum = 0;
    const json_t *entries = json_object_get(object, table);
    for (size_t i = 0; i < json_array_size(entries); i++)
        sum += wording_value(json_array_get(entries, i), key);
    return sum;
}

static double entry_of(const json_t *object, const char *table, size_t index, const char *key)
{
    return wording_value(json_array_get(json_object_get(object, table), index), key);
}

/* The range's length picks each size of period in turn, and most ranges cross a change of the
 * clocks. */
static void check_random_runs(guint32 seed, gint64 days)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(seed);
    g_autoptr(Store) store = open_store();
    gint64 until = MARCH + 30 * DAY - HOUR;
    gint64 from = until - days * DAY;
    double hours = 0;
    double jobs = 0;
    for (gint64 job = 1; job <= 300; job++) {
        gint64 start = from + g_rand_int_range(random, -10, 50) * days * DAY / 40;
        MadeRun run = {job,
                       start,
                       start + g_rand_int_range(random, 0, 8) * days * DAY / 40,
                       job,
                       job % 3 ? "vision" : "speech",
                       job % 5 ? "ann" : "bob",
                       job % 2 ? "a30" : "a30_1g.6gb",
                       g_rand_int_range(random, 0, 4),
                       job % 2 ? 0 : 0.25};
        record(store, &run);
        gint64 seconds = MAX(MIN(run.end, until) - MAX(run.start, from), 0);
        hours += (double)(seconds * run.gpus) * (job % 2 ? 1 : 0.25) / HOUR;
        jobs += start >= from && start < until;
    }
    g_autoptr(json_t) summary = summarise(store, from, until, NULL);
    assert_near(total_of(summary, "gpu_hours"), hours);
    assert_near(total_of(summary, "jobs"), jobs);
    assert_near(sum_of(summary, "waits", "jobs"), jobs);
    g_assert_cmpuint(json_array_size(json_object_get(summary, "gpu_types")), ==, 1);
    for (const char *const *table = WORDS("gpu_types", "projects", "people", "months", "periods");
         *table; table++)
        assert_near(sum_of(summary, *table, "gpu_hours"), hours);
    assert_near(sum_of(summary, "periods", "jobs"), jobs);
    g_autoptr(json_t) args = json_pack("{sI sI}", "from", from, "until", until);
    g_autoptr(json_t) usage = charges_answer_totals(store, args, NULL);
    assert_near(sum_of(usage, "rows", "gpu_hours"), hours);
    assert_near(sum_of(usage, "rows", "jobs"), jobs);
}

static void every_table_adds_up_to_the_runs(void)
{
    static const gint64 days[] = {2, 40, 365, 1100};
    for (guint32 seed = 1; seed <= 12; seed++)
        check_random_runs(seed, days[seed % G_N_ELEMENTS(days)]);
}

static void a_measurement_goes_to_its_own_run_whichever_comes_first(void)
{
    g_autoptr(Store) store = open_store();
    measure(store, 7, "n1", MARCH - 2, HOUR, 100);
    record(store, &(MadeRun){7, MARCH, MARCH + HOUR, 0, "vision", "ann", "h100", 2, 0});
    measure(store, 7, "n2", MARCH, HOUR, 50);
    /* The job is requeued and starts again at once. Half of that run is measured. */
    measure(store, 7, "n1", MARCH + HOUR + 1, HOUR, 10);
    record(store,
           &(MadeRun){7, MARCH + HOUR + 1, MARCH + 2 * HOUR + 1, 0, "vision", "ann", "h100", 2, 0});
    measure(store, 7, "n1", MARCH + HOUR + 1, HOUR, 10);
    record(store, &(MadeRun){8, MARCH, MARCH + HOUR, 0, "speech", "bob", "h100", 8, 0});
    store_run(store, "DELETE FROM gpu_runs");

    g_autoptr(json_t) all = summarise(store, MARCH, MARCH + DAY, NULL);
    assert_near(total_of(all, "gpu_hours"), 12);
    assert_near(total_of(all, "measured_gpu_hours"), 3);
    assert_near(total_of(all, "busy_gpu_hours"), 1.6);
    assert_near(total_of(all, "job_energy_kwh"), 1.5);
    assert_near(total_of(all, "job_energy_coverage_percent"), 25);
    g_assert_cmpuint(json_array_size(json_object_get(all, "wasteful_jobs")), ==, 2);
    assert_near(entry_of(all, "wasteful_jobs", 0, "idle_gpu_hours"), 0.9);
    assert_near(entry_of(all, "wasteful_jobs", 1, "idle_gpu_hours"), 0.5);

    g_autoptr(json_t) own = summarise(store, MARCH, MARCH + DAY, "speech");
    g_assert_true(isnan(total_of(own, "busy_gpu_hours")));
    g_assert_true(isnan(total_of(own, "gpu_busy_percent")));
    g_assert_true(isnan(total_of(own, "job_energy_kwh")));
    g_autofree char *text = json_dumps(own, 0);
    g_assert_null(strstr(text, "vision"));
    g_assert_null(strstr(text, "\"ann\""));
}

static void capacity_follows_the_hardware(void)
{
    g_autoptr(Store) store = open_store();
    record(store, &(MadeRun){1, MARCH + DAY + 12 * HOUR, MARCH + 2 * DAY, 0, "vision", "ann",
                             "a100", 1, 0});
    g_autoptr(json_t) small = json_pack("{si s{si}}", "cores", 10, "gpus", "a100", 4);
    g_autoptr(json_t) large = json_pack("{si s{si si}}", "cores", 20, "gpus", "a100", 4, "h100", 8);
    capacity_record(store, small, MARCH + 4 * DAY);
    capacity_record(store, large, MARCH + 9 * DAY + 12 * HOUR);
    g_autoptr(json_t) summary = summarise(store, MARCH - 300 * DAY, MARCH + 10 * DAY, NULL);
    g_assert_cmpuint(json_array_size(json_object_get(summary, "periods")), ==, 9);
    assert_near(entry_of(summary, "gpu_types", 0, "capacity_gpu_hours"), 4 * 8.5 * 24);
    assert_near(entry_of(summary, "gpu_types", 1, "capacity_gpu_hours"), 8 * 12);
    assert_near(total_of(summary, "capacity_core_hours"), 10 * 8 * 24 + 20 * 12);
    g_assert_cmpstr(object_text(summary, "capacity_assumed_until"), ==,
                    "2026-03-05T00:00:00+01:00");
    g_autoptr(json_t) later = summarise(store, MARCH + 5 * DAY, MARCH + 6 * DAY, NULL);
    g_assert_true(json_is_null(json_object_get(later, "capacity_assumed_until")));
    g_assert_cmpuint(json_array_size(json_object_get(later, "gpu_types")), ==, 1);
}

static int compare_waits(gconstpointer a, gconstpointer b)
{
    return (*(const guint32 *)a > *(const guint32 *)b) -
           (*(const guint32 *)a < *(const guint32 *)b);
}

static void percentiles_are_those_of_the_sorted_waits(void)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    g_autoptr(GArray) waits = waits_new();
    for (guint count = 1; count <= 200; count++) {
        waits_add(waits, g_rand_int(random) >> g_rand_int_range(random, 0, 32));
        g_autoptr(json_t) figures = json_object();
        waits_describe(waits, figures);
        g_autoptr(GArray) sorted = g_array_copy(waits);
        g_array_sort(sorted, compare_waits);
        g_assert_cmpint(object_number(figures, "wait_median_seconds"), ==,
                        g_array_index(sorted, guint32, (count - 1) / 2));
        g_assert_cmpint(object_number(figures, "wait_p90_seconds"), ==,
                        g_array_index(sorted, guint32, count - 1 - count / 10));
    }
}

static void earlier_charges_are_kept_and_get_their_waits(void)
{
    g_autofree char *directory = g_dir_make_tmp("tarn-report.XXXXXX", NULL);
    g_autofree char *path = g_build_filename(directory, "store.db", NULL);
    g_autoptr(GPtrArray) migrations = words_new();
    for (int i = 1; i <= 14; i++)
        words_add(migrations, "store/%03d.sql", i);
    Store *old = store_open_other(path, words_of(migrations), "", NULL);
    store_run(old,
              "INSERT INTO charges VALUES (1, ?1 - 90, 0, 'vision', 'ann', 'main', 2, 1, 'l40s', "
              "1, 0.25, ?1, "
              "?1 + 8 * 3600, 0, 'ended', 3, 2.5, 'EUR')",
              NUMBER(MARCH));
    store_run(old, "UPDATE counters SET value = ? WHERE name = 'charged_until'",
              NUMBER(MARCH + DAY));
    store_free(old);
    g_autoptr(Store) store = store_open(path, NULL);
    store_begin(store, TRUE);
    g_assert_cmpint(charges_recorded_until(store), ==, 0);
    g_autoptr(json_t) before = summarise(store, MARCH, MARCH + DAY, NULL);
    g_assert_true(isnan(total_of(before, "wait_median_seconds")));
    record(store, &(MadeRun){1, MARCH, MARCH + 8 * HOUR, 90, "vision", "ann", "l40s", 1, 0});
    g_autoptr(json_t) after = summarise(store, MARCH, MARCH + DAY, NULL);
    assert_near(total_of(after, "wait_median_seconds"), 90);
    assert_near(total_of(after, "gpu_hours"), 2);
    assert_near(total_of(after, "weighted_gpu_hours"), 6);
    assert_near(total_of(after, "cost"), 5);
    files_remove_tree(directory, NULL);
}

static void peoples_text_stays_text(void)
{
    const char *text = "=1+1,\"<b class='x'>@BODY@ %s &amp;";
    g_autoptr(Store) store = open_store();
    record(store, &(MadeRun){1, MARCH, MARCH + HOUR, 0, text, text, text, 1, 0});
    measure(store, 1, "n1", MARCH, HOUR, 10);
    g_autoptr(json_t) report = summarise(store, MARCH, MARCH + DAY, NULL);
    json_object_update_new(report, json_pack("{ss s[s] s[{ss ss}] s[{ss ss}] s[{ss s[]}]}",
                                             "cluster", text, "notes", text, "scope", "project",
                                             text, "title", text, "outages", "node", text, "reason",
                                             text, "storage", "area", text, "periods"));
    json_object_set_new(json_object_get(report, "totals"), "out_of_service_gpu_hours",
                        json_real(1));
    g_autofree char *page = report_page(report);
    g_assert_nonnull(
        strstr(page, "<title>=1+1,&quot;&lt;b class=&apos;x&apos;&gt;@BODY@ %s &amp;amp;"));
    g_assert_null(strstr(page, "<b class"));
    g_assert_null(strstr(page, "1,\""));
    g_assert_false(g_regex_match_simple("\\b(nan|inf)\\b", page, 0, 0));
    g_autofree char *csv = report_csv(report);
    g_assert_nonnull(strstr(csv, ",\"'=1+1,\"\"<b"));
    g_assert_false(g_regex_match_simple("(^|,)\"?=", csv, G_REGEX_MULTILINE, 0));
}

static void figures_are_worded_without_false_zeros(void)
{
    static const struct {
        Wording *wording;
        double value;
        const char *expected;
    } cases[] = {
        {wording_number, 1234567.5, "1,234,568"},
        {wording_number, 999.6, "1,000"},
        {wording_number, 5.55001, "5.6"},
        {wording_number, 0.004, "<0.01"},
        {wording_number, 0, "0"},
        {wording_number, NAN, "unknown"},
        {wording_percent, 0.01, "<0.1%"},
        {wording_percent, 99.97, "99.9%"},
        {wording_percent, 100, "100%"},
        {wording_seconds, 3590, "1 h"},
        {wording_seconds, 3 * 86400, "3 days"},
    };
    for (guint i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autofree char *text = cases[i].wording(cases[i].value);
        g_assert_cmpstr(text, ==, cases[i].expected);
    }
}

static void the_price_of_electricity_is_read_as_people_write_it(void)
{
    static const char *const cases[][2] = {
        {"0.3 EUR", "EUR"}, {"€0.30/kWh", "EUR"},  {"0.30 gbp per KWH", "GBP"},
        {"$.3 a kWh", "$"}, {"0.30", NULL},        {"0,30 EUR", NULL},
        {"0.30 kWh", NULL}, {"300 EUR/MWh", NULL}, {"0.30 EUR/h", NULL},
    };
    for (guint i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autofree char *text =
            g_strdup_printf("version: 1\nname: lab\nnodes: {one: {cores: 8, memory: 8 "
                            "GB}}\nreports:\n  electricity_price: %s\n",
                            cases[i][0]);
        g_autoptr(Findings) findings = findings_new("site.yaml");
        g_autoptr(Site) site = site_parse(text, strlen(text), findings);
        g_autoptr(GError) error = NULL;
        if (cases[i][1]) {
            g_assert_cmpstr(site->reports.currency, ==, cases[i][1]);
            assert_near(site->reports.electricity_price, 0.3);
            continue;
        }
        g_assert_null(site);
        findings_fail(findings, "the site file", &error);
        g_assert_nonnull(strstr(error->message, "write what one kWh costs like 0.30 EUR"));
    }
}

int main(int argc, char **argv)
{
    g_setenv("TZ", ZONE, TRUE);
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/report/every-table-adds-up-to-the-runs", every_table_adds_up_to_the_runs);
    g_test_add_func("/report/a-measurement-goes-to-its-own-run",
                    a_measurement_goes_to_its_own_run_whichever_comes_first);
    g_test_add_func("/report/capacity-follows-the-hardware", capacity_follows_the_hardware);
    g_test_add_func("/report/percentiles", percentiles_are_those_of_the_sorted_waits);
    g_test_add_func("/report/earlier-charges-are-kept",
                    earlier_charges_are_kept_and_get_their_waits);
    g_test_add_func("/report/peoples-text-stays-text", peoples_text_stays_text);
    g_test_add_func("/report/wording", figures_are_worded_without_false_zeros);
    g_test_add_func("/report/price-of-electricity",
                    the_price_of_electricity_is_read_as_people_write_it);
    return g_test_run();
}
