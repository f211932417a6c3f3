#include "admin/doctor.h"

#include "admin/doctor_checks.h"
#include "admin/node_test.h"
#include "admin/queue_check.h"
#include "feature/alerts/conditions.h"
#include "feature/alerts/planned_drains.h"
#include "feature/database/conversion.h"
#include "feature/fabric/fabric.h"
#include "feature/head_backup/head_copies.h"
#include "feature/health/health.h"
#include "feature/health/node_probe.h"
#include "feature/portal/certificate.h"
#include "feature/purge/purge_warnings.h"
#include "feature/updates/update_record.h"
#include "lib/base/hostlist.h"
#include "lib/base/words.h"
#include "lib/gpu/gpu_layout.h"
#include "lib/gpu/gpu_report.h"
#include "lib/render/nginx_conf.h"
#include "lib/render/wireguard_conf.h"
#include "lib/rpc/client.h"
#include "lib/rpc/clock_skew.h"
#include "lib/rpc/message.h"
#include "lib/service/supervisor.h"
#include "lib/slurm/control.h"
#include "lib/slurm/release.h"

typedef struct {
    const Instance *instance;
    const Site *site;
    json_t *own;        /* this machine, as doctor_checks_machine() sees it */
    json_t *findings;   /* faults, each with its "machine" */
    GHashTable *faulty; /* the machines that have any */
    json_t *gpu_tests;  /* see node_test_add_kept() */
} Examination;

/* Moves FAULTS to the findings, under the name MACHINE. */
static void add_findings(Examination *exam, const char *machine, GPtrArray *faults)
{
    g_autoptr(json_t) list = faults_to_json(faults);
    for (size_t i = 0; i < json_array_size(list); i++)
        json_object_set_new(json_array_get(list, i), "machine", json_string(machine));
    json_array_extend(exam->findings, list);
    if (faults->len)
        g_hash_table_add(exam->faulty, g_strdup(machine));
    g_ptr_array_set_size(faults, 0);
}

static void check_member(const Examination *exam, const RpcAnswer *answer, GPtrArray *faults)
{
    const json_t *reply = answer->reply;
    if (!reply) {
        faults_add(faults, "unreachable",
                   "check that it is on and that no firewall stands between it and the head, and "
                   "run 'tarn up' on it",
                   "%s", answer->error->message);
        return;
    }
    faults_from_json(json_object_get(reply, "faults"), faults);
    node_test_add_kept(exam->gpu_tests, answer->member->name, json_object_get(reply, "gpu_tests"));
    clock_skew_check(object_number(reply, "skew"), faults);
    release_check_member(exam->instance->machine->release, object_text(reply, "release"), faults);
    if (!g_str_equal(object_text(reply, "version"), TARN_VERSION))
        faults_add(faults, "version", "install the same version on both, and run 'tarn upgrade'",
                   "it runs tarn %s, and the head " TARN_VERSION, object_text(reply, "version"));
    if (!g_str_equal(object_text(reply, "digest"), object_text(exam->own, "digest")))
        faults_add(
            faults, "behind",
            "run 'tarn up' on it; 'tarn logs monitor' there shows why it does not follow by itself",
            "it does not have the head's configuration");
}

static guint check_members(Examination *exam)
{
    const Machine *machine = exam->instance->machine;
    g_autoptr(GPtrArray) faults = faults_new();
    g_autoptr(GPtrArray) answers = rpc_all_members(exam->instance, "examine", NULL, RPC_QUICK * 3);
    for (guint i = 0; i < answers->len; i++) {
        const RpcAnswer *answer = answers->pdata[i];
        check_member(exam, answer, faults);
        add_findings(exam, answer->member->name, faults);
    }
    head_copies_check(exam->instance, answers, faults);
    add_findings(exam, machine->name, faults);
    g_autoptr(GPtrArray) absent = g_ptr_array_new();
    const Site *site = exam->site;
    for (guint i = 0;
         !machine->platform->shares_one_host && machine->platform->has_other_machines &&
         i < site->nodes->len + site->logins->len;
         i++) {
        const char *name = i < site->nodes->len ? ((const Node *)site->nodes->pdata[i])->name
                                                : site->logins->pdata[i - site->nodes->len];
        if (!member_list_find(machine->members, name))
            g_ptr_array_add(absent, (gpointer)name);
    }
    g_autofree char *list = hostlist_compress(absent);
    if (absent->len)
        faults_add(faults, "not-joined",
                   "run 'tarn node invite' for each, or take them out of the site file",
                   "declared, but not joined");
    add_findings(exam, list, faults);
    return answers->len;
}

static void check_unswitched(Examination *exam)
{
    const Machine *machine = exam->instance->machine;
    g_autoptr(GPtrArray) left = render_wireguard_list_left(machine);
    if (!render_wireguard_is_wanted(exam->site, machine) || !left->len)
        return;
    g_autoptr(GPtrArray) faults = faults_new();
    faults_add(faults, "not-encrypted",
               "each machine switches by itself once it is upgraded and idle, unless another "
               "finding says why not; 'tarn node drain' lets a busy node's jobs end",
               "not switched to WireGuard yet, so its traffic can be read and its address misused");
    g_autofree char *list = hostlist_compress(left);
    add_findings(exam, list, faults);
}

/* Adds the faults of GPUs and disks that the alerts have found. */
static void check_conditions(Examination *exam)
{
    const GPtrArray *members = exam->instance->machine->members;
    g_autoptr(GPtrArray) faults = faults_new();
    for (guint i = 0; i < members->len; i++) {
        const char *name = ((const Member *)members->pdata[i])->name;
        conditions_add_faults(exam->instance, name, faults);
        add_findings(exam, name, faults);
    }
}

/* Adds why NODE takes no jobs, unless another finding says so. */
static void check_closed_node(const Examination *exam, const SlurmNode *node, gboolean is_silent,
                              GPtrArray *faults)
{
    const Machine *machine = exam->instance->machine;
    g_autofree char *remedy =
        g_strdup_printf("once the cause is fixed, run 'tarn node resume %s'", node->name);
    gboolean is_explained =
        g_hash_table_contains(exam->faulty, node->name) &&
        (!slurm_node_is_drained(node) || g_str_has_prefix(node->reason, HEALTH_REASON));
    gboolean has_joined =
        !machine->platform->has_other_machines || member_list_find(machine->members, node->name);
    if (is_silent || g_str_equal(node->reason, NODE_PROBE_REASON))
        faults_add(faults, "not-responding",
                   "check its power and network, and 'tarn logs slurmd' on it; a drain for this "
                   "reason ends by itself when it answers",
                   "it is " NODE_PROBE_SILENT ", so it gets no new jobs");
    else if (planned_drains_include(node))
        faults_add(faults, "gpu-change",
                   "none is needed; it resumes by itself after its running jobs have ended",
                   "it takes no new jobs while it waits for a planned change of its GPUs");
    else if (planned_drains_is_reboot(node))
        faults_add(faults, "planned-reboot",
                   "none is needed; it reboots after its running jobs have ended, and then resumes "
                   "by itself",
                   "it takes no new jobs while it waits to reboot");
    else if (g_str_equal(node->reason, UPDATE_REASON))
        faults_add(faults, "planned-update",
                   "none is needed; 'tarn node update --status' shows the progress",
                   "it takes no new jobs until it has been updated");
    else if (has_joined && !is_explained)
        faults_add(faults, "node", remedy, "it takes no jobs: it is %s%s%s", node->state,
                   *node->reason ? ", " : "", node->reason);
}

/* Checks the partitions, the queue and the nodes. Adds the nodes that take jobs to WORKING. */
static void check_controller(Examination *exam, const char *head, GPtrArray *working)
{
    const Machine *machine = exam->instance->machine;
    g_auto(GStrv) env = instance_plain_environment(exam->instance);
    g_autoptr(GError) error = NULL;
    g_autoptr(GPtrArray) faults = faults_new();
    g_autoptr(GPtrArray) nodes =
        slurm_list_nodes(env, machine->is_head ? NULL : machine->node, &error);
    g_autoptr(GPtrArray) closed = NULL;
    if (nodes)
        closed = slurm_list_partitions(env, FALSE, &error);
    if (!closed)
        faults_add(faults, "controller",
                   "run 'tarn up' on the head, and see 'tarn logs slurmctld' there",
                   "the controller does not answer: %s", error->message);
    for (guint i = 0; closed && i < closed->len; i++) {
        g_autofree char *remedy =
            g_strdup_printf("run 'scontrol update PartitionName=%s State=UP'", words_of(closed)[i]);
        faults_add(faults, "partition", remedy, "the partition %s starts no jobs",
                   words_of(closed)[i]);
    }
    if (closed && machine->is_head)
        queue_check(env, exam->site, faults);
    add_findings(exam, head, faults);
    g_autoptr(GPtrArray) silent = node_probe_list_silent(exam->instance);
    for (guint i = 0; nodes && i < nodes->len; i++) {
        const SlurmNode *node = nodes->pdata[i];
        if (slurm_node_takes_jobs(node))
            words_add(working, "%s", node->name);
        else
            check_closed_node(exam, node, words_contain(silent, node->name), faults);
        add_findings(exam, node->name, faults);
    }
}

/* Adds to REPORT the "notes" on cards that differ from the site file. They are no faults. */
static void add_gpu_notes(const Examination *exam, json_t *report)
{
    const Machine *machine = exam->instance->machine;
    for (guint i = 0; i < machine->members->len; i++) {
        const Member *member = machine->members->pdata[i];
        const Node *node = site_find_node(exam->site, member->name);
        if (!node || !member->gpus ||
            !(machine->is_head || g_str_equal(member->name, machine->name)))
            continue;
        g_autoptr(GPtrArray) layout =
            gpu_layout_replan(node->group, member->gpus, 0, member->gpu_layout);
        g_autoptr(GPtrArray) notes = words_new();
        gpu_report_explain(node->group, layout, notes);
        for (const char *const *note = words_of(notes); *note; note++)
            object_append(report, "notes",
                          json_pack("{ss ss}", "machine", member->name, "text", *note));
    }
}

static void check_upgrade(const Examination *exam, GPtrArray *faults)
{
    const Machine *machine = exam->instance->machine;
    const char *installed = object_text(exam->own, "release");
    g_autoptr(GError) error = NULL;
    if (!machine->is_head)
        release_check_member(machine->release, installed, faults);
    else if (!conversion_check_state(exam->instance, &error))
        faults_add(faults, "upgrade", "run 'tarn upgrade'", "%s", error->message);
}

json_t *doctor_report(const Instance *instance, gboolean fabric, GError **error)
{
    const Machine *machine = instance->machine;
    g_autoptr(Site) site = instance_load_site(instance, error);
    if (!site)
        return NULL;
    g_autoptr(json_t) own = doctor_checks_machine(instance, error);
    if (!own)
        return NULL;
    g_autoptr(GHashTable) faulty = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autoptr(json_t) gpu_tests = json_array();
    Examination exam = {instance, site, own, json_array(), faulty, gpu_tests};
    const char *name = machine->platform->has_other_machines ? machine->name : machine->node;
    g_autoptr(GPtrArray) faults = faults_new();
    faults_from_json(json_object_get(own, "faults"), faults);
    node_test_add_kept(gpu_tests, name, json_object_get(own, "gpu_tests"));
    check_upgrade(&exam, faults);
    gint64 unsent = 0;
    if (machine->is_head && machine->platform->has_root_daemons)
        unsent = warnings_check(instance, faults);
    add_findings(&exam, name, faults);
    guint others = 0;
    if (machine->is_head)
        others = check_members(&exam);

    g_autoptr(GPtrArray) working = words_new();
    if (supervisor_may_reach_slurm(instance))
        check_controller(&exam, name, working);
    if (machine->is_head) {
        check_conditions(&exam);
        check_unswitched(&exam);
    }
    g_autoptr(json_t) report = json_pack("{si so sO}", "machines", others + 1, "findings",
                                         exam.findings, "gpu_tests", gpu_tests);
    add_gpu_notes(&exam, report);
    if (machine->platform->has_other_machines && !render_wireguard_is_wanted(site, machine)) {
        g_autofree char *why = render_wireguard_explain(site, machine);
        json_object_set_new(report, "not_encrypted", json_string(why));
    }
    if (unsent)
        json_object_set_new(report, "unsent_mail", json_integer(unsent));
    if (machine->portal_port && machine->platform->has_public_portal) {
        g_autofree char *url = render_portal_url(site, machine);
        g_autofree char *ports = render_portal_ports(site, machine);
        json_object_set_new(report, "portal",
                            json_pack("{ss ss sb}", "url", url, "ports", ports, "own_certificate",
                                      certificate_is_own(instance)));
    }
    if (fabric) {
        g_auto(GStrv) env = instance_plain_environment(instance);
        json_t *bandwidth = fabric_measure(env, site, machine, working, faults, error);
        if (!bandwidth)
            return NULL;
        json_object_set_new(report, "bandwidth", bandwidth);
        add_findings(&exam, "fabric", faults);
    }
    return g_steal_pointer(&report);
}
