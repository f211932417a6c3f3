#include "feature/apps/form_options.h"

#include "feature/limits/limit_table.h"
#include "lib/base/error.h"
#include "lib/base/size.h"
#include "lib/base/words.h"
#include "lib/site/job_defaults.h"
#include "lib/site/job_limits.h"
#include "lib/slurm/live_limits.h"

static void raise_room(Room *most, Room room)
{
    most->cores = MAX(most->cores, room.cores);
    most->megabytes = MAX(most->megabytes, room.megabytes);
}

static Room whole_room(const NodeGroup *group)
{
    return (Room){group->cores, site_job_memory(group) / SIZE_MIB};
}

static Room cap_room(const Site *site, const Partition *partition, Room room)
{
    Room cap = site_user_room(site);
    if (!cap.cores || !partition_is_capped(partition))
        return room;
    return (Room){MIN(room.cores, cap.cores), MIN(room.megabytes, cap.megabytes)};
}

/* TYPE is NULL for any whole GPU. */
static void add_choice(json_t *choices, const Site *site, const Partition *partition,
                       const char *type, gboolean is_slice)
{
    const GPtrArray *nodes = site_partition_nodes(site, partition);
    guint64 count = 0;
    Room most = {0};
    for (guint i = 0; i < nodes->len; i++) {
        const NodeGroup *group = ((const Node *)nodes->pdata[i])->group;
        guint own = site_count_gpus_of(group, type);
        count = MAX(count, own);
        if (own)
            raise_room(&most, whole_room(group));
    }
    if (!count)
        return;
    most = cap_room(site, partition, most);
    JobDefaults defaults = site_job_defaults_of(site, partition, type);
    guint64 cap = site_gpus_per_job(site, partition).value;
    if (cap)
        count = MIN(count, cap);
    /* Most programs use only the first of a job's slices. */
    if (is_slice || defaults.is_share)
        count = 1;
    json_array_append_new(choices,
                          json_pack("{ss sb sb sI si sI si sI}", "type", type ? type : "", "slice",
                                    is_slice, "shared", defaults.is_share, "gpus",
                                    (json_int_t)count, "cores", most.cores, "megabytes",
                                    (json_int_t)most.megabytes, "default_cores", defaults.cores,
                                    "default_megabytes", (json_int_t)(defaults.memory / SIZE_MIB)));
}

static json_t *list_choices(const Site *site, const Partition *partition)
{
    const GPtrArray *nodes = site_partition_nodes(site, partition);
    json_t *choices = json_array();
    add_choice(choices, site, partition, NULL, FALSE);
    g_autoptr(GPtrArray) types = site_gpu_types(nodes);
    for (const char *const *type = words_of(types); *type; type++)
        add_choice(choices, site, partition, *type, FALSE);
    g_autoptr(GPtrArray) slice_types = site_slice_types(nodes);
    for (const char *const *type = words_of(slice_types); *type; type++)
        add_choice(choices, site, partition, *type, TRUE);
    return choices;
}

static json_t *describe_without_gpus(const Site *site, const Partition *partition,
                                     const Machine *machine)
{
    const GPtrArray *nodes = site_partition_nodes(site, partition);
    gboolean keeps_cores =
        machine->platform->has_other_users && site_partition_keeps_cores(site, partition);
    Room most = {0};
    for (guint i = 0; i < nodes->len; i++) {
        const NodeGroup *group = ((const Node *)nodes->pdata[i])->group;
        raise_room(&most,
                   keeps_cores ? site_spare_room(site, group, group->cores) : whole_room(group));
    }
    most = cap_room(site, partition, most);
    return json_pack("{si sI si si}", "cores", most.cores, "megabytes", (json_int_t)most.megabytes,
                     "default_cores", 1, "default_megabytes",
                     site_default_megabytes(site, partition));
}

static json_t *describe_partition(const Site *site, const Partition *partition,
                                  json_t *user_accounts)
{
    const GPtrArray *nodes = site_partition_nodes(site, partition);
    json_t *accounts = json_array();
    const char *name = NULL;
    json_t *qos = NULL;
    json_object_foreach (user_accounts, name, qos)
        if (!partition->accounts->len || words_contain(partition->accounts, name))
            json_array_append_new(accounts, json_string(name));
    Room most = {0};
    for (guint i = 0; i < nodes->len; i++)
        raise_room(&most, whole_room(((const Node *)nodes->pdata[i])->group));
    most = cap_room(site, partition, most);
    guint64 gpus =
        MIN(site_capacity(nodes).gpus_per_node, partition_is_shared(partition) ? 1 : G_MAXUINT);
    guint64 cap = site_gpus_per_job(site, partition).value;
    gboolean is_by_time = partition->kind == PARTITION_BY_TIME;
    g_autoptr(GPtrArray) types = site_gpu_types(nodes);
    return json_pack("{ss so sb sb sb sI so sI si sI}", "name", is_by_time ? "" : partition->name,
                     "accounts", accounts, "default", partition->is_default || is_by_time, "shared",
                     partition_is_shared(partition), "whole_nodes", partition->whole_nodes,
                     "max_seconds", (json_int_t)partition->max_time.value, "gpu_types",
                     object_from_words(types), "gpus", (json_int_t)(cap ? MIN(gpus, cap) : gpus),
                     "cores", most.cores, "megabytes", (json_int_t)most.megabytes);
}

/* Returns SITE with the most GPUs that any of the caller's ACCOUNTS allows a job as its cap, and
 * gives ENTRIES each account's limit_table_make_entry(). The copy owns nothing. */
static Site with_own_limits(const Instance *instance, const Site *site, json_t *accounts,
                            json_t *entries)
{
    Site own = *site;
    g_autoptr(GPtrArray) rules = limit_table_load_rules(instance->machine);
    if (!rules->len)
        return own;
    guint64 most = 1;
    gboolean is_capped = TRUE;
    const char *account = NULL;
    json_t *qos = NULL;
    json_object_foreach (accounts, account, qos) {
        g_autoptr(GArray) bounds = bounds_of(site, rules, g_get_user_name(), account);
        g_autoptr(json_t) entry = limit_table_make_entry(site, bounds);
        const json_t *gpus = json_object_get(json_object_get(entry, "common"), "gpus");
        is_capped &= gpus != NULL;
        most = MAX(most, (guint64)json_integer_value(gpus));
        json_object_set(entries, account, entry);
    }
    own.max_gpus_per_project.value = is_capped ? most : 0;
    if (site->max_gpus_per_user.value)
        own.max_gpus_per_user.value = MAX(site->max_gpus_per_user.value, most);
    return own;
}

/* Gives OFFER the longest time under each of its accounts, as share/slurm/allowance.lua has it. */
static void add_own_times(json_t *offer, const json_t *entries)
{
    const json_t *accounts = json_object_get(offer, "accounts");
    json_t *times = object_child(offer, "max_seconds_by_account");
    gint64 usual = object_number(offer, "max_seconds");
    gint64 longest = 0;
    for (size_t i = 0; i < json_array_size(accounts); i++) {
        const char *account = json_string_value(json_array_get(accounts, i));
        const json_t *entry = json_object_get(entries, account);
        gint64 own = object_number(entry, "minutes") * 60;
        gboolean raises = object_flag(entry, "raises_time") && object_flag(offer, "default");
        gint64 seconds = own && (raises || own < usual) ? own : usual;
        json_object_set_new(times, account, json_integer(seconds));
        longest = MAX(longest, seconds);
    }
    json_object_set_new(offer, "max_seconds", json_integer(longest));
}

json_t *form_options_find(const Instance *instance, const Site *declared, GError **error)
{
    g_auto(GStrv) env = instance_plain_environment(instance);
    g_autoptr(json_t) rights = live_limits_rights(env, g_get_user_name());
    if (!rights) {
        g_set_error(error, TARN_ERROR, TARN_ERROR_UNREACHABLE,
                    "Slurm's accounting does not answer; the status page says more");
        return NULL;
    }
    g_autoptr(json_t) entries = json_object();
    const Site own =
        with_own_limits(instance, declared, json_object_get(rights, "accounts"), entries);
    const Site *site = &own;
    json_t *partitions = json_array();
    for (guint i = 0; i < site->partitions->len; i++) {
        const Partition *partition = site->partitions->pdata[i];
        gboolean is_split =
            i + 1 < site->partitions->len &&
            ((const Partition *)site->partitions->pdata[i + 1])->kind == PARTITION_BY_TIME;
        g_autoptr(json_t) offer =
            describe_partition(site, partition, json_object_get(rights, "accounts"));
        add_own_times(offer, entries);
        json_object_set_new(offer, "gpu_choices", list_choices(site, partition));
        json_object_set_new(offer, "without_gpus",
                            describe_without_gpus(site, partition, instance->machine));
        if (partition->kind != PARTITION_PREEMPTIBLE && !is_split &&
            json_array_size(json_object_get(offer, "accounts")))
            json_array_append(partitions, offer);
    }
    return json_pack("{ss so}", "account", object_text(rights, "default"), "partitions",
                     partitions);
}
