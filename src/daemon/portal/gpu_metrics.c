#include "daemon/portal/gpu_metrics.h"

#include "lib/base/words.h"

#include <string.h>

#define MEBIBYTE (1 << 20)

typedef struct {
    const char *name;
    const char *type;
    const char *help;
    const char *key;   /* in a sample */
    double factor;     /* from the sample's unit to the metric's */
    const char *minus; /* the key of a figure to subtract, or NULL */
} SampleMetric;

static const SampleMetric DEVICE_METRICS[] = {
    {"DCGM_FI_DEV_GPU_UTIL", "gauge", "Percentage of the time in which a kernel ran.", "busy", 1,
     NULL},
    {"DCGM_FI_DEV_MEM_COPY_UTIL", "gauge", "Percentage of the time in which memory was accessed.",
     "memory_busy", 1, NULL},
    {"DCGM_FI_DEV_FB_USED", "gauge", "MiB of memory in use.", "memory", 1.0 / MEBIBYTE, NULL},
    {"DCGM_FI_DEV_FB_FREE", "gauge", "MiB of memory not in use.", "memory_size", 1.0 / MEBIBYTE,
     "memory"},
    {"DCGM_FI_DEV_FB_TOTAL", "gauge", "MiB of memory in all.", "memory_size", 1.0 / MEBIBYTE, NULL},
    {"DCGM_FI_DEV_GPU_TEMP", "gauge", "Degrees Celsius.", "temperature", 1, NULL},
    {"DCGM_FI_DEV_SLOWDOWN_TEMP", "gauge", "Degrees Celsius at which the GPU slows down.",
     "temperature_limit", 1, NULL},
    {"DCGM_FI_DEV_POWER_USAGE", "gauge", "Watts drawn.", "power", 1, NULL},
    {"DCGM_FI_DEV_POWER_MGMT_LIMIT", "gauge", "Watts that the GPU may draw.", "power_limit", 1,
     NULL},
    {"DCGM_FI_DEV_TOTAL_ENERGY_CONSUMPTION", "counter", "Millijoules since the driver was loaded.",
     "energy", 1000, NULL},
    {"DCGM_FI_DEV_SM_CLOCK", "gauge", "MHz of the multiprocessors.", "sm_clock", 1, NULL},
    {"DCGM_FI_DEV_MEM_CLOCK", "gauge", "MHz of the memory.", "memory_clock", 1, NULL},
    {"DCGM_FI_DEV_CLOCKS_EVENT_REASONS", "gauge", "NVML's bits for why the clocks are held down.",
     "throttle_reasons", 1, NULL},
    {"DCGM_FI_DEV_ECC_SBE_VOL_TOTAL", "counter",
     "Corrected memory errors since the driver was loaded.", "corrected_total", 1, NULL},
    {"DCGM_FI_DEV_ECC_DBE_VOL_TOTAL", "counter",
     "Uncorrected memory errors since the driver was loaded.", "uncorrected_total", 1, NULL},
    {"DCGM_FI_DEV_XID_ERRORS", "gauge", "The number of the last Xid.", "last_xid", 1, NULL},
};

static const SampleMetric JOB_METRICS[] = {
    {"tarn_job_gpu_busy_ratio", "gauge", "How busy a GPU is that a job has to itself.", "busy",
     0.01, NULL},
    {"tarn_job_gpu_memory_bytes", "gauge", "The memory in use on that GPU.", "memory", 1, NULL},
    {"tarn_job_gpu_power_watts", "gauge", "The power that it draws.", "power", 1, NULL},
};

/* A sample, with the labels under which it is written. */
typedef struct {
    const json_t *sample;
    GString *labels;
} Row;

static void clear_row(gpointer row)
{
    g_string_free(((Row *)row)->labels, TRUE);
}

static GArray *new_rows(void)
{
    GArray *rows = g_array_new(FALSE, FALSE, sizeof(Row));
    g_array_set_clear_func(rows, clear_row);
    return rows;
}

/* To Prometheus an empty label is none, so it is left out. */
static void add_label(GString *labels, const char *name, const char *value)
{
    if (!*value)
        return;
    g_autoptr(GString) escaped = g_string_new(value);
    g_string_replace(escaped, "\\", "\\\\", 0);
    g_string_replace(escaped, "\"", "\\\"", 0);
    g_string_replace(escaped, "\n", "\\n", 0);
    g_string_append_printf(labels, ",%s=\"%s\"", name, escaped->str);
}

/* dcgm-exporter has renamed "Hostname" to "hostname", and there are dashboards for each. */
static GString *label_place(const char *node, const json_t *gpu)
{
    GString *labels = g_string_new(NULL);
    g_string_printf(labels, "gpu=\"%" G_GINT64_FORMAT "\"", object_number(gpu, "index"));
    add_label(labels, "Hostname", node);
    add_label(labels, "hostname", node);
    return labels;
}

/* dcgm-exporter has NVML's form of an address, in capitals and with a domain of eight digits. */
static void add_device_labels(GString *labels, const json_t *sample)
{
    g_autofree char *address = g_ascii_strup(object_text(sample, "bus_id"), -1);
    g_autofree char *padded = g_strconcat(strcspn(address, ":") == 4 ? "0000" : "", address, NULL);
    add_label(labels, "UUID", object_text(sample, "uuid"));
    add_label(labels, "pci_bus_id", padded);
    if (json_is_integer(json_object_get(sample, "minor")))
        g_string_append_printf(labels, ",device=\"nvidia%" G_GINT64_FORMAT "\"",
                               object_number(sample, "minor"));
    add_label(labels, "modelName", object_text(sample, "product"));
}

/* Returns the job that has all of GPU, or NULL. The figures of a shared GPU are no one job's. */
static const json_t *find_sole_job(const json_t *gpu)
{
    const json_t *jobs = json_object_get(gpu, "jobs");
    if (json_array_size(jobs) != 1 || json_array_size(json_object_get(gpu, "slices")) ||
        object_number(json_object_get(gpu, "shares"), "used"))
        return NULL;
    return json_array_get(jobs, 0);
}

/* This is SLURM_JOB_ID, which a site's Prolog would give to dcgm-exporter. */
static void add_job_number(GString *labels, const json_t *job)
{
    g_string_append_printf(labels, ",hpc_job=\"%" G_GINT64_FORMAT "\"",
                           object_number(job, "number"));
}

static GString *label_job(const json_t *gpu, const json_t *job)
{
    GString *labels = label_place(object_text(gpu, "node"), gpu);
    add_job_number(labels, job);
    for (const char *const *key = WORDS("user", "project", "partition"); *key; key++)
        add_label(labels, *key, object_text(job, *key));
    return labels;
}

static void add_header(GString *text, const char *name, const char *type, const char *help)
{
    g_string_append_printf(text, "# HELP %1$s %2$s\n# TYPE %1$s %3$s\n", name, help, type);
}

/* A figure that a GPU does not report gets no line. */
static void add_metric(GString *text, const SampleMetric *metric, const GArray *rows)
{
    add_header(text, metric->name, metric->type, metric->help);
    for (guint i = 0; i < rows->len; i++) {
        const Row *row = &g_array_index(rows, Row, i);
        const json_t *value = json_object_get(row->sample, metric->key);
        const json_t *minus = metric->minus ? json_object_get(row->sample, metric->minus) : NULL;
        if (!json_is_number(value) || (metric->minus && !json_is_number(minus)))
            continue;
        char number[G_ASCII_DTOSTR_BUF_SIZE];
        g_ascii_formatd(number, sizeof number, "%.15g",
                        (json_number_value(value) - json_number_value(minus)) * metric->factor);
        g_string_append_printf(text, "%s{%s} %s\n", metric->name, row->labels->str, number);
    }
}

static char *key_of(const char *node, const json_t *gpu)
{
    return g_strdup_printf("%s %" G_GINT64_FORMAT, node, object_number(gpu, "index"));
}

/* These come from the samples alone, so they go on while the controller does not answer. */
static void add_devices(GString *text, const json_t *latest, const json_t *jobs_by_gpu)
{
    g_autoptr(GArray) rows = new_rows();
    json_t *nodes = json_object_get(latest, "nodes");
    const char *name = NULL;
    const json_t *node = NULL;
    json_object_foreach (nodes, name, node) {
        const json_t *samples = json_object_get(node, "gpus");
        for (size_t i = 0; !object_flag(node, "stale") && i < json_array_size(samples); i++) {
            const json_t *sample = json_array_get(samples, i);
            g_autofree char *key = key_of(name, sample);
            Row row = {sample, label_place(name, sample)};
            add_device_labels(row.labels, sample);
            add_label(row.labels, "stand_in", object_flag(node, "stand_in") ? "true" : "");
            if (json_object_get(jobs_by_gpu, key))
                add_job_number(row.labels, json_object_get(jobs_by_gpu, key));
            g_array_append_val(rows, row);
        }
    }
    for (guint i = 0; i < G_N_ELEMENTS(DEVICE_METRICS); i++)
        add_metric(text, &DEVICE_METRICS[i], rows);
}

static void add_states(GString *text, const json_t *gpus)
{
    add_header(text, "tarn_gpu_state", "gauge",
               "Is 1 for the state that a GPU is in: free, used, shared, disabled or down.");
    for (size_t i = 0; i < json_array_size(gpus); i++) {
        const json_t *gpu = json_array_get(gpus, i);
        g_autoptr(GString) labels = label_place(object_text(gpu, "node"), gpu);
        add_label(labels, "type", object_text(gpu, "type"));
        add_label(labels, "state", object_text(gpu, "state"));
        g_string_append_printf(text, "tarn_gpu_state{%s} 1\n", labels->str);
    }
}

/* Sets the jobs that have a GPU to themselves in JOBS_BY_GPU. */
static void add_jobs(GString *text, const json_t *gpus, json_t *jobs_by_gpu)
{
    g_autoptr(GArray) rows = new_rows();
    add_header(text, "tarn_job_gpu", "gauge",
               "Is 1 for each GPU that a job has, or has a slice or a share of.");
    for (size_t i = 0; i < json_array_size(gpus); i++) {
        const json_t *gpu = json_array_get(gpus, i);
        const json_t *jobs = json_object_get(gpu, "jobs");
        const json_t *sole = find_sole_job(gpu);
        for (size_t j = 0; j < json_array_size(jobs); j++) {
            g_autoptr(GString) labels = label_job(gpu, json_array_get(jobs, j));
            add_label(labels, "shared", sole ? "false" : "true");
            g_string_append_printf(text, "tarn_job_gpu{%s} 1\n", labels->str);
        }
        if (!sole)
            continue;
        g_autofree char *key = key_of(object_text(gpu, "node"), gpu);
        Row row = {json_object_get(gpu, "sample"), label_job(gpu, sole)};
        g_array_append_val(rows, row);
        json_object_set(jobs_by_gpu, key, json_array_get(jobs, 0));
    }
    for (guint i = 0; i < G_N_ELEMENTS(JOB_METRICS); i++)
        add_metric(text, &JOB_METRICS[i], rows);
}

void gpu_metrics_add(GString *text, const json_t *gpus, const json_t *latest, gboolean with_jobs)
{
    g_autoptr(json_t) jobs_by_gpu = json_object();
    add_states(text, gpus);
    if (with_jobs)
        add_jobs(text, gpus, jobs_by_gpu);
    add_devices(text, latest, jobs_by_gpu);
}
