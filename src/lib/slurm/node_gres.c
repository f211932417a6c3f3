#include "lib/slurm/node_gres.h"

#include "lib/base/text.h"
#include "lib/base/words.h"
#include "lib/slurm/placeholders.h"
#include "lib/slurm/slurm_command.h"

#include <string.h>

json_t *node_gres_find(const json_t *types, const char *type)
{
    for (size_t i = 0; i < json_array_size(types); i++)
        if (g_str_equal(object_text(json_array_get(types, i), "type"), type))
            return json_array_get(types, i);
    return NULL;
}

json_int_t node_gres_sum(const json_t *types, const char *key)
{
    json_int_t sum = 0;
    for (size_t i = 0; i < json_array_size(types); i++)
        sum += object_number(json_array_get(types, i), key);
    return sum;
}

static void add_to(json_t *object, const char *key, json_int_t amount)
{
    json_object_set_new(object, key, json_integer(object_number(object, key) + amount));
}

/* Splits a list such as "gpu:h200:2(IDX:0,3),gpu:(null):1" into items without their brackets. */
static GPtrArray *split_items(const char *list)
{
    g_autoptr(GString) plain = g_string_new(NULL);
    gboolean is_inside = FALSE;
    for (const char *at = list; *at; at++) {
        if (*at == '(' || *at == ')')
            is_inside = *at == '(';
        else if (!is_inside && g_ascii_isgraph(*at))
            g_string_append_c(plain, *at);
    }
    return words_split(plain->str, ",");
}

/* Returns the type in ITEM if that counts the resource NAME, or else NULL. */
static char *read_type(const char *item, const char *name)
{
    if (!g_str_has_prefix(item, name))
        return NULL;
    const char *type = item + strlen(name);
    const char *end = strchr(type, ':');
    return g_strndup(type, end ? (gsize)(end - type) : 0);
}

static json_t *list_types(const GPtrArray *all, const GPtrArray *used, const char *name)
{
    json_t *types = json_array();
    for (const char *const *item = words_of(all); *item; item++) {
        g_autofree char *type = read_type(*item, name);
        if (!type)
            continue;
        if (!node_gres_find(types, type))
            json_array_append_new(types, json_pack("{ss si}", "type", type, "used", 0));
        add_to(node_gres_find(types, type), "total", slurm_command_amount(strrchr(*item, ':') + 1));
    }
    for (const char *const *item = words_of(used); *item; item++) {
        g_autofree char *type = read_type(*item, name);
        if (type)
            add_to(node_gres_find(types, type), "used",
                   slurm_command_amount(strrchr(*item, ':') + 1));
    }
    return types;
}

/* Slurm gives the shards in use by their GPUs' types, although they are declared without one. */
static json_int_t sum_counts(const GPtrArray *items, const char *name)
{
    json_int_t sum = 0;
    for (const char *const *item = words_of(items); *item; item++)
        sum += g_str_has_prefix(*item, name) ? slurm_command_amount(strrchr(*item, ':') + 1) : 0;
    return sum;
}

/* Returns a word such as "2/3" for each GPU, from a list such as "shard:(null):2(2/3,0/3)" or
 * "shard:l4:0(0/0),shard:t4:2(2/3,0/3)". */
static GPtrArray *list_shard_use(const char *used)
{
    GPtrArray *use = words_new();
    for (const char *at = used; (at = strstr(at, "shard:"));) {
        at += strlen(g_str_has_prefix(at, "shard:(null)") ? "shard:(null)" : "shard:");
        at += strcspn(at, "(,");
        g_autofree char *inside = *at == '(' ? g_strndup(at + 1, strcspn(at + 1, ")")) : NULL;
        g_autoptr(GPtrArray) of_type = words_split(inside, ",");
        words_extend(use, words_of(of_type));
    }
    return use;
}

/* Slurm lists the use of the shards in the order of the GPUs, which is that of TYPES. */
static void count_shared(json_t *types, const char *used)
{
    g_autoptr(GPtrArray) use = list_shard_use(used);
    guint gpu = 0;
    for (size_t i = 0; i < json_array_size(types); i++) {
        json_t *type = json_array_get(types, i);
        json_int_t shared = 0;
        for (json_int_t left = object_number(type, "total"); left > 0 && gpu < use->len; left--)
            shared += text_number(use->pdata[gpu++]) > 0;
        add_to(type, "shared", shared);
    }
}

void node_gres_add(json_t *node, const char *gres, const char *used)
{
    g_autoptr(GPtrArray) all_items = split_items(gres);
    g_autoptr(GPtrArray) used_items = split_items(used);
    g_autoptr(json_t) gpus = list_types(all_items, used_items, "gpu:");
    g_autoptr(json_t) slices = list_types(all_items, used_items, "mig:");
    count_shared(gpus, used);
    const char *only =
        json_array_size(gpus) == 1 ? object_text(json_array_get(gpus, 0), "type") : "";
    json_object_update_new(
        node, json_pack("{sO sO ss sI sI sI sI sI sI}", "gpu_types", gpus, "slice_types", slices,
                        "gpu_type", only, "gpus", node_gres_sum(gpus, "total"), "used_gpus",
                        node_gres_sum(gpus, "used"), "slices", node_gres_sum(slices, "total"),
                        "used_slices", node_gres_sum(slices, "used"), "shards",
                        sum_counts(all_items, "shard:"), "used_shards",
                        sum_counts(used_items, "shard:")));
}

json_t *node_gres_list_used(const char *used)
{
    json_t *counts = json_object();
    g_autoptr(GPtrArray) units = placeholders_read_units(used);
    for (const char *const *unit = words_of(units); *unit; unit++)
        if (!g_str_has_prefix(*unit, "shard:"))
            json_object_set_new(counts, *unit, json_integer(1));
    g_autoptr(GPtrArray) use = list_shard_use(used);
    for (guint i = 0; i < use->len; i++) {
        g_autofree char *unit = g_strdup_printf("shard:%u", i);
        if (text_number(use->pdata[i]) > 0)
            json_object_set_new(counts, unit, json_integer(text_number(use->pdata[i])));
    }
    return counts;
}
