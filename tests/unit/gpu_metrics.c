/* What the portal shows each caller of the GPUs, and how it writes them for Prometheus. */
#include "daemon/portal/gpu_metrics.h"

#include "daemon/portal/gpu_view.h"
#include "lib/base/words.h"
#include "lib/site/private_data.h"

#include <string.h>

static json_t *parse(const char *text)
{
    g_autofree char *quoted = g_strdelimit(g_strdup(text), "'", '"');
    json_t *value = json_loads(quoted, 0, NULL);
    g_assert_nonnull(value);
    return value;
}

/* Ada has GPU 0 and a slice of GPU 1, and Bob has another slice and GPU 0 of a silent node. */
static json_t *make_overview(void)
{
    return parse(
        "{'at': 1, 'waiting': [{'user': 'ada'}, {'user': 'bob'}], 'gpus': ["
        "{'node': 'n1', 'index': 0, 'type': 'h100', 'state': 'used', 'user': 'ada', 'end': 50,"
        " 'jobs': [{'job': '7_2', 'number': 9, 'user': 'ada', 'project': 'red', 'partition': "
        "'p'}]},"
        "{'node': 'n1', 'index': 1, 'type': 'h100', 'state': 'shared', 'user': 'bob', 'end': 6001,"
        " 'jobs': [{'job': '6001', 'number': 6001, 'user': 'bob'}, {'number': 11, 'user': 'ada'}],"
        " 'slices': [{'state': 'used'},"
        "            {'state': 'used'}]},"
        "{'node': 'n2', 'index': 0, 'state': 'used', 'user': 'bob', 'job': '6001', 'end': 6001,"
        " 'jobs': [{'job': '6001', 'number': 6001, 'user': 'bob'}]}]}");
}

static json_t *make_latest(void)
{
    return parse(
        "{'nodes': {'n10': {}, 'n2': {'stale': true, 'gpus': [{'index': 0, 'busy': 33}]},"
        " 'n1': {'gpus': [{'index': 1, 'jobs': [6001, 11], 'power': 61.5, 'memory_size': 1048576},"
        "  {'index': 0, 'uuid': 'GPU-a', 'bus_id': '0000:3b:00.0', 'minor': 2, 'busy': 97,"
        "   'product': 'A \\'B\\' \\\\ C\\n', 'memory': 1073741824, 'memory_size': 4294967296,"
        "   'energy': 123456789.5}]}}}");
}

static char *write_metrics(gboolean with_jobs, const char *only_user)
{
    g_autoptr(json_t) overview = make_overview();
    g_autoptr(json_t) latest = make_latest();
    g_autoptr(json_t) view = gpu_view_make(overview, latest, "", only_user);
    GString *text = g_string_new(NULL);
    gpu_metrics_add(text, json_object_get(view, "gpus"), latest, with_jobs);
    return g_string_free(text, FALSE);
}

/* Returns the lines of the metric NAME, without the name. */
static char *lines_of(const char *text, const char *name)
{
    g_autoptr(GPtrArray) lines = words_split(text, "\n");
    g_autoptr(GPtrArray) found = words_new();
    for (const char *const *line = words_of(lines); *line; line++)
        if (g_str_has_prefix(*line, name) && (*line)[strlen(name)] == '{')
            words_add(found, "%s", *line + strlen(name));
    return words_join(found, "\n");
}

static void assert_lines(const char *text, const char *name, const char *expected)
{
    g_autofree char *lines = lines_of(text, name);
    g_assert_cmpstr(lines, ==, expected);
}

#define PLACE(gpu, node) "{gpu=\"" gpu "\",Hostname=\"" node "\",hostname=\"" node "\""
#define FIRST                                                                                      \
    PLACE("0", "n1")                                                                               \
    ",UUID=\"GPU-a\",pci_bus_id=\"00000000:3B:00.0\",device=\"nvidia2\",modelName=\"A \\\"B\\\" "  \
    "\\\\ C\\n\""
#define ADA PLACE("0", "n1") ",hpc_job=\"9\",user=\"ada\",project=\"red\",partition=\"p\""

static void has_dcgm_units_and_labels(void)
{
    g_autofree char *text = write_metrics(FALSE, NULL);
    assert_lines(text, "DCGM_FI_DEV_GPU_UTIL", FIRST "} 97");
    assert_lines(text, "DCGM_FI_DEV_FB_USED", FIRST "} 1024");
    assert_lines(text, "DCGM_FI_DEV_FB_FREE", FIRST "} 3072");
    assert_lines(text, "DCGM_FI_DEV_TOTAL_ENERGY_CONSUMPTION", FIRST "} 123456789500");
    assert_lines(text, "DCGM_FI_DEV_POWER_USAGE", PLACE("1", "n1") "} 61.5");
    assert_lines(text, "DCGM_FI_DEV_GPU_TEMP", "");
    for (const char *const *word = WORDS("ada", "bob", "job", "\"red\""); *word; word++)
        g_assert_null(strstr(text, *word));
}

static void gives_a_job_only_the_figures_of_its_whole_gpus(void)
{
    g_autofree char *text = write_metrics(TRUE, NULL);
    assert_lines(text, "DCGM_FI_DEV_GPU_UTIL", FIRST ",hpc_job=\"9\"} 97");
    assert_lines(text, "DCGM_FI_DEV_POWER_USAGE", PLACE("1", "n1") "} 61.5");
    assert_lines(text, "tarn_job_gpu_busy_ratio", ADA "} 0.97");
    assert_lines(text, "tarn_job_gpu_power_watts", "");
    g_assert_nonnull(strstr(text, ",hpc_job=\"6001\",user=\"bob\",shared=\"true\"} 1\n"));
    g_assert_nonnull(strstr(text, "tarn_job_gpu" ADA ",shared=\"false\"} 1\n"));
}

static void hides_the_jobs_of_others(void)
{
    g_autoptr(json_t) overview = make_overview();
    g_autoptr(json_t) latest = make_latest();
    g_autoptr(json_t) view = gpu_view_make(overview, latest, "", "ada");
    g_autofree char *json = json_dumps(view, 0);
    g_autofree char *text = write_metrics(TRUE, "ada");
    for (const char *const *shown = WORDS(json, text); *shown; shown++) {
        g_assert_null(strstr(*shown, "bob"));
        g_assert_null(strstr(*shown, "6001"));
        g_assert_nonnull(strstr(*shown, "ada"));
    }
    /* Ada's is the only job that she sees on the sliced GPU, whose power is still not hers. */
    assert_lines(text, "tarn_job_gpu_power_watts", "");
}

static void shows_no_old_sample_as_the_present(void)
{
    g_autoptr(json_t) overview = make_overview();
    g_autoptr(json_t) latest = make_latest();
    g_autoptr(json_t) view = gpu_view_make(overview, latest, "n2", NULL);
    g_autoptr(json_t) machines = parse("['n1', 'n2', 'n10']");
    const json_t *gpus = json_object_get(view, "gpus");
    g_assert_cmpuint(json_array_size(gpus), ==, 1);
    g_assert_null(json_object_get(json_array_get(gpus, 0), "sample"));
    g_assert_true(json_equal(json_object_get(view, "machines"), machines));
}

static void gives_a_job_no_sample_from_before_its_start(void)
{
    g_autoptr(json_t) overview =
        parse("{'gpus': [{'node': 'n1', 'index': 0, 'jobs': [{'start': 5}]}]}");
    g_autoptr(json_t) latest =
        parse("{'nodes': {'n1': {'at': 4, 'gpus': [{'index': 0, 'busy': 9, 'temperature': 40}]}}}");
    g_autoptr(json_t) view = gpu_view_make(overview, latest, "", NULL);
    g_autoptr(json_t) expected = parse("{'temperature': 40}");
    const json_t *gpu = json_array_get(json_object_get(view, "gpus"), 0);
    g_assert_true(json_equal(json_object_get(gpu, "sample"), expected));
}

static void reads_private_data_as_slurm_does(void)
{
    static const struct {
        const char *line;
        gboolean jobs, nodes;
    } cases[] = {{"KillWait=60", FALSE, FALSE},
                 {"PrivateData=usage,users", FALSE, FALSE},
                 {"PrivateData=usage,Jobs", TRUE, FALSE},
                 {"PrivateData=node", FALSE, TRUE},
                 {"PrivateData=ALL", TRUE, TRUE}};
    for (guint i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(GPtrArray) extras = words_split(cases[i].line, " ");
        g_assert_cmpint(site_hides(&(Site){.extras = extras}, "job"), ==, cases[i].jobs);
        g_assert_cmpint(site_hides(&(Site){.extras = extras}, "node"), ==, cases[i].nodes);
    }
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/gpu-metrics/dcgm-units-and-labels", has_dcgm_units_and_labels);
    g_test_add_func("/gpu-metrics/whole-gpus", gives_a_job_only_the_figures_of_its_whole_gpus);
    g_test_add_func("/gpu-metrics/hides-others", hides_the_jobs_of_others);
    g_test_add_func("/gpu-metrics/no-old-sample", shows_no_old_sample_as_the_present);
    g_test_add_func("/gpu-metrics/no-earlier-sample", gives_a_job_no_sample_from_before_its_start);
    g_test_add_func("/gpu-metrics/private-data", reads_private_data_as_slurm_does);
    return g_test_run();
}
