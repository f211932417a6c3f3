#include "feature/history/gpu_jobs.h"

#include "feature/gpus/node_gpus.h"
#include "lib/base/privilege.h"
#include "lib/base/text.h"
#include "lib/base/words.h"
#include "lib/gpu/gpu_layout.h"
#include "lib/render/render.h"
#include "lib/slurm/gres_numbers.h"
#include "lib/slurm/placeholders.h"

#include <pwd.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define CONTROLLER_TIMEOUT 10
#define SLICE_UNIT RENDER_SLICE ":"

typedef struct {
    gint64 job;
    uid_t uid;
    gint64 from, until;
    gboolean is_running, is_slice;
} Use;

static GPtrArray *list_files(const Round *round, const char *resource)
{
    g_autofree char *conf = instance_peek(round->instance, STATE_ETC "/gres.conf");
    return gres_numbers_files(conf, round->instance->machine->node, resource);
}

/* NUMBER is Slurm's, and so a place in FILES. */
static void add_use(const Round *round, const Use *use, const GPtrArray *files, const char *number)
{
    guint64 place = text_number(number);
    const json_t *gpu = place < files->len ? round_find_gpu(round, files->pdata[place]) : NULL;
    const struct passwd *owner = getpwuid(use->uid);
    if (!gpu)
        return;
    object_append(round->sample, "jobs",
                  json_pack("{sI so sO sI sI sb sb}", "job", (json_int_t)use->job, "user",
                            object_from_bytes(owner ? owner->pw_name : ""), "gpu",
                            json_object_get(gpu, "index"), "from", (json_int_t)use->from, "until",
                            (json_int_t)use->until, "running", use->is_running, "shared",
                            use->is_slice));
}

/* Returns FALSE if the job NUMBER has no directory on this node. */
static gboolean find_owner(const Round *round, const char *number, uid_t *uid)
{
    g_autofree char *path = g_build_filename(round->instance->machine->job_dirs, number, NULL);
    struct stat status;
    if (lstat(path, &status) < 0)
        return FALSE;
    *uid = status.st_uid;
    return TRUE;
}

/* ENDED is NULL for the directory of the running jobs. */
static void add_listed(const Round *round, const char *relative, GPtrArray *ended)
{
    g_autofree char *directory = instance_path(round->instance, relative);
    g_autoptr(GPtrArray) names = files_list(directory);
    if (!names->len)
        return;
    g_autoptr(GPtrArray) files = list_files(round, "gpu");
    for (const char *const *name = words_of(names); *name; name++) {
        g_autofree char *path = g_build_filename(directory, *name, NULL);
        g_autofree char *text = files_peek(path);
        g_autoptr(GPtrArray) numbers = words_split(text, ",");
        struct stat status;
        if (stat(path, &status) < 0)
            continue;
        Use use = {text_number(*name), status.st_uid, status.st_mtime,
                   ended ? status.st_ctime : round->at, .is_running = !ended};
        /* The file of a job that began before an upgrade is root's. */
        if (!use.uid && !ended)
            find_owner(round, *name, &use.uid);
        for (const char *const *number = words_of(numbers); *number; number++)
            add_use(round, &use, files, *number);
        if (ended)
            words_add(ended, "%s", path);
    }
}

/* Returns {JOB: [the numbers of its slices]} for all of the node's running jobs. */
static json_t *ask_for_slices(gpointer data, GError **error)
{
    const Instance *instance = data;
    g_auto(GStrv) env = instance_plain_environment(instance);
    g_autoptr(GPtrArray) jobs = placeholders_list_jobs(env, instance->machine->node, error);
    json_t *slices = jobs ? json_object() : NULL;
    for (guint i = 0; jobs && i < jobs->len; i++) {
        const NodeJob *job = jobs->pdata[i];
        json_object_set_new(slices, job->number, json_array());
        for (const char *const *unit = words_of(job->units); *unit; unit++)
            if (g_str_has_prefix(*unit, SLICE_UNIT))
                object_append(slices, job->number, json_string(*unit + strlen(SLICE_UNIT)));
    }
    return slices;
}

/* Adds to KNOWN the jobs that have a directory here and are new. Only those need the controller. */
static void find_new_jobs(const Round *round, json_t *known)
{
    g_autoptr(GPtrArray) names = files_list(round->instance->machine->job_dirs);
    g_autoptr(json_t) slices = NULL;
    for (const char *const *name = words_of(names); *name; name++) {
        uid_t uid = 0;
        if (!text_matches(*name, "^\\d+$") || json_object_get(known, *name) ||
            !find_owner(round, *name, &uid))
            continue;
        if (!slices)
            slices = privilege_call(geteuid(), ask_for_slices, (gpointer)round->instance,
                                    CONTROLLER_TIMEOUT, NULL);
        if (!slices)
            return;
        json_object_set_new(
            known, *name,
            json_pack("{sI sI sO?}", "uid", (json_int_t)uid, "from",
                      (json_int_t)(round->at - object_number(round->sample, "seconds")), "slices",
                      json_object_get(slices, *name)));
    }
}

static void add_sliced(const Round *round)
{
    const GPtrArray *layout = node_gpus_layout(round->instance->machine);
    if (layout && !gpu_layout_count(layout, GPU_SLICED))
        return;
    g_autoptr(GPtrArray) files = list_files(round, RENDER_SLICE);
    json_t *known = object_child(round->state, "sliced_jobs");
    if (files->len)
        find_new_jobs(round, known);
    const char *number = NULL;
    json_t *job = NULL;
    void *next = NULL;
    json_object_foreach_safe(known, next, number, job)
    {
        uid_t uid = 0;
        Use use = {text_number(number), object_number(job, "uid"),       object_number(job, "from"),
                   round->at,           find_owner(round, number, &uid), TRUE};
        const json_t *slices = json_object_get(job, "slices");
        for (size_t i = 0; i < json_array_size(slices); i++)
            add_use(round, &use, files, json_string_value(json_array_get(slices, i)));
        if (!use.is_running)
            json_object_del(known, number);
    }
}

static gboolean overlap(const json_t *a, const json_t *b)
{
    return object_number(a, "gpu") == object_number(b, "gpu") &&
           object_number(a, "job") != object_number(b, "job") &&
           object_number(a, "from") < object_number(b, "until") &&
           object_number(b, "from") < object_number(a, "until");
}

static void mark_shared(const json_t *jobs)
{
    for (size_t i = 0; i < json_array_size(jobs); i++) {
        json_t *job = json_array_get(jobs, i);
        for (size_t j = 0; j < json_array_size(jobs) && object_flag(job, "running"); j++) {
            if (!overlap(job, json_array_get(jobs, j)))
                continue;
            json_object_set_new(job, "shared", json_true());
            json_object_set_new(json_array_get(jobs, j), "shared", json_true());
        }
    }
}

/* A job that ends between the two lists is in both, and its later entry counts. */
void gpu_jobs_add(const Round *round, GPtrArray *ended)
{
    add_listed(round, STATE_GPU_JOBS, NULL);
    add_listed(round, STATE_ENDED_GPU_JOBS, ended);
    if (json_object_get(round->sample, "gpus"))
        add_sliced(round);
    mark_shared(json_object_get(round->sample, "jobs"));
}
