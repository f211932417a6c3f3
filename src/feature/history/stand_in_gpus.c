#include "feature/history/stand_in_gpus.h"

/* This marks a GPU whose readings come from no driver, until it is steered. */
#define MADE_UP "is_made_up"

static void set_load(json_t *gpu, gboolean is_busy)
{
    json_object_update_new(gpu,
                           json_pack("{si si si si si}", "busy", is_busy ? 90 : 0, "memory_busy",
                                     is_busy ? 40 : 0, "power", is_busy ? 300 : 50, "temperature",
                                     is_busy ? 65 : 30, "sm_clock", is_busy ? 1700 : 300));
    if (json_object_get(gpu, "memory_size"))
        json_object_set_new(gpu, "memory",
                            json_integer(is_busy ? object_number(gpu, "memory_size") / 2 : 0));
}

void stand_in_gpus_add_idle(json_t *gpu, const GpuDevice *device)
{
    json_object_update_new(
        gpu, json_pack("{sb si si si si si si si si}", MADE_UP, TRUE, "power_limit", 400,
                       "temperature_limit", 90, "memory_clock", 1500, "throttle_reasons", 0,
                       "throttled", 0, "capped", 0, "corrected_total", 0, "uncorrected_total", 0));
    if (device->memory)
        json_object_set_new(gpu, "memory_size", json_integer((json_int_t)device->memory));
    set_load(gpu, FALSE);
}

static gboolean has_running_job(const Round *round, const json_t *gpu)
{
    const json_t *jobs = json_object_get(round->sample, "jobs");
    for (size_t i = 0; i < json_array_size(jobs); i++) {
        const json_t *job = json_array_get(jobs, i);
        if (object_flag(job, "running") && object_number(job, "gpu") == object_number(gpu, "index"))
            return TRUE;
    }
    return FALSE;
}

static void apply(json_t *gpu, json_t *readings)
{
    const char *key = NULL;
    json_t *value = NULL;
    json_object_foreach (readings, key, value) {
        if (json_is_null(value))
            json_object_del(gpu, key);
        else
            json_object_set(gpu, key, value);
    }
}

void stand_in_gpus_steer(const Round *round)
{
    json_object_set_new(round->sample, "stand_in", json_true());
    g_autoptr(json_t) wanted = json_load_file(STAND_IN_GPUS_FILE, 0, NULL);
    const json_t *gpus = json_object_get(round->sample, "gpus");
    for (size_t i = 0; i < json_array_size(gpus); i++) {
        json_t *gpu = json_array_get(gpus, i);
        g_autofree char *index = g_strdup_printf("%u", (guint)object_number(gpu, "index"));
        if (object_flag(gpu, MADE_UP))
            set_load(gpu, has_running_job(round, gpu));
        json_object_del(gpu, MADE_UP);
        apply(gpu, json_object_get(wanted, "all"));
        apply(gpu, json_object_get(wanted, index));
    }
}
