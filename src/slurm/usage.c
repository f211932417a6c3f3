#include "slurm/usage.h"

#include "base/clock.h"
#include "base/words.h"
#include "slurm/ask.h"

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
            return ask_amount(item + length + 1);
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
    gint64 start = ask_amount(fields[START]);
    gint64 end = g_ascii_isdigit(*fields[END]) ? ask_amount(fields[END]) : clock_now();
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
    g_autofree char *printed = ask_text(env, words_of(argv), READ_TIMEOUT, error);
    if (!printed)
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
    g_autoptr(GPtrArray) rows = ask_rows(
        env, WORDS("sshare", "-nP", "--format=account,user,grptresmins,grptresraw,tresrunmins"), 0,
        5, error);
    json_t *counters = rows ? json_object() : NULL;
    for (guint i = 0; rows && i < rows->len; i++) {
        char **fields = rows->pdata[i];
        if (!*fields[1])
            json_object_set_new(counters, g_strstrip(fields[0]),
                                json_pack("{so so}", "gpu", counter_of(fields, "gres/gpu"), "shard",
                                          counter_of(fields, "gres/shard")));
    }
    return counters;
}
