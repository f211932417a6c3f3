/* These tests give the parts of the sampler made-up readings, and check what they make of them. */
#include "feature/history/cluster_sample.h"
#include "feature/history/gpu_events.h"
#include "feature/history/gpu_sample.h"
#include "feature/history/history.h"
#include "feature/history/host_sample.h"
#include "feature/history/spool.h"
#include "lib/base/file_trees.h"
#include "lib/base/words.h"

#define HOUR 3600

static Instance instance;
static Round current;

static void set_up(G_GNUC_UNUSED gpointer fixture, G_GNUC_UNUSED gconstpointer data)
{
    instance.dir = g_dir_make_tmp("tarn-sampler-XXXXXX", NULL);
    instance.machine = machine_new();
    instance.machine->is_head = TRUE;
    instance.machine->node = g_strdup("n1");
    current = (Round){.instance = &instance, .state = json_object()};
}

static void tear_down(G_GNUC_UNUSED gpointer fixture, G_GNUC_UNUSED gconstpointer data)
{
    g_assert_true(files_remove_tree(instance.dir, NULL));
    g_free(instance.dir);
    machine_free(instance.machine);
    json_decref(current.state);
    json_decref(current.sample);
}

/* TEXT is JSON with single quotes. */
static json_t *parse(const char *text)
{
    g_autofree char *copy = g_strdelimit(g_strdup(text), "'", '"');
    json_t *value = json_loads(copy, JSON_DECODE_ANY, NULL);
    g_assert_nonnull(value);
    return value;
}

static void expect(const json_t *object, const char *key, const char *text)
{
    const json_t *value = json_object_get(object, key);
    g_autofree char *found = json_dumps(value ? value : json_null(), JSON_ENCODE_ANY);
    g_assert_cmpstr(g_strdelimit(found, "\"", '\''), ==, text);
}

static void begin(double elapsed, const char *sample)
{
    json_decref(current.sample);
    current.sample = parse(sample);
    current.elapsed = elapsed;
    current.uptime += elapsed;
}

static void write_file(const char *relative, const char *text)
{
    g_autofree char *path = instance_path(&instance, relative);
    g_assert_true(files_write(path, text, 0600, NULL));
}

/* Each counter is its own multiple of AMOUNT. */
static void write_counters(guint amount)
{
    g_autofree char *ticks = g_strdup_printf(
        "cpu  %1$u 0 %1$u %2$u %1$u 0 0 0 %1$u 0\ncpu0 1 1 1 1\n", amount, 5 * amount);
    g_autoptr(GString) disks = g_string_new(NULL);
    for (const char *const *name = WORDS("nvme0n1", "nvme0n1p1", "nvme0c0n1", "md0"); *name; name++)
        g_string_append_printf(disks, " 259 0 %s 9 9 %u 9 9 9 %u 9 9 9 9\n", *name, amount,
                               2 * amount);
    g_autoptr(GString) network = g_string_new(
        "Inter-| Receive\n face |bytes packets errs drop fifo frame compressed multicast|bytes\n");
    for (const char *const *name = WORDS("    lo", "eth0", "bond0"); *name; name++)
        g_string_append_printf(network, "%s:%u 9 9 9 9 9 9 9 %u 9\n", *name, 3 * amount,
                               4 * amount);
    write_file("proc/stat", ticks);
    write_file("proc/diskstats", disks->str);
    write_file("proc/net/dev", network->str);
}

static void test_host(void)
{
    for (const char *const *device = WORDS("sys/block/nvme0n1/device", "sys/block/nvme0c0n1/device",
                                           "sys/class/net/eth0/device");
         *device; device++)
        write_file(*device, "");
    write_file("proc/meminfo", "MemTotal:  100 kB\nMemFree: 10 kB\nMemAvailable:   60 kB\n");
    write_counters(1000);
    begin(0, "{}");
    host_sample_take(&current, instance.dir);
    expect(current.sample, "memory", "40960");
    expect(current.sample, "cpu", "null");
    write_counters(1300);
    begin(30, "{}");
    host_sample_take(&current, instance.dir);
    expect(current.sample, "cpu", "25.0");
    expect(current.sample, "disk_read", "5120");
    expect(current.sample, "disk_written", "10240");
    expect(current.sample, "received", "30");
    expect(current.sample, "sent", "40");
    write_counters(5);
    begin(30, "{}");
    host_sample_take(&current, instance.dir);
    expect(current.sample, "sent", "null");
}

static const json_t *follow(double elapsed, const char *gpu)
{
    g_autofree char *sample = g_strdup_printf("{'gpus': [{%s}]}", gpu);
    begin(elapsed, sample);
    gpu_sample_follow_counters(&current);
    gpu_events_add_changes(&current);
    return json_array_get(json_object_get(current.sample, "gpus"), 0);
}

static void test_errors(void)
{
    expect(follow(0, "'uuid': 'a', 'corrected_total': 500"), "corrected", "0");
    expect(follow(30, "'uuid': 'a', 'corrected_total': 503"), "corrected", "3");
    expect(follow(30, "'uuid': 'a'"), "corrected", "null");
    expect(follow(30, "'uuid': 'a', 'corrected_total': 504, 'index': 5"), "corrected", "1");
    expect(follow(30, "'uuid': 'a', 'corrected_total': 2"), "corrected", "2");
    json_object_set_new(current.state, "boots", json_integer(2));
    expect(follow(0, "'uuid': 'a', 'corrected_total': 7"), "corrected", "7");
    expect(follow(30, "'uuid': 'b', 'corrected_total': 90"), "corrected", "0");
}

static void test_power(void)
{
    expect(follow(0, "'uuid': 'a', 'power': 70, 'energy': 1000"), "power", "70");
    expect(follow(30, "'uuid': 'a', 'power': 70, 'energy': 10000"), "power", "300");
    expect(follow(1, "'uuid': 'a', 'power': 70, 'energy': 10900"), "power", "70");
    expect(follow(30, "'uuid': 'a', 'power': 70, 'energy': 50"), "power", "70");
}

static void test_replaced(void)
{
    follow(0, "'index': 1, 'bus_id': 'x', 'uuid': 'a'");
    follow(30, "'index': 1, 'uuid': 'GPU-file-1'");
    follow(30, "'index': 1, 'bus_id': 'x', 'uuid': 'a'");
    expect(current.sample, "events", "null");
    follow(30, "'index': 1, 'bus_id': 'x', 'uuid': 'b'");
    expect(current.sample, "events",
           "[{'gpu': 1, 'kind': 'replaced', 'text': 'GPU 1 is now the card b, and was a'}]");
}

static void test_states(void)
{
    const char *const cases[][2] = {
        {"mixed", NULL},       {"idle*", NULL},      {"unknown*", NULL},    {"maint", NULL},
        {"down*", "down"},     {"drained", "drain"}, {"drained*", "drain"}, {"inval", "drain"},
        {"draining", "drain"}, {"reboot^", "down"}};
    member_list_put(instance.machine->members, "n1", "10.0.0.1", "key");
    for (guint i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(json_t) nodes = json_pack("{s{ss si} s{ss si}}", "n1", "state", cases[i][0],
                                            "gpus", 4, "unjoined", "state", "down", "gpus", 8);
        g_autoptr(json_t) cluster = json_object();
        begin(30, "{}");
        cluster_sample_add_nodes(&current, nodes, cluster);
        const json_t *out = json_array_get(json_object_get(current.sample, "out"), 0);
        gboolean is_out = cases[i][1] && !g_str_equal(cases[i][0], "draining");
        g_assert_cmpstr(object_text(out, "kind"), ==, cases[i][1] ? cases[i][1] : "");
        g_assert_cmpint(object_flag(out, "counted"), ==, is_out);
        expect(cluster, "gpus", "4");
        expect(cluster, "gpus_out", is_out ? "4" : "0");
    }
}

/* Spools a sample of 30 seconds that was taken AGO seconds before NOW, by a clock that was WRONG.
 */
static void spool(const Moment *now, gint64 ago, gint64 wrong)
{
    Moment when = {now->boot, now->uptime - (double)ago, now->at - ago + wrong};
    g_autoptr(json_t) sample =
        json_pack("{sI si si}", "at", (json_int_t)when.at, "seconds", 30, "cpu", 10);
    g_assert_true(spool_add(&instance, current.state, sample, &when, NULL));
}

static gint64 deliver_and_count(gint64 from, gint64 until)
{
    write_file(STATE_HISTORY "/made", "");
    while (spool_count_waiting(current.state))
        g_assert_true(spool_deliver(&instance, current.state, NULL));
    g_autoptr(json_t) edges = json_pack("[II]", (json_int_t)from, (json_int_t)until);
    g_autoptr(json_t) totals = history_totals(&instance, "node", edges, NULL);
    return object_number(json_array_get(json_object_get(json_array_get(totals, 0), "periods"), 0),
                         "covered");
}

static void test_spool_bound(void)
{
    Moment now = spool_now();
    for (gint64 left = SPOOL_SAMPLES + 50; left > 0; left--)
        spool(&now, 30 * left, 0);
    g_autofree char *directory = instance_path(&instance, STATE_SAMPLES "/kept");
    g_autoptr(GPtrArray) kept = files_list(directory);
    g_assert_cmpuint(kept->len, ==, SPOOL_SAMPLES);
    write_file(STATE_SAMPLES "/kept/70.json", "{\"spool\": \"cut sh");
    g_assert_cmpint(deliver_and_count(0, now.at), ==, (gint64)30 * (SPOOL_SAMPLES - 1));
}

static void test_spool_clock(void)
{
    Moment now = spool_now();
    spool(&now, HOUR, -now.at / 2);
    spool(&now, HOUR - 30, (gint64)9000 * HOUR);
    g_assert_cmpint(deliver_and_count(now.at - HOUR - 180, now.at - HOUR + 180), ==, 60);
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
    add("/sampler/a machine's bytes count once", test_host);
    add("/sampler/memory errors count once", test_errors);
    add("/sampler/power comes from the counter of energy", test_power);
    add("/sampler/a new card is an event", test_replaced);
    add("/sampler/which states are out of service", test_states);
    add("/sampler/the spool keeps a day, and passes over a damaged sample", test_spool_bound);
    add("/sampler/samples from a wrong clock are moved", test_spool_clock);
    return g_test_run();
}
