#include "lib/site/site.h"

#include "lib/base/hostlist.h"
#include "lib/base/size.h"
#include "lib/base/words.h"

#define JOB_MEMORY_PERCENT 95
/* The firmware of a GPU that shares the CPU's memory keeps more of it: a GB10 shows 119.7 of its
 * 128 GiB. */
#define SHARED_JOB_MEMORY_PERCENT 90

static void group_free(gpointer data)
{
    NodeGroup *group = data;
    g_free(group->name);
    g_ptr_array_unref(group->hosts);
    g_ptr_array_unref(group->features);
    g_ptr_array_unref(group->packages);
    g_free(group->architecture);
    g_byte_array_unref(group->core_kinds);
    g_ptr_array_unref(group->gpu_sets);
    g_free(group->cuda);
    g_byte_array_unref(group->gpu_sockets);
    g_ptr_array_unref(group->fabric.adapters);
    g_free(group->local_disk);
    g_free(group->owner);
    g_free(group);
}

static void partition_free(gpointer data)
{
    Partition *partition = data;
    g_free(partition->name);
    g_clear_pointer(&partition->nodes, g_ptr_array_unref);
    g_ptr_array_unref(partition->accounts);
    g_free(partition);
}

static void project_free(gpointer data)
{
    Project *project = data;
    g_free(project->name);
    g_free(project->renamed_from);
    g_free(project->title);
    g_free(project->description);
    g_free(project);
}

static void area_free(gpointer data)
{
    StorageArea *area = data;
    g_free(area->name);
    g_free(area->path);
    g_free(area->source);
    g_free(area->options);
    g_free(area->quota_options);
    g_free(area->quota_path);
    g_free(area);
}

static void switch_free(gpointer data)
{
    Switch *leaf = data;
    g_free(leaf->name);
    g_ptr_array_unref(leaf->nodes);
    g_free(leaf);
}

static void type_cap_clear(gpointer data)
{
    g_free(((TypeCap *)data)->type);
}

static GArray *type_caps_new(void)
{
    GArray *caps = g_array_new(FALSE, FALSE, sizeof(TypeCap));
    g_array_set_clear_func(caps, type_cap_clear);
    return caps;
}

Site *site_new(void)
{
    Site *site = g_new0(Site, 1);
    site->groups = g_ptr_array_new_with_free_func(group_free);
    site->nodes = g_ptr_array_new_with_free_func(g_free);
    site->node_by_name = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    site->partitions = g_ptr_array_new_with_free_func(partition_free);
    site->projects = g_ptr_array_new_with_free_func(project_free);
    site->areas = g_ptr_array_new_with_free_func(area_free);
    site->switches = g_ptr_array_new_with_free_func(switch_free);
    site->user_type_caps = type_caps_new();
    site->project_type_caps = type_caps_new();
    site->logins = words_new();
    site->extras = words_new();
    site->packages = words_new();
    site->administrators = words_new();
    site->mail.administrators = words_new();
    site->allowed = words_new();
    site->inside = words_new();
    software_init(&site->software);
    portal_policy_init(&site->portal);
    site->reports.mail_to = words_new();
    site->guide.contacts = words_new();
    site->hooks = g_ptr_array_new();
    return site;
}

void site_free(Site *site)
{
    g_free(site->text);
    g_free(site->name);
    g_free(site->head);
    g_free(site->head_address);
    g_array_unref(site->user_type_caps);
    g_array_unref(site->project_type_caps);
    g_ptr_array_unref(site->logins);
    g_ptr_array_unref(site->extras);
    g_ptr_array_unref(site->packages);
    g_ptr_array_unref(site->groups);
    g_ptr_array_unref(site->nodes);
    g_hash_table_unref(site->node_by_name);
    g_ptr_array_unref(site->partitions);
    g_ptr_array_unref(site->projects);
    g_ptr_array_unref(site->areas);
    g_ptr_array_unref(site->administrators);
    g_free(site->login.address);
    g_free(site->mail.from);
    g_free(site->mail.relay);
    g_free(site->mail.user);
    g_free(site->mail.password_file);
    g_ptr_array_unref(site->mail.administrators);
    g_free(site->mail.webhook);
    g_free(site->backup.repository);
    g_free(site->backup.password_file);
    g_free(site->backup.environment_file);
    software_clear(&site->software);
    portal_policy_clear(&site->portal);
    g_free(site->reports.currency);
    g_ptr_array_unref(site->reports.mail_to);
    g_free(site->guide.about);
    g_free(site->guide.logo);
    g_free(site->guide.pages);
    g_ptr_array_unref(site->guide.contacts);
    g_ptr_array_unref(site->hooks);
    g_ptr_array_unref(site->allowed);
    g_ptr_array_unref(site->inside);
    g_free(site->interface);
    g_ptr_array_unref(site->switches);
    g_free(site);
}

NodeGroup *site_add_group(Site *site, const char *name, Place place)
{
    NodeGroup *group = g_new(NodeGroup, 1);
    *group = (NodeGroup){
        .name = g_strdup(name),
        .place = place,
        .hosts = words_new(),
        .features = words_new(),
        .packages = words_new(),
        .core_kinds = g_byte_array_new(),
        .gpu_sets = gpu_sets_new(),
        .gpu_sockets = g_byte_array_new(),
        .fabric.adapters = words_new(),
    };
    g_ptr_array_add(site->groups, group);
    return group;
}

Partition *site_add_partition(Site *site, const char *name, Place place, PartitionKind kind)
{
    Partition *partition = g_new(Partition, 1);
    *partition =
        (Partition){.name = g_strdup(name), .place = place, .kind = kind, .accounts = words_new()};
    g_ptr_array_add(site->partitions, partition);
    return partition;
}

StorageArea *site_add_area(Site *site, const char *name, Place place)
{
    StorageArea *area = g_new(StorageArea, 1);
    *area =
        (StorageArea){.name = g_strdup(name), .path = g_strconcat("/", name, NULL), .place = place};
    if (g_strv_contains(WORDS("home", "scratch"), name))
        area->holders = HOLDERS_PEOPLE;
    else if (g_strv_contains(WORDS("project", "depot", "class"), name))
        area->holders = g_str_equal(name, "class") ? HOLDERS_COURSES : HOLDERS_PROJECTS;
    g_ptr_array_add(site->areas, area);
    return area;
}

Project *site_add_project(Site *site, const char *name)
{
    Project *project = g_new(Project, 1);
    *project = (Project){.name = g_strdup(name),
                         .share = schema_key("projects.*", "share")->default_number};
    g_ptr_array_add(site->projects, project);
    return project;
}

Switch *site_add_switch(Site *site, const char *name)
{
    Switch *leaf = g_new(Switch, 1);
    *leaf = (Switch){g_strdup(name), g_ptr_array_new()};
    g_ptr_array_add(site->switches, leaf);
    return leaf;
}

void site_add_node(Site *site, NodeGroup *group, const char *name)
{
    char *kept = g_strdup(name);
    g_ptr_array_add(group->hosts, kept);
    Node *node = g_new(Node, 1);
    *node = (Node){kept, group};
    g_ptr_array_add(site->nodes, node);
    g_hash_table_insert(site->node_by_name, g_ascii_strdown(name, -1), node);
}

const Node *site_find_node(const Site *site, const char *name)
{
    g_autofree char *key = g_ascii_strdown(name, -1);
    return g_hash_table_lookup(site->node_by_name, key);
}

const char *site_find_machine(const Site *site, const char *name)
{
    const Node *node = site_find_node(site, name);
    for (const char *const *login = words_of(site->logins); !node && *login; login++)
        if (g_ascii_strcasecmp(*login, name) == 0)
            return *login;
    return node ? node->name : NULL;
}

const StorageArea *site_find_area(const Site *site, const char *name)
{
    for (guint i = 0; i < site->areas->len; i++) {
        const StorageArea *area = site->areas->pdata[i];
        if (g_ascii_strcasecmp(area->name, name) == 0)
            return area;
    }
    return NULL;
}

const Project *site_find_project(const Site *site, const char *name)
{
    for (guint i = 0; i < site->projects->len; i++) {
        const Project *project = site->projects->pdata[i];
        if (g_ascii_strcasecmp(project->name, name) == 0)
            return project;
    }
    return NULL;
}

const Partition *site_find_partition(const Site *site, const char *name)
{
    for (guint i = 0; i < site->partitions->len; i++)
        if (g_str_equal(((const Partition *)site->partitions->pdata[i])->name, name))
            return site->partitions->pdata[i];
    return NULL;
}

const GPtrArray *site_partition_nodes(const Site *site, const Partition *partition)
{
    return partition->nodes ? partition->nodes : site->nodes;
}

guint64 site_job_memory(const NodeGroup *group)
{
    guint percent = JOB_MEMORY_PERCENT;
    for (guint i = 0; i < group->gpu_sets->len; i++)
        if (((const GpuSet *)group->gpu_sets->pdata[i])->shares_memory)
            percent = SHARED_JOB_MEMORY_PERCENT;
    return group->memory / SIZE_MIB * percent / 100 * SIZE_MIB;
}

const char *site_core_kind_name(CoreKind kind)
{
    return kind == CORE_FAST ? "fast" : "efficient";
}

static guint common_divisor(guint a, guint b)
{
    return b ? common_divisor(b, a % b) : a;
}

guint site_core_block(const NodeGroup *group, guint per_socket)
{
    const GByteArray *kinds = group->core_kinds;
    guint block = per_socket;
    for (guint core = 1; core < kinds->len; core++)
        if (kinds->data[core] != kinds->data[core - 1])
            block = common_divisor(block, core);
    return block;
}

static void count_core_kinds(Capacity *capacity, const NodeGroup *group)
{
    guint counts[CORE_KINDS] = {0};
    for (guint core = 0; core < group->core_kinds->len; core++)
        counts[group->core_kinds->data[core]]++;
    for (guint kind = 0; kind < CORE_KINDS; kind++)
        capacity->cores_of_kind[kind] = MAX(capacity->cores_of_kind[kind], counts[kind]);
}

guint site_cores_per_gpu(const NodeGroup *group)
{
    guint devices = gpu_sets_count_devices(group->gpu_sets);
    return devices ? MAX(group->cores / devices, 1) : 0;
}

Capacity site_capacity(const GPtrArray *nodes)
{
    Capacity capacity = {.nodes = nodes->len};
    for (guint i = 0; i < nodes->len; i++) {
        const NodeGroup *group = ((const Node *)nodes->pdata[i])->group;
        guint64 memory = site_job_memory(group) / MAX(group->cores, 1);
        if (i == 0 || memory < capacity.memory_per_core)
            capacity.memory_per_core = memory;
        capacity.fewest_gpus = i ? MIN(capacity.fewest_gpus, group->gpus) : group->gpus;
        if (i == 0 || group != ((const Node *)nodes->pdata[i - 1])->group)
            count_core_kinds(&capacity, group);
        guint cores = site_cores_per_gpu(group);
        if (!cores)
            continue;
        if (!capacity.cores_per_gpu || memory < capacity.memory_per_gpu_core)
            capacity.memory_per_gpu_core = memory;
        if (!capacity.cores_per_gpu || cores < capacity.cores_per_gpu)
            capacity.cores_per_gpu = cores;
        capacity.gpus += group->gpus;
        capacity.gpus_per_node = MAX(capacity.gpus_per_node, group->gpus);
    }
    return capacity;
}

char *site_hostlist(const GPtrArray *nodes)
{
    g_autoptr(GPtrArray) names = g_ptr_array_sized_new(nodes->len);
    for (guint i = 0; i < nodes->len; i++)
        g_ptr_array_add(names, (gpointer)((const Node *)nodes->pdata[i])->name);
    return hostlist_compress(names);
}

/* Adds the types that SET offers to the table SEEN, and those that are new to TYPES. */
static void add_types(const GpuSet *set, gboolean of_slices, GHashTable *seen, GPtrArray *types)
{
    if (!set->count || !set->type)
        return;
    if (!of_slices && !gpu_set_is_sliced(set) && g_hash_table_add(seen, g_strdup(set->type)))
        words_add(types, "%s", set->type);
    for (guint i = 0; of_slices && i < set->slices->len; i++) {
        const MigSlices *slices = set->slices->pdata[i];
        g_autofree char *type = gpu_slice_type(set->type, slices->profile);
        if (g_hash_table_add(seen, g_strdup(type)))
            words_add(types, "%s", type);
    }
}

static GPtrArray *list_types(const GPtrArray *nodes, gboolean of_slices)
{
    GPtrArray *types = words_new();
    g_autoptr(GHashTable) seen = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for (guint i = 0; i < nodes->len; i++) {
        const GPtrArray *sets = ((const Node *)nodes->pdata[i])->group->gpu_sets;
        for (guint j = 0; j < sets->len; j++)
            add_types(sets->pdata[j], of_slices, seen, types);
    }
    return types;
}

GPtrArray *site_gpu_types(const GPtrArray *nodes)
{
    return list_types(nodes, FALSE);
}

GPtrArray *site_slice_types(const GPtrArray *nodes)
{
    return list_types(nodes, TRUE);
}

GHashTable *site_jobs_per_gpu(const Site *site)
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

gboolean site_shares_cores(const Site *site, const Partition *partition)
{
    if (!partition_is_shared(partition))
        return FALSE;
    const GPtrArray *nodes = site_partition_nodes(site, partition);
    for (guint i = 0; i < nodes->len; i++) {
        const NodeGroup *group = ((const Node *)nodes->pdata[i])->group;
        if (group->gpus > 1 || gpu_sets_count_slices(group->gpu_sets))
            return FALSE;
    }
    return TRUE;
}

/* Memory cannot be shared, so the default must leave room for all jobs that share a core. */
guint site_default_megabytes(const Site *site, const Partition *partition)
{
    Capacity capacity = site_capacity(site_partition_nodes(site, partition));
    guint sharers = site_shares_cores(site, partition) ? partition->jobs_per_gpu.value : 1;
    return MAX(capacity.memory_per_core / SIZE_MIB / sharers, 1);
}

static Amount tighter(Amount a, Amount b)
{
    return b.value && (!a.value || b.value < a.value) ? b : a;
}

Amount site_partition_gpus_per_job(const Site *site, const Partition *partition)
{
    if (!site_partition_is_long(site, partition))
        return partition->max_gpus_per_job;
    return tighter(partition->max_gpus_per_job,
                   (Amount){site_long_job_gpus(site), site->kept_gpus.place});
}

Amount site_gpus_per_job(const Site *site, const Partition *partition)
{
    Amount own = site_partition_gpus_per_job(site, partition);
    if (!partition_is_capped(partition))
        return own;
    return tighter(tighter(own, site->max_gpus_per_user), site->max_gpus_per_project);
}

gboolean partition_is_capped(const Partition *partition)
{
    return partition->kind != PARTITION_PREEMPTIBLE && !partition->owner;
}

gboolean site_has_owners(const Site *site)
{
    for (guint i = 0; i < site->partitions->len; i++)
        if (((const Partition *)site->partitions->pdata[i])->owner)
            return TRUE;
    return FALSE;
}

const Partition *site_owned_partition(const Site *site, const char *project)
{
    g_autofree char *name = g_strconcat(SITE_OWNED_PREFIX, project, NULL);
    const Partition *partition = site_find_partition(site, name);
    return partition && partition->owner ? partition : NULL;
}

guint site_common_gpus(const Site *site)
{
    guint gpus = 0;
    for (guint i = 0; i < site->groups->len; i++) {
        const NodeGroup *group = site->groups->pdata[i];
        gpus += group->owner ? 0 : group->gpus * group->hosts->len;
    }
    return gpus;
}

guint site_long_job_gpus(const Site *site)
{
    guint gpus = site_common_gpus(site);
    return gpus - MIN(site->kept_gpus.value, gpus);
}

gboolean partition_is_shared(const Partition *partition)
{
    return partition->jobs_per_gpu.value > 1;
}

gboolean partition_has_limits(const Partition *partition)
{
    return partition->max_gpus_per_job.value || partition->max_running_per_user.value;
}

gboolean site_partition_is_long(const Site *site, const Partition *partition)
{
    return site->kept_gpus.value && partition_is_capped(partition) &&
           partition->max_time.value > site->kept_time.value;
}
