#include "daemon/portal/gpu_view.h"

#include "lib/base/words.h"

#include <string.h>

static gboolean is_shown(const json_t *row, const char *only_user)
{
    return !only_user || g_str_equal(object_text(row, "user"), only_user);
}

static json_t *select_shown(const json_t *rows, const char *only_user)
{
    json_t *shown = json_array();
    for (size_t i = 0; i < json_array_size(rows); i++)
        if (is_shown(json_array_get(rows, i), only_user))
            json_array_append(shown, json_array_get(rows, i));
    return shown;
}

/* What is shown is listed, so that a key which names a job is never passed on unchecked. */
static json_t *copy_keys(const json_t *object, const char *const *keys)
{
    json_t *copy = json_object();
    for (; *keys; keys++)
        json_object_set(copy, *keys, json_object_get(object, *keys));
    return copy;
}

static const json_t *find_sample(const json_t *node, gint64 index)
{
    const json_t *samples = json_object_get(node, "gpus");
    for (size_t i = 0; i < json_array_size(samples); i++)
        if (object_number(json_array_get(samples, i), "index") == index)
            return json_array_get(samples, i);
    return NULL;
}

/* Returns NULL unless GPU has a recent sample. */
static json_t *describe_sample(const json_t *gpu, const json_t *latest)
{
    const json_t *node =
        json_object_get(json_object_get(latest, "nodes"), object_text(gpu, "node"));
    const json_t *sample = find_sample(node, object_number(gpu, "index"));
    if (!sample || object_flag(node, "stale"))
        return NULL;
    json_t *shown = copy_keys(sample, WORDS("uuid", "product", "bus_id", "memory_size",
                                            "power_limit", "temperature", "throttled"));
    /* A sample from before a job says nothing of that job's work. */
    const json_t *job = json_array_get(json_object_get(gpu, "jobs"), 0);
    if (object_number(node, "at") >= object_number(job, "start"))
        json_object_update_new(shown, copy_keys(sample, WORDS("busy", "memory", "power")));
    return shown;
}

static json_t *describe_gpu(const json_t *gpu, const json_t *latest, const char *only_user)
{
    json_t *view = copy_keys(
        gpu, WORDS("node", "index", "type", "state", "reason", "owner", "shares", "slices"));
    const json_t *all = json_object_get(gpu, "jobs");
    json_t *jobs = select_shown(all, only_user);
    json_t *end =
        json_array_size(jobs) == json_array_size(all) ? json_object_get(gpu, "end") : NULL;
    json_object_set_new(view, "jobs", jobs);
    json_object_set(view, "end", end ? end : json_null());
    json_object_set_new(view, "sample", describe_sample(gpu, latest));
    return view;
}

static gint compare_names(gconstpointer a, gconstpointer b)
{
    return strverscmp(*(char *const *)a, *(char *const *)b);
}

static json_t *list_machines(const json_t *latest)
{
    json_t *nodes = json_object_get(latest, "nodes");
    g_autoptr(GPtrArray) names = words_new();
    for (void *at = json_object_iter(nodes); at; at = json_object_iter_next(nodes, at))
        words_add(names, "%s", json_object_iter_key(at));
    g_ptr_array_sort(names, compare_names);
    return object_from_words(names);
}

json_t *gpu_view_make(const json_t *overview, const json_t *latest, const char *node,
                      const char *only_user)
{
    const json_t *all = json_object_get(overview, "gpus");
    json_t *gpus = json_array();
    for (size_t i = 0; i < json_array_size(all); i++) {
        const json_t *gpu = json_array_get(all, i);
        if (!*node || g_str_equal(object_text(gpu, "node"), node))
            json_array_append_new(gpus, describe_gpu(gpu, latest, only_user));
    }
    return json_pack("{sI so so so sb}", "at", (json_int_t)object_number(overview, "at"), "gpus",
                     gpus, "waiting", select_shown(json_object_get(overview, "waiting"), only_user),
                     "machines", list_machines(latest), "private", only_user != NULL);
}
