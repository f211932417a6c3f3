#include "feature/history/cluster_sample.h"

#include "feature/gpus/gpu_outages.h"
#include "lib/base/run.h"
#include "lib/base/text.h"
#include "lib/base/words.h"
#include "lib/host/mounts.h"
#include "lib/service/supervisor.h"
#include "lib/slurm/cluster_load.h"

#define AREA_TIMEOUT 5
/* A long queue takes long to list, so its figures stand for a second for each so many jobs. */
#define JOBS_PER_SECOND_HELD 30
#define HOLD_MOST 600

/* An area may be on a server that hangs, so another process asks. */
static json_t *measure_area(const Round *round, const StorageArea *area)
{
    g_auto(GStrv) env = run_system_environment();
    g_autofree char *name = g_strconcat("area-", area->name, NULL);
    g_autofree char *printed =
        round_run(round, name, WORDS("stat", "--file-system", "--format=%S %b %f %a", area->path),
                  env, AREA_TIMEOUT);
    g_autoptr(GPtrArray) numbers = words_split(printed, " \n");
    if (numbers->len != 4)
        return NULL;
    return round_describe_space(text_number(numbers->pdata[0]), text_number(numbers->pdata[1]),
                                text_number(numbers->pdata[2]), text_number(numbers->pdata[3]));
}

static void add_areas(const Round *round)
{
    const Machine *machine = round->instance->machine;
    if (!machine->platform->has_storage_areas)
        return;
    g_autoptr(Site) site = instance_load_site(round->instance, NULL);
    for (guint i = 0; site && i < site->areas->len; i++) {
        const StorageArea *area = site->areas->pdata[i];
        if (mounts_state(area, machine) == AREA_READY)
            json_object_set_new(object_child(round->sample, "areas"), area->name,
                                measure_area(round, area));
    }
}

static json_t *describe_queue(const Round *round, char **env)
{
    const json_t *held = json_object_get(round->state, "queue");
    if (round->elapsed > 0 && round->uptime < (double)object_number(held, "until"))
        return json_copy(json_object_get(held, "figures"));
    json_object_del(round->state, "queue");
    guint rows = 0;
    json_t *figures = cluster_load_queue(env, round->at, &rows);
    if (!figures)
        return json_object();
    gint64 pause = MIN(rows / JOBS_PER_SECOND_HELD, HOLD_MOST);
    json_object_set_new(round->state, "queue",
                        json_pack("{sI so}", "until", (json_int_t)round->uptime + pause, "figures",
                                  json_copy(figures)));
    return figures;
}

static void increase(json_t *object, const char *key, gint64 amount)
{
    json_object_set_new(object, key, json_integer(object_number(object, key) + amount));
}

/* Returns {TYPE: COUNT}. A personal cluster has no layout, and so goes by what Slurm says of NODE.
 */
static json_t *count_types(const json_t *gpus, const json_t *node)
{
    json_t *types = json_object();
    for (size_t i = 0; i < json_array_size(gpus); i++)
        increase(types, object_text(json_array_get(gpus, i), "type"), 1);
    const json_t *listed = json_object_get(node, "gpu_types");
    for (size_t i = 0; !json_array_size(gpus) && i < json_array_size(listed); i++)
        increase(types, object_text(json_array_get(listed, i), "type"),
                 object_number(json_array_get(listed, i), "total"));
    return types;
}

typedef struct {
    gint64 all, out;
    double allocated;
} GpuCount;

/* A sliced GPU is allocated by the part of its node's slices that are. A placeholder has each
 * disabled GPU that Slurm still counts. */
static double count_allocated(const json_t *gpus, const json_t *node)
{
    gint64 whole = 0, sliced = 0;
    const json_t *types = json_object_get(node, "gpu_types");
    for (size_t i = 0; i < json_array_size(types); i++)
        whole += object_number(json_array_get(types, i), "used") +
                 object_number(json_array_get(types, i), "shared");
    double held_slices = 0;
    for (size_t i = 0; i < json_array_size(gpus); i++) {
        const json_t *gpu = json_array_get(gpus, i);
        gboolean is_held = *object_text(gpu, "reason") != '\0';
        if (!object_flag(gpu, "counted"))
            continue;
        sliced += object_flag(gpu, "sliced");
        held_slices += object_flag(gpu, "sliced") && is_held;
        whole -= !object_flag(gpu, "sliced") && is_held;
    }
    double part =
        (double)object_number(node, "used_slices") / (double)MAX(object_number(node, "slices"), 1);
    return (double)MAX(whole, 0) + MAX(part * (double)sliced - held_slices, 0);
}

static void add_outage(const Round *round, const char *node, const json_t *index, const char *kind,
                       const char *reason, gboolean is_counted, json_t *types)
{
    object_append(round->sample, "out",
                  json_pack("{ss sO* ss ss sb so}", "node", node, "gpu", index, "kind", kind,
                            "reason", reason, "counted", is_counted, "gpus", types));
}

/* A node that drains is out of service once its last job has gone. A node that has only just missed
 * a call, or has not reported to a new controller, is not yet. */
static void add_node(const Round *round, const char *name, const json_t *node, GpuCount *count)
{
    const Member *member = member_list_find(round->instance->machine->members, name);
    g_autoptr(json_t) gpus = gpu_outages_describe_gpus(member);
    const char *state = object_text(node, "state");
    gboolean is_draining = text_matches(state, "^(draining|failing)");
    gboolean is_drained = !is_draining && text_matches(state, "^(drain|inval|fail)");
    gboolean is_out = is_drained || text_matches(state, "^(down|reboot)");
    gint64 total =
        json_array_size(gpus) ? (gint64)json_array_size(gpus) : object_number(node, "gpus");
    if (is_out || is_draining)
        add_outage(round, name, NULL, is_drained || is_draining ? "drain" : "down",
                   object_text(node, "reason"), is_out, count_types(gpus, node));
    count->all += total;
    count->out += is_out ? total : 0;
    count->allocated += count_allocated(gpus, node);
    g_autoptr(json_t) outages = gpu_outages_of(member);
    for (size_t i = 0; i < json_array_size(outages); i++) {
        const json_t *gpu = json_array_get(outages, i);
        const char *reason = gpu_outages_is_returning(gpu) ? "it returns when the node is next idle"
                                                           : object_text(gpu, "reason");
        add_outage(round, name, json_object_get(gpu, "index"), "disabled", reason, !is_out,
                   json_pack("{si}", object_text(gpu, "type"), 1));
        count->out += !is_out;
    }
}

void cluster_sample_add_nodes(const Round *round, json_t *nodes, json_t *cluster)
{
    const Machine *machine = round->instance->machine;
    GpuCount count = {0};
    json_object_set_new(round->sample, "out", json_array());
    const char *name = NULL;
    json_t *node = NULL;
    json_object_foreach (nodes, name, node)
        if (!machine->platform->has_other_machines || member_list_find(machine->members, name))
            add_node(round, name, node, &count);
    json_object_update_new(cluster,
                           json_pack("{sI sI sf}", "gpus", (json_int_t)count.all, "gpus_out",
                                     (json_int_t)count.out, "gpus_allocated", count.allocated));
}

void cluster_sample_take(const Round *round)
{
    add_areas(round);
    if (!supervisor_service_is_ready(round->instance, SERVICE_SLURMCTLD))
        return;
    g_auto(GStrv) env = instance_plain_environment(round->instance);
    g_autoptr(json_t) nodes = cluster_load_nodes(env);
    if (!nodes)
        return;
    json_t *cluster = describe_queue(round, env);
    cluster_sample_add_nodes(round, nodes, cluster);
    json_object_set_new(round->sample, "cluster", cluster);
}
