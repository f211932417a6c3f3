/* A stand-in for NVIDIA's library: two GPUs whose minor numbers are not their indices. */
#include <stdio.h>
#include <stdlib.h>

static unsigned minors[] = {3, 1};

int nvmlInit_v2(void)
{
    return 0;
}

int nvmlShutdown(void)
{
    return 0;
}

int nvmlDeviceGetCount_v2(unsigned *count)
{
    *count = 2;
    return 0;
}

int nvmlDeviceGetHandleByIndex_v2(unsigned index, void **device)
{
    *device = &minors[index];
    return 0;
}

int nvmlDeviceGetMinorNumber(void *device, unsigned *minor)
{
    *minor = *(unsigned *)device;
    return 0;
}

int nvmlDeviceGetName(void *device, char *name, unsigned length)
{
    snprintf(name, length, "%s", getenv("STAND_IN_PRODUCT"));
    return device == NULL;
}

int nvmlDeviceGetMemoryInfo(void *device, unsigned long long *memory)
{
    const int not_supported = 3;
    memory[0] = 81559ULL << 20;
    return getenv("STAND_IN_UNIFIED") || !device ? not_supported : 0;
}
