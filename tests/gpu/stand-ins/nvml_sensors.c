/* Stand-ins for NVML's sensors, to be built into one library with tests/e2e/nvml_stand_in.c. The
 * file /run/cuda/throttle-MINOR, or that in $STAND_IN_CUDA_DIR, holds a GPU's reasons for
 * throttling as a number. Without it the GPU is only at its power limit, as a sound one is under
 * load. */
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#define POWER_LIMIT 0x4
#define UNUSED __attribute__((unused))

int nvmlDeviceGetMinorNumber(void *device, unsigned *minor);

static unsigned long long read_reasons(void *device)
{
    const char *directory = getenv("STAND_IN_CUDA_DIR");
    char text[PATH_MAX];
    unsigned minor = 0;
    nvmlDeviceGetMinorNumber(device, &minor);
    snprintf(text, sizeof text, "%s/throttle-%u", directory ? directory : "/run/cuda", minor);
    FILE *file = fopen(text, "r");
    if (!file)
        return POWER_LIMIT;
    unsigned long long reasons = fgets(text, sizeof text, file) ? strtoull(text, NULL, 0) : 0;
    fclose(file);
    return reasons;
}

int nvmlDeviceGetCurrentClocksThrottleReasons(void *device, unsigned long long *reasons)
{
    *reasons = read_reasons(device);
    return 0;
}

int nvmlDeviceGetTemperature(void *device, int sensor, unsigned *celsius)
{
    *celsius = read_reasons(device) == POWER_LIMIT ? 60 : 91;
    return sensor != 0;
}

int nvmlDeviceGetClockInfo(void *device, int clock, unsigned *megahertz)
{
    *megahertz = read_reasons(device) == POWER_LIMIT ? 1980 : 345;
    return clock != 1;
}

int nvmlDeviceGetTemperatureThreshold(UNUSED void *device, int threshold, unsigned *celsius)
{
    *celsius = 89;
    return threshold != 1;
}

int nvmlDeviceGetPowerUsage(UNUSED void *device, unsigned *milliwatts)
{
    *milliwatts = 249600;
    return 0;
}

int nvmlDeviceGetEnforcedPowerLimit(UNUSED void *device, unsigned *milliwatts)
{
    *milliwatts = 700000;
    return 0;
}

/* The GPU has always drawn 250 W. */
int nvmlDeviceGetTotalEnergyConsumption(UNUSED void *device, unsigned long long *millijoules)
{
    struct timespec up;
    clock_gettime(CLOCK_BOOTTIME, &up);
    *millijoules = 250 * (up.tv_sec * 1000ULL + up.tv_nsec / 1000000);
    return 0;
}
