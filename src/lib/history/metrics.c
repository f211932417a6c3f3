#include "lib/history/metrics.h"

#define KIB 1024.0
#define MIB (1024.0 * 1024.0)

/* clang-format off */
#define SPACE {{"used", METRIC_AMOUNT, MIB, NULL}, {"size", METRIC_AMOUNT, MIB, NULL}, \
               {"free", METRIC_AMOUNT, MIB, NULL}}

static const MetricKind kinds[] = {
    {"gpu", 11, {{"busy", METRIC_SHARE, 1, NULL},
                 {"memory", METRIC_AMOUNT, MIB, NULL},
                 {"memory_size", METRIC_AMOUNT, MIB, NULL},
                 {"power", METRIC_AMOUNT, 1, NULL},
                 {"temperature", METRIC_SHARE, 1, NULL},
                 {"temperature_peak", METRIC_PEAK, 1, "temperature"},
                 {"throttled", METRIC_SHARE, 1, NULL},
                 {"capped", METRIC_SHARE, 1, NULL},
                 {"corrected", METRIC_COUNT, 1, NULL},
                 {"uncorrected", METRIC_COUNT, 1, NULL},
                 {"xids", METRIC_COUNT, 1, NULL}}},
    {"gpu_type", 5, {{"gpu_seconds", METRIC_COUNT, 1, NULL},
                     {"energy", METRIC_COUNT, 1, NULL},
                     {"powered", METRIC_COUNT, 1, NULL},
                     {"busy_seconds", METRIC_COUNT, 0.01, NULL},
                     {"rated", METRIC_COUNT, 1, NULL}}},
    {"node", 7, {{"cpu", METRIC_SHARE, 1, NULL},
                 {"memory", METRIC_AMOUNT, MIB, NULL},
                 {"memory_size", METRIC_AMOUNT, MIB, NULL},
                 {"disk_read", METRIC_AMOUNT, KIB, NULL},
                 {"disk_written", METRIC_AMOUNT, KIB, NULL},
                 {"received", METRIC_AMOUNT, KIB, NULL},
                 {"sent", METRIC_AMOUNT, KIB, NULL}}},
    {"disk", 3, SPACE},
    {"area", 3, SPACE},
    {"cluster", 7, {{"running", METRIC_AMOUNT, 1, NULL},
                    {"waiting", METRIC_AMOUNT, 1, NULL},
                    {"wait_mean", METRIC_SHARE, 1, NULL},
                    {"wait_longest", METRIC_PEAK, 1, NULL},
                    {"gpus", METRIC_AMOUNT, 1, NULL},
                    {"gpus_allocated", METRIC_AMOUNT, 1, NULL},
                    {"gpus_out", METRIC_AMOUNT, 1, NULL}}},
};
/* clang-format on */

const MetricKind *metrics_find_kind(const char *name)
{
    for (guint i = 0; i < G_N_ELEMENTS(kinds); i++)
        if (g_str_equal(kinds[i].name, name))
            return &kinds[i];
    return NULL;
}
