#include "lib/gpu/readings.h"

#include "lib/base/words.h"
#include "lib/gpu/nvml.h"

#include <unistd.h>

#define PRODUCT_MAX 96
#define THROTTLING                                                                                 \
    (NVML_SLOWED_BY_HARDWARE | NVML_SLOWED_HOT | NVML_SLOWED_OVERHEATED |                          \
     NVML_SLOWED_BY_POWER_BRAKE)

typedef struct {
    const Nvml *nvml;
    void *device;
    json_t *readings;
} Gpu;

static void set(const Gpu *gpu, const char *key, unsigned long long value)
{
    json_object_set_new(gpu->readings, key, json_integer((json_int_t)MIN(value, G_MAXINT64)));
}

static void read_identity(const Gpu *gpu)
{
    const Nvml *nvml = gpu->nvml;
    char uuid[NVML_UUID_SIZE] = "";
    if (nvml->uuid && nvml->uuid(gpu->device, uuid, sizeof uuid) == NVML_SUCCESS)
        json_object_set_new(gpu->readings, "uuid", object_from_bytes(uuid));
    char product[PRODUCT_MAX] = "";
    if (nvml->product(gpu->device, product, sizeof product) == NVML_SUCCESS)
        json_object_set_new(gpu->readings, "product", object_from_bytes(product));
    NvmlPci pci = {0};
    if (nvml->pci && nvml->pci(gpu->device, &pci) == NVML_SUCCESS)
        json_object_set_new(gpu->readings, "bus_id",
                            json_sprintf("%04x:%02x:%02x.0", pci.domain, pci.bus, pci.device));
}

/* A GPU in MIG mode has no rates, and one that shares the machine's memory has none of its own. */
static void read_use(const Gpu *gpu)
{
    NvmlRates rates;
    if (gpu->nvml->rates && gpu->nvml->rates(gpu->device, &rates) == NVML_SUCCESS) {
        set(gpu, "busy", MIN(rates.gpu, 100));
        set(gpu, "memory_busy", MIN(rates.memory, 100));
    }
    NvmlMemory memory;
    if (gpu->nvml->memory(gpu->device, &memory) == NVML_SUCCESS) {
        set(gpu, "memory", memory.used);
        set(gpu, "memory_size", memory.total);
    }
}

static void read_watts(const Gpu *gpu, const char *key, int (*ask)(void *, unsigned *))
{
    unsigned milliwatts = 0;
    if (ask && ask(gpu->device, &milliwatts) == NVML_SUCCESS)
        set(gpu, key, (milliwatts + 500ULL) / 1000);
}

static void read_one_of(const Gpu *gpu, const char *key, int (*ask)(void *, int, unsigned *),
                        int which)
{
    unsigned value = 0;
    if (ask && ask(gpu->device, which, &value) == NVML_SUCCESS)
        set(gpu, key, value);
}

static void read_counters(const Gpu *gpu)
{
    const Nvml *nvml = gpu->nvml;
    unsigned long long count = 0;
    if (nvml->energy && nvml->energy(gpu->device, &count) == NVML_SUCCESS)
        set(gpu, "energy", count / 1000);
    for (int type = NVML_ECC_CORRECTED; nvml->ecc_errors && type <= NVML_ECC_UNCORRECTED; type++)
        if (nvml->ecc_errors(gpu->device, type, NVML_ECC_SINCE_LOAD, &count) == NVML_SUCCESS)
            set(gpu, type == NVML_ECC_CORRECTED ? "corrected_total" : "uncorrected_total", count);
}

/* An idle GPU has lowered its clocks by itself, so no other reason slows any work. */
static void read_throttling(const Gpu *gpu)
{
    unsigned long long reasons = 0;
    if (!gpu->nvml->slowing || gpu->nvml->slowing(gpu->device, &reasons) != NVML_SUCCESS)
        return;
    set(gpu, "throttle_reasons", reasons);
    if (reasons & NVML_SLOWED_IDLE)
        reasons = 0;
    set(gpu, "throttled", reasons & THROTTLING ? 100 : 0);
    set(gpu, "capped", reasons & NVML_SLOWED_BY_POWER_LIMIT ? 100 : 0);
}

static json_t *read_gpu(const Nvml *nvml, unsigned index)
{
    Gpu gpu = {.nvml = nvml};
    unsigned minor = 0;
    if (!nvml_find_device(nvml, index, &gpu.device, &minor))
        return NULL;
    gpu.readings = json_pack("{si si}", "index", index, "minor", minor);
    read_identity(&gpu);
    read_use(&gpu);
    read_watts(&gpu, "power", nvml->power);
    read_watts(&gpu, "power_limit", nvml->power_limit);
    read_one_of(&gpu, "temperature", nvml->temperature, NVML_CORE_SENSOR);
    read_one_of(&gpu, "temperature_limit", nvml->temperature_limit, NVML_SLOWDOWN_THRESHOLD);
    read_one_of(&gpu, "sm_clock", nvml->clock, NVML_PROCESSOR_CLOCK);
    read_one_of(&gpu, "memory_clock", nvml->clock, NVML_MEMORY_CLOCK);
    read_counters(&gpu);
    read_throttling(&gpu);
    return gpu.readings;
}

json_t *gpu_readings_ask_driver(void)
{
    json_t *gpus = json_array();
    Nvml nvml = {0};
    if (nvml_open(&nvml) != NVML_SUCCESS)
        return gpus;
    unsigned count = 0;
    nvml.count(&count);
    for (unsigned index = 0; index < count; index++)
        json_array_append_new(gpus, read_gpu(&nvml, index));
    nvml.shutdown();
    return gpus;
}

/* The driver's device files outlast its module, and NVML loads that again if it can. */
static gboolean is_unloaded(void)
{
    return access("/dev/nvidiactl", F_OK) == 0 && access("/proc/modules", F_OK) == 0 &&
           access("/sys/module/nvidia", F_OK) < 0 && access("/proc/driver/nvidia", F_OK) < 0;
}

static gboolean is_asleep(void)
{
    g_autoptr(GPtrArray) paths = files_match("/sys/bus/pci/drivers/nvidia/*/power/runtime_status");
    for (const char *const *path = words_of(paths); *path; path++) {
        g_autofree char *status = files_peek(*path);
        if (g_strcmp0(status, "suspended") != 0)
            return FALSE;
    }
    return paths->len > 0;
}

gboolean gpu_readings_may_ask(void)
{
    return !is_unloaded() && !is_asleep();
}
