#include "slurm/survey.h"

#include "base/text.h"
#include "base/words.h"
#include "slurm/ask.h"
#include "slurm/control.h"
#include "slurm/history.h"
#include "slurm/queue.h"

#include <string.h>

#define CONTROLLER_TIMEOUT 8
#define DATABASE_TIMEOUT 60
#define USE_JOBS_MAX 2000

static json_t *ask(char **env, const char *const *argv, const char *mark, guint fields,
                   AskTake *take, GError **error)
{
    guint timeout = g_str_equal(argv[0], "sacct") ? DATABASE_TIMEOUT : CONTROLLER_TIMEOUT;
    g_autofree char *printed = ask_text(env, argv, timeout, error);
    if (!printed)
        return NULL;
    json_t *rows = json_array();
    ask_split_marked(printed, mark, fields, take, rows);
    return rows;
}

/* The option that makes squeue or sinfo print NAMES. */
static char *format_of(const char *names, const char *mark)
{
    g_autofree char *end = g_strconcat(":", mark, ",", NULL);
    GString *option = g_string_new(names);
    g_string_replace(option, " ", end, 0);
    g_string_append_printf(g_string_prepend(option, "--Format="), ":%s", mark);
    return g_string_free(option, FALSE);
}

enum {
    ID,
    NUMBER,
    USER,
    ACCOUNT,
    PARTITION,
    STATE,
    REASON,
    HOSTS,
    NAME,
    SUBMIT,
    START,
    END,
    LIMIT,
    RESOURCES,
    JOB_FIELDS
};

static void take_job(char **field, gpointer jobs)
{
    static const char *const texts[] = {
        [ID] = "id",       [USER] = "user",     [ACCOUNT] = "account", [PARTITION] = "partition",
        [STATE] = "state", [REASON] = "reason", [HOSTS] = "hosts",     [NAME] = "name"};
    field[STATE][strcspn(field[STATE], " ")] = '\0';
    json_t *job =
        json_pack("{sI sI sI sI sI}", "number", text_number(field[NUMBER]), "submit",
                  text_number(field[SUBMIT]), "start", text_number(field[START]), "end",
                  text_number(field[END]), "limit", (json_int_t)slurm_read_limit(field[LIMIT]));
    for (guint i = 0; i < G_N_ELEMENTS(texts); i++)
        if (texts[i])
            json_object_set_new(
                job, texts[i],
                object_from_bytes(i != NAME && g_str_has_prefix(field[i], "None") ? "" : field[i]));
    queue_add_resources(job, field[RESOURCES]);
    json_array_append_new(jobs, job);
}

json_t *survey_jobs(char **env, GError **error)
{
    g_autofree char *mark = ask_make_mark();
    g_autofree char *format =
        format_of("JobArrayID JobID UserName Account Partition State Reason NodeList Name "
                  "SubmitTime StartTime EndTime TimeLimit tres-alloc",
                  mark);
    return ask(env, WORDS("squeue", "-ah", "--states=all", "--sort=-i", format), mark, JOB_FIELDS,
               take_job, error);
}

json_t *survey_history(char **env, const char *user, guint days, GError **error)
{
    g_autofree char *mark = ask_make_mark();
    g_autofree char *delimiter = g_strconcat("--delimiter=", mark, NULL);
    g_autofree char *since = g_strdup_printf("--starttime=now-%udays", days);
    g_autoptr(json_t) jobs =
        ask(env,
            WORDS("sacct", "-Xnp", "--noconvert", delimiter, since, "--user", user,
                  ("--format=jobid,jobidraw,user,account,partition,state,reason,nodelist,jobname,"
                   "submit,start,end,timelimit,reqtres")),
            mark, JOB_FIELDS, take_job, error);
    json_t *newest_first = jobs ? json_array() : NULL;
    for (size_t i = json_array_size(jobs); i-- > 0;)
        json_array_append(newest_first, json_array_get(jobs, i));
    return newest_first;
}

enum {
    NODE,
    NODE_PARTITION,
    NODE_STATE,
    CORES,
    MEMORY,
    USED_MEMORY,
    GRES,
    USED_GRES,
    NODE_REASON,
    NODE_FIELDS
};

/* sinfo gives a node's rows, one for each of its partitions, together. */
static void take_node(char **field, gpointer nodes)
{
    json_t *last = json_array_get(nodes, json_array_size(nodes) - 1);
    if (!g_str_equal(object_text(last, "name"), field[NODE])) {
        const char *total = strrchr(field[CORES], '/');
        const char *gpu = strstr(field[GRES], "gpu:");
        g_autofree char *type =
            gpu ? g_strndup(gpu + strlen("gpu:"), strcspn(gpu + strlen("gpu:"), ":,(")) : NULL;
        last = json_pack(
            "{ss ss sb so s[] ss sI sI sI sI sI sI sI sI}", "name", field[NODE], "state",
            field[NODE_STATE], "works",
            slurm_node_takes_jobs(&(SlurmNode){.state = field[NODE_STATE]}), "reason",
            object_from_bytes(g_str_equal(field[NODE_REASON], "none") ? "" : field[NODE_REASON]),
            "partitions", "gpu_type", type && gpu[strlen("gpu:") + strlen(type)] == ':' ? type : "",
            "cores", total ? text_number(total + 1) : 0, "used_cores", text_number(field[CORES]),
            "megabytes", text_number(field[MEMORY]), "used_megabytes",
            text_number(field[USED_MEMORY]), "gpus", queue_count_in(field[GRES], "gpu:"),
            "used_gpus", queue_count_in(field[USED_GRES], "gpu:"), "shards",
            queue_count_in(field[GRES], "shard:"), "used_shards",
            queue_count_in(field[USED_GRES], "shard:"));
        json_array_append(nodes, last);
        json_decref(last);
    }
    json_array_append_new(json_object_get(last, "partitions"),
                          object_from_bytes(field[NODE_PARTITION]));
}

json_t *survey_nodes(char **env, GError **error)
{
    g_autofree char *mark = ask_make_mark();
    g_autofree char *format = format_of(
        "NodeList PartitionName StateLong CPUsState Memory AllocMem Gres GresUsed Reason", mark);
    return ask(env, WORDS("sinfo", "-ahN", "--sort=N", format), mark, NODE_FIELDS, take_node,
               error);
}

json_t *survey_use(char **env, const json_t *jobs)
{
    g_autoptr(GPtrArray) numbers = words_new();
    for (size_t i = 0; i < MIN(json_array_size(jobs), USE_JOBS_MAX); i++)
        words_add(numbers, "%u", (guint)json_integer_value(json_array_get(jobs, i)));
    g_autofree char *list = words_join(numbers, ",");
    g_autofree char *printed = ask_text(
        env, WORDS("sstat", "-anP", "--noconvert", "--format=jobid,tresusageintot", "--jobs", list),
        DATABASE_TIMEOUT, NULL);
    json_t *use = json_object();
    g_autoptr(GPtrArray) steps = words_split(printed, "\n");
    for (const char *const *step = words_of(steps); *step; step++) {
        const char *cpu = strstr(*step, "|cpu=");
        const char *memory = strstr(*step, ",mem=");
        if (!cpu || !memory || strstr(*step, ".extern|"))
            continue;
        g_autofree char *job = g_strndup(*step, strcspn(*step, ".|"));
        const json_t *sum = json_object_get(use, job);
        json_object_set_new(
            use, job,
            json_pack("{sI sI}", "milliseconds",
                      object_number(sum, "milliseconds") +
                          (json_int_t)(1000 * history_read_seconds(cpu + strlen("|cpu="))),
                      "bytes", object_number(sum, "bytes") + ask_amount(memory + strlen(",mem="))));
    }
    return use;
}

static void take_text(char **field, gpointer texts)
{
    json_array_append_new(texts, object_from_bytes(field[0]));
}

json_t *survey_submission(char **env, const char *job)
{
    g_autofree char *mark = ask_make_mark();
    g_autofree char *delimiter = g_strconcat("--delimiter=", mark, NULL);
    g_autoptr(json_t) commands =
        ask(env, WORDS("sacct", "-Xnp", delimiter, "--format=submitline", "--jobs", job), mark, 1,
            take_text, NULL);
    /* The database keeps an array's script under its first task. */
    g_autofree char *whole = g_strndup(job, strcspn(job, "_+"));
    g_autofree char *printed =
        ask_text(env, WORDS("scontrol", "write", "batch_script", job, "-"), 0, NULL);
    if (!printed || !g_str_has_prefix(printed, "#!")) {
        g_free(printed);
        printed = ask_text(env, WORDS("sacct", "--batch-script", "--jobs", whole), 0, NULL);
    }
    char *script = printed && g_str_has_prefix(printed, "#!") ? printed
                   : printed                                  ? strstr(printed, "-\n#!")
                                                              : NULL;
    char *next = script ? strstr(script, "\nBatch Script for ") : NULL;
    if (next)
        *next = '\0';
    const char *command = json_string_value(json_array_get(commands, 0));
    return json_pack("{so ss}", "script", object_from_bytes(script ? strchr(script, '#') : ""),
                     "command", command ? command : "");
}
