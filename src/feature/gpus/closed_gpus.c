#include "feature/gpus/closed_gpus.h"

#include "feature/gpus/gpu_outages.h"
#include "lib/gpu/gpu_device.h"
#include "lib/slurm/node_gres.h"

static json_t *list_slices(const GpuDevice *placed)
{
    json_t *types = json_array();
    for (guint i = 0; placed->use == GPU_SLICED && i < placed->slices->len; i++) {
        const GpuSlice *slice = placed->slices->pdata[i];
        g_autofree char *type = gpu_slice_type(placed->type, slice->profile);
        json_array_append_new(types, json_string(type));
    }
    return types;
}

static void add_member(json_t *closed, const Member *member)
{
    /* This has an element for each declared GPU, in the layout's order. */
    g_autoptr(json_t) gpus = gpu_outages_describe_gpus(member);
    size_t next = 0;
    for (guint i = 0; member->gpu_layout && i < member->gpu_layout->len; i++) {
        const GpuDevice *placed = member->gpu_layout->pdata[i];
        if (placed->use == GPU_UNDECLARED)
            continue;
        json_t *gpu = json_array_get(gpus, next++);
        gboolean is_out = *object_text(gpu, "reason") || gpu_outages_is_returning(gpu);
        if (!is_out)
            continue;
        json_object_update_new(
            gpu, json_pack("{si so}", "shards", placed->shards, "slices", list_slices(placed)));
        json_array_append(closed, gpu);
    }
}

json_t *closed_gpus_list(const Machine *machine)
{
    json_t *closed = json_array();
    for (guint i = 0; i < machine->members->len; i++)
        add_member(closed, machine->members->pdata[i]);
    return closed;
}

static void lower(json_t *object, const char *key, gint64 amount)
{
    json_object_set_new(object, key, json_integer(MAX(object_number(object, key) - amount, 0)));
}

static void take_one(json_t *object, const char *total, const char *used)
{
    lower(object, total, 1);
    lower(object, used, 1);
}

/* The placeholder has one core, and the whole GPU or all its slices. */
static void take_held(json_t *node, const json_t *outage)
{
    take_one(node, "cores", "used_cores");
    const json_t *slices = json_object_get(outage, "slices");
    for (size_t i = 0; i < json_array_size(slices); i++) {
        const char *type = json_string_value(json_array_get(slices, i));
        take_one(node, "slices", "used_slices");
        take_one(node_gres_find(json_object_get(node, "slice_types"), type), "total", "used");
    }
    if (json_array_size(slices))
        return;
    take_one(node, "gpus", "used_gpus");
    take_one(node_gres_find(json_object_get(node, "gpu_types"), object_text(outage, "type")),
             "total", "used");
    lower(node, "shards", object_number(outage, "shards"));
}

void closed_gpus_subtract(json_t *node, const json_t *closed)
{
    for (size_t i = 0; i < json_array_size(closed); i++) {
        const json_t *outage = json_array_get(closed, i);
        if (object_flag(outage, "counted") &&
            g_str_equal(object_text(outage, "node"), object_text(node, "name")))
            take_held(node, outage);
    }
}
