/* These tests find faults of GPUs and disks. The history is a real one. What smartctl, zpool and
 * /proc/mdstat say is a stand-in. */
#include "feature/alerts/disk_health.h"
#include "feature/alerts/filling_disks.h"
#include "feature/alerts/gpu_conditions.h"
#include "feature/history/history.h"
#include "lib/base/clock.h"
#include "lib/base/datetime.h"
#include "lib/base/file_trees.h"
#include "lib/base/size.h"
#include "lib/host/disk_faults.h"
#include "quoted_json.h"

#define MINUTE G_GINT64_CONSTANT(60)
#define HOUR (60 * MINUTE)
#define DAY (24 * HOUR)

static Instance instance;
static json_t *conditions;
static gint64 now;

static void set_up(G_GNUC_UNUSED gpointer fixture, G_GNUC_UNUSED gconstpointer data)
{
    instance.dir = g_dir_make_tmp("tarn-alerts-XXXXXX", NULL);
    instance.machine = machine_new();
    instance.machine->is_head = TRUE;
    instance.machine->name = g_strdup("head");
    member_list_put(instance.machine->members, "head", "10.0.0.1", "");
    member_list_put(instance.machine->members, "n1", "10.0.0.2", "");
    g_autofree char *directory = instance_path(&instance, STATE_HISTORY);
    g_assert_true(files_make_dir(directory, 0700, NULL, NULL));
    conditions = json_object();
    now = clock_now() / DAY * DAY - 6 * DAY;
}

static void tear_down(G_GNUC_UNUSED gpointer fixture, G_GNUC_UNUSED gconstpointer data)
{
    g_assert_true(files_remove_tree(instance.dir, NULL));
    g_free(instance.dir);
    machine_free(instance.machine);
    json_decref(conditions);
}

/* WANTED has a line for each alert that a round would offer. */
static void expect_alerts(const char *wanted)
{
    g_autoptr(AlertReport) report = alert_report_new();
    conditions_report(&instance, conditions, report);
    g_autoptr(GPtrArray) lines = words_new();
    for (void *at = json_object_iter(report->found); at;
         at = json_object_iter_next(report->found, at))
        words_add(lines, "%s", object_text(json_object_iter_value(at), "text"));
    g_autofree char *text = words_join(lines, "\n");
    g_assert_cmpstr(text, ==, wanted);
    g_autoptr(json_t) saved = conditions_load(&instance);
    g_assert_true(json_equal(saved, conditions));
}

/* Lets SECONDS pass, in which NODE has the figures of SAMPLE. */
static void pass(const char *node, gint64 seconds, json_t *sample)
{
    now += seconds;
    json_object_update_new(sample, json_pack("{sI sI}", "at", now, "seconds", seconds));
    g_autoptr(GError) error = NULL;
    json_decref(
        history_put(&instance, json_pack("{ss s[o]}", "node", node, "samples", sample), &error));
    g_assert_no_error(error);
}

static void run_gpu(gint64 seconds, const char *figures)
{
    g_autofree char *text =
        g_strdup_printf("{'gpus': [{'index': 2, 'type': 'h100', %s}]}", figures);
    pass("n1", seconds, quoted_json_parse(text));
    gpu_conditions_judge(&instance, conditions, now);
}

static char *until_now(const char *text)
{
    g_autofree char *time = datetime_format(now);
    return g_strconcat(text, " to ", time, NULL);
}

static void test_heat(G_GNUC_UNUSED gpointer fixture, G_GNUC_UNUSED gconstpointer data)
{
    run_gpu(HOUR, "'temperature': 70");
    run_gpu(MINUTE, "'temperature': 95");
    expect_alerts("");
    run_gpu(5 * MINUTE, "'temperature': 88, 'temperature_limit': 98");
    expect_alerts("");
    run_gpu(5 * MINUTE, "'temperature': 88");
    g_autofree char *hot = until_now("GPU 2 of n1 is hot: 88 C in the 3 minutes");
    expect_alerts(hot);
    /* Neither a little less heat, nor a node that is off, nor a pause between jobs ends it. */
    run_gpu(HOUR, "'temperature': 83");
    expect_alerts(hot);
    now += HOUR;
    gpu_conditions_judge(&instance, conditions, now);
    expect_alerts(hot);
    run_gpu(4 * MINUTE, "'temperature': 40");
    expect_alerts(hot);
    run_gpu(15 * MINUTE, "'temperature': 40");
    expect_alerts("GPU 2 of n1 has cooled down");
    run_gpu(5 * MINUTE, "'temperature': 88");
    g_autofree char *again = until_now("GPU 2 of n1 is hot: 88 C in the 3 minutes");
    expect_alerts(again);
    /* Cold minutes do not make up for hot ones. */
    run_gpu(14 * MINUTE, "'temperature': 30");
    expect_alerts(again);
    run_gpu(5 * MINUTE, "'temperature': 30");
    expect_alerts("GPU 2 of n1 has cooled down");
}

static void test_throttling(G_GNUC_UNUSED gpointer fixture, G_GNUC_UNUSED gconstpointer data)
{
    run_gpu(HOUR, "'throttled': 0, 'capped': 100");
    expect_alerts("");
    run_gpu(5 * MINUTE, "'throttled': 100");
    g_autofree char *text = until_now(
        "GPU 2 of n1 is throttled: heat or its power supply slowed it for 100% of the 3 minutes");
    expect_alerts(text);
    run_gpu(19 * MINUTE, "'throttled': 0");
    expect_alerts("GPU 2 of n1 is no longer throttled");
}

static void test_errors(G_GNUC_UNUSED gpointer fixture, G_GNUC_UNUSED gconstpointer data)
{
    run_gpu(HOUR, "'corrected': 60");
    expect_alerts("");
    run_gpu(HOUR, "'corrected': 60");
    const char *text =
        "GPU 2 of n1 is gathering errors: its memory has had 120 corrected ones in a day";
    expect_alerts(text);
    run_gpu(12 * HOUR, "'busy': 0, 'corrected': 0");
    expect_alerts(text);
    run_gpu(14 * HOUR, "'busy': 0, 'corrected': 0");
    expect_alerts("GPU 2 of n1 is no longer gathering errors");
}

static double free_gigabytes;

/* The head's root disk also holds two areas. It changes by GIGABYTES in each of HOURS. */
static void run_disk(guint hours, double gigabytes)
{
    for (guint i = 0; i < hours; i++) {
        free_gigabytes -= gigabytes;
        g_autoptr(json_t) disk =
            json_pack("{sf sf}", "size", 1000.0 * SIZE_GIB, "free", free_gigabytes * SIZE_GIB);
        pass("head", HOUR,
             json_pack("{s{sO} s{sO sO}}", "disks", "/", disk, "areas", "home", disk, "scratch",
                       disk));
    }
    filling_disks_judge(&instance, conditions, now);
}

static void test_filling(G_GNUC_UNUSED gpointer fixture, G_GNUC_UNUSED gconstpointer data)
{
    free_gigabytes = 500;
    run_disk(6, 2.5);
    expect_alerts("");
    run_disk(18, 2.5);
    expect_alerts("");
    run_disk(24, 2.5);
    expect_alerts("the storage area home will be full in about 6 days: 380 GB are free, and it "
                  "grows by 60 GB a day");
    run_disk(1, -400);
    run_disk(6, 0);
    expect_alerts("the storage area home is no longer about to be full");
    /* An area that is taken out of the site file does not stay in tarn doctor's list. */
    run_disk(24, 20);
    g_autoptr(GPtrArray) raised = conditions_list(conditions, "disk-filling", "head");
    g_assert_cmpuint(raised->len, ==, 1);
    pass("head", 2 * DAY, quoted_json_parse("{'disks': {'/': {'size': 9e9, 'free': 8e9}}}"));
    filling_disks_judge(&instance, conditions, now);
    expect_alerts("the storage area home is no longer about to be full");
}

static void test_one_copy(G_GNUC_UNUSED gpointer fixture, G_GNUC_UNUSED gconstpointer data)
{
    free_gigabytes = 800;
    run_disk(30, 0.01);
    run_disk(1, 600);
    for (guint i = 0; i < 48; i++) {
        run_disk(1, 0.01);
        expect_alerts("");
    }
}

/* Takes ownership of FAULTS. */
static void judge(const char *kind, json_t *faults)
{
    g_autoptr(json_t) found = json_pack("{so*}", kind, faults);
    disk_health_judge(conditions, "n1", found);
}

static void judge_disk(const char *answer)
{
    g_autoptr(json_t) parsed = answer ? quoted_json_parse(answer) : NULL;
    json_t *faults = json_object();
    disk_faults_read_smart(faults, "/dev/sda", parsed);
    judge("disk-failing", faults);
}

#define PASSED "'serial_number': 'S1', 'smart_status': {'passed': true}"
#define ATTRIBUTE(id, name, raw)                                                                   \
    "{" PASSED ", 'ata_smart_attributes': {'table': [{'id': " #id ", 'name': '" name               \
    "', 'raw': {'string': '" raw "'}}]}}"
#define FAILING "the disk /dev/sda (serial number S1) on n1 is failing: "

static void test_smart(G_GNUC_UNUSED gpointer fixture, G_GNUC_UNUSED gconstpointer data)
{
    judge_disk(ATTRIBUTE(5, "Reallocated_Sector_Ct", "8 (2000 0)"));
    judge_disk(ATTRIBUTE(198, "Host_Reads_GiB", "5000"));
    judge_disk("{" PASSED ", 'nvme_smart_health_information_log': {'percentage_used': 99}}");
    judge_disk(NULL);
    expect_alerts("");
    judge_disk(ATTRIBUTE(197, "Current_Pending_Sector", "8"));
    expect_alerts(FAILING "it cannot read 8 sectors");
    judge_disk("{" PASSED ", 'scsi_grown_defect_list': 300}");
    expect_alerts(FAILING "it has replaced 300 bad sectors");
    judge_disk("{" PASSED ", 'nvme_smart_health_information_log': {'percentage_used': 104}}");
    expect_alerts(FAILING "it has had 104% of the writes that it is made for");
    judge_disk("{'serial_number': 'S1', 'smart_status': {'passed': false}}");
    expect_alerts(FAILING "it fails its own SMART check");
    /* A disk that sleeps, and a smartctl that does not answer, say nothing. */
    judge_disk("{'smartctl': {'exit_status': 2}}");
    judge("disk-failing", NULL);
    expect_alerts(FAILING "it fails its own SMART check");
    judge_disk("{" PASSED "}");
    expect_alerts(
        "the disk /dev/sda (serial number S1) on n1 is no longer failing, or has been taken out");
}

static void test_arrays(G_GNUC_UNUSED gpointer fixture, G_GNUC_UNUSED gconstpointer data)
{
    const char *sound =
        "Personalities : [raid0] [raid1] [raid5]\n"
        "md0 : active raid0 sdd[1] sdc[0]\n      2093056 blocks super 1.2 512k chunks\n\n"
        "md1 : active raid1 sdb[1] sda[0]\n      1046528 blocks super 1.2 [2/2] [UU]\n"
        "      [=>...................]  check =  5.0% (52352/1046528) finish=0.3min\n\n"
        "md127 : inactive sde[0](S)\n      3153 blocks super external:imsm\n\n"
        "unused devices: <none>\n";
    judge("raid", disk_faults_read_mdstat(sound));
    judge("zfs", disk_faults_read_zpools("tank\tONLINE\n"));
    judge("zfs", disk_faults_read_zpools("no pools available\n"));
    expect_alerts("");
    judge("raid",
          disk_faults_read_mdstat(
              "Personalities : [raid0] [raid1] [raid5]\n"
              "md0 : broken raid0 sdd[1] sdc[0]\n      2093056 blocks super 1.2 512k chunks\n\n"
              "md1 : active raid1 sdb[1](F) sda[0]\n      1046528 blocks super 1.2 [2/1] [U_]\n\n"
              "md2 : active raid5 sdi[3] sdh[2](F) sdg[1] sdf[0]\n      2093056 blocks [3/3] "
              "[UUU]\n"));
    judge("zfs", disk_faults_read_zpools("fast\tONLINE\ntank\tDEGRADED\n"));
    expect_alerts("the RAID array md0 on n1 has failed\n"
                  "the RAID array md1 on n1 is degraded: 1 of its 2 disks works\n"
                  "the RAID array md2 on n1 has a disk that has failed\n"
                  "the ZFS pool tank on n1 is DEGRADED");
    judge("raid", disk_faults_read_mdstat(sound));
    expect_alerts("the RAID array md0 on n1 is no longer degraded\n"
                  "the RAID array md1 on n1 is no longer degraded\n"
                  "the RAID array md2 on n1 is no longer degraded\n"
                  "the ZFS pool tank on n1 is DEGRADED");
    g_ptr_array_remove_index(instance.machine->members, 1);
    expect_alerts("");
}

static void test_report_is_one_line(G_GNUC_UNUSED gpointer fixture,
                                    G_GNUC_UNUSED gconstpointer data)
{
    judge("raid", quoted_json_parse("{'a': {'subject': 'x\\n\\ny', 'fault': 'z'}, 'b': 7}"));
    expect_alerts("x??y on n1 z");
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_vtable("/alerts/heat", 0, NULL, set_up, test_heat, tear_down);
    g_test_add_vtable("/alerts/throttling", 0, NULL, set_up, test_throttling, tear_down);
    g_test_add_vtable("/alerts/errors", 0, NULL, set_up, test_errors, tear_down);
    g_test_add_vtable("/alerts/filling", 0, NULL, set_up, test_filling, tear_down);
    g_test_add_vtable("/alerts/one-copy-is-no-trend", 0, NULL, set_up, test_one_copy, tear_down);
    g_test_add_vtable("/alerts/smart", 0, NULL, set_up, test_smart, tear_down);
    g_test_add_vtable("/alerts/arrays", 0, NULL, set_up, test_arrays, tear_down);
    g_test_add_vtable("/alerts/one-line", 0, NULL, set_up, test_report_is_one_line, tear_down);
    return g_test_run();
}
