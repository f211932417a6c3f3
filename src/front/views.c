/* Answers from what the pollers last saw. */
#include "base/clock.h"
#include "base/text.h"
#include "base/words.h"
#include "booking/when.h"
#include "cluster/gatecall.h"
#include "front/parts.h"
#include "slurm/arrays.h"

#include <string.h>

#define PAGE_USUAL 50
#define PAGE_MAX 1000

static json_t *take_snapshot(const Front *front, GError **error)
{
    g_autoptr(json_t) snapshot = poller_get(front->queue);
    if (json_object_get(snapshot, "jobs"))
        return g_steal_pointer(&snapshot);
    return http_fail(
        error, TARN_ERROR_UNREACHABLE,
        "Slurm's controller does not answer. Running jobs go on; the status page says more");
}

static gboolean is_part_of(const char *id, const char *whole)
{
    return g_str_has_prefix(id, whole) && !g_ascii_isdigit(id[strlen(whole)]);
}

json_t *views_jobs(Call *call, GError **error)
{
    gint64 offset = http_number(call, "offset", 0, G_MAXINT, error);
    gint64 limit = http_number(call, "limit", PAGE_USUAL, PAGE_MAX, error);
    gboolean wants_all = json_object_get(call->args, "all") != NULL;
    if (!*error && wants_all && !object_flag(call->who, "administrator"))
        return http_fail(error, TARN_ERROR_DENIED, "only an administrator sees everyone's jobs");
    g_autoptr(json_t) snapshot = *error ? NULL : take_snapshot(call->server, error);
    if (!snapshot)
        return NULL;
    const json_t *jobs = wants_all ? json_object_get(snapshot, "all")
                                   : json_object_get(json_object_get(snapshot, "jobs"),
                                                     object_text(call->who, "user"));
    const char *state = http_arg(call, "state");
    const char *prefix = http_arg(call, "name");
    const char *id = http_arg(call, "id");
    gboolean is_sifted = *state || *prefix || *id;
    json_t *page = json_array();
    json_t *tasks = *id ? json_object() : NULL;
    gint64 total = is_sifted ? 0 : offset;
    for (size_t i = total; i < json_array_size(jobs) && (is_sifted || total < offset + limit);
         i++) {
        json_t *job = json_array_get(jobs, i);
        if ((*state && g_ascii_strcasecmp(object_text(job, "state"), state) != 0) ||
            (*prefix && !g_str_has_prefix(object_text(job, "name"), prefix)) ||
            (*id && !is_part_of(object_text(job, "id"), id)))
            continue;
        if (total >= offset && total < offset + limit)
            json_array_append(page, job);
        if (tasks)
            arrays_tally(tasks, object_text(job, "state"), object_number(job, "tasks"));
        total++;
    }
    return json_pack("{sO sI so so*}", "at", json_object_get(snapshot, "at"), "total",
                     is_sifted ? (json_int_t)total : (json_int_t)json_array_size(jobs), "jobs",
                     page, "tasks", tasks);
}

json_t *views_nodes(Call *call, GError **error)
{
    g_autoptr(json_t) snapshot = take_snapshot(call->server, error);
    json_t *view = snapshot ? json_object() : NULL;
    for (const char *const *key = WORDS("at", "nodes", "gpus", "partitions"); view && *key; key++)
        json_object_set(view, *key, json_object_get(snapshot, *key));
    return view;
}

/* Those that have not joined are no fault. */
static json_t *describe_nodes(const json_t *snapshot)
{
    const json_t *nodes = json_object_get(snapshot, "nodes");
    guint present = 0;
    guint working = 0;
    for (size_t i = 0; i < json_array_size(nodes); i++) {
        const json_t *node = json_array_get(nodes, i);
        present += !g_strv_contains(WORDS(TARGET_NOT_LIVE, TARGET_NOT_JOINED),
                                    object_text(node, "reason"));
        working += object_flag(node, "works");
    }
    g_autofree char *detail = g_strdup_printf("%u of %u take jobs.", working, present);
    return json_pack("{ss ss ss ss}", "name", "nodes", "title", "Nodes", "state",
                     !working            ? "down"
                     : working < present ? "degraded"
                                         : "up",
                     "detail", nodes ? detail : "No job can start.");
}

json_t *views_list_services(const json_t *snapshot, const json_t *health)
{
    gboolean is_up = json_object_get(snapshot, "jobs") != NULL;
    json_t *services =
        json_pack("[{ss ss ss ss} o]", "name", "scheduler", "title", "Scheduler", "state",
                  is_up ? "up" : "down", "detail",
                  is_up ? "" : "Slurm does not answer. Running jobs go on; none can be submitted.",
                  describe_nodes(snapshot));
    g_autoptr(json_t) others = json_deep_copy(json_object_get(health, "services"));
    json_array_extend(services, others);
    return services;
}

/* An administrator who has just posted a notice looks for it at once. */
static json_t *list_incidents(const Front *front, const json_t *health)
{
    static GMutex lock;
    static json_t *kept;
    static char *kept_epoch;
    static gint64 kept_at;
    g_autoptr(GMutexLocker) held = g_mutex_locker_new(&lock);
    g_autofree char *epoch = auth_epoch(front);
    if (g_strcmp0(epoch, kept_epoch) != 0) {
        json_decref(kept);
        g_free(kept_epoch);
        kept = gatecall(front->instance, "incident list", NULL, NULL);
        kept_epoch = g_steal_pointer(&epoch);
        kept_at = clock_now();
    }
    json_t *newest = kept && kept_at >= object_number(health, "at")
                         ? kept
                         : json_object_get(health, "incidents");
    return newest ? json_incref(newest) : json_array();
}

static json_t *or_empty(const json_t *object, const char *key)
{
    return json_object_get(object, key) ? json_incref(json_object_get(object, key)) : json_array();
}

json_t *views_describe_status(const Front *front, gboolean with_history)
{
    g_autoptr(json_t) snapshot = poller_get(front->queue);
    g_autoptr(json_t) health = poller_get(front->health);
    json_t *services = views_list_services(snapshot, health);
    const char *state = "up";
    for (size_t i = json_array_size(services); i-- > 0;) {
        json_t *service = json_array_get(services, i);
        if (!g_str_equal(object_text(service, "state"), "up"))
            state = i ? "degraded" : "down";
        if (with_history)
            json_object_set_new(service, "history",
                                uptime_of(front->instance, object_text(service, "name")));
    }
    g_autofree char *at = when_format_iso(
        snapshot && health ? MIN(object_number(snapshot, "at"), object_number(health, "at"))
                           : clock_now());
    return json_pack("{ss ss ss sb so so so so so so}", "name", front->site->name, "state", state,
                     "at", at, "stand_in", front->instance->target->stand_in, "services", services,
                     "gpus", or_empty(snapshot, "gpus"), "partitions",
                     or_empty(snapshot, "partitions"), "storage", or_empty(health, "storage"),
                     "maintenance", or_empty(health, "maintenance"), "incidents",
                     list_incidents(front, health));
}

json_t *views_status(Call *call, G_GNUC_UNUSED GError **error)
{
    return views_describe_status(call->server, !json_object_get(call->args, "brief"));
}
