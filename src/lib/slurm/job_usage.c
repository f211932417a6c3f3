#include "lib/slurm/job_usage.h"

#include "lib/base/hostlist.h"
#include "lib/base/words.h"
#include "lib/site/gpu_rates.h"
#include "lib/site/mig_models.h"
#include "lib/slurm/hidden_jobs.h"
#include "lib/slurm/job_history.h"
#include "lib/slurm/slurm_command.h"

#include <string.h>

#define READ_TIMEOUT 1800
#define PROBE_TIMEOUT 20
#define NODES_MAX 100000
#define GENERIC "gres/"
#define SLICE "mig"
#define EARLIEST 1000000 /* the earliest time that sacct takes */

double job_usage_shard_rate(const Site *site, const char *partition)
{
    double most = 0;
    for (guint i = 0; i < site->partitions->len; i++) {
        const Partition *own = site->partitions->pdata[i];
        double rate = partition_is_shared(own) ? 1 / (double)own->jobs_per_gpu.value : 0;
        if (rate > 0 && g_strcmp0(own->name, partition) == 0)
            return rate;
        most = MAX(most, rate);
    }
    return most;
}

/* Returns the count of NAME in a LIST such as "cpu=4,gres/gpu=1", or ABSENT if it is not there. */
static gint64 count_of(const char *list, const char *name, gint64 absent)
{
    size_t length = strlen(name);
    for (const char *item = list; item; item = strchr(item, ',')) {
        item += *item == ',';
        if (strncmp(item, name, length) == 0 && item[length] == '=')
            return slurm_command_amount(item + length + 1);
    }
    return absent;
}

/* Returns the type that all whole GPUs of HOST have, or with IS_SHARED all that can be shared.
 * Returns "" if they differ, or are not known. */
static const char *type_on_host(const Site *site, const char *host, gboolean is_shared)
{
    const Node *node = site_find_node(site, host);
    const char *type = NULL;
    for (guint i = 0; node && i < node->group->gpu_sets->len; i++) {
        const GpuSet *set = node->group->gpu_sets->pdata[i];
        if (gpu_set_is_sliced(set) || (is_shared && !set->is_shareable))
            continue;
        if (type && g_strcmp0(type, set->type) != 0)
            return "";
        type = set->type;
    }
    return type ? type : "";
}

static const char *type_on_hosts(const Site *site, const char *hosts, gboolean is_shared)
{
    g_autoptr(GPtrArray) names = words_new();
    if (!hostlist_expand(hosts, NODES_MAX, names, NULL) || !names->len)
        return "";
    const char *type = type_on_host(site, names->pdata[0], is_shared);
    for (guint i = 1; i < names->len; i++)
        if (!g_str_equal(type, type_on_host(site, names->pdata[i], is_shared)))
            return "";
    return type;
}

static void add_gpus(json_t *list, const char *resource, const char *type, gint64 count)
{
    json_t *gpus = json_pack("{sI so sb}", "count", (json_int_t)count, "type",
                             object_from_bytes(type), "shared", g_str_equal(resource, "shard"));
    if (g_str_equal(resource, SLICE))
        json_object_set_new(gpus, "fraction", json_real(mig_models_fraction(type)));
    json_array_append_new(list, gpus);
}

/* Adds each type of RESOURCE that RESOURCES names, and returns how many it has of no type. */
static gint64 add_typed(json_t *list, const char *resources, const char *resource)
{
    g_autofree char *total = g_strconcat(GENERIC, resource, NULL);
    g_autofree char *prefix = g_strconcat(total, ":", NULL);
    gint64 untyped = count_of(resources, total, 0);
    g_autoptr(GPtrArray) items = words_split(resources, ",");
    for (const char *const *item = words_of(items); *item; item++) {
        const char *sign = strchr(*item, '=');
        if (!sign || !g_str_has_prefix(*item, prefix))
            continue;
        const char *name = *item + strlen(prefix);
        g_autofree char *type = g_strndup(name, sign - name);
        gint64 count = slurm_command_amount(sign + 1);
        add_gpus(list, resource, type, count);
        untyped -= count;
    }
    return untyped;
}

json_t *job_usage_gpus(const Site *site, const char *resources, const char *hosts)
{
    json_t *list = json_array();
    gint64 whole = add_typed(list, resources, "gpu");
    if (whole > 0)
        add_gpus(list, "gpu", type_on_hosts(site, hosts, FALSE), whole);
    gint64 shards = add_typed(list, resources, "shard");
    if (shards > 0)
        add_gpus(list, "shard", type_on_hosts(site, hosts, TRUE), shards);
    gint64 slices = add_typed(list, resources, SLICE);
    if (slices > 0)
        add_gpus(list, SLICE, "", slices);
    return list;
}

#define RUN_FORMAT                                                                                 \
    "--format=jobidraw,submit,eligible,account,user,partition,state,start,end,elapsedraw,"         \
    "suspended,"                                                                                   \
    "nodelist,alloctres"

enum {
    JOB,
    SUBMIT,
    ELIGIBLE,
    ACCOUNT,
    USER,
    PARTITION,
    STATE,
    START,
    END,
    ELAPSED,
    SUSPENDED,
    HOSTS,
    RESOURCES,
    FIELDS
};

/* Parses one of sacct's lines. Returns NULL for a job that has not started. It also returns NULL
 * for a short job whose end has reached the database before the rest of its record, which has no
 * partition yet. */
static json_t *read_run(char *line, const Site *site)
{
    char *field[FIELDS];
    for (guint i = 0; i < FIELDS; i++)
        field[i] = strsep(&line, "|");
    if (!field[RESOURCES] || !*field[RESOURCES] || !*field[PARTITION] ||
        !slurm_command_amount(field[START]))
        return NULL;
    if (g_str_equal(field[PARTITION], PLACEHOLDER))
        return NULL;
    gint64 start = slurm_command_amount(field[START]);
    gint64 elapsed = slurm_command_amount(field[ELAPSED]);
    const char *state = "ended";
    gint64 end = MAX(slurm_command_amount(field[END]), start);
    if (!slurm_command_amount(field[END])) {
        state = g_str_equal(field[STATE], "SUSPENDED") ? "suspended" : "running";
        end = start + elapsed + (gint64)history_read_seconds(field[SUSPENDED]);
    }
    /* Slurm's elapsed time leaves out the suspended time. */
    gint64 suspended = MAX(end - start - elapsed, 0);
    return json_pack(
        "{sI sI sI ss ss ss ss sI sI sI sI so}", "job", slurm_command_amount(field[JOB]), "submit",
        slurm_command_amount(field[SUBMIT]), "eligible", slurm_command_amount(field[ELIGIBLE]),
        "account", field[ACCOUNT], "user", field[USER], "partition", field[PARTITION], "state",
        state, "start", start, "end", end, "suspended", suspended, "cores",
        count_of(field[RESOURCES], "cpu", 0), "gpus",
        job_usage_gpus(site, field[RESOURCES], field[HOSTS]));
}

gboolean job_usage_probe(char **env, GError **error)
{
    return slurm_command_run(env, WORDS("sacctmgr", "-n", "list", "cluster"), PROBE_TIMEOUT, error);
}

gboolean job_usage_read(char **env, const Site *site, Period span, UsageTake *take, gpointer data,
                        GError **error)
{
    g_autoptr(GPtrArray) argv = words_split("sacct -aXDnP --noconvert " RUN_FORMAT, " ");
    words_add(argv, "--starttime=uts%" G_GINT64_FORMAT, MAX(span.start, EARLIEST));
    words_add(argv, "--endtime=uts%" G_GINT64_FORMAT, MAX(span.end, EARLIEST) + 1);
    g_autofree char *printed = slurm_command_text(env, words_of(argv), READ_TIMEOUT, error);
    if (!printed)
        return FALSE;
    for (char *rest = printed, *line; (line = strsep(&rest, "\n"));) {
        g_autoptr(json_t) run = read_run(line, site);
        if (run && !take(run, data, error))
            return FALSE;
    }
    return TRUE;
}

static gboolean is_counter(const char *name)
{
    return g_str_equal(name, GENERIC "gpu") || g_str_equal(name, GENERIC "shard") ||
           g_str_has_prefix(name, GENERIC "gpu:") || g_str_has_prefix(name, GENERIC SLICE ":") ||
           g_str_equal(name, JOB_USAGE_WEIGHTED);
}

/* FIELDS are a line of sshare's. */
static json_t *counters_of(char **fields)
{
    json_t *counters = json_object();
    g_autoptr(GPtrArray) items = words_split(fields[3], ",=");
    for (const char *const *name = words_of(items); *name; name++)
        if (is_counter(*name))
            json_object_set_new(counters, *name,
                                json_pack("{sI sI sI}", "limit",
                                          (json_int_t)count_of(fields[2], *name, -1), "used",
                                          (json_int_t)count_of(fields[3], *name, 0), "held",
                                          (json_int_t)count_of(fields[4], *name, 0)));
    return counters;
}

/* Returns the least and the most that a shard counts as in any partition, or 0 for both. */
static WeightRange shard_rates(const Site *site)
{
    WeightRange rates = {G_MAXDOUBLE, 0};
    for (guint i = 0; i < site->partitions->len; i++) {
        const Partition *partition = site->partitions->pdata[i];
        if (!partition_is_shared(partition))
            continue;
        WeightRange weights = gpu_rates_range(site_partition_nodes(site, partition), TRUE);
        rates.least = MIN(rates.least, weights.least / (double)partition->jobs_per_gpu.value);
        rates.most = MAX(rates.most, weights.most / (double)partition->jobs_per_gpu.value);
    }
    rates.least = MIN(rates.least, rates.most);
    return rates;
}

static double slice_rate(const Site *site, const char *slice_type)
{
    const char *profile = strrchr(slice_type, '_');
    g_autofree char *type = g_strndup(slice_type, profile ? profile - slice_type : 0);
    return mig_models_fraction(slice_type) * gpu_rates_weight(site, type);
}

CounterRates job_usage_counter_rates(const Site *site, const char *resource)
{
    gboolean has_weights = gpu_rates_has_weights(site);
    if (g_str_equal(resource, JOB_USAGE_WEIGHTED))
        return (CounterRates){has_weights ? 1.0 / GPU_RATES_UNITS : 0, 0};
    if (g_str_has_prefix(resource, GENERIC SLICE ":")) {
        double rate = slice_rate(site, resource + strlen(GENERIC SLICE ":"));
        return (CounterRates){rate, rate};
    }
    if (g_str_has_prefix(resource, GENERIC "gpu:")) {
        /* The counter of all GPUs has counted each of these once already. */
        double weight = gpu_rates_weight(site, resource + strlen(GENERIC "gpu:"));
        return (CounterRates){has_weights ? weight : 0, weight - 1};
    }
    if (g_str_equal(resource, GENERIC "gpu"))
        return (CounterRates){gpu_rates_range(site->nodes, FALSE).least, 1};
    WeightRange shards = shard_rates(site);
    return (CounterRates){has_weights ? shards.least : shards.most, shards.most};
}

json_t *job_usage_counters(char **env, const json_t *users, GError **error)
{
    g_autoptr(GPtrArray) rows =
        slurm_command_rows(env,
                           WORDS("sshare", json_object_size(users) ? "-anP" : "-nP",
                                 "--format=account,user,grptresmins,grptresraw,tresrunmins"),
                           0, 5, error);
    if (!rows)
        return NULL;
    json_t *counters = json_object();
    for (guint i = 0; i < rows->len; i++) {
        char **fields = rows->pdata[i];
        if (*fields[1] && !json_object_get(users, fields[1]))
            continue;
        g_autofree char *key = g_strconcat(g_strstrip(fields[0]), "|", fields[1], NULL);
        json_object_set_new(counters, key, counters_of(fields));
    }
    return counters;
}
