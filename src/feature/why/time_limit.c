#include "feature/why/time_limit.h"

#include "lib/base/duration.h"
#include "lib/base/reader.h"

/* A job is idle if it used less than this share of one core. */
#define IDLE_SHARE 0.05
/* A short job that only loaded its libraries is idle too. That may take this many seconds of a
 * core, but no more than this share of the job's time. */
#define START_SECONDS 30.0
#define START_SHARE 0.25
/* Its GPUs count as idle if none has worked for the last half of its time, or for this long. */
#define GPU_IDLE_SECONDS ((gint64)DURATION_HOUR)

static void advise_more_time(const WhyContext *context, const json_t *attempt, json_t *findings)
{
    const Partition *own = explanation_partition(context->site, attempt);
    gint64 limit = object_number(attempt, "limit");
    gint64 most = own ? (gint64)own->max_time.value : G_MAXINT32;
    for (guint i = 0; own && own->kind == PARTITION_BY_TIME && i < context->site->partitions->len;
         i++) {
        const Partition *other = context->site->partitions->pdata[i];
        if (other->kind == PARTITION_BY_TIME || other->is_default)
            most = MAX(most, (gint64)other->max_time.value);
    }
    if (limit >= most) {
        explanation_add(
            findings, "timeout",
            "It reached its time limit of %s, the most that %s allows. Save checkpoints, "
            "and go on in another job.",
            explanation_duration(limit), object_text(attempt, "partition"));
        return;
    }
    gint64 more =
        2 * limit + 3600 < most ? explanation_round_time(2 * limit) : MIN(2 * limit, most);
    const char *option = explanation_keep(g_strconcat("--time=", explanation_clock(more), NULL));
    explanation_add(
        findings, "timeout",
        "It reached its time limit of %s. Ask for more, such as %s, or save checkpoints.",
        explanation_duration(limit), reader_is_in_portal() ? explanation_duration(more) : option);
    explanation_offer_options(findings, option);
}

/* Returns what shows that ATTEMPT sat idle, or NULL if it was at work. */
static const char *find_idleness(const WhyContext *context, const json_t *attempt)
{
    g_autoptr(json_t) gpus = explanation_gpus(context, attempt);
    gint64 elapsed = explanation_elapsed(context, attempt);
    gint64 gpus_idle = object_number(gpus, "measured") ? object_number(gpus, "idle") : 0;
    if (gpus_idle && gpus_idle >= MIN(elapsed / 2, GPU_IDLE_SECONDS))
        return explanation_keep(g_strdup_printf("its GPUs sat idle for the last %s",
                                                explanation_duration(MIN(gpus_idle, elapsed))));
    if (object_number(gpus, "busy") * 2 > object_number(gpus, "measured"))
        return NULL;
    double used = json_number_value(json_object_get(attempt, "cpu_seconds"));
    if (used >=
        MAX(IDLE_SHARE * (double)elapsed, MIN(START_SECONDS, START_SHARE * (double)elapsed)))
        return NULL;
    return explanation_keep(g_strdup_printf("it sat idle: it used %s of CPU time in all",
                                            explanation_duration((gint64)(used + 0.5))));
}

void time_limit_explain(const WhyContext *context, const json_t *attempt,
                        const OutputReport *report, json_t *findings)
{
    const char *limit = explanation_duration(object_number(attempt, "limit"));
    const char *idleness = find_idleness(context, attempt);
    const char *next = object_flag(attempt, "is_batch")
                           ? " Find out what it waited for before you run it again."
                           : "";
    if (report->has_lost_task)
        explanation_add(findings, "lost-task",
                        "It reached its time limit of %s, but it had lost a task before that.",
                        limit);
    else if (idleness)
        explanation_add(findings, "idle", "It reached its time limit of %s, but %s.%s", limit,
                        idleness, report->ends_in_failure ? "" : next);
    else if (report->ends_in_failure)
        explanation_add(findings, "stalled",
                        "It reached its time limit of %s, but its output stops at a failure, so "
                        "the rest of it was probably waiting.",
                        limit);
    else
        advise_more_time(context, attempt, findings);
}
