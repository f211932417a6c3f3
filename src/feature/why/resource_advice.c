/* This file explains how much of its request an attempt used, and what to ask for next time. */
#include "feature/usage/memory_peaks.h"
#include "feature/why/endpoint_jobs.h"
#include "feature/why/explanation.h"
#include "lib/base/reader.h"
#include "lib/base/size.h"
#include "lib/base/wait.h"
#include "lib/base/words.h"
#include "lib/slurm/typed_resources.h"

/* The peak memory of a shorter job is not recorded. */
#define SECONDS_LEAST 5
/* A job's peak may take this many seconds after the job's end to reach the head. */
#define PEAK_DELAY 6
/* A GPU needs one core for the process that drives it, and one to load its data. */
#define CORES_PER_GPU 2
/* The meter takes samples, which can miss all of a shorter job's work on a GPU. */
#define GPU_SECONDS_LEAST 300

/* An Advice says what to ask for next time. Each field is 0 where the job should ask as before. */
typedef struct {
    gint64 cores_per_task;
    gint64 bytes;
    gint64 spare_gpus;
} Advice;

static guint percent(double part, double whole)
{
    return whole > 0 ? (guint)MIN(part * 100 / whole + 0.5, 100) : 0;
}

static gint64 count_tasks(const json_t *attempt)
{
    return MAX(MAX(object_number(attempt, "tasks"), object_number(attempt, "nodes")), 1);
}

static gint64 count_gpus(const json_t *attempt)
{
    gint64 count = MAX(object_number(attempt, "gpus"), object_number(attempt, "shards"));
    return count ? count : object_number(attempt, "slices");
}

static gint64 memory_per_node(const json_t *attempt)
{
    return object_number(attempt, "megabytes") * (gint64)SIZE_MIB /
           MAX(object_number(attempt, "nodes"), 1);
}

static void explain_cores(const json_t *attempt, gint64 elapsed, json_t *findings, Advice *advice)
{
    gint64 cores = object_number(attempt, "cores");
    double used =
        json_number_value(json_object_get(attempt, "cpu_seconds")) / (double)MAX(elapsed, 1);
    gint64 tasks = count_tasks(attempt);
    gint64 for_gpus = (count_gpus(attempt) * CORES_PER_GPU + tasks - 1) / tasks;
    gint64 enough = MAX((gint64)(used * 1.25 / (double)tasks) + 1, for_gpus);
    explanation_add(findings, "use", "CPU: on average %.1f of its %u core%s (%u%%).",
                    MIN(used, (double)cores), (guint)cores, words_plural(cores),
                    percent(used, (double)cores));
    if (elapsed >= SECONDS_LEAST && enough * tasks * 2 <= cores)
        advice->cores_per_task = enough;
}

gint64 resource_advice_true_peak(const WhyContext *context, const json_t *attempt)
{
    const Machine *machine = context->instance->machine;
    if (!machine->platform->has_other_users || !machine->cgroups ||
        explanation_elapsed(context, attempt) < SECONDS_LEAST)
        return 0;
    const json_t *tasks = json_object_get(attempt, "all_tasks");
    g_autoptr(json_t) runs = json_array();
    gint64 end = 0;
    for (size_t i = 0; i < MAX(json_array_size(tasks), 1); i++) {
        const json_t *task = tasks ? json_array_get(tasks, i) : attempt;
        json_array_append_new(runs, json_pack("{sI sI sI}", "job", object_number(task, "number"),
                                              "start", object_number(task, "start"), "nodes",
                                              MAX(object_number(task, "nodes"), 1)));
        end = MAX(end, object_number(task, "end"));
    }
    for (Wait wait = wait_begin(CLAMP(end + PEAK_DELAY - context->now, 0, PEAK_DELAY));
         wait_again(&wait);) {
        g_autoptr(json_t) peak = memory_peaks_of(context->instance, runs);
        if (!peak || object_flag(peak, "complete"))
            return object_number(peak, "bytes");
    }
    return 0;
}

/* Slurm's figure for memory comes from samples, which miss short peaks, so no advice rests on it
 * alone. */
static void explain_memory(const WhyContext *context, const json_t *attempt, const json_t *gpus,
                           json_t *findings, Advice *advice)
{
    if (object_flag(attempt, "is_out_of_memory") || object_number(gpus, "held"))
        return;
    gint64 asked = memory_per_node(attempt);
    const char *where = object_number(attempt, "nodes") > 1 ? " on a node" : "";
    gint64 exact = resource_advice_true_peak(context, attempt);
    /* What a GPU without memory of its own takes is not in the cgroup, and is only sampled. */
    gint64 on_gpu = object_number(gpus, "size") ? 0 : object_number(gpus, "peak");
    gint64 peak = MAX(exact, object_number(attempt, "peak")) + on_gpu;
    if (exact && !on_gpu) {
        explanation_add(findings, "use",
                        "Memory: a peak of %s of its %s%s (%u%%), with cached files.",
                        explanation_size(peak), explanation_size(asked), where,
                        percent((double)peak, (double)asked));
        if (MAX(peak * 3 / 2, (gint64)(100 * SIZE_MIB)) * 3 / 2 <= asked)
            advice->bytes = peak * 3 / 2;
    } else if (peak && explanation_elapsed(context, attempt) > SECONDS_LEAST) {
        explanation_add(
            findings, "use",
            "Memory: at least %s of its %s%s. That is from samples, so its peak is not known.",
            explanation_size(peak), explanation_size(asked), where);
    } else {
        explanation_add(findings, "use",
                        "Memory: it had %s, and was too short for its use to be measured.",
                        explanation_size(asked));
    }
}

static void explain_gpus(const WhyContext *context, const json_t *attempt, const json_t *gpus,
                         json_t *findings, Advice *advice)
{
    guint count = count_gpus(attempt);
    const char *what = object_number(attempt, "shards") ? "shared GPU" : "GPU";
    if (object_number(attempt, "slices") && !object_number(attempt, "gpus"))
        what = "MIG slice";
    if (!object_number(gpus, "measured")) {
        explanation_add(findings, "use", "GPU: it had %u %s%s, whose use was not measured.", count,
                        what, words_plural(count));
        return;
    }
    /* A meter that restarted has counted each GPU twice. */
    guint unused = object_number(gpus, "gpus") == count ? object_number(gpus, "unused") : 0;
    const char *size =
        explanation_keep(g_strconcat(" of ", explanation_size(object_number(gpus, "size")), NULL));
    const char *idle = explanation_keep(g_strdup_printf(" %u of them never worked.", unused));
    explanation_add(
        findings, "use",
        "GPU: its %u %s%s busy %u%% of the time, with a peak of %s%s of memory%s.%s%s", count, what,
        count == 1 ? " was" : "s were",
        percent((double)object_number(gpus, "busy"), (double)object_number(gpus, "measured")),
        explanation_size(object_number(gpus, "peak")), object_number(gpus, "size") ? size : "",
        count > 1 ? " on one" : "", unused && count > 1 ? idle : "",
        context->instance->machine->platform->gpu_remark);
    /* Where other GPUs were busy for half of the time, the samples have not missed the work. */
    gboolean saw_work = unused < count && object_number(gpus, "busy") * 2 * count >=
                                              object_number(gpus, "measured") * (count - unused);
    if (!object_number(attempt, "shards") &&
        (saw_work || explanation_elapsed(context, attempt) >= GPU_SECONDS_LEAST))
        advice->spare_gpus = unused;
}

/* Returns how much longer, at most, the job takes with the fewer cores of ADVICE. */
static gint64 added_seconds(const json_t *attempt, const Advice *advice)
{
    if (!advice->cores_per_task)
        return 0;
    return (gint64)(json_number_value(json_object_get(attempt, "cpu_seconds")) /
                    (double)(advice->cores_per_task * count_tasks(attempt)));
}

static void write_gpus(const WhyContext *context, const json_t *attempt, guint count,
                       GPtrArray *options)
{
    g_autoptr(json_t) record = typed_resources_of_record(context->env, object_text(attempt, "id"));
    const char *type = typed_resources_only_type(json_object_get(record, "named"));
    if (type && count)
        words_add(options, "--gpus=%s:%u", type, count);
    else
        words_add(options, "--gpus=%u", count);
}

static GPtrArray *write_options(const WhyContext *context, const json_t *attempt, gint64 elapsed,
                                Advice advice)
{
    GPtrArray *options = words_new();
    gint64 limit = object_number(attempt, "limit");
    if (limit && elapsed + added_seconds(attempt, &advice) > limit)
        advice.cores_per_task = 0;
    gint64 enough = MAX((elapsed + added_seconds(attempt, &advice)) * 3 / 2, 300);
    if (enough * 3 / 2 <= limit)
        words_add(options, "--time=%s", explanation_time_option(enough));
    /* The default cores depend on the GPUs, and the default memory depends on both. So any value
     * that must not shrink with them is written out. */
    if (!advice.cores_per_task && advice.spare_gpus)
        advice.cores_per_task = MAX(object_number(attempt, "cores") / count_tasks(attempt), 1);
    if (advice.cores_per_task)
        words_add(options, "--cpus-per-task=%u", (guint)advice.cores_per_task);
    if (advice.bytes)
        words_add(options, "--mem=%s", explanation_memory_option(advice.bytes));
    else if (advice.cores_per_task)
        words_add(options, "--mem=%uM", (guint)(memory_per_node(attempt) / (gint64)SIZE_MIB));
    if (advice.spare_gpus)
        write_gpus(context, attempt, count_gpus(attempt) - advice.spare_gpus, options);
    return options;
}

void resource_advice_explain(const WhyContext *context, const json_t *attempt, json_t *findings)
{
    gint64 elapsed = explanation_elapsed(context, attempt);
    g_autoptr(json_t) gpus = explanation_gpus(context, attempt);
    Advice advice = {0};
    /* Slurm has a step's figures only once the step has ended. */
    if (object_number(attempt, "end")) {
        explain_cores(attempt, elapsed, findings, &advice);
        explain_memory(context, attempt, gpus, findings, &advice);
    }
    if (count_gpus(attempt))
        explain_gpus(context, attempt, gpus, findings, &advice);
    if (count_gpus(attempt) && !object_number(attempt, "end") &&
        !json_object_get(attempt, "all_tasks"))
        explanation_add(findings, "note",
                        READER_TEXT("'tarn gpus --job %s' plots its use over time.",
                                    "The charts show its use over time."),
                        object_text(attempt, "id"));
    /* The GPUs' figures are those of one task, and others may have needed more. */
    if (json_object_get(attempt, "all_tasks"))
        advice.spare_gpus = 0;
    g_autoptr(GPtrArray) options = write_options(context, attempt, elapsed, advice);
    if (!options->len || !g_str_equal(object_text(attempt, "state"), "COMPLETED") ||
        object_flag(attempt, "went_wrong") || endpoint_jobs_has(attempt))
        return;
    explanation_add(findings, "advice",
                    READER_ENDING("A job that asks for less starts sooner. For the same work, try",
                                  ":", " these lines in its script:"));
    for (const char *const *option = words_of(options); *option; option++)
        explanation_add(findings, "header",
                        g_str_equal(*option, "--gpus=0") ? "(no GPU)" : "#SBATCH %s", *option);
    explanation_offer_options(findings, explanation_keep(words_join(options, " ")));
}
