#include "feature/why/smaller_request.h"

#include "lib/base/reader.h"
#include "lib/base/words.h"
#include "lib/slurm/typed_resources.h"

/* Backfill plans in steps of five minutes. */
#define SPARE_SECONDS 300

static const json_t *find_roomiest(const json_t *nodes, const char *gpus)
{
    const json_t *best = NULL;
    for (size_t i = 0; i < json_array_size(nodes); i++) {
        const json_t *node = json_array_get(nodes, i);
        gint64 lead = gpus ? object_number(node, gpus) - object_number(best, gpus) : 0;
        if (object_number(node, "cores") > 0 && object_number(node, "megabytes") > 0 &&
            (!gpus || object_number(node, gpus) > 0) &&
            (!best || lead > 0 ||
             (!lead && object_number(node, "cores") > object_number(best, "cores"))))
            best = node;
    }
    return best;
}

/* Returns the key under which JOB counts its GPUs, or NULL if it has none. */
static const char *find_gpu_key(const json_t *job)
{
    for (const char *const *key = WORDS("gpus", "shards", "slices"); *key; key++)
        if (object_number(job, *key))
            return *key;
    return NULL;
}

/* Adds each change both to OPTIONS, for sbatch, and to AMOUNTS, in words. */
static void list_changes(const json_t *job, const json_t *node, gint64 seconds, GPtrArray *options,
                         GPtrArray *amounts)
{
    const char *gpus = find_gpu_key(job);
    const char *type = typed_resources_only_type(json_object_get(job, "types"));
    gint64 count = MAX(object_number(job, "nodes"), 1);
    if (count > 1) {
        words_add(options, "--nodes=1");
        words_add(amounts, "one node");
    }
    guint free_gpus = gpus ? (guint)object_number(node, gpus) : 0;
    if (gpus && free_gpus < object_number(job, gpus) / count) {
        words_add(options, "--gres=gpu:%s%s%u", type ? type : "", type ? ":" : "", free_gpus);
        words_add(amounts, "%u GPU%s", free_gpus, words_plural(free_gpus));
    }
    guint cores = (guint)object_number(node, "cores");
    if (cores < object_number(job, "cores") / count) {
        words_add(options, "--ntasks=1 --cpus-per-task=%u", cores);
        words_add(amounts, "%u core%s", cores, words_plural(cores));
    }
    gint64 megabytes = object_number(node, "megabytes");
    if (megabytes < object_number(job, "megabytes") / count) {
        gboolean is_large = megabytes >= 1024;
        guint size = (guint)(is_large ? megabytes / 1024 : megabytes);
        words_add(options, "--mem=%u%c", size, is_large ? 'G' : 'M');
        words_add(amounts, "%u %cB of memory", size, is_large ? 'G' : 'M');
    }
    if (seconds < object_number(job, "limit")) {
        gint64 limit = seconds - seconds % (seconds > 3600 ? 600 : 60);
        words_add(options, "--time=%s", explanation_clock(limit));
        words_add(amounts, "a time limit of %s", explanation_duration(limit));
    }
}

void smaller_request_suggest(const WhyContext *context, const json_t *job, const json_t *nodes,
                             gint64 window, gboolean is_booked, json_t *findings)
{
    const json_t *node = find_roomiest(nodes, find_gpu_key(job));
    gint64 seconds = window == G_MAXINT64 ? G_MAXINT64 : window - context->now - SPARE_SECONDS;
    /* Slurm shows booked GPUs and cores as free. */
    if (node && is_booked)
        return;
    if (!node || seconds < 60) {
        explanation_add(findings, "smaller", "No smaller request would start now: %s.",
                        node ? "what is free will be wanted within minutes"
                             : "nothing that it needs is free");
        return;
    }
    g_autoptr(GPtrArray) options = words_new();
    g_autoptr(GPtrArray) amounts = words_new();
    list_changes(job, node, seconds, options, amounts);
    if (!options->len)
        return;
    g_autofree char *typed = words_join(options, " ");
    g_autofree char *spoken = words_join(amounts, " and ");
    explanation_add(findings, "smaller",
                    READER_ENDING("It could start now, on %s, with", ": %s", " %s."),
                    object_text(node, "name"), reader_is_in_portal() ? spoken : typed);
    explanation_offer_options(findings, typed);
}
