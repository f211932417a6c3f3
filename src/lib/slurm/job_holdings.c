#include "lib/slurm/job_holdings.h"

#include "lib/base/text.h"
#include "lib/base/words.h"
#include "lib/site/job_limits.h"
#include "lib/site/mig_models.h"
#include "lib/slurm/arrays.h"
#include "lib/slurm/control.h"
#include "lib/slurm/job_queue.h"
#include "lib/slurm/slurm_command.h"
#include "lib/slurm/typed_resources.h"

#include <string.h>

#define TIMEOUT 30
#define JOBS_PER_UPDATE 1000
#define KEPT_OFF " kept-off:"

enum {
    NUMBER,
    ID,
    USER,
    ACCOUNT,
    PARTITION,
    QOS,
    STATE,
    REASON,
    LIMIT,
    RESOURCES,
    LICENSES,
    EXCLUDED,
    REQUIRED,
    COMMENT,
    FIELDS
};

static json_t *read_licenses(const char *list)
{
    json_t *counts = json_object();
    g_autoptr(GPtrArray) items = words_split(*list == '(' ? "" : list, ",");
    for (const char *const *item = words_of(items); *item; item++) {
        size_t length = strcspn(*item, ":=");
        gint64 count = (*item)[length] ? text_number(*item + length + 1) : 1;
        json_object_setn_new(counts, *item, length, json_integer(count));
    }
    return counts;
}

/* A job that has slices has no other GPUs. */
static gint64 count_parts(const json_t *job)
{
    const char *type = typed_resources_only_type(json_object_get(job, "types"));
    double each = type && object_number(job, "slices") ? mig_models_fraction(type) : 0;
    return object_number(job, "gpus") * SITE_GPU_PARTS +
           object_number(job, "slices") * (gint64)(each * SITE_GPU_PARTS + 0.5);
}

void job_holdings_add_resources(json_t *job, const char *list)
{
    json_object_set_new(job, "types", typed_resources_read(list));
    queue_add_resources(job, list);
    json_object_set_new(job, "parts", json_integer(count_parts(job)));
}

/* See note_overflow() in job_submit.lua. */
static void add_overflow(json_t *job, const char *comment)
{
    const char *note = strstr(comment, " overflow:");
    g_autoptr(GPtrArray) words = words_split(note, " :");
    if (words->len >= 3)
        json_object_update_new(
            job, json_pack("{ss ss}", "home", words->pdata[1], "overflow", words->pdata[2]));
}

/* See exclude() in type_caps.lua. */
static void add_excluded(json_t *job, const char *hosts, const char *comment)
{
    const char *note = strstr(comment, KEPT_OFF);
    const char *start = note ? note + strlen(KEPT_OFF) : hosts;
    g_autofree char *own = g_strndup(start, strcspn(start, " "));
    json_object_set_new(job, "excluded", object_from_bytes(own));
    json_object_set_new(job, "kept_off", json_boolean(note));
}

static void take_job(char **field, gpointer jobs)
{
    json_t *job = json_pack("{ss ss ss ss ss so sb sI so}", "number", field[NUMBER], "user",
                            field[USER], "account", field[ACCOUNT], "partition", field[PARTITION],
                            "qos", field[QOS], "reason", object_from_bytes(field[REASON]), "waits",
                            g_str_equal(field[STATE], "PENDING"), "minutes",
                            (json_int_t)(slurm_read_limit(field[LIMIT]) / 60), "licenses",
                            read_licenses(field[LICENSES]));
    if (!job)
        return;
    job_holdings_add_resources(job, field[RESOURCES]);
    json_object_set_new(job, "tasks", json_integer(arrays_count_tasks(field[ID])));
    add_excluded(job, field[EXCLUDED], field[COMMENT]);
    json_object_set_new(job, "required", object_from_bytes(field[REQUIRED]));
    add_overflow(job, field[COMMENT]);
    json_array_append_new(jobs, job);
}

json_t *job_holdings_list(char **env, GError **error)
{
    g_autofree char *mark = slurm_command_make_mark();
    g_autofree char *format = slurm_command_format(
        "JobID JobArrayID UserName Account Partition QOS State Reason TimeLimit "
        "tres-alloc Licenses ExcNodes ReqNodes admin_comment",
        mark);
    g_autofree char *printed = slurm_command_text(
        env, WORDS("squeue", "-ah", "--states=PD,R,S,CF,ST", "--sort=-p,i", format), TIMEOUT,
        error);
    if (!printed)
        return NULL;
    json_t *jobs = json_array();
    slurm_command_split_marked(printed, mark, FIELDS, take_job, jobs);
    return jobs;
}

void job_holdings_update(char **env, const GPtrArray *numbers, const char *const *settings)
{
    for (guint first = 0; first < numbers->len; first += JOBS_PER_UPDATE) {
        g_autoptr(GString) which = g_string_new("JobId");
        for (guint i = first; i < MIN(first + JOBS_PER_UPDATE, numbers->len); i++)
            g_string_append_printf(which, "%c%s", i == first ? '=' : ',', words_of(numbers)[i]);
        g_autoptr(GPtrArray) argv = words_new();
        words_extend(argv, WORDS("scontrol", "update", which->str));
        words_extend(argv, settings);
        slurm_command_run(env, words_of(argv), 0, NULL);
    }
}

char *job_holdings_licenses(const json_t *job, gboolean counts_project, gboolean counts_member)
{
    g_autoptr(json_t) counts = json_copy(json_object_get(job, "licenses"));
    gint64 parts =
        MAX(object_number(job, "parts"), MAX(object_number(counts, SITE_GPU_PARTS_LICENSE),
                                             object_number(counts, SITE_MEMBER_PARTS_LICENSE)));
    json_object_del(counts, SITE_GPU_PARTS_LICENSE);
    json_object_del(counts, SITE_MEMBER_PARTS_LICENSE);
    if (parts && counts_project)
        json_object_set_new(counts, SITE_GPU_PARTS_LICENSE, json_integer(parts));
    if (parts && counts_member)
        json_object_set_new(counts, SITE_MEMBER_PARTS_LICENSE, json_integer(parts));
    g_autoptr(GPtrArray) items = words_new();
    const char *name = NULL;
    json_t *count = NULL;
    json_object_foreach (counts, name, count)
        words_add(items, "%s:%" JSON_INTEGER_FORMAT, name, json_integer_value(count));
    g_autofree char *list = words_join(items, ",");
    return g_strconcat("Licenses=", list, NULL);
}

void job_holdings_add_node_lists(GPtrArray *settings, const json_t *job)
{
    if (!object_number(job, "gpus") || json_object_size(json_object_get(job, "types")))
        return;
    words_add(settings, "ExcNodeList=%s", object_text(job, "excluded"));
    if (*object_text(job, "required"))
        words_add(settings, "ReqNodeList=%s", object_text(job, "required"));
}
