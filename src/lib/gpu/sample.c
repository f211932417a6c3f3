#include "lib/gpu/sample.h"

#include "lib/gpu/nvml.h"

#include <limits.h>

#define GPUS_MAX 256
#define PROCESSES_MAX 1024

struct Sampler {
    Nvml nvml;
    struct {
        void *device;
        gboolean is_unified;
        unsigned long long last_rate;
    } gpus[GPUS_MAX];
};

Sampler *sampler_new(void)
{
    g_autofree Sampler *sampler = g_new0(Sampler, 1);
    const Nvml *nvml = &sampler->nvml;
    unsigned count = 0;
    if (nvml_open(&sampler->nvml) != NVML_SUCCESS)
        return NULL;
    nvml->count(&count);
    for (unsigned index = 0; index < count; index++) {
        void *device = NULL;
        unsigned minor = 0;
        NvmlMemory memory;
        if (!nvml_find_device(nvml, index, &device, &minor) || minor >= GPUS_MAX)
            continue;
        sampler->gpus[minor].device = device;
        sampler->gpus[minor].is_unified = nvml->memory(device, &memory) == NVML_NOT_SUPPORTED;
        sampler->gpus[minor].last_rate = g_get_real_time();
    }
    return g_steal_pointer(&sampler);
}

void sampler_free(Sampler *sampler)
{
    sampler->nvml.shutdown();
    g_free(sampler);
}

static void *device_of(const Sampler *sampler, guint gpu)
{
    return gpu < GPUS_MAX ? sampler->gpus[gpu].device : NULL;
}

gboolean sampler_is_unified(const Sampler *sampler, guint gpu)
{
    return device_of(sampler, gpu) && sampler->gpus[gpu].is_unified;
}

GpuSample sampler_read(const Sampler *sampler, guint gpu)
{
    const Nvml *nvml = &sampler->nvml;
    void *device = device_of(sampler, gpu);
    GpuSample sample = {.percent = SAMPLE_UNKNOWN};
    NvmlRates rates;
    NvmlMemory memory;
    if (!device)
        return sample;
    if (nvml->rates && nvml->rates(device, &rates) == NVML_SUCCESS)
        sample.percent = (int)MIN(rates.gpu, 100);
    if (nvml->memory(device, &memory) == NVML_SUCCESS) {
        sample.used = memory.used;
        sample.size = memory.total;
    }
    unsigned milliwatts = 0;
    if (nvml->power && nvml->power(device, &milliwatts) == NVML_SUCCESS)
        sample.watts = milliwatts / 1000.0;
    return sample;
}

/* A process that computes and draws is in both lists, with the same memory. */
static void add_processes(GArray *list, int (*ask)(void *, unsigned *, NvmlProcess *), void *device)
{
    static NvmlProcess found[PROCESSES_MAX];
    unsigned count = PROCESSES_MAX;
    guint earlier = list->len;
    if (!device || !ask)
        return;
    if (ask(device, &count, found) != NVML_SUCCESS)
        return;
    for (unsigned i = 0; i < count; i++) {
        GpuProcess process = {found[i].pid, SAMPLE_UNKNOWN,
                              found[i].memory == ULLONG_MAX ? 0 : found[i].memory};
        gboolean is_new = TRUE;
        for (guint j = 0; j < earlier; j++)
            is_new = is_new && g_array_index(list, GpuProcess, j).pid != process.pid;
        if (is_new)
            g_array_append_val(list, process);
    }
}

/* NVML lists only the processes that worked, and answers "not found" if none did. */
static void add_rates(Sampler *sampler, guint gpu, GArray *list)
{
    static NvmlProcessRates found[PROCESSES_MAX];
    unsigned count = PROCESSES_MAX;
    unsigned long long *last = &sampler->gpus[gpu].last_rate;
    int status = sampler->nvml.process_rates(device_of(sampler, gpu), found, &count, *last);
    for (guint j = 0; j < list->len && (status == NVML_SUCCESS || status == NVML_NOT_FOUND); j++) {
        GpuProcess *process = &g_array_index(list, GpuProcess, j);
        process->percent = 0;
        for (unsigned i = 0; status == NVML_SUCCESS && i < count; i++) {
            if (found[i].pid == process->pid && found[i].gpu <= 100)
                process->percent = MAX(process->percent, (int)found[i].gpu);
            *last = MAX(*last, found[i].time);
        }
    }
}

GArray *sampler_list(Sampler *sampler, guint gpu, gboolean wants_rates)
{
    GArray *list = g_array_new(FALSE, FALSE, sizeof(GpuProcess));
    add_processes(list, sampler->nvml.processes, device_of(sampler, gpu));
    add_processes(list, sampler->nvml.graphics_processes, device_of(sampler, gpu));
    if (wants_rates && list->len && sampler->nvml.process_rates)
        add_rates(sampler, gpu, list);
    return list;
}
