/* These tests cover the table of health checks, the decision to drain or resume a node, and the
 * decisions about a GPU that fails or is disabled. */
#include "feature/health/health.h"
#include "feature/gpus/disabled_gpus.h"
#include "feature/gpus/gpu_holds.h"
#include "feature/gpus/gpu_outages.h"
#include "feature/gpus/gpu_units.h"
#include "feature/health/changed_resources.h"
#include "feature/health/gpu_faults.h"
#include "feature/health/node_probe.h"
#include "lib/base/file_trees.h"
#include "lib/base/words.h"
#include "lib/gpu/gpu_checks.h"
#include "lib/gpu/xid.h"

#include <string.h>

/* Returns the start of each row that the document should have, sorted. */
static char *describe_table(void)
{
    static const char *const scopes[] = {
        [HEALTH_ON_ALL_MACHINES] = "All machines",
        [HEALTH_ON_NODES] = "Nodes",
        [HEALTH_ON_GPU_NODES] = "GPU nodes",
    };
    g_autoptr(GPtrArray) rows = words_new();
    for (const HealthCheck *check = health_checks; check->name; check++)
        for (const char *const *kind = check->kinds; *kind; kind++)
            words_add(rows, "`%s` | %s | %s", *kind, scopes[check->scope],
                      check->effects & HEALTH_BLOCKS_SLURMD ? "Yes" : "No");
    words_sort(rows);
    return words_join(rows, "\n");
}

static char *describe_document(void)
{
    g_autofree char *text = NULL;
    g_assert_true(g_file_get_contents(SOURCE_ROOT "/docs/reference/health.md", &text, NULL, NULL));
    char *section = strstr(text, "## Faults that drain");
    g_assert_nonnull(section);
    char *end = strstr(section, "\n## ");
    g_assert_nonnull(end);
    *end = '\0';
    g_autoptr(GPtrArray) lines = words_split(section, "\n");
    g_autoptr(GPtrArray) rows = words_new();
    for (const char *const *line = words_of(lines); *line; line++) {
        if (!g_str_has_prefix(*line, "| `"))
            continue;
        g_auto(GStrv) cells = g_strsplit(*line + strlen("| "), " | ", 4);
        g_assert_cmpuint(g_strv_length(cells), ==, 4);
        words_add(rows, "%s | %s | %s", cells[0], cells[1], cells[2]);
    }
    words_sort(rows);
    return words_join(rows, "\n");
}

static void test_document(void)
{
    g_autofree char *table = describe_table();
    g_autofree char *document = describe_document();
    g_assert_cmpstr(document, ==, table);
}

static void test_each_kind_has_one_check(void)
{
    g_autoptr(GPtrArray) seen = words_new();
    for (const HealthCheck *check = health_checks; check->name; check++) {
        g_assert_nonnull(check->kinds[0]);
        for (const char *const *kind = check->kinds; *kind; kind++) {
            g_assert_false(words_contain(seen, *kind));
            words_add(seen, "%s", *kind);
        }
    }
}

static void test_scopes(void)
{
    g_autoptr(GPtrArray) none = gpu_sets_new();
    g_autoptr(GPtrArray) some = gpu_sets_new();
    gpu_sets_add(some, NULL, 4);
    const NodeGroup plain = {.gpu_sets = none};
    const NodeGroup with_gpus = {.gpus = 4, .gpu_sets = some};
    const HealthCheck everywhere = {.scope = HEALTH_ON_ALL_MACHINES};
    const HealthCheck on_nodes = {.scope = HEALTH_ON_NODES};
    const HealthCheck on_gpu_nodes = {.scope = HEALTH_ON_GPU_NODES};
    g_assert_true(health_check_applies(&everywhere, NULL));
    g_assert_false(health_check_applies(&on_nodes, NULL));
    g_assert_true(health_check_applies(&on_nodes, &plain));
    g_assert_false(health_check_applies(&on_gpu_nodes, NULL));
    g_assert_false(health_check_applies(&on_gpu_nodes, &plain));
    g_assert_true(health_check_applies(&on_gpu_nodes, &with_gpus));
}

static void test_effects(void)
{
    g_autoptr(GPtrArray) faults = faults_new();
    faults_add(faults, "mount", "", "an area is not mounted");
    faults_add(faults, "gpu-stray", "", "a kind's name gives it no effect");
    g_assert_false(health_faults_have_effect(faults, HEALTH_BLOCKS_SLURMD));
    faults_add(faults, "gpu-count", "", "a GPU is missing");
    g_assert_true(health_faults_have_effect(faults, HEALTH_BLOCKS_SLURMD));
}

static NodeAction after_check(const char *state, const char *reason, const char *fault)
{
    return health_choose_action(&(SlurmNode){NULL, (char *)state, (char *)reason}, fault);
}

static void test_drain_for_faults(void)
{
    g_assert_cmpint(after_check("idle", "", NULL), ==, NODE_LEAVE);
    g_assert_cmpint(after_check("mixed", "", "tarn: disk"), ==, NODE_DRAIN);
    g_assert_cmpint(after_check("draining", "tarn: disk", "tarn: disk"), ==, NODE_LEAVE);
    g_assert_cmpint(after_check("drained", "tarn: disk", "tarn: mount"), ==, NODE_DRAIN);
    g_assert_cmpint(after_check("drained", "tarn: disk", NULL), ==, NODE_RESUME);
    g_assert_cmpint(after_check("drained", "new fan", NULL), ==, NODE_LEAVE);
    g_assert_cmpint(after_check("drained", "new fan", "tarn: disk"), ==, NODE_LEAVE);
    g_assert_cmpint(after_check("drained", CHANGED_RESOURCES_GPU_REASON, NULL), ==, NODE_LEAVE);
    g_assert_cmpint(after_check("drained", CHANGED_RESOURCES_GPU_REASON, GPU_HOLDS_REASON), ==,
                    NODE_LEAVE);
    g_assert_cmpint(after_check("drained", CHANGED_RESOURCES_GPU_REASON, "tarn: disk"), ==,
                    NODE_DRAIN);
}

static NodeAction after_probe(const char *state, const char *reason, gboolean is_silent)
{
    return node_probe_choose_action(&(SlurmNode){NULL, (char *)state, (char *)reason}, TRUE,
                                    is_silent);
}

static void test_drain_for_silence(void)
{
    g_assert_cmpint(after_probe("idle", "", FALSE), ==, NODE_LEAVE);
    g_assert_cmpint(after_probe("allocated", "", TRUE), ==, NODE_DRAIN);
    for (const char *const *state = WORDS("drained", "down*", "fail", "idle~", "idle#", "idle%");
         *state; state++)
        g_assert_cmpint(after_probe(*state, "", TRUE), ==, NODE_LEAVE);
    g_assert_cmpint(after_probe("drained", NODE_PROBE_REASON, TRUE), ==, NODE_LEAVE);
    g_assert_cmpint(after_probe("drained", NODE_PROBE_REASON, FALSE), ==, NODE_RESUME);
    g_assert_cmpint(after_probe("down*", "Not responding", FALSE), ==, NODE_RESUME);
    g_assert_cmpint(after_probe("drained*", "new fan", FALSE), ==, NODE_LEAVE);
    g_assert_cmpint(after_probe("drained", "tarn: disk", FALSE), ==, NODE_LEAVE);
    g_assert_cmpint(after_probe("drained", "new fan", FALSE), ==, NODE_LEAVE);
    const SlurmNode not_probed = {NULL, (char *)"drained", (char *)NODE_PROBE_REASON};
    g_assert_cmpint(node_probe_choose_action(&not_probed, FALSE, FALSE), ==, NODE_LEAVE);
}

static void test_real_gpus_need_nvml(void)
{
    g_autoptr(GPtrArray) faults = faults_new();
    gpu_check_without_nvml(2, 2, FALSE, faults);
    g_assert_cmpuint(faults->len, ==, 1);
    const Fault *fault = faults->pdata[0];
    g_assert_cmpstr(fault->kind, ==, "gpu-driver");
    g_assert_cmpstr(fault->what, ==,
                    "the NVIDIA driver's library libnvidia-ml.so.1 cannot be loaded");
    g_assert_nonnull(strstr(fault->remedy, "install the libraries"));

    gpu_check_without_nvml(2, 0, FALSE, faults);
    g_assert_cmpuint(faults->len, ==, 2);
    fault = faults->pdata[1];
    g_assert_cmpstr(fault->what, ==, "the NVIDIA driver is not installed");
}

static void test_stand_in_gpus_are_counted(void)
{
    g_autoptr(GPtrArray) faults = faults_new();
    gpu_check_without_nvml(2, 2, TRUE, faults);
    g_assert_cmpuint(faults->len, ==, 0);
    gpu_check_without_nvml(2, 1, TRUE, faults);
    g_assert_cmpuint(faults->len, ==, 1);
    const Fault *fault = faults->pdata[0];
    g_assert_cmpstr(fault->what, ==, "only 1 of the 2 GPUs in the site file answers");
}

static XidScope scope_of(const char *message)
{
    g_autofree char *record = g_strconcat("4,700,1,-;", message, "\n", NULL);
    Xid xid;
    g_assert_true(xid_parse(record, &xid));
    g_assert_cmpuint(xid.sequence, ==, 700);
    return xid.scope;
}

#define XID "NVRM: Xid (PCI:0000:3b:00): "
#define SXID "nvidia-nvswitch3: SXid (PCI:0000:c1:00.0): "
#define ACTION XID "154, GPU recovery action changed from "

static void test_xids(void)
{
    g_assert_cmpint(scope_of(XID "31, pid=7, name=python, MMU Fault"), ==, XID_HARMLESS);
    g_assert_cmpint(scope_of(XID "109, pid=7, name=python, CTX SWITCH TIMEOUT"), ==, XID_GPU);
    g_assert_cmpint(scope_of(XID "79, GPU has fallen off the bus."), ==, XID_NODE);
    g_assert_cmpint(scope_of(ACTION "0x0 (None) to 0x1 (GPU Reset Required)"), ==, XID_GPU);
    g_assert_cmpint(scope_of(ACTION "0x0 (None) to 0x2 (Node Reboot Required)"), ==, XID_NODE);
    g_assert_cmpint(scope_of(ACTION "0x1 (GPU Reset Required) to 0x0 (None)"), ==, XID_HARMLESS);
    g_assert_cmpint(scope_of(XID "149, NETIR_INT  Fatal   XC0 i0 Link -1"), ==, XID_NODE);
    g_assert_cmpint(scope_of(XID "145, RLW_REMAP Nonfatal XC1 i0 Link 00"), ==, XID_HARMLESS);
    g_assert_cmpint(scope_of(SXID "20034, Fatal, Link 30 LTSSM Fault Up"), ==, XID_SWITCH);
    g_assert_cmpint(scope_of(SXID "48, Non-fatal, Link 32"), ==, XID_HARMLESS);
    Xid xid;
    g_assert_true(xid_parse("4,1,1,-;NVRM: Xid (PCI:0000:3b:00 GPU-I:05): 48, DBE", &xid));
    g_assert_cmpstr(xid.address, ==, "0000:3b:00");
    /* A record that a process has written has a higher facility. */
    g_assert_false(xid_parse("12,1,1,-;" XID "48, DBE", &xid));
}

static GpuDevice *add_gpu(GPtrArray *layout, const char *type, GpuUse use)
{
    g_autofree char *uuid = g_strdup_printf("GPU-%u", layout->len);
    GpuDevice *device = gpu_devices_add(layout, uuid);
    device->bus_id = g_strdup_printf("0000:%02x:00.0", 0x3a + device->index);
    device->type = g_strdup(type);
    device->use = use;
    if (use == GPU_SLICED) {
        gpu_device_add_slice(device, "MIG-a", "3g.40gb");
        gpu_device_add_slice(device, "MIG-b", "1g.10gb");
    }
    return device;
}

static GPtrArray *mixed_layout(void)
{
    GPtrArray *layout = gpu_devices_new();
    add_gpu(layout, "a6000", GPU_WHOLE);
    add_gpu(layout, "rtx3090", GPU_WHOLE);
    add_gpu(layout, NULL, GPU_UNDECLARED);
    add_gpu(layout, "a6000", GPU_WHOLE);
    add_gpu(layout, "h100", GPU_SLICED);
    add_gpu(layout, "h100", GPU_SLICED);
    add_gpu(layout, "a6000", GPU_DISABLED);
    return layout;
}

static json_t *units_of(guint index, const char *fault)
{
    g_autoptr(GPtrArray) layout = mixed_layout();
    json_t *units = json_object();
    gpu_units_add(units, layout, layout->pdata[index], fault);
    return units;
}

static void assert_keys(json_t *object, const char *expected)
{
    g_autoptr(GPtrArray) keys = words_new();
    for (void *each = json_object_iter(object); each; each = json_object_iter_next(object, each))
        words_add(keys, "%s", json_object_iter_key(each));
    words_sort(keys);
    g_autofree char *list = words_join(keys, " ");
    g_assert_cmpstr(list, ==, expected);
    json_decref(object);
}

static void test_units_are_numbered_by_type(void)
{
    assert_keys(units_of(0, NULL), "gpu:0");
    assert_keys(units_of(3, NULL), "gpu:1");
    assert_keys(units_of(1, NULL), "gpu:2");
    assert_keys(units_of(5, NULL), "mig:1 mig:3");
    assert_keys(units_of(6, NULL), "");
    g_autoptr(GPtrArray) jobs = placeholders_new_jobs();
    const NodeJob *job = placeholders_add_job(
        jobs, "1", "gpu:h100:3(IDX:0,2-3),tmp(CNT:5),shard:1(0/4,1/4),mig:a_1g.5gb:1(IDX:9)");
    g_autofree char *units = words_join(job->units, " ");
    g_assert_cmpstr(units, ==, "gpu:0 gpu:2 gpu:3 shard:1 mig:9");
}

static void test_what_keeps_jobs_off_a_gpu(void)
{
    g_autoptr(json_t) sound = units_of(3, NULL);
    g_autoptr(json_t) failed = units_of(3, "it does not answer");
    g_autoptr(GPtrArray) jobs = placeholders_new_jobs();
    placeholders_add_job(jobs, "1", "gpu:a6000:1(IDX:0)");
    assert_keys(gpu_units_find_exposed(sound, jobs), "gpu:1");
    g_assert_cmpstr(gpu_units_choose_free(sound, jobs), ==, "gpu:a6000:1");

    NodeJob *job = placeholders_add_job(jobs, "2", "gpu:a6000:1(IDX:1)");
    assert_keys(gpu_units_find_exposed(sound, jobs), "");
    assert_keys(gpu_units_find_exposed(failed, jobs), "gpu:1");
    g_assert_null(gpu_units_used_by(sound, job, TRUE));
    g_assert_nonnull(gpu_units_used_by(failed, job, TRUE));
    job->is_placeholder = TRUE;
    assert_keys(gpu_units_find_exposed(failed, jobs), "");
    job->is_running = FALSE;
    assert_keys(gpu_units_find_exposed(failed, jobs), "gpu:1");
    g_assert_null(gpu_units_choose_free(failed, jobs));

    g_ptr_array_set_size(jobs, 0);
    job = placeholders_add_job(jobs, "3", "shard:1(0/4,1/4,0/4)");
    assert_keys(gpu_units_find_exposed(sound, jobs), "gpu:1");
    g_assert_null(gpu_units_choose_free(sound, jobs));
    g_assert_nonnull(gpu_units_used_by(failed, job, TRUE));
}

/* Returns whether a fault of GPU drains the node, and checks which slots it disables. */
static gboolean drains(const char *gpu, gboolean spares_others, const char *by_hand,
                       const char *slots)
{
    g_autoptr(GPtrArray) layout = mixed_layout();
    g_autoptr(GPtrArray) faults = faults_new();
    g_autoptr(json_t) record = json_pack("{s{s{ss}}}", "by_hand", by_hand, "reason", "broken");
    faults_add_gpu(faults, "gpu-ecc", "", &(FaultyGpu){gpu, "it", spares_others}, "is ill");
    g_autoptr(json_t) sent = faults_to_json(faults);
    g_ptr_array_set_size(faults, 0);
    faults_from_json(sent, faults);
    assert_keys(gpu_faults_sort(faults, layout, layout, record), slots);
    return faults->len > 0;
}

static void test_which_faults_cost_one_gpu(void)
{
    g_assert_false(drains("/dev/nvidia1", TRUE, "", "0000:3b:00.0"));
    g_assert_false(drains("0000:3B:00", TRUE, "", "0000:3b:00.0"));
    g_assert_true(drains("0000:3b:00", FALSE, "", "0000:3b:00.0"));
    g_assert_true(drains("0000:99:00", TRUE, "", ""));
    g_assert_false(drains("/dev/nvidia2", FALSE, "", ""));
    g_assert_false(drains("/dev/nvidia6", TRUE, "", "0000:40:00.0"));
    g_assert_true(drains("/dev/nvidia6", FALSE, "", "0000:40:00.0"));
    g_assert_false(drains("/dev/nvidia6", FALSE, "0000:40:00.0", "0000:40:00.0"));
}

static void test_record_follows_slots(void)
{
    g_autofree char *directory = g_dir_make_tmp("tarn-health-XXXXXX", NULL);
    const Instance instance = {.dir = directory};
    g_autoptr(GPtrArray) devices = mixed_layout();
    GpuDevice **gpu = (GpuDevice **)devices->pdata;
    g_autoptr(json_t) faults = json_pack("{ss}", gpu[2]->bus_id, "it is ill");
    g_autoptr(json_t) none = json_object();
    g_autoptr(GPtrArray) cleared = words_new();
    g_assert_true(disabled_gpus_add(&instance, gpu[0], "runs hot", TRUE, NULL));
    g_assert_true(disabled_gpus_add(&instance, gpu[0], DISABLED_GPUS_NO_REASON, TRUE, NULL));
    g_assert_true(disabled_gpus_add(&instance, gpu[1], "wrong\nresults", FALSE, NULL));
    g_assert_true(disabled_gpus_set_faults(&instance, faults, TRUE, cleared, NULL));
    g_assert_true(disabled_gpus_set_faults(&instance, none, FALSE, cleared, NULL));
    g_assert_true(disabled_gpus_add(&instance, gpu[2], DISABLED_GPUS_NO_REASON, TRUE, NULL));
    disabled_gpus_mark(&instance, devices);
    g_assert_true(disabled_gpus_remove(&instance, gpu[2], NULL));
    g_assert_cmpstr(gpu[1]->disabled, ==, "wrong?results");
    g_assert_cmpstr(gpu[2]->disabled, ==, "it is ill");
    g_assert_null(gpu[3]->disabled);

    gpu[0]->uuid[0] = gpu[1]->uuid[0] = 'X';
    g_assert_true(disabled_gpus_set_faults(&instance, none, TRUE, cleared, NULL));
    g_assert_cmpuint(cleared->len, ==, 1);
    disabled_gpus_mark(&instance, devices);
    g_assert_cmpstr(gpu[0]->disabled, ==, "runs hot");
    g_assert_null(gpu[1]->disabled);
    g_assert_null(gpu[2]->disabled);
    g_assert_true(disabled_gpus_remove(&instance, gpu[0], NULL));
    disabled_gpus_mark(&instance, devices);
    g_assert_null(gpu[0]->disabled);
    g_assert_true(files_remove_tree(directory, NULL));
}

static void test_outages(void)
{
    g_autoptr(GPtrArray) reported = mixed_layout();
    g_autoptr(GPtrArray) layout = mixed_layout();
    const Member member = {.name = (char *)"box", .gpus = reported, .gpu_layout = layout};
    ((GpuDevice *)reported->pdata[1])->disabled = g_strdup("runs hot");
    ((GpuDevice *)reported->pdata[2])->is_missing = TRUE;
    g_autoptr(json_t) outages = gpu_outages_of(&member);
    g_autoptr(GPtrArray) clauses = words_new();
    gpu_outages_explain_all(outages, clauses);
    g_autofree char *text = words_join(clauses, "; ");
    g_assert_cmpstr(text, ==,
                    "GPU 1 of box is out of service: runs hot; GPU 6 of box returns to service "
                    "when the node is next idle");
    g_assert_true(gpu_outages_is_in_service(&member, 0));
    g_assert_false(gpu_outages_is_in_service(&member, 2));
    ((GpuDevice *)layout->pdata[0])->use = GPU_RESLICING;
    g_autoptr(json_t) unsliced = gpu_outages_describe_gpu(&member, 0);
    g_assert_cmpstr(object_text(unsliced, "state"), ==, "out of service");
    g_assert_nonnull(strstr(object_text(unsliced, "reason"), "MIG slices differ"));
}

static void test_placeholders_are_hidden(void)
{
    g_autoptr(GPtrArray) marked = hidden_jobs_mark_command(WORDS("squeue", "--format=%j"), "#m");
    g_assert_cmpstr(marked->pdata[1], ==, "--format=%P#m%j");
    g_autoptr(GPtrArray) plain =
        hidden_jobs_mark_command(WORDS("squeue", HIDDEN_JOBS_SHOWN, "--format=%j"), "#m");
    g_assert_cmpuint(plain->len, ==, 2);
    g_assert_cmpstr(plain->pdata[1], ==, "--format=%j");
    g_autofree char *shown = hidden_jobs_remove(
        "tarn-hold#mx\nmain#ma\ntarn-hold\ntarn-holder#mb\ntarn-hold#my\n", "#m");
    g_assert_cmpstr(shown, ==, "a\ntarn-hold\nb\n");
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/health/document", test_document);
    g_test_add_func("/health/each-kind-has-one-check", test_each_kind_has_one_check);
    g_test_add_func("/health/scopes", test_scopes);
    g_test_add_func("/health/effects", test_effects);
    g_test_add_func("/health/drain-for-faults", test_drain_for_faults);
    g_test_add_func("/health/drain-for-silence", test_drain_for_silence);
    g_test_add_func("/health/real-gpus-need-nvml", test_real_gpus_need_nvml);
    g_test_add_func("/health/stand-in-gpus-are-counted", test_stand_in_gpus_are_counted);
    g_test_add_func("/health/xids", test_xids);
    g_test_add_func("/health/units-are-numbered-by-type", test_units_are_numbered_by_type);
    g_test_add_func("/health/what-keeps-jobs-off-a-gpu", test_what_keeps_jobs_off_a_gpu);
    g_test_add_func("/health/which-faults-cost-one-gpu", test_which_faults_cost_one_gpu);
    g_test_add_func("/health/record-follows-slots", test_record_follows_slots);
    g_test_add_func("/health/outages", test_outages);
    g_test_add_func("/health/placeholders-are-hidden", test_placeholders_are_hidden);
    return g_test_run();
}
