#include "feature/alerts/alerts.h"

#include "feature/alerts/alert_send.h"
#include "feature/alerts/alert_settings.h"
#include "feature/alerts/disk_health.h"
#include "feature/alerts/filling_disks.h"
#include "feature/alerts/gpu_alerts.h"
#include "feature/alerts/gpu_conditions.h"
#include "feature/alerts/head_probe.h"
#include "feature/alerts/planned_drains.h"
#include "feature/gpus/gpu_holds.h"
#include "feature/gpus/gpu_test_record.h"
#include "feature/health/changed_resources.h"
#include "feature/scheduled_tasks/scheduled_tasks.h"
#include "feature/updates/update_record.h"
#include "lib/base/run.h"
#include "lib/base/text.h"
#include "lib/base/words.h"
#include "lib/host/mounts.h"
#include "lib/rpc/client.h"
#include "lib/service/supervisor.h"
#include "lib/slurm/accounting.h"
#include "lib/slurm/control.h"

#include <string.h>
#include <unistd.h>

#define DISK_REPORTS_DIR "run/disks"
/* The age of a file in this directory is the time since the history was last read for a check. */
#define HISTORY_READ_DIR "run/history-alerts"
#define GPUS_PAUSE 60
#define FILLING_PAUSE 900
#define FILLING_PERCENT 90
#define RELIEVED_PERCENT 85
#define DISK_TIMEOUT 20
#define REASON_MAX 1000
#define MONITOR_FAILED_FILE "run/timer-failed"
#define ANSWER_TIMEOUT 10
#define LOCK_TIMEOUT 30
/* The stored history of alerts has this word for a scheduled task. */
#define TASK_KEY_PREFIX "chore "

/* These are the seconds for which a failure must last. Services restart in a change, and start one
 * after another at a boot. */
#define SERVICE_DELAY 25
#define SERVICE_DELAY_IN_CHANGE 90
#define MONITOR_DELAY 300
#define BRIEF_DRAIN_DELAY 90
#define REBOOT_DELAY 900

json_t *alerts_own_disks(const Instance *instance, const Site *site)
{
    g_autoptr(GPtrArray) argv = words_split("df --output=pcent,ipcent,target", " ");
    const Machine *machine = instance->machine;
    words_extend(argv, WORDS(instance->state, !site && machine->node ? machine->job_dirs : NULL));
    for (guint i = 0; site && i < site->areas->len; i++)
        if (mounts_state(site->areas->pdata[i], instance->machine) == AREA_READY)
            words_add(argv, "%s", ((const StorageArea *)site->areas->pdata[i])->path);
    g_autofree char *printed = NULL;
    if (!run_system(words_of(argv), DISK_TIMEOUT, &printed, NULL))
        return NULL;
    json_t *disks = json_object();
    g_autoptr(GPtrArray) lines = words_split(printed, "\n");
    for (guint i = 1; i < lines->len; i++) {
        g_autoptr(GPtrArray) fields = words_split(lines->pdata[i], " ");
        gint64 percent =
            fields->len < 3 ? 0 : MAX(text_number(fields->pdata[0]), text_number(fields->pdata[1]));
        if (percent >= RELIEVED_PERCENT)
            json_object_set_new(disks, fields->pdata[2], json_integer(percent));
    }
    return disks;
}

void alerts_note_disks(const Instance *instance, const char *name, const json_t *disks)
{
    g_autofree char *path = g_build_filename(instance->dir, DISK_REPORTS_DIR, name, NULL);
    g_autofree char *text = json_is_object(disks) ? json_dumps(disks, JSON_COMPACT) : NULL;
    if (text)
        files_update(path, text, 0644, NULL, NULL);
}

void alerts_note_monitor(const Instance *instance, gboolean has_failed)
{
    g_autofree char *path = instance_path(instance, MONITOR_FAILED_FILE);
    if (has_failed)
        files_update(path, "", 0644, NULL, NULL);
    else
        unlink(path);
}

static void add_disks(AlertReport *report, const char *machine, json_t *disks)
{
    const char *path = NULL;
    json_t *value = NULL;
    json_object_foreach (disks, path, value) {
        int percent = (int)json_integer_value(value);
        g_autofree char *key = g_strdup_printf("disk %s %s", machine, path);
        g_autofree char *text = g_strdup_printf("%s on %s is %d%% full", path, machine, percent);
        gboolean must_alert = percent >= FILLING_PERCENT && text_is_line(path, REASON_MAX);
        alert_report_add(report, key, 0, must_alert ? text : "");
    }
}

/* The shared areas are measured apart, since a file server that hangs must not hide a full local
 * disk. SITE may be NULL. */
static void check_disks(AlertReport *report, const Instance *instance, const Site *site)
{
    const Machine *machine = instance->machine;
    g_autoptr(json_t) local = alerts_own_disks(instance, NULL);
    g_autoptr(json_t) shared = NULL;
    if (site)
        shared = alerts_own_disks(instance, site);
    add_disks(report, machine->name, local);
    add_disks(report, machine->name, shared);
    if (local && shared)
        words_add(report->checked, "disk %s ", machine->name);
    for (guint i = 1; i < machine->members->len; i++) {
        const char *name = ((const Member *)machine->members->pdata[i])->name;
        g_autofree char *path = g_build_filename(instance->dir, DISK_REPORTS_DIR, name, NULL);
        g_autoptr(json_t) disks = json_load_file(path, 0, NULL);
        add_disks(report, name, disks);
        if (disks)
            words_add(report->checked, "disk %s ", name);
    }
}

/* Returns the seconds within which tarn usually lifts NODE's drain, or 0 if it does not. */
static guint find_delay(const SlurmNode *node)
{
    if (planned_drains_is_reboot(node))
        return REBOOT_DELAY;
    if (g_str_has_prefix(node->reason, GPU_HOLDS_REASON) || changed_resources_are_gpus(node))
        return BRIEF_DRAIN_DELAY;
    return 0;
}

static void check_nodes(AlertReport *report, const Instance *instance, const GPtrArray *nodes)
{
    words_add(report->checked, "node ");
    for (guint i = 0; i < nodes->len; i++) {
        const SlurmNode *node = nodes->pdata[i];
        gboolean is_out = slurm_node_is_drained(node) || g_str_has_prefix(node->state, "down");
        /* An update's drain is planned, and its failure has an alert of its own. */
        if (update_record_owns_reason(node->reason))
            continue;
        if (planned_drains_include(node))
            continue;
        /* A reboot may wait for days, so its delay counts from the end of the node's jobs. */
        if (planned_drains_is_reboot(node) && g_str_has_prefix(node->state, "draining"))
            continue;
        /* A node that has just joined keeps these reasons until it reports in. */
        if (!is_out || g_strv_contains(WORDS(MACHINE_NOT_JOINED, MACHINE_NOT_LIVE), node->reason) ||
            !member_list_find(instance->machine->members, node->name))
            continue;
        g_autofree char *key = g_strconcat("node ", node->name, NULL);
        g_autofree char *text = g_strdup_printf(
            "%s is %s: %s", node->name, slurm_node_is_drained(node) ? "drained" : "down",
            text_is_line(node->reason, REASON_MAX) ? node->reason : "see 'tarn node list'");
        alert_report_add(report, key, find_delay(node), text);
    }
}

/* A failure's cause can name users' files, so the alert leaves it to `tarn doctor`. */
static void check_tasks(AlertReport *report, const Instance *instance, const Site *site)
{
    g_autoptr(GPtrArray) faults = faults_new();
    scheduled_tasks_check(instance, site, faults);
    words_add(report->checked, TASK_KEY_PREFIX);
    for (guint i = 0; i < faults->len; i++) {
        const Fault *fault = faults->pdata[i];
        g_autofree char *key = g_strconcat(TASK_KEY_PREFIX, fault->kind, NULL);
        g_autofree char *text = g_strndup(fault->what, strcspn(fault->what, ":\n"));
        alert_report_add(report, key, 0, text);
    }
}

static void check_update(AlertReport *report, const Instance *instance)
{
    g_autofree char *key = NULL;
    g_autofree char *text = update_record_alert(instance, &key);
    words_add(report->checked, "update ");
    if (text)
        alert_report_add(report, key, 0, text);
}

static void check_gpu_tests(AlertReport *report, const Instance *instance)
{
    g_autoptr(json_t) alerts = gpu_test_record_alerts(instance);
    const char *key = NULL;
    json_t *text = NULL;
    words_add(report->checked, GPU_TEST_ALERT_KEY);
    json_object_foreach (alerts, key, text)
        alert_report_add(report, key, 0, json_string_value(text));
}

static gboolean is_due(const Instance *instance, const char *name, gint64 pause)
{
    g_autofree char *path = g_build_filename(instance->dir, HISTORY_READ_DIR, name, NULL);
    if (files_age(path) < pause)
        return FALSE;
    files_write(path, "", 0644, NULL);
    return TRUE;
}

/* accountd answers for the history, and is asked only once it has answered the probe of the
 * services. */
static void check_hardware(AlertReport *report, const Instance *instance)
{
    g_autoptr(json_t) conditions = conditions_load(instance);
    disk_health_judge_all(instance, conditions);
    rpc_limit_wait(ANSWER_TIMEOUT);
    if (report->can_queue && is_due(instance, "gpus", GPUS_PAUSE))
        gpu_conditions_judge(instance, conditions, report->started);
    if (report->can_queue && is_due(instance, "disks", FILLING_PAUSE))
        filling_disks_judge(instance, conditions, report->started);
    rpc_limit_wait(0);
    conditions_report(instance, conditions, report);
}

static void add_service(AlertReport *report, const Instance *instance, Service service,
                        const char *trouble)
{
    g_autofree char *key = g_strconcat("service ", service_name(service), NULL);
    g_autofree char *text =
        g_strdup_printf("%s (%s) on %s %s", service_info(service)->role, service_name(service),
                        instance->machine->name, trouble);
    alert_report_add(report, key,
                     instance_is_settled(instance) ? SERVICE_DELAY : SERVICE_DELAY_IN_CHANGE, text);
}

/* A service can listen and still hang, so the important ones are asked a question too. */
static void check_services(AlertReport *report, const Instance *instance)
{
    gboolean is_up[SERVICE_COUNT] = {0};
    words_add(report->checked, "service ");
    for (Service service = 0; service < SERVICE_COUNT; service++) {
        /* The probe of the nodes covers slurmd. */
        if (service == SERVICE_SLURMD || !service_runs_on(service, instance->machine))
            continue;
        is_up[service] = supervisor_service_is_ready(instance, service);
        if (!is_up[service])
            add_service(report, instance, service, "is down");
    }
    g_auto(GStrv) env = instance_plain_environment(instance);
    if (is_up[SERVICE_MUNGED] && is_up[SERVICE_SLURMCTLD]) {
        g_autoptr(GPtrArray) nodes = slurm_list_nodes(env, NULL, NULL);
        if (nodes)
            check_nodes(report, instance, nodes);
        else
            add_service(report, instance, SERVICE_SLURMCTLD, "does not answer");
    }
    if (is_up[SERVICE_MUNGED] && is_up[SERVICE_SLURMDBD] &&
        !accounting_answers(env, ANSWER_TIMEOUT))
        add_service(report, instance, SERVICE_SLURMDBD, "does not answer");
    if (!is_up[SERVICE_ACCOUNTD])
        return;
    /* The tarn command asks, because a call from this process would wait for an hour. */
    report->can_queue = instance_run_program(instance, WORDS("tarn", "incident", "list"),
                                             ANSWER_TIMEOUT, NULL, NULL);
    if (!report->can_queue)
        add_service(report, instance, SERVICE_ACCOUNTD, "fails or does not answer");
}

/* Returns the mail settings, which are the last good ones if the site file does not load. */
static json_t *check_head(AlertReport *report, const Instance *instance)
{
    g_autoptr(Site) site = instance_load_site(instance, NULL);
    words_extend(report->checked, WORDS("site", "timer"));
    if (!site) {
        g_autofree char *text =
            g_strdup_printf("the site file in use, %s/site.yaml, does not load", instance->dir);
        alert_report_add(report, "site", SERVICE_DELAY, text);
    } else if (instance_has(instance, MONITOR_FAILED_FILE)) {
        alert_report_add(report, "timer", MONITOR_DELAY,
                         "the head's regular work keeps failing; see 'tarn logs monitor'");
    }
    check_services(report, instance);
    gpu_alerts_check(instance, report);
    check_disks(report, instance, site);
    check_update(report, instance);
    check_gpu_tests(report, instance);
    check_hardware(report, instance);
    if (!site)
        return alert_settings_load(instance);
    check_tasks(report, instance, site);
    return alert_settings_save(instance, site);
}

void alerts_round(const Instance *instance, GPtrArray *notes)
{
    g_autofree char *directory =
        g_build_filename(instance->dir, STATE_SERVICES, service_name(SERVICE_ALERTS), NULL);
    g_autoptr(GError) error = NULL;
    files_autoclose int lock = files_lock(directory, LOCK_TIMEOUT, &error);
    if (lock < 0) {
        words_add(notes, "%s", error->message);
        return;
    }
    g_autoptr(AlertReport) report = alert_report_new();
    report->is_in_change = !instance_is_settled(instance);
    g_autoptr(json_t) settings = NULL;
    words_add(report->checked, "record");
    disk_health_check_own(instance);
    if (!instance->machine) {
        g_autofree char *text = g_strdup_printf("%s/machine.json on %s does not load",
                                                instance->dir, g_get_host_name());
        alert_report_add(report, "record", 0, text);
        settings = alert_settings_load(instance);
    } else if (instance->machine->is_head) {
        settings = check_head(report, instance);
    } else {
        head_probe_check(instance, report, notes);
        settings = alert_settings_load(instance);
    }
    alert_send(instance, settings, report, notes);
}
