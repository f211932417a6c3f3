#include "feature/alerts/gpu_conditions.h"

#include "feature/history/history.h"
#include "lib/base/datetime.h"
#include "lib/base/duration.h"
#include "lib/base/text.h"

/* A condition is raised on the last few minutes, of which most must have been measured. It is
 * cleared on a longer time, so that the pause between two jobs does not end it. */
#define RECENT_MINUTES 3
#define MEASURED_LEAST 120
#define CALM_MINUTES 15
/* Before the recent minutes, the calm ones are judged in this many periods of the same length. */
#define CALM_PERIODS (CALM_MINUTES / RECENT_MINUTES)

/* A GPU is hot this near to the temperature at which it slows down. */
#define DEGREES_BELOW_LIMIT 5
#define USUAL_HOT_DEGREES 85
#define COOLED_DEGREES 5
#define THROTTLED_PERCENT 25
#define CALM_PERCENT 1
#define ERRORS_PER_DAY 100
#define CALM_ERRORS_PER_DAY 10

typedef struct {
    json_t *conditions;
    const char *node;
    const char *index;
    const char *subject;
    const json_t *periods; /* of history_totals(): the day before, the calm ones, the recent one */
    const json_t *recent;
    const char *time; /* at which that ends */
} Gpu;

static double figure_of(const json_t *period, const char *key)
{
    return json_number_value(json_object_get(period, key));
}

static gboolean is_measured(const json_t *period, const char *key)
{
    return figure_of(period, "covered") >= MEASURED_LEAST &&
           json_is_number(json_object_get(period, key));
}

static gboolean has_stayed_below(const Gpu *gpu, const char *key, double bound)
{
    for (size_t i = 1; i < json_array_size(gpu->periods); i++) {
        const json_t *period = json_array_get(gpu->periods, i);
        if (!is_measured(period, key) || figure_of(period, key) >= bound)
            return FALSE;
    }
    return TRUE;
}

static double sum_day(const Gpu *gpu, const char *key)
{
    double sum = 0;
    for (size_t i = 0; i < json_array_size(gpu->periods); i++)
        sum += figure_of(json_array_get(gpu->periods, i), key);
    return sum;
}

/* Takes ownership of FAULT. It and OVER continue a sentence that starts with the GPU. */
static void raise_for(const Gpu *gpu, const char *kind, char *fault, const char *remedy,
                      const char *over)
{
    g_autofree char *owned = fault;
    g_autofree char *text = g_strjoin(" ", gpu->subject, owned, NULL);
    g_autofree char *news = g_strjoin(" ", gpu->subject, over, NULL);
    conditions_raise(gpu->conditions, (ConditionKey){kind, gpu->node, gpu->index}, text, remedy,
                     news);
}

static void clear_for(const Gpu *gpu, const char *kind)
{
    conditions_clear(gpu->conditions, (ConditionKey){kind, gpu->node, gpu->index});
}

static double find_hot_degrees(const Gpu *gpu, const json_t *latest)
{
    const json_t *node = json_object_get(json_object_get(latest, "nodes"), gpu->node);
    const json_t *gpus = json_object_get(node, "gpus");
    for (size_t i = 0; i < json_array_size(gpus); i++) {
        const json_t *each = json_array_get(gpus, i);
        if (object_number(each, "index") == text_number(gpu->index) &&
            figure_of(each, "temperature_limit") > 0)
            return figure_of(each, "temperature_limit") - DEGREES_BELOW_LIMIT;
    }
    return USUAL_HOT_DEGREES;
}

static void judge_heat(const Gpu *gpu, double hot)
{
    if (!is_measured(gpu->recent, "temperature"))
        return;
    double degrees = figure_of(gpu->recent, "temperature");
    if (degrees >= hot)
        raise_for(gpu, "gpu-hot",
                  g_strdup_printf("is hot: %.0f C in the %d minutes to %s", degrees, RECENT_MINUTES,
                                  gpu->time),
                  "check its fans, the machine's air flow and the room's cooling",
                  "has cooled down");
    else if (has_stayed_below(gpu, "temperature", hot - COOLED_DEGREES))
        clear_for(gpu, "gpu-hot");
}

static void judge_throttling(const Gpu *gpu)
{
    if (!is_measured(gpu->recent, "throttled"))
        return;
    double percent = figure_of(gpu->recent, "throttled");
    if (percent >= THROTTLED_PERCENT)
        raise_for(gpu, "gpu-throttled",
                  g_strdup_printf("is throttled: heat or its power supply slowed it for %.0f%% of "
                                  "the %d minutes to %s",
                                  percent, RECENT_MINUTES, gpu->time),
                  "check its cooling and its power cables; 'nvidia-smi -q -d PERFORMANCE' names "
                  "the cause",
                  "is no longer throttled");
    else if (has_stayed_below(gpu, "throttled", CALM_PERCENT))
        clear_for(gpu, "gpu-throttled");
}

/* An uncorrected error takes the GPU out of service, which has an alert of its own. */
static void judge_errors(const Gpu *gpu)
{
    double errors = sum_day(gpu, "corrected");
    if (errors >= ERRORS_PER_DAY)
        raise_for(
            gpu, "gpu-errors",
            g_strdup_printf("is gathering errors: its memory has had %.0f corrected ones in a day",
                            errors),
            "its results are still right; run 'tarn node test', and plan to replace it if this "
            "goes on",
            "is no longer gathering errors");
    else if (errors < CALM_ERRORS_PER_DAY && figure_of(gpu->recent, "covered") >= MEASURED_LEAST)
        clear_for(gpu, "gpu-errors");
}

/* Returns TRUE if the GPU has not been sampled for a day, although its node reports. */
static gboolean is_gone(const Gpu *gpu, const json_t *latest)
{
    const json_t *node = json_object_get(json_object_get(latest, "nodes"), gpu->node);
    return sum_day(gpu, "covered") <= 0 && node && !object_flag(node, "stale");
}

void gpu_conditions_judge(const Instance *instance, json_t *conditions, gint64 now)
{
    /* The minute that has begun has its samples only in part. */
    gint64 minute = now - now % 60;
    gint64 hour = now - now % 3600;
    g_autoptr(json_t) edges = json_pack("[I]", hour - (gint64)DURATION_DAY);
    for (gint64 i = CALM_PERIODS + 1; i > 0; i--)
        json_array_append_new(edges, json_integer(minute - i * RECENT_MINUTES * 60));
    json_array_append_new(edges, json_integer(minute + 60));
    g_autofree char *time = datetime_format(now);
    g_autoptr(json_t) totals = history_totals(instance, "gpu", edges, NULL);
    g_autoptr(json_t) latest = totals ? history_latest(instance, NULL) : NULL;
    for (size_t i = 0; latest && i < json_array_size(totals); i++) {
        const json_t *each = json_array_get(totals, i);
        const json_t *periods = json_object_get(each, "periods");
        const char *node = object_text(each, "node");
        g_autofree char *subject =
            g_strdup_printf("GPU %s of %s%s", object_text(each, "name"), node,
                            object_flag(each, "stand_in") ? " (a stand-in)" : "");
        const Gpu gpu = {conditions, node,    object_text(each, "name"),
                         subject,    periods, json_array_get(periods, CALM_PERIODS + 1),
                         time};
        if (is_gone(&gpu, latest))
            for (const char *const *kind = WORDS("gpu-hot", "gpu-throttled", "gpu-errors"); *kind;
                 kind++)
                clear_for(&gpu, *kind);
        judge_heat(&gpu, find_hot_degrees(&gpu, latest));
        judge_throttling(&gpu);
        judge_errors(&gpu);
    }
}
