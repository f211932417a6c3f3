/* This module loads the part of NVIDIA's management library (NVML) that tarn uses. It is private to
 * this folder. */
#pragma once

#include <glib.h>

/* These values are from NVIDIA's nvml.h, except for NVML_ABSENT. */
enum {
    NVML_ABSENT = -1,
    NVML_SUCCESS = 0,
    NVML_NOT_SUPPORTED = 3,
    NVML_NOT_FOUND = 6,
    NVML_DRIVER_NOT_LOADED = 9,
    NVML_VERSION_MISMATCH = 18,
};

enum {
    NVML_ECC_CORRECTED = 0,
    NVML_ECC_UNCORRECTED = 1,
    NVML_ECC_SINCE_LOAD = 0,
    NVML_CORE_SENSOR = 0,
    NVML_SLOWDOWN_THRESHOLD = 1,
    NVML_PROCESSOR_CLOCK = 1,
    NVML_MEMORY_CLOCK = 2,
};

/* These bits are among the reasons for a lower clock. */
enum {
    NVML_SLOWED_IDLE = 0x1,
    NVML_SLOWED_BY_POWER_LIMIT = 0x4,
    NVML_SLOWED_BY_HARDWARE = 0x8,
    NVML_SLOWED_HOT = 0x20,
    NVML_SLOWED_OVERHEATED = 0x40,
    NVML_SLOWED_BY_POWER_BRAKE = 0x80,
};

#define NVML_UUID_SIZE 96
#define NVML_FABRIC_READY 3

typedef struct {
    char legacy_bus_id[16];
    unsigned domain, bus, device, product_id, subsystem_id;
    char bus_id[32];
} NvmlPci;

typedef struct {
    unsigned char cluster[16];
    int status; /* of the registration with Fabric Manager, once the state is NVML_FABRIC_READY */
    unsigned clique;
    unsigned char state; /* 0 if the GPU has no fabric */
} NvmlFabric;

typedef struct {
    unsigned long long total, free, used;
} NvmlMemory;

typedef struct {
    unsigned pid;
    unsigned long long memory;
    unsigned gpu_instance, compute_instance;
} NvmlProcess;

typedef struct {
    unsigned gpu, memory; /* percent */
} NvmlRates;

typedef struct {
    unsigned pid;
    unsigned long long time; /* microseconds since the epoch */
    unsigned gpu, memory, encoder, decoder;
} NvmlProcessRates;

typedef struct {
    void *library; /* for dlsym() */
    int (*shutdown)(void);
    int (*count)(unsigned *count);
    int (*device)(unsigned index, void **device);
    int (*minor)(void *device, unsigned *minor);
    int (*product)(void *device, char *name, unsigned length);
    int (*memory)(void *device, NvmlMemory *memory);
    /* An old driver lacks these. */
    int (*cuda_version)(int *version);
    int (*capability)(void *device, int *major, int *minor);
    int (*ecc_errors)(void *device, int type, int counter, unsigned long long *count);
    int (*remapped_rows)(void *device, unsigned *corrected, unsigned *uncorrected,
                         unsigned *pending, unsigned *failed);
    int (*processes)(void *device, unsigned *count, NvmlProcess *processes);
    int (*graphics_processes)(void *device, unsigned *count, NvmlProcess *processes);
    int (*rates)(void *device, NvmlRates *rates);
    int (*process_rates)(void *device, NvmlProcessRates *samples, unsigned *count,
                         unsigned long long since);
    int (*uuid)(void *device, char *uuid, unsigned length);
    int (*pci)(void *device, NvmlPci *pci);
    int (*display_active)(void *device, int *is_active);
    int (*persistence)(void *device, int *is_on);
    int (*set_persistence)(void *device, int is_on);
    int (*fabric)(void *device, NvmlFabric *fabric);
    int (*power)(void *device, unsigned *milliwatts);
    int (*power_limit)(void *device, unsigned *milliwatts);
    int (*energy)(void *device, unsigned long long *millijoules);
    int (*temperature)(void *device, int sensor, unsigned *celsius);
    int (*temperature_limit)(void *device, int threshold, unsigned *celsius);
    int (*clock)(void *device, int clock, unsigned *megahertz);
    int (*slowing)(void *device, unsigned long long *reasons);
} Nvml;

/* Loads and initialises the library. After NVML_SUCCESS, the caller must call shutdown(). */
int nvml_open(Nvml *nvml);

/* Gets the handle of the GPU at INDEX, and the number of its /dev/nvidiaN. Returns FALSE if the GPU
 * does not answer. */
gboolean nvml_find_device(const Nvml *nvml, unsigned index, void **device, unsigned *minor);
