/* The fixed Lua filters, and the table that tells them about the site. */
#include "base/duration.h"
#include "base/share.h"
#include "base/size.h"
#include "base/words.h"
#include "render/parts.h"

#include <string.h>

static void append_text(GString *table, const char *key, const char *text)
{
    g_string_append_printf(table, ", %s = \"", key);
    for (const guchar *c = (const guchar *)text; *c; c++)
        g_string_append_printf(table, g_ascii_isalnum(*c) || strchr("-_ ", *c) ? "%c" : "\\%03u",
                               *c);
    g_string_append_c(table, '"');
}

static void append_number(GString *table, const char *key, guint64 number)
{
    g_string_append_printf(table, ", %s = %" G_GUINT64_FORMAT, key, number);
}

static void append_flag(GString *table, const char *key, gboolean flag)
{
    if (flag)
        g_string_append_printf(table, ", %s = true", key);
}

static void append_partition(GString *table, const Site *site, const Partition *partition)
{
    static const char *const kinds[] = {"named", "by_time", "preemptible"};
    Capacity capacity = site_capacity(site_partition_nodes(site, partition));
    g_autofree char *limit = duration_format(partition->max_time.value);
    g_string_append_printf(table, "    {kind = \"%s\"", kinds[partition->kind]);
    append_text(table, "name", partition->name);
    append_text(table, "limit", limit);
    append_number(table, "max_minutes", partition->max_time.value / DURATION_MINUTE);
    append_number(table, "default_minutes", partition->default_time.value / DURATION_MINUTE);
    append_number(table, "cores_per_gpu", capacity.cores_per_gpu);
    append_flag(table, "default", partition->is_default);
    append_flag(table, "whole_nodes", partition->whole_nodes);
    append_flag(table, "shared", partition_is_shared(partition));
    if (partition_is_shared(partition))
        append_number(table, "jobs_per_gpu", partition->jobs_per_gpu.value);
    append_number(table, "gpus", capacity.gpus);
    append_number(table, "gpus_per_node", capacity.gpus_per_node);
    if (capacity.memory_per_gpu_core > capacity.memory_per_core)
        append_number(table, "megabytes_per_gpu_core", capacity.memory_per_gpu_core / SIZE_MIB);
    append_number(table, "fewest_gpus", capacity.fewest_gpus);
    for (guint kind = 0; kind < CORE_KINDS; kind++)
        if (capacity.cores_of_kind[kind])
            append_number(table, site_core_kind_name(kind), capacity.cores_of_kind[kind]);
    Amount gpu_limit = site_gpus_per_job(site, partition);
    if (gpu_limit.value)
        append_number(table, "gpu_limit", gpu_limit.value);
    g_autoptr(GPtrArray) types = site_gpu_types(site_partition_nodes(site, partition));
    g_autofree char *list = words_join(types, " ");
    append_text(table, "gpu_types", list);
    g_string_append(table, "},\n");
}

static void add_fixed(GPtrArray *files, const char *name, int mode)
{
    g_autofree char *source = g_strconcat("slurm/", name, NULL);
    g_autofree char *path = g_strconcat(TARGET_ETC "/", name, NULL);
    parts_add(files, path, mode, share_fill(source, NULL));
}

static guint largest_disk(const Site *site, const Target *target)
{
    guint largest = 0;
    for (guint i = 0; i < site->groups->len; i++)
        largest = MAX(largest, parts_local_disk(site->groups->pdata[i], NULL, target));
    for (guint i = 0; i < target->members->len; i++) {
        const Member *member = target->members->pdata[i];
        const Node *node = site_find_node(site, member->name);
        largest = MAX(largest, node ? parts_local_disk(node->group, member, target) : 0);
    }
    return largest;
}

void parts_policy(GPtrArray *files, const Site *site, const Target *target)
{
    GString *table = g_string_new("-- Written by tarn from the site file.\nreturn {\n");
    for (guint i = 0; i < site->partitions->len; i++)
        append_partition(table, site, site->partitions->pdata[i]);
    g_string_append_printf(table, "    local_disk = %u,\n}\n", largest_disk(site, target));
    parts_add(files, TARGET_ETC "/partitions.lua", 0644, g_string_free(table, FALSE));

    add_fixed(files, "gpus.lua", 0644);
    if (target->is_head) {
        add_fixed(files, "cores.lua", 0644);
        add_fixed(files, "disk.lua", 0644);
        add_fixed(files, "job_submit.lua", 0644);
        add_fixed(files, "windows.lua", 0644);
    }
    if (target->is_head && site->preempt_warning.value)
        add_fixed(files, "requeue-preempted", 0755);
    if (parts_shares_gpus(site))
        add_fixed(files, "cli_filter.lua", 0644);
}
