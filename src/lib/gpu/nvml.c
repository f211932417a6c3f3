#include "lib/gpu/nvml.h"

#include <dlfcn.h>

int nvml_open(Nvml *nvml)
{
    void *library = dlopen("libnvidia-ml.so.1", RTLD_NOW);
    if (!library)
        return NVML_ABSENT;
    int (*init)(void) = dlsym(library, "nvmlInit_v2");
    *nvml = (Nvml){
        .library = library,
        .shutdown = dlsym(library, "nvmlShutdown"),
        .count = dlsym(library, "nvmlDeviceGetCount_v2"),
        .device = dlsym(library, "nvmlDeviceGetHandleByIndex_v2"),
        .minor = dlsym(library, "nvmlDeviceGetMinorNumber"),
        .product = dlsym(library, "nvmlDeviceGetName"),
        .memory = dlsym(library, "nvmlDeviceGetMemoryInfo"),
        .cuda_version = dlsym(library, "nvmlSystemGetCudaDriverVersion"),
        .capability = dlsym(library, "nvmlDeviceGetCudaComputeCapability"),
        .ecc_errors = dlsym(library, "nvmlDeviceGetTotalEccErrors"),
        .remapped_rows = dlsym(library, "nvmlDeviceGetRemappedRows"),
        .processes = dlsym(library, "nvmlDeviceGetComputeRunningProcesses_v3"),
        .graphics_processes = dlsym(library, "nvmlDeviceGetGraphicsRunningProcesses_v3"),
        .rates = dlsym(library, "nvmlDeviceGetUtilizationRates"),
        .process_rates = dlsym(library, "nvmlDeviceGetProcessUtilization"),
        .uuid = dlsym(library, "nvmlDeviceGetUUID"),
        .pci = dlsym(library, "nvmlDeviceGetPciInfo_v3"),
        .display_active = dlsym(library, "nvmlDeviceGetDisplayActive"),
        .persistence = dlsym(library, "nvmlDeviceGetPersistenceMode"),
        .set_persistence = dlsym(library, "nvmlDeviceSetPersistenceMode"),
        .fabric = dlsym(library, "nvmlDeviceGetGpuFabricInfo"),
        .power = dlsym(library, "nvmlDeviceGetPowerUsage"),
        .power_limit = dlsym(library, "nvmlDeviceGetEnforcedPowerLimit"),
        .energy = dlsym(library, "nvmlDeviceGetTotalEnergyConsumption"),
        .temperature = dlsym(library, "nvmlDeviceGetTemperature"),
        .temperature_limit = dlsym(library, "nvmlDeviceGetTemperatureThreshold"),
        .clock = dlsym(library, "nvmlDeviceGetClockInfo"),
        .slowing = dlsym(library, "nvmlDeviceGetCurrentClocksEventReasons"),
    };
    /* Older drivers have only this name, which newer ones call deprecated. */
    if (!nvml->slowing)
        nvml->slowing = dlsym(library, "nvmlDeviceGetCurrentClocksThrottleReasons");
    gboolean is_whole = init && nvml->shutdown && nvml->count && nvml->device && nvml->minor &&
                        nvml->product && nvml->memory;
    if (!is_whole)
        return NVML_ABSENT;
    return init();
}

gboolean nvml_find_device(const Nvml *nvml, unsigned index, void **device, unsigned *minor)
{
    if (nvml->device(index, device) != NVML_SUCCESS)
        return FALSE;
    return nvml->minor(*device, minor) == NVML_SUCCESS;
}
