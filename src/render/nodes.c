/* The nodes in slurm.conf and gres.conf. Nodes that Slurm must see alike share a line. */
#include "base/hostlist.h"
#include "base/size.h"
#include "base/words.h"
#include "render/parts.h"

/* No emulated machine has a route to it, so the controller's pings fail at once and send nothing.
 */
#define NOT_LIVE_ADDRESS "10.255.255.254"

typedef struct {
    const NodeGroup *group;
    guint jobs_per_gpu; /* 0 unless a shared partition has the node */
    gboolean is_live;
} Traits;

static char *features_of(const NodeGroup *group, const Target *target)
{
    g_autoptr(GPtrArray) features = words_new();
    words_add(features, "%s", group->architecture);
    if (group->gpus && group->gpu_type)
        words_add(features, "%s", group->gpu_type);
    for (guint i = 0; i < group->features->len; i++)
        if (!words_contain(features, group->features->pdata[i]))
            words_add(features, "%s", words_of(group->features)[i]);
    if (target->stand_in)
        words_add(features, "stand-in");
    return words_join(features, ",");
}

static void append_gres(GString *conf, GString *gres, const char *names, Traits traits,
                        const Target *target)
{
    const NodeGroup *group = traits.group;
    guint shards = traits.jobs_per_gpu * group->gpus;
    parts_setting(conf, "Gres", "gpu:%s%s%u", group->gpu_type ? group->gpu_type : "",
                  group->gpu_type ? ":" : "", group->gpus);
    if (shards)
        g_string_append_printf(conf, ",shard:%u", shards);

    guint lines = target->gpu_files->len ? group->gpus : 1;
    for (guint i = 0; i < lines; i++) {
        parts_setting(gres, "NodeName", "%s", names);
        parts_setting(gres, "Name", "gpu");
        if (group->gpu_type)
            parts_setting(gres, "Type", "%s", group->gpu_type);
        if (target->gpu_files->len)
            parts_setting(gres, "File", "%s", words_of(target->gpu_files)[i]);
        else
            parts_setting(gres, "File", "/dev/nvidia[0-%u]", group->gpus - 1);
        g_string_append(gres, " Flags=nvidia_gpu_env\n");
    }
    if (shards)
        g_string_append_printf(gres, "NodeName=%s Name=shard Count=%u\n", names, shards);
}

static void append_run(GString *conf, GString *gres, const GPtrArray *hosts, Traits traits,
                       const Target *target)
{
    const NodeGroup *group = traits.group;
    g_autofree char *names = hostlist_compress(hosts);
    g_autofree char *features = features_of(group, target);
    parts_setting(conf, "NodeName", "%s", names);
    if (target->loopback_only)
        parts_setting(conf, "NodeAddr", "127.0.0.1");
    /* With CPUs equal to the cores, a "CPU" in a request is a whole core. */
    parts_setting(conf, "CPUs", "%u", group->cores);
    parts_setting(conf, "Sockets", "%u", group->sockets);
    parts_setting(conf, "CoresPerSocket", "%u", group->cores / group->sockets);
    parts_setting(conf, "ThreadsPerCore", "%u", group->threads_per_core);
    parts_setting(conf, "RealMemory", "%u", (guint)(site_job_memory(group) / SIZE_MIB));
    parts_setting(conf, "Features", "%s", features);
    /* Lower weights fill first, which keeps GPU nodes free for the jobs that need them. */
    parts_setting(conf, "Weight", "%u", group->gpus + 1);
    if (group->gpus)
        append_gres(conf, gres, names, traits, target);
    if (!traits.is_live) {
        g_string_append(conf, " State=DOWN Reason=\"" TARGET_NOT_LIVE "\" NodeAddr=");
        for (guint i = 0; i < hosts->len; i++)
            g_string_append(conf, i ? "," NOT_LIVE_ADDRESS : NOT_LIVE_ADDRESS);
    }
    g_string_append_c(conf, '\n');
}

/* From each node of a shared partition to the most jobs that any of them puts on a GPU. */
static GHashTable *sharing_of(const Site *site)
{
    GHashTable *sharing = g_hash_table_new(NULL, NULL);
    for (guint i = 0; i < site->partitions->len; i++) {
        const Partition *partition = site->partitions->pdata[i];
        const GPtrArray *nodes = site_partition_nodes(site, partition);
        for (guint j = 0; partition_is_shared(partition) && j < nodes->len; j++) {
            guint jobs = GPOINTER_TO_UINT(g_hash_table_lookup(sharing, nodes->pdata[j]));
            jobs = MAX(jobs, partition->jobs_per_gpu.value);
            g_hash_table_insert(sharing, nodes->pdata[j], GUINT_TO_POINTER(jobs));
        }
    }
    return sharing;
}

void parts_nodes(GString *slurm_conf, GString *gres_conf, const Site *site, const Target *target)
{
    g_autoptr(GHashTable) sharing = sharing_of(site);
    g_autoptr(GHashTable) live = g_hash_table_new(g_str_hash, g_str_equal);
    for (guint i = 0; i < target->live->len; i++)
        g_hash_table_add(live, target->live->pdata[i]);

    g_autoptr(GPtrArray) run = g_ptr_array_new();
    Traits current = {0};
    for (guint i = 0; i < site->nodes->len; i++) {
        const Node *node = site->nodes->pdata[i];
        Traits traits = {node->group, GPOINTER_TO_UINT(g_hash_table_lookup(sharing, node)),
                         !target->live->len || g_hash_table_contains(live, node->name)};
        if (current.group && (traits.group != current.group || traits.is_live != current.is_live ||
                              traits.jobs_per_gpu != current.jobs_per_gpu)) {
            append_run(slurm_conf, gres_conf, run, current, target);
            g_ptr_array_set_size(run, 0);
        }
        current = traits;
        g_ptr_array_add(run, (gpointer)node->name);
    }
    if (current.group)
        append_run(slurm_conf, gres_conf, run, current, target);
}
