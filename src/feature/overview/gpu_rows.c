#include "feature/overview/gpu_rows.h"

#include "feature/gpus/gpu_outages.h"
#include "feature/gpus/gpu_units.h"
#include "lib/base/datetime.h"
#include "lib/base/hostlist.h"
#include "lib/base/text.h"
#include "lib/gpu/gpu_layout.h"
#include "lib/slurm/reservations.h"

#include <string.h>

#define REASON_MAX 200

/* NodeFacts are the facts of one node. Each may be NULL. */
typedef struct {
    const Node *declared;
    const json_t *slurm;
    const json_t *sample;
    const Reservation *reservation; /* one that has the whole node now */
    const GPtrArray *layout;
} NodeFacts;

gboolean gpu_rows_state_is(const json_t *gpu, const char *state)
{
    return g_str_equal(object_text(gpu, "state"), state);
}

guint gpu_rows_count_slices(const json_t *gpu, const char *type, const char *state)
{
    const json_t *slices = json_object_get(gpu, "slices");
    guint count = 0;
    for (size_t i = 0; i < json_array_size(slices); i++) {
        const json_t *slice = json_array_get(slices, i);
        count += gpu_rows_state_is(slice, state) &&
                 (!type || g_str_equal(object_text(slice, "type"), type));
    }
    return count;
}

void gpu_rows_forget_work(json_t *gpu)
{
    for (const char *const *key = WORDS("busy_percent", "memory_bytes", "power_watts"); *key; key++)
        json_object_set_new(gpu, *key, json_null());
}

static const json_t *find_sampled(const json_t *sample, const char *key, gint64 value)
{
    const json_t *gpus = json_object_get(sample, "gpus");
    for (size_t i = 0; i < json_array_size(gpus); i++) {
        const json_t *number = json_object_get(json_array_get(gpus, i), key);
        if (number && (gint64)json_number_value(number) == value)
            return json_array_get(gpus, i);
    }
    return NULL;
}

/* A personal cluster stores only its whole GPUs' device files. */
static void number_as_found(GPtrArray *layout, const GPtrArray *files, const json_t *sample)
{
    for (guint i = 0, next = 0; i < layout->len && next < files->len; i++) {
        GpuDevice *device = layout->pdata[i];
        if (device->use != GPU_WHOLE)
            continue;
        device->minor = text_number(words_of(files)[next++] + strlen("/dev/nvidia"));
        const json_t *sampled = find_sampled(sample, "minor", device->minor);
        device->index = sampled ? object_number(sampled, "index") : device->minor;
    }
}

static void add_readings(json_t *gpu, const json_t *sample)
{
    static const char *const keys[][2] = {{"busy_percent", "busy"},
                                          {"memory_bytes", "memory"},
                                          {"memory_total_bytes", "memory_size"},
                                          {"temperature", "temperature"},
                                          {"power_watts", "power"}};
    const json_t *sampled = find_sampled(sample, "index", object_number(gpu, "index"));
    gboolean is_fresh = sampled && !object_flag(sample, "stale");
    for (guint i = 0; i < G_N_ELEMENTS(keys); i++) {
        const json_t *value = is_fresh ? json_object_get(sampled, keys[i][1]) : NULL;
        json_object_set_new(gpu, keys[i][0],
                            json_is_number(value)
                                ? json_integer((json_int_t)(json_number_value(value) + 0.5))
                                : json_null());
    }
    const json_t *throttled = is_fresh ? json_object_get(sampled, "throttled") : NULL;
    json_object_set_new(gpu, "throttled",
                        throttled ? json_boolean(json_number_value(throttled) > 0) : json_null());
    json_object_set_new(gpu, "stand_in", json_boolean(is_fresh && object_flag(sample, "stand_in")));
    /* A sample of a job that has ended says nothing of the GPU's work now. */
    if (gpu_rows_state_is(gpu, "free") && json_object_get(sampled, "jobs"))
        gpu_rows_forget_work(gpu);
    json_object_set(gpu, "sampled_at", json_object_get(sample, "at"));
    json_object_set(gpu, "sampled_jobs", json_object_get(sampled, "jobs"));
}

/* Gives GPU its units, shares and slices. Returns its state as Slurm sees it. */
static const char *add_use(json_t *gpu, const NodeFacts *node, const GpuDevice *device)
{
    const json_t *used = json_object_get(node->slurm, "units");
    json_t *units = object_child(gpu, "units");
    gpu_units_add(units, node->layout, device, NULL);
    const char *state = "free";
    g_autofree char *shares = NULL;
    const char *name = NULL;
    json_t *unit = NULL;
    json_object_foreach (units, name, unit) {
        gboolean is_used = object_number(used, name) > 0;
        if (is_used)
            state = device->use == GPU_SLICED ? "shared" : "used";
        if (device->use == GPU_SLICED) {
            g_auto(GStrv) gres = g_strsplit(object_text(unit, "gres"), ":", 3);
            object_append(
                gpu, "slices",
                json_pack("{ss ss}", "type", gres[1], "state", is_used ? "used" : "free"));
        } else if (device->shards && !shares) {
            shares = g_strconcat("shard", strchr(name, ':'), NULL);
        }
    }
    if (!shares)
        return state;
    json_object_set_new(units, shares, json_true());
    json_object_set_new(
        gpu, "shares",
        json_pack("{si sI}", "total", device->shards, "used", object_number(used, shares)));
    return object_number(used, shares) ? "shared" : state;
}

/* Returns why NODE takes no new jobs, or NULL if it does. */
static char *explain_down(const NodeFacts *node)
{
    if (!node->slurm)
        return g_strdup("Slurm does not list its node");
    if (node->reservation && node->reservation->is_maintenance) {
        g_autofree char *end = datetime_format(node->reservation->end);
        return g_strconcat("maintenance until ", end, NULL);
    }
    if (object_flag(node->slurm, "works"))
        return NULL;
    const char *reason = object_text(node->slurm, "reason");
    const char *state = object_text(node->slurm, "state");
    if (*reason)
        return text_excerpt(reason, REASON_MAX);
    return strchr(state, '*') ? g_strdup("its node does not respond")
                              : g_strconcat("its node is ", state, NULL);
}

static char *explain_booked(const Reservation *reservation)
{
    g_autofree char *name = text_excerpt(reservation->name, REASON_MAX);
    g_autofree char *end = datetime_format(reservation->end);
    return g_strdup_printf("booked as %s until %s", name, end);
}

/* OUTAGE is the GPU's entry in gpu_outages_describe_gpus(), or NULL. */
static void set_state(json_t *gpu, const char *state, const NodeFacts *node, const json_t *outage)
{
    g_autofree char *reason = NULL;
    if (*object_text(outage, "reason") || gpu_outages_is_returning(outage)) {
        state = "disabled";
        reason = gpu_outages_is_returning(outage)
                     ? g_strdup("it returns when its node is next idle")
                     : text_excerpt(object_text(outage, "reason"), REASON_MAX);
    } else {
        reason = explain_down(node);
        if (reason && g_str_equal(state, "free"))
            state = "down";
    }
    const json_t *slices = json_object_get(gpu, "slices");
    for (size_t i = 0; reason && i < json_array_size(slices); i++) {
        json_t *slice = json_array_get(slices, i);
        if (g_str_equal(state, "disabled"))
            json_object_set_new(slice, "state", json_string(state));
        else if (gpu_rows_state_is(slice, "free"))
            json_object_set_new(slice, "state", json_string("down"));
    }
    if (!reason && node->reservation)
        reason = explain_booked(node->reservation);
    json_object_set_new(gpu, "state", json_string(state));
    json_object_set_new(gpu, "reason", json_string(reason ? reason : ""));
    json_object_set_new(gpu, "drained",
                        json_boolean(strstr(object_text(node->slurm, "state"), "drain")));
}

static json_t *describe(const NodeFacts *node, const GpuDevice *device, const json_t *outage)
{
    json_t *gpu =
        json_pack("{ss sI ss? ss sn sn sn ss ss? s[]}", "node", node->declared->name, "index",
                  outage ? object_number(outage, "index") : (gint64)device->index, "type",
                  device->type, "state", "", "user", "job", "end", "reason", "", "owner",
                  node->declared->group->owner, "jobs");
    set_state(gpu, add_use(gpu, node, device), node, outage);
    add_readings(gpu, node->sample);
    return gpu;
}

static json_t *describe_node(const NodeFacts *node, const Member *member)
{
    g_autoptr(json_t) outages = gpu_outages_describe_gpus(member);
    json_t *gpus = json_array();
    for (guint i = 0; i < node->layout->len; i++) {
        const GpuDevice *device = node->layout->pdata[i];
        if (device->use == GPU_UNDECLARED)
            continue;
        size_t place = json_array_size(gpus);
        json_t *gpu = describe(node, device, json_array_get(outages, place));
        while (place && object_number(json_array_get(gpus, place - 1), "index") >
                            object_number(gpu, "index"))
            place--;
        json_array_insert_new(gpus, place, gpu);
    }
    return gpus;
}

/* Returns a table from a node's name to the Reservation that has all of it now. */
static GHashTable *index_reservations(const GpuFacts *facts)
{
    GHashTable *by_node = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for (guint i = 0; i < facts->reservations->len; i++) {
        Reservation *each = facts->reservations->pdata[i];
        g_autoptr(GPtrArray) names = words_new();
        if (each->start <= facts->now && !reservation_is_partial(each))
            hostlist_expand(each->nodes, SITE_MAX_NODES, names, NULL);
        for (const char *const *name = words_of(names); *name; name++)
            if (each->is_maintenance || !g_hash_table_contains(by_node, *name))
                g_hash_table_insert(by_node, g_strdup(*name), each);
    }
    return by_node;
}

json_t *gpu_rows_make(const GpuFacts *facts)
{
    g_autoptr(json_t) in_slurm = json_object();
    for (size_t i = 0; i < json_array_size(facts->nodes); i++) {
        json_t *node = json_array_get(facts->nodes, i);
        json_object_set(in_slurm, object_text(node, "name"), node);
    }
    g_autoptr(GHashTable) reserved = index_reservations(facts);
    g_autoptr(GHashTable) jobs_per_gpu = site_jobs_per_gpu(facts->site);
    json_t *by_node = json_object();
    for (guint i = 0; i < facts->site->nodes->len; i++) {
        const Node *node = facts->site->nodes->pdata[i];
        const Member *member = member_list_find(facts->machine->members, node->name);
        const json_t *sample = json_object_get(json_object_get(facts->latest, "nodes"), node->name);
        g_autoptr(GPtrArray) layout = NULL;
        if (member && member->gpu_layout) {
            layout = g_ptr_array_ref(member->gpu_layout);
        } else {
            guint sharing = GPOINTER_TO_UINT(g_hash_table_lookup(jobs_per_gpu, node));
            layout = gpu_layout_declare(node->group, 0, sharing);
            number_as_found(layout, facts->machine->gpu_files, sample);
        }
        const NodeFacts own = {node, json_object_get(in_slurm, node->name), sample,
                               g_hash_table_lookup(reserved, node->name), layout};
        json_object_set_new(by_node, node->name, describe_node(&own, member));
    }
    return by_node;
}

/* Returns TRUE if GPU has a job that runs in the reservation NAME. */
static gboolean is_used_in(const GpuFacts *facts, const json_t *gpu, const char *name)
{
    const json_t *started = json_object_get(facts->queue, "started");
    for (size_t i = 0; *object_text(gpu, "job") && i < json_array_size(started); i++)
        if (g_str_equal(object_text(json_array_get(started, i), "id"), object_text(gpu, "job")))
            return g_str_equal(object_text(json_array_get(started, i), "reservation"), name);
    return FALSE;
}

static void mark_booked_on(const GpuFacts *facts, const Reservation *booking, const char *node,
                           const json_t *gpus)
{
    gint64 idle = reservation_share(booking, node).gpus;
    for (size_t i = 0; i < json_array_size(gpus); i++)
        idle -= is_used_in(facts, json_array_get(gpus, i), booking->name);
    g_autofree char *reason = explain_booked(booking);
    for (size_t i = 0; idle > 0 && i < json_array_size(gpus); i++) {
        json_t *gpu = json_array_get(gpus, i);
        if (gpu_rows_state_is(gpu, "free") && !*object_text(gpu, "reason")) {
            json_object_set_new(gpu, "reason", json_string(reason));
            idle--;
        }
    }
}

void gpu_rows_mark_booked(const GpuFacts *facts, const json_t *by_node)
{
    for (guint i = 0; i < facts->reservations->len; i++) {
        const Reservation *each = facts->reservations->pdata[i];
        g_autoptr(GPtrArray) names = words_new();
        if (each->start <= facts->now && reservation_is_partial(each))
            hostlist_expand(each->nodes, SITE_MAX_NODES, names, NULL);
        for (const char *const *name = words_of(names); *name; name++)
            mark_booked_on(facts, each, *name, json_object_get(by_node, *name));
    }
}

json_t *gpu_rows_flatten(json_t *by_node)
{
    json_t *all = json_array();
    for (void *at = json_object_iter(by_node); at; at = json_object_iter_next(by_node, at))
        json_array_extend(all, json_object_iter_value(at));
    for (size_t i = 0; i < json_array_size(all); i++)
        for (const char *const *key = WORDS("units", "sampled_at", "sampled_jobs"); *key; key++)
            json_object_del(json_array_get(all, i), *key);
    return all;
}
