#include "feature/blocked_jobs/blocked_jobs.h"

#include "feature/blocked_jobs/awaited_gpus.h"
#include "feature/check/feasibility.h"
#include "feature/gpus/gpu_outages.h"
#include "feature/storage/storage_notices.h"
#include "lib/base/clock.h"
#include "lib/base/words.h"
#include "lib/rpc/client.h"
#include "lib/site/site_load.h"
#include "lib/slurm/job_queue.h"
#include "lib/slurm/job_requests.h"
#include "lib/slurm/typed_resources.h"
#include "lib/state/user_directory_file.h"

#include <string.h>

/* This file has the text of the "site" that was last looked at, and when it "changed". Its "jobs"
 * holds, by the number of each blocked job, whether the owner has been told. */
#define RECORD "stranded.json"
#define RECORD_FORMAT 1

/* For this long after a change, a job also counts as blocked if only Slurm finds it unfit. */
#define WATCH_SECONDS 600
#define JOBS_PER_MAIL 200
#define JOBS_PER_NOTICE 3

/* Slurm shows a job's default memory as if the job had asked for it, but works it out anew after a
 * change. So a figure that is one of SITE's defaults is taken out of the request. */
static void forget_default_memory(const Site *site, json_t *jobs)
{
    g_autoptr(json_t) defaults = json_object();
    for (guint i = 0; i < site->partitions->len; i++) {
        const Partition *partition = site->partitions->pdata[i];
        json_object_set_new(defaults, partition->name,
                            json_integer(site_default_megabytes(site, partition)));
    }
    for (size_t i = 0; i < json_array_size(jobs); i++) {
        const json_t *job = json_array_get(jobs, i);
        json_t *request = json_object_get(job, "request");
        g_autoptr(GPtrArray) partitions = words_split(object_text(job, "partitions"), ",");
        for (const char *const *name = words_of(partitions); *name; name++)
            if (object_number(request, "min_mem_per_cpu") == object_number(defaults, *name))
                json_object_del(request, "min_mem_per_cpu");
    }
}

void blocked_jobs_mark(const Machine *machine, const Site *before, const Site *after,
                       const UserDirectory *user_directory, json_t *jobs)
{
    forget_default_memory(before, jobs);
    forget_default_memory(after, jobs);
    g_autoptr(Feasibility) old = feasibility_new(before, machine, user_directory);
    g_autoptr(Feasibility) new = feasibility_new(after, machine, user_directory);
    for (size_t i = 0; i < json_array_size(jobs); i++) {
        json_t *job = json_array_get(jobs, i);
        const char *old_objection = feasibility_objection(old, job);
        const char *objection = feasibility_objection(new, job);
        if (objection && !old_objection)
            json_object_set_new(job, "objection", object_from_bytes(objection));
        if (old_objection && !objection)
            json_object_set_new(job, "is_freed", json_true());
    }
}

char *blocked_jobs_explain(char **env, const Site *site, const Machine *machine, const char *number)
{
    g_autoptr(json_t) jobs = job_requests_list(env, number, NULL);
    forget_default_memory(site, jobs);
    for (size_t i = 0; i < json_array_size(jobs); i++) {
        const json_t *job = json_array_get(jobs, i);
        if (!object_flag(job, "waits"))
            continue;
        g_autoptr(Feasibility) feasibility = feasibility_new(site, machine, NULL);
        return g_strdup(feasibility_objection(feasibility, job));
    }
    return NULL;
}

/* Slurm never looks again at a job that it has found unfit. */
static void retry_unfit(char **env, Feasibility *feasibility, const json_t *jobs)
{
    g_autoptr(GPtrArray) numbers = words_new();
    for (size_t i = 0; i < json_array_size(jobs); i++) {
        json_t *job = json_array_get(jobs, i);
        if (!object_flag(job, "is_unfit") || feasibility_objection(feasibility, job))
            continue;
        words_add(numbers, "%s", object_text(job, "number"));
        json_object_del(job, "is_unfit");
    }
    job_requests_retry(env, numbers);
}

/* JOB is as awaited_gpus_find() takes it. */
static gboolean awaits_gpu(const Machine *machine, const Site *site, const json_t *job)
{
    g_autoptr(GPtrArray) names = words_split(object_text(job, "partition"), ",");
    g_autoptr(GPtrArray) clauses = words_new();
    for (const char *const *name = words_of(names); *name; name++) {
        const Partition *partition = site_find_partition(site, *name);
        if (partition &&
            awaited_gpus_find(machine, site_partition_nodes(site, partition), job, clauses, NULL))
            return TRUE;
    }
    return FALSE;
}

/* Sets "awaits_gpu" in each of JOBS that waits for a GPU which is out of service. Slurm finds such
 * a job unfit, but it is tried again when the GPU is back. */
static void mark_awaiting(char **env, const Machine *machine, const Site *site, const json_t *jobs)
{
    g_autoptr(json_t) outages = gpu_outages_list(machine);
    if (!json_array_size(outages))
        return;
    g_autoptr(json_t) queue = queue_list(env, NULL, NULL);
    g_autoptr(json_t) needs = typed_resources_of_jobs(env);
    g_autoptr(GHashTable) by_number = g_hash_table_new(g_str_hash, g_str_equal);
    for (size_t i = 0; i < json_array_size(jobs); i++) {
        json_t *job = json_array_get(jobs, i);
        if (object_flag(job, "is_unfit"))
            g_hash_table_insert(by_number, (gpointer)object_text(job, "number"), job);
    }
    for (size_t i = 0; i < json_array_size(queue); i++) {
        json_t *listed = json_array_get(queue, i);
        g_autofree char *number =
            g_strdup_printf("%" G_GINT64_FORMAT, object_number(listed, "number"));
        json_t *job = g_hash_table_lookup(by_number, number);
        json_object_set(listed, "types", json_object_get(json_object_get(needs, number), "types"));
        if (job && awaits_gpu(machine, site, listed))
            json_object_set_new(job, "awaits_gpu", json_true());
    }
}

static const char *objection_to(Feasibility *feasibility, const json_t *job, const json_t *known)
{
    gboolean is_unfit = object_flag(job, "is_unfit");
    if (!is_unfit && !json_object_get(job, "objection") &&
        !json_object_get(known, object_text(job, "number")))
        return NULL;
    const char *objection = feasibility_objection(feasibility, job);
    if (!objection && is_unfit && !object_flag(job, "awaits_gpu"))
        return "no node suits what the job asks for";
    return objection;
}

typedef struct {
    json_t *jobs; /* as in the record */
    /* These map each user to an array of "ID: OBJECTION". The first has the waiting jobs that the
     * user has not been told of, and the second has all of the user's blocked waiting jobs. */
    json_t *news;
    json_t *all;
} BlockedJobs;

static void find(Feasibility *feasibility, const json_t *jobs, const json_t *known,
                 const BlockedJobs *blocked)
{
    for (size_t i = 0; i < json_array_size(jobs); i++) {
        const json_t *job = json_array_get(jobs, i);
        const char *objection = objection_to(feasibility, job, known);
        if (!objection)
            continue;
        const char *number = object_text(job, "number");
        const char *user = object_text(job, "user");
        gboolean waits = object_flag(job, "waits");
        json_object_set_new(blocked->jobs, number, json_boolean(waits));
        g_autoptr(json_t) line = json_sprintf("%s: %s", object_text(job, "id"), objection);
        if (waits)
            object_append(blocked->all, user, json_incref(line));
        if (waits && !object_flag(known, number))
            object_append(blocked->news, user, json_incref(line));
    }
}

static gboolean mail_owners(const Instance *instance, json_t *news, GError **error)
{
    if (!json_object_size(news))
        return TRUE;
    json_t *lists = json_object();
    const char *user = NULL;
    json_t *lines = NULL;
    json_object_foreach (news, user, lines) {
        g_autoptr(GString) list = g_string_new(NULL);
        for (size_t i = 0; i < MIN(json_array_size(lines), JOBS_PER_MAIL); i++)
            g_string_append_printf(list, "  %s.\n", json_string_value(json_array_get(lines, i)));
        if (json_array_size(lines) > JOBS_PER_MAIL)
            g_string_append_printf(list, "  and %zu more\n",
                                   json_array_size(lines) - JOBS_PER_MAIL);
        json_object_set_new(lists, user, json_string(list->str));
    }
    g_autoptr(json_t) reply =
        rpc_accountd(instance, "job stranded", json_pack("{so}", "lists", lists), error);
    return reply != NULL;
}

/* Notices are shown at each login and in the portal, so they reach users who have no mail
 * address. */
static void post_notices(const StorageContext *storage, json_t *all)
{
    g_autoptr(json_t) lines = json_object();
    const char *user = NULL;
    json_t *jobs = NULL;
    json_object_foreach (all, user, jobs) {
        g_autoptr(GPtrArray) sentences = words_new();
        for (size_t i = 0; i < MIN(json_array_size(jobs), JOBS_PER_NOTICE); i++)
            words_add(sentences, "The cluster has changed, and can no longer start your job %s.",
                      json_string_value(json_array_get(jobs, i)));
        if (json_array_size(jobs) > JOBS_PER_NOTICE)
            words_add(sentences, "Nor can it start %zu more" STORAGE_NOTICES_SEE_WHY,
                      json_array_size(jobs) - JOBS_PER_NOTICE);
        for (const char *const *sentence = words_of(sentences); *sentence; sentence++)
            storage_notices_add_line(lines, storage, user, FALSE, *sentence);
    }
    storage_notices_post(storage, "stranded", lines);
}

static Site *parse_site(const char *text)
{
    g_autoptr(Findings) findings = findings_new(RECORD);
    return site_parse(text, strlen(text), findings);
}

/* Brings the "jobs" of RECORD up to date. BEFORE is NULL unless the site has changed. */
static gboolean update_record(const Instance *instance, const Site *before, const Site *site,
                              json_t *record, GError **error)
{
    g_auto(GStrv) env = instance_plain_environment(instance);
    g_autoptr(UserDirectory) user_directory = user_directory_load(instance, error);
    if (!user_directory)
        return FALSE;
    g_autoptr(json_t) jobs = job_requests_list(env, NULL, error);
    if (!jobs)
        return FALSE;
    g_autoptr(Feasibility) feasibility = feasibility_new(site, instance->machine, user_directory);
    if (before) {
        blocked_jobs_mark(instance->machine, before, site, user_directory, jobs);
        retry_unfit(env, feasibility, jobs);
    }
    mark_awaiting(env, instance->machine, site, jobs);
    g_autoptr(json_t) found = json_object();
    g_autoptr(json_t) news = json_object();
    g_autoptr(json_t) all = json_object();
    find(feasibility, jobs, json_object_get(record, "jobs"), &(BlockedJobs){found, news, all});
    json_object_set(record, "jobs", found);
    /* A personal cluster has no mail, and its owner has read what `apply` printed. */
    if (!instance->machine->platform->sends_mail)
        return TRUE;
    post_notices(&(StorageContext){site, instance->machine, user_directory}, all);
    return mail_owners(instance, news, error);
}

gboolean blocked_jobs_follow(const Instance *instance, const Site *site, GError **error)
{
    g_autofree char *path = instance_path(instance, RECORD);
    g_autoptr(json_t) saved = files_load_json(path, RECORD_FORMAT, NULL);
    g_autoptr(json_t) record = saved ? json_copy(saved) : json_object();
    g_autoptr(Site) before = NULL;
    if (saved && !g_str_equal(object_text(saved, "site"), site->text)) {
        before = parse_site(object_text(saved, "site"));
        json_object_set_new(record, "changed", json_integer(clock_now()));
    }
    json_object_set_new(record, "site", json_string(site->text));
    gboolean is_recent = ABS(clock_now() - object_number(record, "changed")) < WATCH_SECONDS;
    gboolean has_work = is_recent || json_object_size(json_object_get(record, "jobs"));
    if (has_work && !update_record(instance, before, site, record, error))
        return FALSE;
    if (json_equal(record, saved))
        return TRUE;
    return files_save_json(path, RECORD_FORMAT, record, error);
}
