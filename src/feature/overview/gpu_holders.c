#include "feature/overview/gpu_holders.h"

#include "feature/overview/gpu_rows.h"
#include "lib/base/hostlist.h"

#include <string.h>

typedef gboolean GpuTest(const json_t *gpu, const json_t *job);

static json_t *describe_job(const GpuFacts *facts, const json_t *job)
{
    const Partition *partition = site_find_partition(facts->site, object_text(job, "partition"));
    json_t *holder =
        json_pack("{sO sO sO sO sO sO sO? sb}", "job", json_object_get(job, "id"), "number",
                  json_object_get(job, "number"), "user", json_object_get(job, "user"), "project",
                  json_object_get(job, "account"), "partition", json_object_get(job, "partition"),
                  "start", json_object_get(job, "start"), "end",
                  object_number(job, "end") ? json_object_get(job, "end") : NULL, "preemptible",
                  partition && partition->kind == PARTITION_PREEMPTIBLE);
    const char *slice = strstr(object_text(job, "resources"), "gres/mig:");
    if (slice) {
        slice += strlen("gres/mig:");
        json_object_set_new(holder, "slice", json_stringn(slice, strcspn(slice, "=")));
    }
    return holder;
}

static void add_holder(json_t *gpu, json_t *holder)
{
    json_t *jobs = json_object_get(gpu, "jobs");
    gint64 end = object_number(holder, "end");
    gboolean is_first = !json_array_size(jobs);
    if (is_first) {
        json_object_set(gpu, "user", json_object_get(holder, "user"));
        json_object_set(gpu, "job", json_object_get(holder, "job"));
    }
    if (is_first || !end || (object_number(gpu, "end") && end > object_number(gpu, "end")))
        json_object_set(gpu, "end", json_object_get(holder, "end"));
    json_array_append(jobs, holder);
    /* A sample from before the job says nothing of its work. */
    if (is_first && object_number(gpu, "sampled_at") < object_number(holder, "start"))
        gpu_rows_forget_work(gpu);
}

/* Returns TRUE if GPU is in use in the way in which JOB uses GPUs, and could be JOB's. */
static gboolean is_candidate(const json_t *gpu, const json_t *job)
{
    if (object_number(job, "gpus"))
        return gpu_rows_state_is(gpu, "used") && !json_array_size(json_object_get(gpu, "jobs"));
    return gpu_rows_state_is(gpu, "shared") &&
           json_object_get(gpu, object_number(job, "slices") ? "slices" : "shares");
}

/* An earlier attempt of a requeued job had the same number, and perhaps other GPUs. */
static gboolean was_sampled_with(const json_t *gpu, const json_t *job)
{
    const json_t *numbers = json_object_get(gpu, "sampled_jobs");
    if (object_number(gpu, "sampled_at") <= object_number(job, "start"))
        return FALSE;
    for (size_t i = 0; i < json_array_size(numbers); i++)
        if (json_integer_value(json_array_get(numbers, i)) == object_number(job, "number"))
            return gpu_rows_state_is(gpu, "disabled") || is_candidate(gpu, job);
    return FALSE;
}

/* Adds JOB to the GPUs of its nodes that pass TEST, if they are as many as it has. A job with
 * shares or slices is placed only where one GPU on each node passes. */
static gboolean place(const GpuFacts *facts, const json_t *by_node, const json_t *job,
                      GpuTest *test)
{
    g_autoptr(GPtrArray) names = words_new();
    hostlist_expand(object_text(job, "hosts"), SITE_MAX_NODES, names, NULL);
    g_autoptr(GPtrArray) found = g_ptr_array_new();
    gint64 whole = object_number(job, "gpus");
    for (guint i = 0; i < names->len; i++) {
        const json_t *gpus = json_object_get(by_node, names->pdata[i]);
        for (size_t j = 0; j < json_array_size(gpus); j++)
            if (test(json_array_get(gpus, j), job))
                g_ptr_array_add(found, json_array_get(gpus, j));
        if (!whole && found->len != i + 1)
            return FALSE;
    }
    if (whole && found->len != whole)
        return FALSE;
    g_autoptr(json_t) holder = describe_job(facts, job);
    for (guint i = 0; i < found->len; i++)
        add_holder(found->pdata[i], holder);
    return TRUE;
}

/* Slurm takes a job's GPUs back before its nodes have cleaned up. */
static gboolean holds_gpus(const json_t *job)
{
    return !g_str_equal(object_text(job, "state"), "COMPLETING") &&
           object_number(job, "gpus") + object_number(job, "shards") + object_number(job, "slices");
}

static json_t *place_all(const GpuFacts *facts, const json_t *by_node, const json_t *jobs,
                         GpuTest *test)
{
    json_t *left = json_array();
    for (size_t i = 0; i < json_array_size(jobs); i++) {
        json_t *job = json_array_get(jobs, i);
        if (holds_gpus(job) && !place(facts, by_node, job, test))
            json_array_append(left, job);
    }
    return left;
}

json_t *gpu_holders_deduce(const GpuFacts *facts, json_t *by_node)
{
    g_autoptr(json_t) unsampled =
        place_all(facts, by_node, json_object_get(facts->queue, "started"), was_sampled_with);
    return place_all(facts, by_node, unsampled, is_candidate);
}

static gboolean has_any(const json_t *gpu, const json_t *units)
{
    for (size_t i = 0; i < json_array_size(units); i++)
        if (json_object_get(json_object_get(gpu, "units"),
                            json_string_value(json_array_get(units, i))))
            return TRUE;
    return FALSE;
}

/* A job may have started on a GPU that was free when the nodes were listed. */
static void assign(json_t *gpus, const json_t *job, const json_t *units, json_t *holder)
{
    for (size_t i = 0; i < json_array_size(gpus); i++) {
        json_t *gpu = json_array_get(gpus, i);
        if (!has_any(gpu, units))
            continue;
        add_holder(gpu, holder);
        if (gpu_rows_state_is(gpu, "free"))
            json_object_set_new(gpu, "state",
                                json_string(object_number(job, "gpus") ? "used" : "shared"));
    }
}

void gpu_holders_assign(const GpuFacts *facts, json_t *by_node, const json_t *jobs,
                        const json_t *units)
{
    for (size_t i = 0; i < json_array_size(jobs); i++) {
        const json_t *job = json_array_get(jobs, i);
        g_autofree char *number = g_strdup_printf("%u", (guint)object_number(job, "number"));
        g_autoptr(json_t) holder = describe_job(facts, job);
        const char *node = NULL;
        json_t *own = NULL;
        json_object_foreach (json_object_get(units, number), node, own)
            assign(json_object_get(by_node, node), job, own, holder);
    }
}
