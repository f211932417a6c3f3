#include "slurm/usage.h"

#include "base/run.h"
#include "base/words.h"

#include <string.h>

#define READ_TIMEOUT 1800
#define EARLIEST 1000000 /* that sacct takes */

double usage_shard_rate(const Site *site, const char *partition)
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

/* From a list such as "cpu=4,gres/gpu=1". */
static gint64 count_of(const char *list, const char *name, gint64 absent)
{
    size_t length = strlen(name);
    for (const char *item = list; item; item = strchr(item, ',')) {
        item += *item == ',';
        if (strncmp(item, name, length) == 0 && item[length] == '=')
            return g_ascii_strtoll(item + length + 1, NULL, 10);
    }
    return absent;
}

static void read_run(char *line, const UsageQuery *query)
{
    enum {
        ACCOUNT,
        USER,
        PARTITION,
        START,
        END,
        RESOURCES,
        FIELDS
    };
    char *fields[FIELDS];
    for (guint i = 0; i < FIELDS; i++)
        fields[i] = strsep(&line, "|");
    if (!fields[RESOURCES] || !*fields[RESOURCES] || !g_ascii_isdigit(*fields[START]))
        return;
    gint64 start = g_ascii_strtoll(fields[START], NULL, 10);
    gint64 end = g_ascii_isdigit(*fields[END]) ? g_ascii_strtoll(fields[END], NULL, 10)
                                               : g_get_real_time() / G_USEC_PER_SEC;
    UsageRun run = {fields[ACCOUNT],
                    fields[USER],
                    MAX(start, query->from),
                    MIN(end, query->until),
                    start >= query->from,
                    (double)count_of(fields[RESOURCES], "cpu", 0),
                    (double)count_of(fields[RESOURCES], "gres/gpu", 0) +
                        (double)count_of(fields[RESOURCES], "gres/shard", 0) *
                            usage_shard_rate(query->site, fields[PARTITION])};
    if (run.end >= run.start)
        query->take(&run, query->data);
}

gboolean usage_read(char **env, const UsageQuery *query, GError **error)
{
    if (query->until < query->from || (query->accounts && !query->accounts->len))
        return TRUE;
    g_autoptr(GPtrArray) argv = words_split(
        "sacct -aXDnP --noconvert --format=account,user,partition,start,end,alloctres", " ");
    words_add(argv, "--starttime=uts%" G_GINT64_FORMAT, MAX(query->from, EARLIEST));
    words_add(argv, "--endtime=uts%" G_GINT64_FORMAT, query->until + 1);
    g_autofree char *accounts = query->accounts ? words_join(query->accounts, ",") : NULL;
    if (accounts)
        words_add(argv, "--accounts=%s", accounts);
    g_auto(GStrv) own = g_environ_setenv(g_strdupv(env), "SLURM_TIME_FORMAT", "%s", TRUE);
    g_autofree char *printed = NULL;
    if (!run_to_end(&(Run){.argv = words_of(argv), .env = own, .timeout = READ_TIMEOUT}, &printed,
                    error))
        return FALSE;
    for (char *rest = printed, *line; (line = strsep(&rest, "\n"));)
        read_run(line, query);
    return TRUE;
}

static json_t *counter_of(char **fields, const char *name)
{
    return json_pack("{sI sI sI}", "limit", (json_int_t)count_of(fields[2], name, -1), "used",
                     (json_int_t)count_of(fields[3], name, 0), "held",
                     (json_int_t)count_of(fields[4], name, 0));
}

json_t *usage_counters(char **env, GError **error)
{
    g_autofree char *printed = NULL;
    if (!run_to_end(
            &(Run){.argv = WORDS("sshare", "-nP",
                                 "--format=account,user,grptresmins,grptresraw,tresrunmins"),
                   .env = env},
            &printed, error))
        return NULL;
    g_autoptr(GPtrArray) lines = words_split(printed, "\n");
    json_t *counters = json_object();
    for (guint i = 0; i < lines->len; i++) {
        g_auto(GStrv) fields = g_strsplit(lines->pdata[i], "|", -1);
        if (g_strv_length(fields) == 5 && !*fields[1])
            json_object_set_new(counters, g_strstrip(fields[0]),
                                json_pack("{so so}", "gpu", counter_of(fields, "gres/gpu"), "shard",
                                          counter_of(fields, "gres/shard")));
    }
    return counters;
}
