#include "feature/history/gpu_sample.h"

#include "feature/gpus/node_gpus.h"
#include "feature/history/stand_in_gpus.h"
#include "lib/base/process.h"
#include "lib/base/words.h"
#include "lib/gpu/inventory.h"
#include "lib/gpu/readings.h"
#include "lib/history/timing.h"
#include "lib/slurm/gres_numbers.h"

#include <math.h>
#include <sys/resource.h>

#define PROBE_TIMEOUT 20
/* Outside persistence mode the driver starts an idle GPU anew for each question. The next one then
 * waits this many times the processor time that it took, and the last readings stand until then. */
#define COST_FACTOR 400
#define HOLD_MOST 600
/* The counter of energy moves in steps, so it gives the power only over a few seconds or more. */
#define ENERGY_SECONDS_LEAST 5

static double children_cpu_time(void)
{
    struct rusage usage;
    getrusage(RUSAGE_CHILDREN, &usage);
    return (double)(usage.ru_utime.tv_sec + usage.ru_stime.tv_sec) +
           (double)(usage.ru_utime.tv_usec + usage.ru_stime.tv_usec) / G_USEC_PER_SEC;
}

static gboolean has_gpu_jobs(const Round *round)
{
    g_autofree char *directory = instance_path(round->instance, STATE_GPU_JOBS);
    g_autoptr(GPtrArray) jobs = files_list(directory);
    return jobs->len > 0;
}

/* Returns the readings of the last round if they still stand, or NULL. */
static json_t *take_held(const Round *round)
{
    const json_t *held = json_object_get(round->state, "held");
    if (round->elapsed > 0 && round->uptime < (double)object_number(held, "until") &&
        !has_gpu_jobs(round))
        return json_deep_copy(json_object_get(held, "readings"));
    json_object_del(round->state, "held");
    return NULL;
}

/* Returns NULL if the driver hangs or crashes. */
static json_t *ask_probe(const Round *round)
{
    json_t *readings = take_held(round);
    if (readings)
        return readings;
    if (!gpu_readings_may_ask())
        return json_array();
    g_autofree char *probe = process_companion("tarn-gpu-probe");
    double before = children_cpu_time();
    g_autofree char *printed =
        round_run(round, "gpus", WORDS(probe, "readings"), NULL, PROBE_TIMEOUT);
    double pause = MIN((children_cpu_time() - before) * COST_FACTOR, HOLD_MOST);
    readings = printed ? json_loads(printed, 0, NULL) : NULL;
    if (!readings)
        words_add(round->notes, "the NVIDIA driver hangs or crashes, so the GPUs are not sampled");
    else if (pause > HISTORY_SAMPLE_PAUSE && !has_gpu_jobs(round))
        json_object_set_new(round->state, "held",
                            json_pack("{sI so}", "until", (json_int_t)(round->uptime + pause),
                                      "readings", json_deep_copy(readings)));
    return readings;
}

static gboolean has_gpu(const json_t *gpus, const GpuDevice *device)
{
    for (size_t i = 0; i < json_array_size(gpus); i++) {
        const json_t *gpu = json_array_get(gpus, i);
        if (object_number(gpu, "index") == device->index ||
            g_str_equal(object_text(gpu, "uuid"), device->uuid))
            return TRUE;
    }
    return FALSE;
}

/* These still have their jobs and their Xids. */
static void add_silent(const Round *round, json_t *gpus, const GPtrArray *known,
                       gboolean has_driver)
{
    gboolean is_emulated = !round->instance->machine->platform->has_real_hardware;
    for (guint i = 0; known && i < known->len; i++) {
        const GpuDevice *device = known->pdata[i];
        if (has_gpu(gpus, device))
            continue;
        json_t *gpu =
            json_pack("{si si ss ss* ss*}", "index", device->index, "minor", device->minor, "uuid",
                      device->uuid, "bus_id", device->bus_id, "product", device->product);
        if (is_emulated && !has_driver && !device->is_missing)
            stand_in_gpus_add_idle(gpu, device);
        json_array_append_new(gpus, gpu);
    }
}

/* A personal cluster has no layout, and its gres.conf is short. */
static void add_types(const Round *round, const json_t *gpus)
{
    const Machine *machine = round->instance->machine;
    const GPtrArray *layout = node_gpus_layout(machine);
    for (size_t i = 0; i < json_array_size(gpus); i++) {
        json_t *gpu = json_array_get(gpus, i);
        const GpuDevice *placed = gpu_devices_find(layout, object_text(gpu, "uuid"));
        json_object_set_new(gpu, "type", json_string(placed && placed->type ? placed->type : ""));
    }
    if (layout)
        return;
    g_autofree char *conf = instance_peek(round->instance, STATE_ETC "/gres.conf");
    g_autoptr(json_t) by_type = gres_numbers_by_type(conf, machine->node, "gpu");
    const char *type = NULL;
    json_t *files = NULL;
    json_object_foreach (by_type, type, files)
        for (size_t i = 0; i < json_array_size(files); i++)
            json_object_set_new(round_find_gpu(round, json_string_value(json_array_get(files, i))),
                                "type", json_string(type));
}

void gpu_sample_take(const Round *round)
{
    g_autoptr(GPtrArray) known = node_gpus_recall(round->instance);
    g_autoptr(GPtrArray) files = gpu_inventory_list_files();
    if (!files->len && !(known && known->len))
        return;
    g_autoptr(json_t) readings = ask_probe(round);
    json_t *gpus = json_array();
    json_array_extend(gpus, readings);
    gboolean has_answer = json_array_size(gpus) > 0;
    add_silent(round, gpus, known ? known : has_answer ? NULL : files, has_answer || !readings);
    json_object_set_new(round->sample, "gpus", gpus);
    add_types(round, gpus);
}

/* A count that has fallen has begun again, as it does when the driver is loaded. */
static void count_new(const Round *round, json_t *gpu, const json_t *before, const char *figure)
{
    g_autofree char *key = g_strconcat(figure, "_total", NULL);
    if (!json_object_get(gpu, key))
        return;
    gint64 total = object_number(gpu, key);
    gint64 earlier = json_object_get(before, key) ? object_number(before, key) : total;
    gboolean is_same_boot = object_number(before, "boot") == object_number(round->state, "boots");
    json_object_set_new(
        gpu, figure,
        json_integer(total < earlier || (before && !is_same_boot) ? total : total - earlier));
}

/* The counter has the mean power, where the sensor has only the present one. */
static void average_power(const Round *round, json_t *gpu, const json_t *before)
{
    double seconds = round->uptime - json_number_value(json_object_get(before, "uptime"));
    gint64 joules = object_number(gpu, "energy") - object_number(before, "energy");
    if (object_number(before, "energy") && joules > 0 && round->elapsed > 0 &&
        seconds >= ENERGY_SECONDS_LEAST && seconds <= round->elapsed + 1)
        json_object_set_new(gpu, "power", json_integer(llround((double)joules / seconds)));
}

/* Counters are kept by UUID, so a GPU that has moved is compared with itself. */
void gpu_sample_follow_counters(const Round *round)
{
    const json_t *gpus = json_object_get(round->sample, "gpus");
    json_t *counters = object_child(round->state, "counters");
    for (size_t i = 0; i < json_array_size(gpus); i++) {
        json_t *gpu = json_array_get(gpus, i);
        const json_t *before = json_object_get(counters, object_text(gpu, "uuid"));
        count_new(round, gpu, before, "corrected");
        count_new(round, gpu, before, "uncorrected");
        average_power(round, gpu, before);
        g_autoptr(json_t) now =
            json_pack("{sO* sO* sO*}", "energy", json_object_get(gpu, "energy"), "corrected_total",
                      json_object_get(gpu, "corrected_total"), "uncorrected_total",
                      json_object_get(gpu, "uncorrected_total"));
        if (!json_object_size(now))
            continue;
        /* Readings that stand for several rounds do not say when their energy was counted. */
        if (json_object_get(round->state, "held"))
            json_object_del(now, "energy");
        json_object_set_new(now, "uptime", json_real(round->uptime));
        json_object_set_new(now, "boot", json_integer(object_number(round->state, "boots")));
        json_object_set(counters, object_text(gpu, "uuid"), now);
    }
}
