#include "feature/overview/user_room.h"

#include "feature/limits/bounds.h"
#include "feature/overview/forecast.h"
#include "lib/base/duration.h"
#include "lib/base/size.h"
#include "lib/site/job_limits.h"
#include "lib/site/mig_models.h"
#include "lib/slurm/job_holdings.h"
#include "lib/slurm/job_usage.h"

static const char *qos_of(const Partition *partition)
{
    if (partition && partition->kind == PARTITION_PREEMPTIBLE)
        return SITE_PREEMPTIBLE;
    return partition && partition->owner ? SITE_OWNER_QOS : "";
}

UserRoom *user_room_new(const UserRequest *request)
{
    UserRoom *room = g_new(UserRoom, 1);
    *room = (UserRoom){request,
                       bounds_of(request->site, request->rules, request->user, request->project),
                       json_array()};
    for (size_t i = 0; i < json_array_size(request->started); i++) {
        json_t *job = json_array_get(request->started, i);
        if (g_str_equal(object_text(job, "state"), "COMPLETING") ||
            (!g_str_equal(object_text(job, "user"), request->user) &&
             !g_str_equal(object_text(job, "account"), request->project)))
            continue;
        /* The job keeps these for the next request. */
        if (room->bounds->len && !json_object_get(job, "qos")) {
            const Partition *partition =
                site_find_partition(request->site, object_text(job, "partition"));
            json_object_set_new(job, "qos", json_string(qos_of(partition)));
            job_holdings_add_resources(job, object_text(job, "resources"));
        }
        json_array_append(room->jobs, job);
    }
    return room;
}

void user_room_free(UserRoom *room)
{
    g_array_unref(room->bounds);
    json_decref(room->jobs);
    g_free(room);
}

/* Returns the part of a whole GPU that each of REQUEST's is. */
static double fraction_of(const UserRequest *request)
{
    if (request->is_slice)
        return mig_models_fraction(request->type);
    return request->defaults.is_share ? 1.0 / (double)request->partition->jobs_per_gpu.value : 1;
}

/* Lowers *SECONDS to what the budgets have left for a job that takes AMOUNT of RESOURCE. Slurm
 * prints the minutes in use rounded down, so one is kept back. */
static void fit_budget(const UserRequest *request, const char *resource, double amount,
                       gint64 *seconds)
{
    const json_t *left = json_object_get(request->minutes, resource);
    if (left)
        *seconds = MIN(*seconds, (gint64)(MAX(json_number_value(left) - 1, 0) / amount) * 60);
}

static gint64 find_budget_seconds(const UserRequest *request, gint64 count)
{
    gint64 seconds = G_MAXINT64;
    const char *name = request->is_slice ? "gres/mig" : "gres/gpu";
    g_autofree char *typed = g_strconcat(name, ":", request->type, NULL);
    fit_budget(request, request->defaults.is_share ? "gres/shard" : name, (double)count, &seconds);
    if (!request->defaults.is_share)
        fit_budget(request, typed, (double)count, &seconds);
    double weight = request->is_slice
                        ? job_usage_counter_rates(request->site, typed).limit
                        : gpu_rates_weight(request->site, request->type) * fraction_of(request);
    if (weight > 0)
        fit_budget(request, JOB_USAGE_WEIGHTED, (double)count * weight * GPU_RATES_UNITS, &seconds);
    return seconds;
}

gint64 user_room_seconds(const UserRoom *room, gint64 count)
{
    const UserRequest *request = room->request;
    gint64 seconds =
        MIN((gint64)request->partition->max_time.value, find_budget_seconds(request, count));
    for (guint i = 0; i < room->bounds->len; i++) {
        const Bound *bound = &g_array_index(room->bounds, Bound, i);
        if (bound->resource == LIMIT_TIME)
            seconds = MIN(seconds, bound->amount * (gint64)DURATION_MINUTE);
    }
    return seconds;
}

gint64 user_room_least_seconds(const Site *site, const Partition *partition)
{
    gint64 least = MIN(FORECAST_SHORT_JOB, (gint64)partition->max_time.value);
    gboolean goes_by_time = partition->kind == PARTITION_BY_TIME || partition->is_default;
    for (guint i = 0; goes_by_time && site->partitions->pdata[i] != partition; i++) {
        const Partition *shorter = site->partitions->pdata[i];
        if (shorter->kind == PARTITION_BY_TIME)
            least = (gint64)shorter->max_time.value + (gint64)DURATION_MINUTE;
    }
    return least;
}

static const Bound *find_exceeded(const UserRoom *room, gint64 count)
{
    const UserRequest *request = room->request;
    gboolean is_counted = !request->defaults.is_share;
    gint64 parts = is_counted ? (gint64)(fraction_of(request) * SITE_GPU_PARTS + 0.5) : 0;
    g_autoptr(json_t) job =
        json_pack("{ss ss ss sI sI sI s{}}", "user", request->user, "account", request->project,
                  "qos", qos_of(request->partition), "parts", count * parts, "cores",
                  count * request->defaults.cores, "megabytes",
                  count * (gint64)(request->defaults.memory / SIZE_MIB), "types");
    if (request->type && is_counted)
        json_object_set_new(json_object_get(job, "types"), request->type, json_integer(count));
    return bounds_find_exceeded(room->bounds, job, room->jobs);
}

/* A user's own limit on running jobs replaces that of the partition. */
static gboolean has_too_many_jobs(const UserRoom *room)
{
    const UserRequest *request = room->request;
    guint64 most = request->partition->max_running_per_user.value;
    if (!most || bounds_find(room->bounds, SCOPE_USER, LIMIT_JOBS, ""))
        return FALSE;
    guint64 running = 0;
    for (size_t i = 0; i < json_array_size(room->jobs); i++) {
        const json_t *job = json_array_get(room->jobs, i);
        running += g_str_equal(object_text(job, "user"), request->user) &&
                   g_str_equal(object_text(job, "partition"), request->partition->name);
    }
    return running >= most;
}

static char *explain_obstacle(const UserRoom *room, gint64 seconds)
{
    const UserRequest *request = room->request;
    const Bound *bound = find_exceeded(room, 1);
    if (bound) {
        g_autofree char *limit = limit_describe_amount(bound->resource, bound->type, bound->amount);
        if (bound->scope == SCOPE_PROJECT)
            return g_strdup_printf("the project %s has reached its limit of %s", request->project,
                                   limit);
        return g_strdup_printf("you have reached your limit of %s", limit);
    }
    if (has_too_many_jobs(room))
        return g_strdup_printf("you run as many jobs in %s as one user may",
                               request->partition->name);
    if (seconds <= (gint64)DURATION_HOUR && find_budget_seconds(request, 1) < seconds)
        return g_strdup_printf("your GPU hours in the project %s are used up", request->project);
    return NULL;
}

/* Returns the limit that a job of COUNT GPUs would pass, or NULL. */
static char *explain_fewer(const UserRoom *room, gint64 count)
{
    const Bound *bound = find_exceeded(room, count);
    if (!bound)
        return NULL;
    g_autofree char *limit = limit_describe_amount(bound->resource, bound->type, bound->amount);
    if (bound->scope == SCOPE_PROJECT)
        return g_strdup_printf("the project %s has a limit of %s", room->request->project, limit);
    return g_strdup_printf("you have a limit of %s", limit);
}

gint64 user_room_count(const UserRoom *room, gint64 most, gint64 seconds, char **obstacle)
{
    const UserRequest *request = room->request;
    gint64 per_job = (gint64)site_partition_gpus_per_job(request->site, request->partition).value;
    gint64 count = per_job ? MIN(most, per_job) : most;
    if (has_too_many_jobs(room))
        count = 0;
    while (count && (user_room_seconds(room, count) < seconds || find_exceeded(room, count)))
        count--;
    if (!count && obstacle)
        *obstacle = explain_obstacle(room, seconds);
    else if (count < most && obstacle)
        *obstacle = explain_fewer(room, count + 1);
    return count;
}
