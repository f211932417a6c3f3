/* These tests fill a history's file and read it back. */
#include "feature/history/history.h"
#include "lib/base/clock.h"
#include "lib/base/error.h"
#include "lib/base/file_trees.h"
#include "lib/history/history_file.h"

#include <string.h>

#define HOUR G_GINT64_CONSTANT(3600)
#define DAY (24 * HOUR)
#define START (G_GINT64_CONSTANT(20000) * DAY)

static Instance instance;

static void set_up(G_GNUC_UNUSED gpointer fixture, G_GNUC_UNUSED gconstpointer data)
{
    instance.dir = g_dir_make_tmp("tarn-history-XXXXXX", NULL);
    g_autofree char *directory = instance_path(&instance, STATE_HISTORY);
    g_assert_true(files_make_dir(directory, 0700, NULL, NULL));
}

static void tear_down(G_GNUC_UNUSED gpointer fixture, G_GNUC_UNUSED gconstpointer data)
{
    g_assert_true(files_remove_tree(instance.dir, NULL));
    g_free(instance.dir);
}

/* TEXT is JSON with single quotes. */
static json_t *parse(const char *text)
{
    g_autofree char *copy = g_strdelimit(g_strdup(text), "'", '"');
    json_t *value = json_loads(copy, JSON_DECODE_ANY, NULL);
    g_assert_nonnull(value);
    return value;
}

static void expect(const json_t *value, const char *text)
{
    g_autoptr(json_t) wanted = parse(text);
    g_autofree char *found_text = json_dumps(value, JSON_ENCODE_ANY | JSON_SORT_KEYS);
    g_autofree char *wanted_text = json_dumps(wanted, JSON_ENCODE_ANY | JSON_SORT_KEYS);
    g_assert_cmpstr(found_text, ==, wanted_text);
}

static json_t *make_sample(gint64 at, gint64 seconds, const char *figures)
{
    json_t *sample = parse(figures);
    json_object_set_new(sample, "at", json_integer(at));
    json_object_set_new(sample, "seconds", json_integer(seconds));
    return sample;
}

static void put_on(const char *node, gint64 at, gint64 seconds, const char *figures)
{
    g_autoptr(GError) error = NULL;
    json_decref(history_put(
        &instance,
        json_pack("{ss s[o]}", "node", node, "samples", make_sample(at, seconds, figures)),
        &error));
    g_assert_no_error(error);
}

static void put(gint64 at, gint64 seconds, const char *figures)
{
    put_on("n1", at, seconds, figures);
}

static json_t *read_series(HistoryQuery query)
{
    g_autoptr(GError) error = NULL;
    json_t *answer = history_series(&instance, &query, &error);
    g_assert_no_error(error);
    return answer;
}

static const json_t *values_of(const json_t *answer, size_t number, const char *figure)
{
    const json_t *series = json_array_get(json_object_get(answer, "series"), number);
    return json_object_get(json_object_get(series, "values"), figure);
}

static gint64 total(const char *kind, const char *figure, gint64 from, gint64 until)
{
    g_autoptr(json_t) edges = json_pack("[II]", (json_int_t)from, (json_int_t)until);
    g_autoptr(json_t) totals = history_totals(&instance, kind, edges, NULL);
    g_assert_nonnull(totals);
    gint64 sum = 0;
    for (size_t i = 0; i < json_array_size(totals); i++)
        sum += object_number(
            json_array_get(json_object_get(json_array_get(totals, i), "periods"), 0), figure);
    return sum;
}

static void test_gaps(void)
{
    put(START + 30, 30, "{'gpus': [{'index': 0, 'busy': 100, 'temperature': 80, 'xids': 1}]}");
    put(START + 60, 30, "{'gpus': [{'index': 0, 'busy': 25, 'temperature': 60, 'xids': 2}]}");
    put(START + 120, 60, "{'gpus': [{'index': 0, 'xids': 0}]}");
    put(START + 180, 60, "{'gpus': [{'index': 0, 'xids': 1}]}");
    put(START + 240, 30, "{'gpus': [{'index': 0, 'busy': 0, 'power': -1}]}");
    g_autoptr(json_t) answer =
        read_series((HistoryQuery){"gpu", "N1", "0", .from = START, .until = START + 240});
    g_assert_cmpint(object_number(answer, "step"), ==, 60);
    expect(values_of(answer, 0, "busy"), "[62.5, null, null, 0]");
    expect(values_of(answer, 0, "covered"), "[60, 0, 0, 30]");
    expect(values_of(answer, 0, "temperature"), "[70, null, null, null]");
    expect(values_of(answer, 0, "temperature_peak"), "[80, null, null, null]");
    expect(values_of(answer, 0, "power"), "[null, null, null, null]");
    expect(values_of(answer, 0, "xids"), "[3, null, 1, null]");
}

static void test_combine(void)
{
    put(START + 60, 60,
        "{'gpus': [{'index': 0, 'type': 'a', 'busy': 100, 'power': 300},"
        "          {'index': 10, 'type': 'b', 'busy': 50, 'power': 100},"
        "          {'index': 2, 'type': 'b', 'busy': 0, 'power': 50}]}");
    HistoryQuery query = {"gpu", .from = START, .until = START + 60, .combine = TRUE};
    g_autoptr(json_t) all = read_series(query);
    expect(values_of(all, 0, "busy"), "[50]");
    expect(values_of(all, 0, "power"), "[450]");
    query.type = "b";
    query.combine = FALSE;
    g_autoptr(json_t) each = read_series(query);
    expect(values_of(each, 0, "power"), "[50]");
    expect(values_of(each, 1, "power"), "[100]");
    put(START + 120, 60, "{'gpus': [{'index': 0, 'type': 'a', 'temperature': 30}]}");
    g_assert_cmpint(total("gpu_type", "energy", START, START + DAY), ==, 27000);
    g_assert_cmpint(total("gpu_type", "busy_seconds", START, START + DAY), ==, 90);
    g_assert_cmpint(total("gpu_type", "powered", START, START + DAY), ==, 180);
    g_assert_cmpint(total("gpu_type", "gpu_seconds", START, START + DAY), ==, 240);
}

/* Few subjects among many are found by their keys, and not by a scan. */
static void test_one_of_many(void)
{
    for (guint i = 0; i < 20; i++) {
        g_autofree char *node = g_strdup_printf("n%u", i);
        g_autofree char *figures = g_strdup_printf("{'cpu': %u}", i);
        put_on(node, START + 120, 120, figures);
    }
    g_autoptr(json_t) answer =
        read_series((HistoryQuery){"node", "n7", .from = START, .until = START + 180});
    expect(values_of(answer, 0, "cpu"), "[7, 7, null]");
}

static void test_replaced_gpu(void)
{
    put(START + 60, 60, "{'gpus': [{'index': 0, 'type': 'a100', 'power': 200}]}");
    put(START + 120, 60, "{'gpus': [{'index': 0, 'type': 'h100', 'power': 600}]}");
    g_autoptr(json_t) answer =
        read_series((HistoryQuery){"gpu", "n1", "0", .from = START, .until = START + 120});
    expect(values_of(answer, 0, "power"), "[200, 600]");
    g_autoptr(json_t) edges = json_pack("[II]", (json_int_t)START, (json_int_t)START + DAY);
    g_autoptr(json_t) totals = history_totals(&instance, "gpu", edges, NULL);
    expect(totals, "[{'node': 'n1', 'name': '0', 'type': 'a100', 'stand_in': false, 'periods':"
                   "  [{'covered': 60, 'power': 200, 'energy': 12000}]},"
                   " {'node': 'n1', 'name': '0', 'type': 'h100', 'stand_in': false, 'periods':"
                   "  [{'covered': 60, 'power': 600, 'energy': 36000}]}]");
}

/* The power changes every 7 minutes, so a slot that is counted twice or not at all shows. */
static void test_totals(void)
{
    const gint64 length = 420, count = 700;
    json_t *samples = json_array();
    for (gint64 i = 0; i < count; i++)
        json_array_append_new(samples, json_pack("{sI sI s[{si sI}]}", "at",
                                                 (json_int_t)(START + (i + 1) * length), "seconds",
                                                 (json_int_t)length, "gpus", "index", 0, "power",
                                                 (json_int_t)i));
    json_decref(
        history_put(&instance, json_pack("{ss so}", "node", "n1", "samples", samples), NULL));
    for (guint round = 0; round < 50; round++) {
        gint64 first = g_test_rand_int_range(0, (int)count);
        gint64 last = g_test_rand_int_range((int)first, (int)count + 1);
        g_assert_cmpint(total("gpu", "energy", START + first * length, START + last * length), ==,
                        length * (first + last - 1) * (last - first) / 2);
    }
}

static gint64 step_from(gint64 from)
{
    g_autoptr(json_t) answer = read_series((HistoryQuery){"node", .from = from, .until = from + 1});
    expect(values_of(answer, 0, "cpu"), "[40]");
    return object_number(answer, "step");
}

static void test_resolutions(void)
{
    const gint64 end = START + 1100 * DAY;
    put(end, end - START, "{'cpu': 40}");
    g_assert_cmpint(step_from(end - 7 * DAY), ==, 60);
    g_assert_cmpint(step_from(end - 7 * DAY - 1), ==, 600);
    g_assert_cmpint(step_from(end - 61 * DAY), ==, HOUR);
    g_assert_cmpint(step_from(START), ==, DAY);
    g_assert_cmpint(total("node", "covered", START + HOUR, end - 100 * DAY + HOUR), ==,
                    1000 * DAY + HOUR);
    for (gint64 points = 2; points < 2000; points *= 3) {
        g_autoptr(json_t) answer = read_series(
            (HistoryQuery){"node", .from = end - 3 * DAY - 17, .until = end, .points = points});
        g_assert_cmpint(object_number(answer, "count"), <=, points);
        g_assert_cmpint(object_number(answer, "from") +
                            object_number(answer, "count") * object_number(answer, "step"),
                        >=, end);
    }
}

static void test_wrong_clock(void)
{
    put(START + HOUR, HOUR, "{'cpu': 40}");
    put(START + 7000 * DAY, 30, "{'cpu': 1}");
    put(30, 30, "{'cpu': 1}");
    put(START + 2 * HOUR, HOUR, "{'cpu': 40}");
    g_assert_cmpint(step_from(START), ==, 60);
    g_assert_cmpint(step_from(START + 2 * HOUR - 1), ==, 60);
}

/* The machine's clock is a day behind. Returns the serial number that the head has. */
static gint64 deliver(gint64 oldest, gint64 after, gint64 last)
{
    gint64 sent = clock_now() - DAY;
    json_t *samples = json_array();
    for (gint64 serial = after + 1; serial <= last; serial++) {
        json_t *sample = make_sample(sent - HOUR + 30 * serial, 30, "{'cpu': 10}");
        json_object_set_new(sample, "serial", json_integer(serial));
        json_array_append_new(samples, sample);
    }
    g_autoptr(json_t) reply = history_put(
        &instance,
        json_pack("{ss ss sI sI sI so}", "node", "n1", "spool", "x", "sent", (json_int_t)sent,
                  "oldest", (json_int_t)oldest, "after", (json_int_t)after, "samples", samples),
        NULL);
    return object_number(reply, "serial");
}

static void test_deliveries(void)
{
    g_assert_cmpint(deliver(1, 0, 3), ==, 3);
    g_assert_cmpint(deliver(1, 0, 4), ==, 4);
    /* The head asks for what it lacks, unless the machine no longer has that. */
    g_assert_cmpint(deliver(1, 6, 7), ==, 4);
    g_assert_cmpint(deliver(7, 6, 7), ==, 7);
    g_assert_cmpint(total("node", "covered", clock_now() - 2 * HOUR, clock_now()), ==, 150);
}

static void test_latest(void)
{
    gint64 now = clock_now();
    put(now, 30,
        "{'stand_in': true, 'gpus': [{'index': 0, 'busy': 7}], 'cluster': {'waiting': 2}}");
    put(now - 60, 30, "{'gpus': [{'index': 0, 'busy': 9}]}");
    put_on("n2", now - HOUR, 30, "{'cpu': 1, 'areas': {'gone': {'used': 1}}}");
    g_autoptr(json_t) latest = history_latest(&instance, NULL);
    json_t *node = json_object_get(json_object_get(latest, "nodes"), "n1");
    g_assert_cmpint(object_number(node, "at"), ==, now);
    json_object_del(node, "at");
    expect(node, "{'stale': false, 'stand_in': true, 'gpus': [{'index': 0, 'busy': 7}]}");
    g_assert_true(object_flag(json_object_get(json_object_get(latest, "nodes"), "n2"), "stale"));
    g_assert_cmpint(object_number(json_object_get(latest, "cluster"), "waiting"), ==, 2);
    expect(json_object_get(latest, "areas"), "{}");
}

#define GPU_OUT(counted)                                                                           \
    "{'node': 'n1', 'gpu': 1, 'kind': 'disabled', 'reason': 'hot', 'gpus': {'a': 1}, "             \
    "'counted': " counted "}"
#define NODE_OUT(counted)                                                                          \
    "{'node': 'n1', 'kind': 'drain', 'reason': 'fan\\n', 'gpus': {'a': 4}, 'counted': " counted "}"

static void test_outages(void)
{
    put(130, 30, "{'out': [" GPU_OUT("true") "]}");
    put(160, 30, "{'out': [" GPU_OUT("true") "," NODE_OUT("false") "]}");
    put(190, 30, "{'out': [" GPU_OUT("false") "," NODE_OUT("true") "]}");
    put(220, 30, "{'cpu': 1}");
    put(250, 30, "{'out': [" GPU_OUT("false") "," NODE_OUT("true") "]}");
    put(280, 30, "{'out': [" GPU_OUT("true") "]}");
    g_autoptr(json_t) outages = history_outages(&instance, "n1", 110, 0, NULL);
    expect(outages, "[{'node': 'n1', 'gpu': 1, 'from': 110, 'until': 160, 'ongoing': false,"
                    "  'reason': 'hot', 'gpus': {'a': 1}},"
                    " {'node': 'n1', 'gpu': null, 'from': 160, 'until': 250, 'ongoing': false,"
                    "  'reason': 'fan?', 'gpus': {'a': 4}},"
                    " {'node': 'n1', 'gpu': 1, 'from': 250, 'until': 280, 'ongoing': true,"
                    "  'reason': 'hot', 'gpus': {'a': 1}}]");
    g_autoptr(json_t) events = history_events(&instance, NULL, 0, 0, NULL);
    expect(events, "[{'at': 280, 'node': 'n1', 'gpu': null, 'kind': 'resume',"
                   "  'text': 'it is back in service'},"
                   " {'at': 160, 'node': 'n1', 'gpu': null, 'kind': 'drain', 'text': 'fan?'},"
                   " {'at': 130, 'node': 'n1', 'gpu': 1, 'kind': 'disabled', 'text': 'hot'}]");
}

static void test_job(void)
{
    put(660, 60,
        "{'gpus': [{'index': 0, 'busy': 90}, {'index': 1, 'busy': 50}],"
        " 'jobs': [{'job': 7, 'user': 'ada', 'gpu': 0, 'from': 600, 'until': 660, 'running': "
        "true}]}");
    put(800, 140,
        "{'gpus': [{'index': 0, 'busy': 1}, {'index': 1, 'busy': 10}, {'index': 2, 'busy': 5}],"
        " 'jobs': [{'job': 7, 'user': 'ada', 'gpu': 0, 'from': 600, 'until': 790},"
        "          {'job': 7, 'user': 'ada', 'gpu': 1, 'from': 730, 'until': 800, 'running': true},"
        "          {'job': 8, 'user': 'bob', 'gpu': 2, 'from': 600, 'until': 840}]}");
    g_autoptr(json_t) job = history_job(&instance, 7, 0, 0, 0, NULL);
    g_assert_cmpuint(json_array_size(json_object_get(job, "gpus")), ==, 2);
    g_assert_cmpuint(json_array_size(json_object_get(job, "series")), ==, 2);
    expect(values_of(job, 0, "busy"), "[90, null, null, null]");
    expect(values_of(job, 1, "busy"), "[null, null, 10, 10]");
    g_autoptr(json_t) part = history_job(&instance, 7, 670, 780, 0, NULL);
    expect(values_of(part, 0, "busy"), "[null, null]");
    expect(values_of(part, 1, "busy"), "[null, 10]");
    g_autoptr(json_t) jobs = history_jobs(&instance, "n1", 810, 0, NULL);
    expect(jobs, "[{'job': 8, 'user': 'bob', 'node': 'n1', 'gpu': 2, 'from': 600, 'until': 840,"
                 "  'running': false, 'shared': false}]");
    g_autoptr(json_t) none = history_job(&instance, 9, 0, 0, 0, NULL);
    expect(json_object_get(none, "series"), "[]");
}

/* Job 2 has the GPU from START + 100 to START + 1510, between two that work it harder. Samples are
 * taken at 15 and 45 seconds past each minute. */
static void put_three_jobs(void)
{
    const gint64 edges[] = {START, START + 100, START + 1510, START + 1800};
    for (gint64 at = START + 15, job = 1; at < edges[3]; at += 30) {
        json_t *jobs = json_array();
        gboolean has_changed = at > edges[job];
        job += has_changed;
        for (gint64 each = job - has_changed; each <= job; each++)
            json_array_append_new(jobs, json_pack("{sI si sI sI sb}", "job", each, "gpu", 0, "from",
                                                  edges[each - 1], "until", MIN(at, edges[each]),
                                                  "running", each == job));
        int power = job == 2 ? 100 : 400;
        json_t *sample =
            json_pack("{sI si so s[{si si si}]}", "at", at, "seconds", 30, "jobs", jobs, "gpus",
                      "index", 0, "busy", job == 2 ? 20 : 90, "power", has_changed ? 350 : power);
        json_decref(
            history_put(&instance, json_pack("{ss s[o]}", "node", "n1", "samples", sample), NULL));
    }
}

static void expect_only_own_samples(gint64 points, gint64 step)
{
    g_autoptr(json_t) job = history_job(&instance, 2, 0, 0, points, NULL);
    g_assert_cmpint(object_number(job, "step"), ==, step);
    gint64 covered = 0;
    for (size_t i = 0; i < (size_t)object_number(job, "count"); i++) {
        gint64 seconds = json_integer_value(json_array_get(values_of(job, 0, "covered"), i));
        covered += seconds;
        expect(json_array_get(values_of(job, 0, "busy"), i), seconds ? "20" : "null");
        expect(json_array_get(values_of(job, 0, "power"), i), seconds ? "100" : "null");
    }
    g_assert_cmpint(covered, ==, 1485 - 100);
}

static void test_job_edges(void)
{
    put_three_jobs();
    expect_only_own_samples(0, 60);
    expect_only_own_samples(14, 120);
    expect_only_own_samples(5, 600);
    expect_only_own_samples(2, HOUR);
    g_autofree char *path = instance_path(&instance, STATE_HISTORY_FILE);
    g_autofree char *copy = instance_path(&instance, "copy.db");
    g_assert_true(history_file_copy(path, copy, 1000, NULL));
    g_assert_cmpint(rename(copy, path), ==, 0);
    expect_only_own_samples(0, 60);
    put(START + 500 * DAY, 499 * DAY, "{'cpu': 1}");
    expect_only_own_samples(0, DAY);
}

static void test_copy(void)
{
    const gint64 end = START + 5 * DAY;
    put(end, end - START, "{'cpu': 40, 'events': [{'kind': 'boot', 'text': 'x'}]}");
    g_autofree char *path = instance_path(&instance, STATE_HISTORY_FILE);
    g_autofree char *copy = instance_path(&instance, "copy.db");
    g_autoptr(GError) error = NULL;
    history_file_copy(path, copy, 60, &error);
    g_assert_no_error(error);
    g_assert_cmpint(rename(copy, path), ==, 0);
    g_assert_cmpint(step_from(end - HOUR), ==, 60);
    g_assert_cmpint(step_from(end - HOUR - 1), ==, 600);
    g_assert_cmpint(step_from(START), ==, DAY);
    g_assert_cmpint(total("node", "covered", START, end), ==, 5 * DAY);
    g_autoptr(json_t) events = history_events(&instance, "n1", 0, 0, NULL);
    g_assert_cmpuint(json_array_size(events), ==, 1);
}

static void expect_refusal(const char *request, const char *args, const char *reason)
{
    g_autoptr(GError) error = NULL;
    g_assert_null(history_ask(&instance, request, parse(args), &error));
    g_assert_nonnull(strstr(error->message, reason));
}

static void test_refusals(void)
{
    expect_refusal("series", "{'kind': 'fan'}", "'kind' must be");
    expect_refusal("series", "{'kind': 'gpu', 'from': 9, 'until': 8}", "must not be before");
    expect_refusal("series", "{'kind': 'gpu', 'from': 9223372036854775807}", "since 1970");
    expect_refusal("series", "{'kind': 'gpu', 'from': 'x'}", "'from' must be an integer");
    expect_refusal("totals", "{'kind': 'gpu', 'edges': [2, 1]}", "rising times");
    expect_refusal("put", "{'node': '', 'samples': []}", "a machine's name");
    expect_refusal("put", "{'node': 'a', 'samples': [{'at': 90, 'seconds': 30, 'cpu': 1}, {}]}",
                   "sample 2 needs");
    g_assert_cmpint(total("node", "covered", 0, DAY), ==, 0);
    g_autofree char *path = instance_path(&instance, STATE_HISTORY_FILE);
    g_assert_true(files_write(path, "This text is long enough to be no database.", 0600, NULL));
    expect_refusal("latest", "{}", "not a database");
}

static void run_case(G_GNUC_UNUSED gpointer fixture, gconstpointer test)
{
    ((GTestFunc)test)();
}

static void add(const char *path, GTestFunc test)
{
    g_test_add_vtable(path, 0, (gconstpointer)test, set_up, run_case, tear_down);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    add("/history/a gap stays a gap", test_gaps);
    add("/history/shares are averaged and amounts added", test_combine);
    add("/history/one node among many", test_one_of_many);
    add("/history/a replaced GPU keeps its chart and not its type", test_replaced_gpu);
    add("/history/totals count each minute once", test_totals);
    add("/history/older times have coarser steps", test_resolutions);
    add("/history/a wrong clock erases nothing", test_wrong_clock);
    add("/history/a repeated delivery counts once", test_deliveries);
    add("/history/the latest samples", test_latest);
    add("/history/outages count no GPU twice", test_outages);
    add("/history/a job's GPUs", test_job);
    add("/history/a job has nothing of the jobs before and after it", test_job_edges);
    add("/history/a backup has every day and the newest detail", test_copy);
    add("/history/bad requests", test_refusals);
    return g_test_run();
}
