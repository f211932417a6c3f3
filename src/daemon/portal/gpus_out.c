#include "daemon/portal/gpus_out.h"

#include "feature/gpus/closed_gpus.h"

#include <sys/stat.h>

/* Returns the outages by their node's name. The portal outlives changes of the members, so it reads
 * them again when their file has been replaced. */
static const json_t *current_outages(const Instance *instance)
{
    static json_t *by_node;
    static struct timespec read_at;
    g_autofree char *path = instance_path(instance, "machine.json");
    struct stat status;
    if (stat(path, &status) < 0 ||
        (status.st_mtim.tv_sec == read_at.tv_sec && status.st_mtim.tv_nsec == read_at.tv_nsec))
        return by_node;
    g_autoptr(Instance) fresh = instance_open(instance->state, NULL);
    if (!fresh || !fresh->machine)
        return by_node;
    read_at = status.st_mtim;
    json_decref(by_node);
    by_node = json_object();
    g_autoptr(json_t) outages = closed_gpus_list(fresh->machine);
    for (size_t i = 0; i < json_array_size(outages); i++) {
        json_t *outage = json_array_get(outages, i);
        object_append(by_node, object_text(outage, "node"), json_incref(outage));
    }
    return by_node;
}

void gpus_out_annotate(const Instance *instance, json_t *nodes)
{
    const json_t *by_node = current_outages(instance);
    for (size_t i = 0; i < json_array_size(nodes); i++) {
        json_t *node = json_array_get(nodes, i);
        const json_t *outages = json_object_get(by_node, object_text(node, "name"));
        json_object_set_new(node, "gpus_out", outages ? json_deep_copy(outages) : json_array());
        closed_gpus_subtract(node, outages);
    }
}
