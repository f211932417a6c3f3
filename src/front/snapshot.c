/* The queue and the nodes, from two calls to Slurm. */
#include "base/clock.h"
#include "base/words.h"
#include "front/parts.h"
#include "host/ports.h"
#include "slurm/survey.h"

static void add_to(json_t *object, const char *key, gint64 amount)
{
    json_object_set_new(object, key, json_integer(object_number(object, key) + amount));
}

/* One that jobs share is free while it has a share left. */
static gint64 free_gpus(const json_t *node)
{
    gint64 gpus = object_number(node, "gpus");
    gint64 per_gpu = gpus ? object_number(node, "shards") / gpus : 0;
    gint64 full = per_gpu ? object_number(node, "used_shards") / per_gpu : 0;
    return object_flag(node, "works") ? MAX(gpus - object_number(node, "used_gpus") - full, 0) : 0;
}

static void count_node(const json_t *node, json_t *gpus, json_t *partitions)
{
    gboolean works = object_flag(node, "works");
    gint64 count = object_number(node, "gpus");
    if (count) {
        json_t *type = object_child(gpus, object_text(node, "gpu_type"));
        add_to(type, "total", count);
        add_to(type, "free", free_gpus(node));
        add_to(type, "unavailable", works ? 0 : count);
    }
    const json_t *names = json_object_get(node, "partitions");
    for (size_t i = 0; i < json_array_size(names); i++) {
        json_t *partition = object_child(partitions, json_string_value(json_array_get(names, i)));
        gboolean has_cores = object_number(node, "used_cores") < object_number(node, "cores") ||
                             object_number(node, "used_shards");
        add_to(partition, "nodes", works);
        add_to(partition, "room", works && has_cores && (!count || free_gpus(node)));
    }
}

static void count_job(const json_t *job, json_t *partitions)
{
    gboolean runs = g_str_equal(object_text(job, "state"), "RUNNING");
    gboolean waits = g_str_equal(object_text(job, "state"), "PENDING");
    gboolean is_in_line =
        waits && g_strv_contains(WORDS("Priority", "Resources"), object_text(job, "reason"));
    json_t *partition = json_object_get(partitions, object_text(job, "partition"));
    if (!partition)
        return;
    add_to(partition, "running", runs);
    add_to(partition, "waiting", waits);
    add_to(partition, "in_line", is_in_line);
    gint64 first_end = object_number(partition, "first_end");
    if (runs && (!first_end || object_number(job, "end") < first_end))
        json_object_set(partition, "first_end", json_object_get(job, "end"));
    if (is_in_line && object_number(job, "start") > object_number(partition, "last_start"))
        json_object_set(partition, "last_start", json_object_get(job, "start"));
}

/* For a new job of one GPU: none while there is room and no line; else until the last in line
 * starts, or the first job ends. */
static json_t *describe_partition(const char *name, const json_t *counts, gint64 now)
{
    gboolean has_line = object_number(counts, "in_line") > 0;
    gint64 start = has_line                        ? object_number(counts, "last_start")
                   : object_number(counts, "room") ? now
                                                   : object_number(counts, "first_end");
    return json_pack(
        "{ss sI sI sI so}", "name", name, "nodes", (json_int_t)object_number(counts, "nodes"),
        "running", (json_int_t)object_number(counts, "running"), "waiting",
        (json_int_t)object_number(counts, "waiting"), "wait_seconds",
        start && object_number(counts, "nodes") ? json_integer(MAX(start - now, 0)) : json_null());
}

static json_t *digest(const Site *site, json_t *jobs, json_t *nodes, gint64 now)
{
    json_t *by_user = json_object();
    json_t *owners = json_object();
    g_autoptr(json_t) types = json_object();
    g_autoptr(json_t) counts = json_object();
    for (size_t i = 0; i < json_array_size(nodes); i++)
        count_node(json_array_get(nodes, i), types, counts);
    for (size_t i = 0; i < json_array_size(jobs); i++) {
        json_t *job = json_array_get(jobs, i);
        object_append(by_user, object_text(job, "user"), json_incref(job));
        json_object_set(owners, object_text(job, "id"), json_object_get(job, "user"));
        count_job(job, counts);
    }
    json_t *partitions = json_array();
    for (guint i = 0; i < site->partitions->len; i++) {
        const char *name = ((const Partition *)site->partitions->pdata[i])->name;
        json_array_append_new(partitions,
                              describe_partition(name, json_object_get(counts, name), now));
    }
    json_t *gpus = json_array();
    const char *type = NULL;
    json_t *count = NULL;
    json_object_foreach (types, type, count) {
        json_object_set_new(count, "type", json_string(type));
        json_array_append(gpus, count);
    }
    return json_pack("{sI so so sO sO so so}", "at", (json_int_t)now, "jobs", by_user, "owners",
                     owners, "all", jobs, "nodes", nodes, "partitions", partitions, "gpus", gpus);
}

json_t *snapshot_take(gpointer data)
{
    const Front *front = data;
    gint64 now = clock_now();
    /* Slurm's commands would spend many seconds on a controller that is known to be down. */
    g_autoptr(json_t) nodes = ports_tcp_listens(front->instance->target->controller_port)
                                  ? survey_nodes(front->env, NULL)
                                  : NULL;
    g_autoptr(json_t) jobs = nodes ? survey_jobs(front->env, NULL) : NULL;
    return jobs ? digest(front->site, jobs, nodes, now)
                : json_pack("{sI ss}", "at", (json_int_t)now, "error",
                            "Slurm's controller does not answer");
}
