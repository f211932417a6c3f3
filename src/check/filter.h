/* The controller's own job filter, run in this process: both give the same answer. */
#pragma once

#include "check/request.h"

typedef struct Filter Filter;

Filter *filter_new(Scene *scene);
void filter_free(Filter *filter);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Filter, filter_free)

/* What the filter makes of JOB: {is_accepted, job, nodes, notices}. The nodes are the kinds that
 * can run it. Each notice has a "text", the options to "blame", and a "kind" unless it is the
 * refusal. */
json_t *filter_run(Filter *filter, const json_t *job);

/* All that --constraint can name, as words. */
GPtrArray *filter_features(Filter *filter);
