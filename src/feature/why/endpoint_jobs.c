#include "feature/why/endpoint_jobs.h"

#include "feature/endpoints/endpoint_names.h"
#include "lib/base/reader.h"
#include "lib/base/text.h"
#include "lib/slurm/job_lookup.h"

#define LOG_PATTERN "/" ENDPOINT_HOME "/[^/]+/" ENDPOINT_NAME_PATTERN "/[^/]+\\.log\\z"

gboolean endpoint_jobs_has(const json_t *attempt)
{
    return text_matches(object_text(attempt, "output"), LOG_PATTERN);
}

/* The usual words for these endings would blame the owner, or ask them to submit the job again. */
static void reword_endings(json_t *findings)
{
    for (size_t i = 0; i < json_array_size(findings); i++) {
        json_t *finding = json_array_get(findings, i);
        if (g_str_equal(object_text(finding, "kind"), "preempted"))
            json_object_set_new(finding, "text",
                                json_string("It was preempted: another job needed its place."));
        if (g_str_equal(object_text(finding, "kind"), "cancelled"))
            json_object_set_new(
                finding, "text",
                json_sprintf("%s tarn also cancels an endpoint's job in its owner's name, when the "
                             "endpoint is idle or stopped, or needs another node.",
                             object_text(finding, "text")));
    }
}

void endpoint_jobs_explain(const WhyContext *context, const json_t *attempt, json_t *findings)
{
    /* Only the controller knows where a job that has not ended writes. */
    g_autoptr(json_t) live = NULL;
    if (!*object_text(attempt, "output") &&
        g_str_has_prefix(object_text(attempt, "name"), "serve-"))
        live = lookup_live(context->env, object_text(attempt, "id"), NULL);
    const char *output = object_text(live ? json_array_get(live, 0) : attempt, "output");
    if (!text_matches(output, LOG_PATTERN))
        return;
    reword_endings(findings);
    g_autofree char *directory = g_path_get_dirname(output);
    g_autofree char *name = g_path_get_basename(directory);
    explanation_add(
        findings, "endpoint",
        READER_ENDING("It is a job of the endpoint %s, which gets its next job by itself.",
                      " 'tarn serve show %s' has its state, and 'tarn serve stop %s' ends it.", ""),
        name, name, name);
    explanation_offer(findings, "endpoints");
}
