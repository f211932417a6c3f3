/* tarn-gpu-probe asks the NVIDIA driver about this machine's GPUs, and prints JSON. A sick GPU can
 * hang or crash its caller, so the health checks run this as a process of its own. */
#include "lib/base/json_objects.h"
#include "lib/base/program.h"
#include "lib/base/words.h"
#include "lib/gpu/cuda.h"
#include "lib/gpu/gpu_checks.h"
#include "lib/gpu/inventory.h"
#include "lib/gpu/mig_slicer.h"
#include "lib/gpu/readings.h"
#include "lib/service/daemon.h"

static json_t *describe_cuda(void)
{
    CudaSupport support = cuda_probe();
    return json_pack("{si si}", "driver", support.driver, "capability", support.capability);
}

static json_t *describe_devices(gboolean persists)
{
    int status = 0;
    g_autoptr(GPtrArray) devices = gpu_inventory_ask_driver(persists, &status);
    return json_pack("{si so*}", "status", status, "devices",
                     devices ? gpu_devices_to_json(devices) : NULL);
}

/* LIST has a profile for each slice, with commas between. */
static void slice(const char *uuid, const char *list, gboolean may_destroy, GPtrArray *faults)
{
    g_autoptr(GPtrArray) profiles = words_split(list, ",");
    mig_slicer_run(uuid, words_of(profiles), may_destroy, faults);
}

/* Returns NULL if ARGV is no command. */
static json_t *run_command(char **argv)
{
    if (daemon_is_command(argv, "cuda", 0))
        return describe_cuda();
    if (daemon_is_command(argv, "devices", 0))
        return describe_devices(FALSE);
    if (daemon_is_command(argv, "readings", 0))
        return gpu_readings_ask_driver();
    if (daemon_is_command(argv, "persist", 0))
        return describe_devices(TRUE);
    g_autoptr(GPtrArray) faults = faults_new();
    if (daemon_is_command(argv, "check", 1))
        gpu_check(g_ascii_strtoull(argv[2], NULL, 10), FALSE, faults);
    else if (daemon_is_command(argv, "check-stand-ins", 1))
        gpu_check(g_ascii_strtoull(argv[2], NULL, 10), TRUE, faults);
    else if (daemon_is_command(argv, "strays", 0))
        gpu_find_strays(faults);
    else if (daemon_is_command(argv, "slice", 2))
        slice(argv[2], argv[3], TRUE, faults);
    else if (daemon_is_command(argv, "restore-slices", 2))
        slice(argv[2], argv[3], FALSE, faults);
    else
        return NULL;
    return faults_to_json(faults);
}

int main(G_GNUC_UNUSED int argc, char **argv)
{
    program_start();
    g_autoptr(json_t) report = run_command(argv);
    if (!report)
        return daemon_usage("tarn-gpu-probe (devices | persist | check GPU_COUNT | "
                            "check-stand-ins GPU_COUNT | strays | cuda | readings | "
                            "slice UUID PROFILES | restore-slices UUID PROFILES)");
    json_dumpf(report, stdout, JSON_INDENT(2));
    return daemon_finish(NULL, NULL);
}
