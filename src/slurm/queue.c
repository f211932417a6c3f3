#include "slurm/queue.h"

#include "base/run.h"
#include "base/size.h"
#include "base/words.h"
#include "slurm/control.h"

#include <string.h>

#define TIMEOUT 30

static GPtrArray *call(char **env, const char *const *argv, GError **error)
{
    g_auto(GStrv) own = g_environ_setenv(g_strdupv(env), "SLURM_TIME_FORMAT", "%s", TRUE);
    g_autofree char *printed = NULL;
    if (!run_to_end(&(Run){.argv = argv, .env = own, .timeout = TIMEOUT}, &printed, error))
        return NULL;
    g_autofree char *valid = g_utf8_make_valid(printed, -1);
    return words_split(valid, "\n");
}

static json_int_t number_in(const char *text)
{
    return g_ascii_strtoll(text, NULL, 10);
}

void queue_add_resources(json_t *job, const char *list)
{
    static const char *const keys[][2] = {{"cpu=", "cores"},
                                          {"node=", "nodes"},
                                          {"mem=", "megabytes"},
                                          {"gres/gpu=", "gpus"},
                                          {"gres/shard=", "shards"}};
    g_autoptr(GPtrArray) items = words_split(list, ",");
    for (guint i = 0; i < G_N_ELEMENTS(keys); i++) {
        guint64 count = 0;
        for (const char *const *item = words_of(items); *item; item++) {
            const char *value = *item + strcspn(*item, "=") + 1;
            if (g_str_has_prefix(*item, keys[i][0]))
                count = *keys[i][0] == 'm' && size_parse(value, &count, NULL)
                            ? count / SIZE_MIB
                            : (guint64)number_in(value);
        }
        json_object_set_new(job, keys[i][1], json_integer((json_int_t)count));
    }
}

json_t *queue_list(char **env, const char *job, GError **error)
{
    enum {
        ID,
        NUMBER,
        USER,
        ACCOUNT,
        PARTITION,
        STATE,
        PRIORITY,
        START,
        END,
        LIMIT,
        RESOURCES,
        HOSTS,
        RESERVATION,
        DEPENDENCY,
        REASON,
        FIELDS
    };
    const char *format =
        "--Format=JobArrayID:|,JobID:|,UserName:|,Account:|,Partition:|,State:|,PriorityLong:|,"
        "StartTime:|,"
        "EndTime:|,TimeLimit:|,tres-alloc:|,NodeList:|,Reservation:|,Dependency:|,Reason:";
    g_autoptr(GError) failure = NULL;
    g_autoptr(GPtrArray) lines = call(
        env, WORDS("squeue", "-ah", format, job ? "--array" : NULL, "--states=all", "--jobs", job),
        &failure);
    if (failure && !strstr(failure->message, "Invalid job id")) {
        g_propagate_error(error, g_steal_pointer(&failure));
        return NULL;
    }
    json_t *jobs = json_array();
    for (guint i = 0; lines && i < lines->len; i++) {
        g_auto(GStrv) field = g_strsplit(lines->pdata[i], "|", FIELDS);
        if (g_strv_length(field) < FIELDS)
            continue;
        json_t *each = json_pack(
            "{ss sI ss ss ss ss sI sI sI sI ss ss ss ss}", "id", field[ID], "number",
            number_in(field[NUMBER]), "user", field[USER], "account", field[ACCOUNT], "partition",
            field[PARTITION], "state", field[STATE], "priority", number_in(field[PRIORITY]),
            "start", number_in(field[START]), "end", number_in(field[END]), "limit",
            (json_int_t)slurm_read_limit(field[LIMIT]), "hosts", field[HOSTS], "reservation",
            *field[RESERVATION] == '(' ? "" : field[RESERVATION], "dependency", field[DEPENDENCY],
            "reason", g_strchomp(field[REASON]));
        queue_add_resources(each, field[RESOURCES]);
        json_array_append_new(jobs, each);
    }
    return jobs;
}

json_int_t queue_count_in(const char *list, const char *name)
{
    g_autoptr(GPtrArray) items = words_split(list, ",");
    json_int_t sum = 0;
    for (guint i = 0; i < items->len; i++) {
        char *item = items->pdata[i];
        char *last = g_strrstr(item, "(");
        if (last && !g_str_has_prefix(last, "(null)"))
            *last = '\0';
        sum += g_str_has_prefix(item, name) ? number_in(strrchr(item, ':') + 1) : 0;
    }
    return sum;
}

json_t *queue_list_room(char **env, const char *partitions)
{
    enum {
        NAME,
        STATE,
        CORES,
        MEMORY,
        USED_MEMORY,
        GRES,
        USED_GRES,
        FIELDS
    };
    g_autoptr(GPtrArray) lines = call(
        env,
        WORDS("sinfo", "-hN",
              "--Format=NodeList:|,StateLong:|,CPUsState:|,Memory:|,AllocMem:|,Gres:|,GresUsed:",
              "--partition", partitions),
        NULL);
    json_t *nodes = json_array();
    for (guint i = 0; lines && i < lines->len; i++) {
        g_auto(GStrv) field = g_strsplit(lines->pdata[i], "|", FIELDS);
        if (g_strv_length(field) < FIELDS || !strchr(field[CORES], '/') ||
            !slurm_node_takes_jobs(&(SlurmNode){.state = field[STATE]}))
            continue;
        json_int_t shards = queue_count_in(field[USED_GRES], "shard:");
        json_int_t gpus = queue_count_in(field[USED_GRES], "gpu:");
        json_array_append_new(
            nodes, json_pack("{ss sI sI sI sI}", "name", field[NAME], "cores",
                             number_in(strchr(field[CORES], '/') + 1), "megabytes",
                             number_in(field[MEMORY]) - number_in(field[USED_MEMORY]), "gpus",
                             shards ? 0 : queue_count_in(field[GRES], "gpu:") - gpus, "shards",
                             gpus ? 0 : queue_count_in(field[GRES], "shard:") - shards));
    }
    return nodes;
}

void queue_notify(char **env, const char *id, const char *text)
{
    g_autoptr(GPtrArray) said = call(env, WORDS("scontrol", "notify", id, text), NULL);
}
