/* The nodes in slurm.conf and gres.conf. Nodes that Slurm must see alike share a line. */
#include "base/hostlist.h"
#include "base/size.h"
#include "base/words.h"
#include "render/parts.h"

/* For a node that has not joined. A name could take Slurm seconds to look up; a connection to this
 * address fails at once, and sends nothing. */
#define NO_ADDRESS "255.255.255.255"

typedef struct {
    const NodeGroup *group;
    guint jobs_per_gpu; /* 0 unless a shared partition has the node */
    guint sockets;
    guint cores;
    guint threads_per_core;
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

static void append_run(GString *conf, GString *gres, const GPtrArray *hosts,
                       const GPtrArray *addresses, Traits traits, const Target *target)
{
    const NodeGroup *group = traits.group;
    g_autofree char *names = hostlist_compress(hosts);
    g_autofree char *features = features_of(group, target);
    parts_setting(conf, "NodeName", "%s", names);
    g_autofree char *address_list = words_join(addresses, ",");
    parts_setting(conf, "NodeAddr", "%s", address_list);
    /* With CPUs equal to the cores, a "CPU" in a request is a whole core. */
    parts_setting(conf, "CPUs", "%u", traits.cores);
    parts_setting(conf, "Sockets", "%u", traits.sockets);
    parts_setting(conf, "CoresPerSocket", "%u", traits.cores / traits.sockets);
    parts_setting(conf, "ThreadsPerCore", "%u", traits.threads_per_core);
    parts_setting(conf, "RealMemory", "%u", (guint)(site_job_memory(group) / SIZE_MIB));
    parts_setting(conf, "Features", "%s", features);
    /* Lower weights fill first, which keeps GPU nodes free for the jobs that need them. */
    parts_setting(conf, "Weight", "%u", group->gpus + 1);
    if (group->gpus)
        append_gres(conf, gres, names, traits, target);
    if (!traits.is_live)
        g_string_append_printf(conf, " State=DOWN Reason=\"%s\"",
                               target->stand_in ? TARGET_NOT_LIVE : TARGET_NOT_JOINED);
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

static Traits traits_of(const Node *node, const Member *member, guint jobs_per_gpu,
                        const Target *target)
{
    const NodeGroup *group = node->group;
    if (member && member->cores)
        return (Traits){
            group, jobs_per_gpu, member->sockets, member->cores, member->threads_per_core, TRUE};
    return (Traits){group,
                    jobs_per_gpu,
                    group->sockets,
                    group->cores,
                    group->threads_per_core,
                    member || target->loopback_only};
}

static gboolean are_alike(Traits a, Traits b)
{
    return a.group == b.group && a.jobs_per_gpu == b.jobs_per_gpu && a.sockets == b.sockets &&
           a.cores == b.cores && a.threads_per_core == b.threads_per_core && a.is_live == b.is_live;
}

void parts_nodes(GString *slurm_conf, GString *gres_conf, const Site *site, const Target *target)
{
    g_autoptr(GHashTable) sharing = sharing_of(site);
    g_autoptr(GHashTable) members = g_hash_table_new(NULL, NULL);
    for (guint i = 0; i < target->members->len; i++) {
        Member *member = target->members->pdata[i];
        g_hash_table_insert(members, (gpointer)site_find_node(site, member->name), member);
    }

    g_autoptr(GPtrArray) run = g_ptr_array_new();
    g_autoptr(GPtrArray) addresses = words_new();
    const char *unknown = target->loopback_only ? "127.0.0.1" : NO_ADDRESS;
    Traits current = {0};
    for (guint i = 0; i < site->nodes->len; i++) {
        const Node *node = site->nodes->pdata[i];
        const Member *member = g_hash_table_lookup(members, node);
        Traits traits =
            traits_of(node, member, GPOINTER_TO_UINT(g_hash_table_lookup(sharing, node)), target);
        if (current.group && !are_alike(traits, current)) {
            append_run(slurm_conf, gres_conf, run, addresses, current, target);
            g_ptr_array_set_size(run, 0);
            g_ptr_array_set_size(addresses, 0);
        }
        current = traits;
        g_ptr_array_add(run, (gpointer)node->name);
        words_add(addresses, "%s", member ? member->address : unknown);
    }
    if (current.group)
        append_run(slurm_conf, gres_conf, run, addresses, current, target);
}
