#include "lib/slurm/portal_queries.h"

#include "lib/base/text.h"
#include "lib/base/words.h"
#include "lib/slurm/arrays.h"
#include "lib/slurm/control.h"
#include "lib/slurm/hidden_jobs.h"
#include "lib/slurm/job_history.h"
#include "lib/slurm/job_queue.h"
#include "lib/slurm/node_gres.h"
#include "lib/slurm/slurm_command.h"

#include <string.h>

#define CONTROLLER_TIMEOUT 8
#define DATABASE_TIMEOUT 60
#define USE_JOBS_MAX 2000

static json_t *ask(char **env, const char *const *argv, const char *mark, guint fields,
                   SlurmRowHandler *take, GError **error)
{
    guint timeout = g_str_equal(argv[0], "sacct") ? DATABASE_TIMEOUT : CONTROLLER_TIMEOUT;
    g_autofree char *printed = slurm_command_text(env, argv, timeout, error);
    if (!printed)
        return NULL;
    json_t *rows = json_array();
    slurm_command_split_marked(printed, mark, fields, take, rows);
    return rows;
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

/* Returns the type of slice in a list such as "cpu=2,gres/mig:h100_1g.10gb=1", or "". */
static json_t *read_slice_type(const char *resources)
{
    const char *item = strstr(resources, "gres/mig:");
    const char *name = item ? item + strlen("gres/mig:") : "";
    g_autofree char *type = g_strndup(name, strcspn(name, "=,"));
    return object_from_bytes(type);
}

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
    json_object_set_new(job, "slice_type", read_slice_type(field[RESOURCES]));
    json_object_set_new(job, "tasks", json_integer(arrays_count_tasks(field[ID])));
    json_array_append_new(jobs, job);
}

/* squeue's rows have two more fields, with what the job takes on each node and for each task. */
static void take_live_job(char **field, gpointer jobs)
{
    take_job(field, jobs);
    if (g_str_equal(field[STATE], "RUNNING"))
        json_object_set_new(json_array_get(jobs, json_array_size(jobs) - 1), "resources",
                            object_from_bytes(field[RESOURCES]));
    if (strstr(field[JOB_FIELDS], "spare_cores") || strstr(field[JOB_FIELDS + 1], "spare_cores"))
        json_object_set_new(json_array_get(jobs, json_array_size(jobs) - 1), "takes_spare",
                            json_true());
}

/* Returns the controller's rows for all jobs or, with JOB, for that job alone. */
static json_t *list_live(char **env, const char *job, GError **error)
{
    g_autofree char *mark = slurm_command_make_mark();
    g_autofree char *format = slurm_command_format(
        "JobArrayID JobID UserName Account Partition State Reason NodeList Name "
        "SubmitTime StartTime EndTime TimeLimit tres-alloc tres-per-node tres-per-task",
        mark);
    return ask(
        env,
        WORDS("squeue", "-ah", "--states=all", "--sort=-i", format, job ? "--jobs" : NULL, job),
        mark, JOB_FIELDS + 2, take_live_job, error);
}

json_t *slurm_query_jobs(char **env, GError **error)
{
    return list_live(env, NULL, error);
}

/* sacct's rows have one more field: the resources that the job was given, which can
 * be more than it asked for. The accounting shows a job that never ran with the time of its end as
 * its start. */
static void take_past_job(char **field, gpointer jobs)
{
    if (*field[JOB_FIELDS])
        field[RESOURCES] = field[JOB_FIELDS];
    else
        *field[START] = '\0';
    take_job(field, jobs);
}

/* Sets the rows that sacct's FILTER selects in BY_ID, in place of any that are there. */
static gboolean add_past(char **env, const char *user, const char *const *filter, json_t *by_id,
                         GError **error)
{
    g_autofree char *mark = slurm_command_make_mark();
    g_autoptr(GPtrArray) argv = words_split("sacct -Xnp --noconvert", " ");
    words_add(argv, "--format=jobid,jobidraw,user,account,partition,state,reason,nodelist,jobname,"
                    "submit,start,end,timelimit,reqtres,alloctres");
    words_add(argv, "--delimiter=%s", mark);
    words_add(argv, "--user=%s", user);
    words_extend(argv, filter);
    g_autoptr(json_t) rows = ask(env, words_of(argv), mark, JOB_FIELDS + 1, take_past_job, error);
    for (size_t i = 0; i < json_array_size(rows); i++)
        json_object_set(by_id, object_text(json_array_get(rows, i), "id"), json_array_get(rows, i));
    return rows != NULL;
}

static gint compare_newest_first(gconstpointer a, gconstpointer b)
{
    const json_t *one = *(json_t *const *)a;
    const json_t *other = *(json_t *const *)b;
    gint64 later = object_number(other, "submit") - object_number(one, "submit");
    return later ? (later > 0 ? 1 : -1)
                 : strverscmp(object_text(other, "id"), object_text(one, "id"));
}

static gint compare_ids(gconstpointer a, gconstpointer b)
{
    return strverscmp(object_text(*(json_t *const *)a, "id"),
                      object_text(*(json_t *const *)b, "id"));
}

static json_t *sort_rows(json_t *by_id, GCompareFunc compare)
{
    g_autoptr(GPtrArray) rows = g_ptr_array_new();
    for (void *at = json_object_iter(by_id); at; at = json_object_iter_next(by_id, at))
        g_ptr_array_add(rows, json_object_iter_value(at));
    g_ptr_array_sort(rows, compare);
    json_t *sorted = json_array();
    for (guint i = 0; i < rows->len; i++)
        json_array_append(sorted, rows->pdata[i]);
    arrays_remove_overlaps(sorted);
    return sorted;
}

/* A span of time selects only jobs that were eligible to start in it. One that ended while it was
 * held, or waited for another job or a time, is found by its state. */
json_t *slurm_query_history(char **env, const char *user, guint days, GError **error)
{
    g_autofree char *since = g_strdup_printf("--starttime=now-%udays", days);
    g_autoptr(json_t) by_id = json_object();
    if (!add_past(env, user, WORDS(since, "--endtime=now", "--state=CANCELLED,DEADLINE,FAILED"),
                  by_id, error))
        return NULL;
    if (!add_past(env, user, WORDS(since), by_id, error))
        return NULL;
    return sort_rows(by_id, compare_newest_first);
}

json_t *slurm_query_tasks(char **env, const char *user, const char *job, GError **error)
{
    g_autoptr(json_t) past = json_object();
    if (!add_past(env, user, WORDS("--jobs", job), past, error))
        return NULL;
    g_autoptr(json_t) live = list_live(env, job, NULL);
    g_autoptr(json_t) by_id = json_object();
    const char *id = NULL;
    json_t *row = NULL;
    /* The accounting's list of the tasks that wait may be old. */
    json_object_foreach (past, id, row)
        if (!live || !g_str_equal(object_text(row, "state"), "PENDING"))
            json_object_set(by_id, id, row);
    for (size_t i = 0; i < json_array_size(live); i++) {
        row = json_array_get(live, i);
        gboolean is_settled =
            object_number(json_object_get(by_id, object_text(row, "id")), "end") &&
            !text_matches(object_text(row, "state"), "^(PENDING|RUNNING)");
        if (!is_settled && g_str_equal(object_text(row, "user"), user))
            json_object_set(by_id, object_text(row, "id"), row);
    }
    return sort_rows(by_id, compare_ids);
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
    PARTITION_STATE,
    NODE_FIELDS
};

/* sinfo prints a row for each of a node's partitions, and a node's rows come together. */
static void take_node(char **field, gpointer nodes)
{
    json_t *last = json_array_get(nodes, json_array_size(nodes) - 1);
    if (!g_str_equal(object_text(last, "name"), field[NODE])) {
        const char *total = strrchr(field[CORES], '/');
        last = json_pack(
            "{ss ss sb so s[] sI sI sI sI}", "name", field[NODE], "state", field[NODE_STATE],
            "works", slurm_node_takes_jobs(&(SlurmNode){.state = field[NODE_STATE]}), "reason",
            object_from_bytes(g_str_equal(field[NODE_REASON], "none") ? "" : field[NODE_REASON]),
            "partitions", "cores", total ? text_number(total + 1) : 0, "used_cores",
            text_number(field[CORES]), "megabytes", text_number(field[MEMORY]), "used_megabytes",
            text_number(field[USED_MEMORY]));
        node_gres_add(last, field[GRES], field[USED_GRES]);
        json_array_append(nodes, last);
        json_decref(last);
    }
    if (!g_str_equal(field[NODE_PARTITION], PLACEHOLDER))
        json_array_append_new(json_object_get(last, "partitions"),
                              object_from_bytes(field[NODE_PARTITION]));
}

static void take_node_in_detail(char **field, gpointer nodes)
{
    take_node(field, nodes);
    json_t *node = json_array_get(nodes, json_array_size(nodes) - 1);
    if (!json_object_get(node, "units"))
        json_object_set_new(node, "units", node_gres_list_used(field[USED_GRES]));
    if (!g_str_equal(field[PARTITION_STATE], "up"))
        object_append(node, "closed", object_from_bytes(field[NODE_PARTITION]));
}

static json_t *list_nodes(char **env, SlurmRowHandler *take, GError **error)
{
    g_autofree char *mark = slurm_command_make_mark();
    g_autofree char *format = slurm_command_format(
        "NodeList PartitionName StateLong CPUsState Memory AllocMem Gres GresUsed Reason Available",
        mark);
    return ask(env, WORDS("sinfo", "-ahN", "--sort=N", format), mark, NODE_FIELDS, take, error);
}

json_t *slurm_query_nodes(char **env, GError **error)
{
    return list_nodes(env, take_node, error);
}

json_t *slurm_query_nodes_in_detail(char **env, GError **error)
{
    return list_nodes(env, take_node_in_detail, error);
}

json_t *slurm_query_use(char **env, const json_t *jobs)
{
    g_autoptr(GPtrArray) numbers = words_new();
    for (size_t i = 0; i < MIN(json_array_size(jobs), USE_JOBS_MAX); i++)
        words_add(numbers, "%u", (guint)json_integer_value(json_array_get(jobs, i)));
    g_autofree char *list = words_join(numbers, ",");
    g_autofree char *printed = slurm_command_text(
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
                      "bytes",
                      object_number(sum, "bytes") +
                          slurm_command_amount(memory + strlen(",mem="))));
    }
    return use;
}
