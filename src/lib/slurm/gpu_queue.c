#include "lib/slurm/gpu_queue.h"

#include "lib/base/hostlist.h"
#include "lib/base/text.h"
#include "lib/base/words.h"
#include "lib/slurm/arrays.h"
#include "lib/slurm/job_queue.h"
#include "lib/slurm/placeholders.h"
#include "lib/slurm/slurm_command.h"

#include <string.h>

#define TIMEOUT 20
#define NODES_MAX 100000
/* This keeps a list of jobs' numbers within one argument of a command. */
#define LISTED_MAX 5000
/* Slurm gives a job without a time limit an end that is a year away. */
#define NO_LIMIT_SECONDS ((gint64)365 * 24 * 3600)

/* No field holds a user's own text. */
#define FORMAT                                                                                     \
    "--Format=JobID:|,JobArrayID:|,UserName:|,Account:|,Partition:|,State:|,SubmitTime:|,"         \
    "StartTime:|,EndTime:|,tres-alloc:|,SchedNodes:|,ReasonList:|,Reservation:"

enum {
    NUMBER,
    ID,
    USER,
    ACCOUNT,
    PARTITION,
    STATE,
    SUBMIT,
    START,
    END,
    RESOURCES,
    PLAN,
    HOSTS_OR_REASON,
    RESERVATION,
    FIELDS
};

typedef struct {
    const char *user;
    gint64 jobs, gpus, blocked, since, start;
} Waiter;

typedef struct {
    json_t *started;
    json_t *planned;     /* by partition and hosts, or by an array's id */
    GHashTable *waiters; /* of Waiter, by user */
} Reader;

gboolean gpu_queue_waits_for_turn(const char *reason)
{
    return g_strv_contains(WORDS("Priority", "Resources", "", "None", "QOSGrpGRES"), reason) ||
           g_str_has_prefix(reason, "ReqNodeNotAvail") ||
           g_str_has_prefix(reason, "Nodes required");
}

static json_t *make_job(char **field, const char *hosts, const char *reason)
{
    gint64 start = text_number(field[START]);
    gint64 end = text_number(field[END]);
    gboolean has_limit = end > start && end - start < NO_LIMIT_SECONDS;
    json_t *job =
        json_pack("{ss sI so ss ss ss so ss sI sI sI sI ss}", "id", field[ID], "number",
                  text_number(field[NUMBER]), "user", object_from_bytes(field[USER]), "account",
                  field[ACCOUNT], "partition", field[PARTITION], "state", field[STATE], "reason",
                  object_from_bytes(reason), "hosts", hosts, "start", start, "end",
                  has_limit ? end : 0, "limit", has_limit ? end - start : 0, "tasks",
                  arrays_count_tasks(field[ID]), "resources", field[RESOURCES]);
    queue_add_resources(job, field[RESOURCES]);
    if (*field[RESERVATION] != '(')
        json_object_set_new(job, "reservation", object_from_bytes(field[RESERVATION]));
    return job;
}

static void take_plan(const Reader *reader, char **field, const char *reason, gboolean is_array)
{
    g_autofree char *key = g_strjoin(" ", field[PARTITION], field[is_array ? ID : PLAN], NULL);
    const json_t *known = json_object_get(reader->planned, key);
    if (!known || text_number(field[START]) < object_number(known, "start"))
        json_object_set_new(reader->planned, key,
                            make_job(field, *field[PLAN] == '(' ? "" : field[PLAN], reason));
}

static gint64 count_asked(const char *resources)
{
    for (const char *const *name = WORDS("gres/gpu=", "gres/mig=", "gres/shard="); *name; name++) {
        const char *found = strstr(resources, *name);
        if (found)
            return slurm_command_amount(found + strlen(*name));
    }
    return 0;
}

static void lower_to(gint64 *moment, gint64 other)
{
    if (other && (!*moment || other < *moment))
        *moment = other;
}

static void take_waiting(const Reader *reader, char **field)
{
    char *reason = field[HOSTS_OR_REASON] + (*field[HOSTS_OR_REASON] == '(');
    reason[strcspn(reason, ")")] = '\0';
    gboolean has_turn = gpu_queue_waits_for_turn(reason);
    gint64 tasks = strchr(field[ID], '[') ? arrays_count_tasks(field[ID]) : 1;
    gint64 start = has_turn && g_ascii_isdigit(*field[START]) ? text_number(field[START]) : 0;
    if (start && (tasks > 1 || *field[PLAN] != '('))
        take_plan(reader, field, reason, tasks > 1);
    gint64 gpus = count_asked(field[RESOURCES]);
    if (!gpus)
        return;
    Waiter *waiter = g_hash_table_lookup(reader->waiters, field[USER]);
    if (!waiter) {
        waiter = g_new0(Waiter, 1);
        waiter->user = field[USER];
        g_hash_table_insert(reader->waiters, field[USER], waiter);
    }
    if (!has_turn) {
        waiter->blocked += tasks;
        return;
    }
    waiter->jobs += tasks;
    waiter->gpus += tasks * gpus;
    lower_to(&waiter->since, text_number(field[SUBMIT]));
    lower_to(&waiter->start, start);
}

/* Does what strsep() does, which is several times slower for one SEPARATOR. */
static char *cut_at(char **rest, char separator)
{
    char *start = *rest;
    char *end = strchr(start, separator);
    if (end)
        *end++ = '\0';
    *rest = end;
    return start;
}

static void take_line(const Reader *reader, char *line)
{
    char *field[FIELDS];
    for (guint i = 0; i < FIELDS; i++) {
        if (!line)
            return;
        field[i] = cut_at(&line, '|');
    }
    if (g_str_equal(field[PARTITION], PLACEHOLDER))
        return;
    if (g_str_equal(field[STATE], "PENDING"))
        take_waiting(reader, field);
    else if (*field[HOSTS_OR_REASON] != '(')
        json_array_append_new(reader->started, make_job(field, field[HOSTS_OR_REASON], ""));
}

/* People whose jobs are all blocked come last. */
static gint compare_waiters(gconstpointer left, gconstpointer right)
{
    const Waiter *a = left;
    const Waiter *b = right;
    gint64 first = a->since ? a->since : G_MAXINT64;
    gint64 second = b->since ? b->since : G_MAXINT64;
    return first == second ? strcmp(a->user, b->user) : first < second ? -1 : 1;
}

static json_t *moment_or_null(gint64 moment)
{
    return moment ? json_integer(moment) : json_null();
}

static json_t *list_waiters(GHashTable *waiters)
{
    json_t *rows = json_array();
    g_autoptr(GList) sorted = g_list_sort(g_hash_table_get_values(waiters), compare_waiters);
    for (const GList *at = sorted; at; at = at->next) {
        const Waiter *each = at->data;
        json_array_append_new(
            rows, json_pack("{so sI sI sI so so}", "user", object_from_bytes(each->user), "jobs",
                            each->jobs, "gpus", each->gpus, "blocked", each->blocked, "since",
                            moment_or_null(each->since), "start", moment_or_null(each->start)));
    }
    return rows;
}

/* squeue's usual order costs a third of its time, and without TZ it looks at /etc/localtime for
 * each time that it prints. */
json_t *gpu_queue_read(char **env, GError **error)
{
    g_auto(GStrv) own = g_environ_setenv(g_strdupv(env), "TZ", "UTC0", TRUE);
    g_autofree char *printed = slurm_command_text(
        own, WORDS("squeue", "-ah", HIDDEN_JOBS_SHOWN, "--sort=i", (FORMAT)), TIMEOUT, error);
    if (!printed)
        return NULL;
    g_autoptr(json_t) plans = json_object();
    g_autoptr(GHashTable) waiters = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, g_free);
    const Reader reader = {json_array(), plans, waiters};
    for (char *rest = printed; rest;)
        take_line(&reader, cut_at(&rest, '\n'));
    json_t *planned = json_array();
    for (void *at = json_object_iter(plans); at; at = json_object_iter_next(plans, at))
        json_array_append(planned, json_object_iter_value(at));
    return json_pack("{so so so}", "started", reader.started, "planned", planned, "waiting",
                     list_waiters(waiters));
}

static json_t *read_units(const json_t *record)
{
    const json_t *nodes = json_object_get(json_object_get(record, "job_resources"), "nodes");
    g_autoptr(GPtrArray) names = words_new();
    hostlist_expand(object_text(nodes, "list"), NODES_MAX, names, NULL);
    json_t *by_node = json_object();
    for (guint i = 0; i < names->len; i++) {
        const json_t *detail = json_array_get(json_object_get(record, "gres_detail"), i);
        g_autoptr(GPtrArray) units = placeholders_read_units(json_string_value(detail));
        json_object_set_new(by_node, names->pdata[i], object_from_words(units));
    }
    return by_node;
}

/* The controller sends all of its jobs unless it is asked for one job, or for one user's. */
static GPtrArray *make_units_command(const json_t *jobs)
{
    const char *user = object_text(json_array_get(jobs, 0), "user");
    g_autoptr(GPtrArray) numbers = words_new();
    for (size_t i = 0; i < json_array_size(jobs); i++) {
        const json_t *job = json_array_get(jobs, i);
        words_add(numbers, "%" G_GINT64_FORMAT, object_number(job, "number"));
        if (g_strcmp0(user, object_text(job, "user")) != 0)
            user = NULL;
    }
    GPtrArray *argv = words_split("squeue --all --json=v0.0.42 --states=R,S,CF,ST", " ");
    g_autofree char *list = words_join(numbers, ",");
    if (numbers->len <= LISTED_MAX)
        words_extend(argv, WORDS("--jobs", list));
    if (user && numbers->len > 1)
        words_extend(argv, WORDS("--user", user));
    return argv;
}

json_t *gpu_queue_ask_units(char **env, const json_t *jobs, GError **error)
{
    g_autoptr(GPtrArray) argv = make_units_command(jobs);
    g_autoptr(json_t) records = placeholders_ask_records(env, words_of(argv), error);
    if (!records)
        return NULL;
    json_t *by_job = json_object();
    for (size_t i = 0; i < json_array_size(records); i++) {
        const json_t *record = json_array_get(records, i);
        g_autofree char *number =
            g_strdup_printf("%.0f", json_number_value(json_object_get(record, "job_id")));
        json_object_set_new(by_job, number, read_units(record));
    }
    return by_job;
}
