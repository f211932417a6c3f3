/* What an attempt used of what it asked for, and what to ask for next time. */
#include "base/size.h"
#include "base/words.h"
#include "why/story.h"

/* Slurm looks at a job's memory this often. */
#define SECONDS_LEAST 5

static guint percent(double part, double whole)
{
    return whole > 0 ? (guint)MIN(part * 100 / whole + 0.5, 100) : 0;
}

static void explain_cores(const json_t *attempt, gint64 elapsed, json_t *findings,
                          GPtrArray *header)
{
    gint64 cores = object_number(attempt, "cores");
    double used =
        json_number_value(json_object_get(attempt, "cpu_seconds")) / (double)MAX(elapsed, 1);
    gint64 tasks = MAX(object_number(attempt, "tasks"), object_number(attempt, "nodes"));
    gint64 enough = (gint64)(used * 1.25 / (double)MAX(tasks, 1)) + 1;
    story_add(findings, "use", "CPU: on average %.1f of its %u core%s (%u%%).",
              MIN(used, (double)cores), (guint)cores, words_plural(cores),
              percent(used, (double)cores));
    if (elapsed >= SECONDS_LEAST && enough * tasks * 2 <= cores)
        words_add(header, "--cpus-per-task=%u", (guint)enough);
}

static void explain_memory(const json_t *attempt, const json_t *gpus, gint64 elapsed,
                           json_t *findings, GPtrArray *header)
{
    gint64 nodes = MAX(object_number(attempt, "nodes"), 1);
    gint64 asked = object_number(attempt, "megabytes") * (gint64)SIZE_MIB / nodes;
    gint64 peak = object_number(attempt, "peak") +
                  (object_number(gpus, "size") ? 0 : object_number(gpus, "peak"));
    if (object_flag(attempt, "is_out_of_memory") || object_number(gpus, "held"))
        return;
    if (elapsed <= SECONDS_LEAST || !peak) {
        story_add(findings, "use",
                  "Memory: it had %s, and was too short for its use to be measured.",
                  story_size(asked));
        return;
    }
    story_add(findings, "use", "Memory: a peak of %s of its %s%s (%u%%).", story_size(peak),
              story_size(asked), nodes > 1 ? " on a node" : "",
              percent((double)peak, (double)asked));
    if (MAX(peak * 3 / 2, (gint64)(100 * SIZE_MIB)) * 3 / 2 <= asked)
        words_add(header, "--mem=%s", story_memory_option(peak * 3 / 2));
}

static void explain_gpus(const Inquiry *inquiry, const json_t *attempt, const json_t *gpus,
                         json_t *findings, GPtrArray *header)
{
    guint count = MAX(object_number(attempt, "gpus"), object_number(attempt, "shards"));
    const char *what = object_number(attempt, "shards") ? "shared GPU" : "GPU";
    if (!object_number(gpus, "measured")) {
        story_add(findings, "use", "GPU: it had %u %s%s, whose use was not measured.", count, what,
                  words_plural(count));
        return;
    }
    /* A meter that restarted has counted each GPU twice. */
    guint unused = object_number(gpus, "gpus") == count ? object_number(gpus, "unused") : 0;
    const char *size =
        story_keep(g_strconcat(" of ", story_size(object_number(gpus, "size")), NULL));
    const char *idle = story_keep(g_strdup_printf(" %u of them never worked.", unused));
    story_add(findings, "use",
              "GPU: its %u %s%s busy %u%% of the time, with a peak of %s%s of memory%s.%s%s", count,
              what, count == 1 ? " was" : "s were",
              percent((double)object_number(gpus, "busy"), (double)object_number(gpus, "measured")),
              story_size(object_number(gpus, "peak")), object_number(gpus, "size") ? size : "",
              count > 1 ? " on one" : "", unused && count > 1 ? idle : "",
              inquiry->instance->target->stand_in ? " (These GPUs are stand-ins.)" : "");
    if (unused == count && !object_number(attempt, "shards"))
        words_add(header, "--gpus=0");
    else if (unused && unused < count)
        words_add(header, "--gpus=%u", count - unused);
}

void use_explain(const Inquiry *inquiry, const json_t *attempt, json_t *findings)
{
    gint64 elapsed = story_elapsed(inquiry, attempt);
    gint64 limit = object_number(attempt, "limit");
    g_autoptr(json_t) gpus = story_gpus(inquiry, attempt);
    g_autoptr(GPtrArray) header = words_new();
    gint64 enough = MAX(elapsed * 3 / 2, 300);
    if (enough * 3 / 2 <= limit)
        words_add(header, "--time=%s", story_time_option(enough));
    /* Slurm has a step's figures only once that has ended. */
    if (object_number(attempt, "end")) {
        explain_cores(attempt, elapsed, findings, header);
        explain_memory(attempt, gpus, elapsed, findings, header);
    }
    if (object_number(attempt, "gpus") || object_number(attempt, "shards"))
        explain_gpus(inquiry, attempt, gpus, findings, header);
    if (!header->len || !g_str_equal(object_text(attempt, "state"), "COMPLETED") ||
        object_flag(attempt, "went_wrong"))
        return;
    story_add(findings, "advice",
              "A job that asks for less starts sooner. For the same work, try:");
    for (const char *const *option = words_of(header); *option; option++)
        story_add(findings, "header", g_str_equal(*option, "--gpus=0") ? "(no GPU)" : "#SBATCH %s",
                  *option);
}
