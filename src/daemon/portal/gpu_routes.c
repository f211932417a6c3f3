/* This module answers /gpus and /metrics. The portal server sees every job, so it hides from each
 * caller what Slurm's PrivateData would. */
#include "daemon/portal/gpu_metrics.h"
#include "daemon/portal/gpu_view.h"
#include "daemon/portal/portal_parts.h"
#include "feature/history/history.h"
#include "feature/overview/gpu_overview.h"
#include "lib/rpc/client.h"

#define BUSY_PAUSE 5
#define IDLE_PAUSE 120

typedef struct {
    Poller *overview;
    Poller *latest;
} Pollers;

static json_t *describe_failure(const GError *error)
{
    return json_pack("{so}", "error", object_from_bytes(error ? error->message : "no answer"));
}

static json_t *ask_overview(const PortalServer *server, GError **error)
{
    if (snapshot_needs_root(server))
        return rpc_storaged(server->instance, "list gpus", json_object(), error);
    /* The portal outlives changes of the nodes' GPUs. */
    g_autoptr(Instance) fresh = instance_open(server->instance->state, error);
    if (!fresh || !fresh->machine)
        return NULL;
    return gpu_overview_take(fresh, server->site, error);
}

static json_t *take_overview(gpointer data)
{
    g_autoptr(GError) error = NULL;
    json_t *overview = ask_overview(data, &error);
    return overview ? overview : describe_failure(error);
}

static json_t *take_latest(gpointer data)
{
    g_autoptr(GError) error = NULL;
    json_t *latest = history_latest(((const PortalServer *)data)->instance, &error);
    return latest ? latest : describe_failure(error);
}

/* They start with the first request, so a site that makes none does not pay for them. */
static const Pollers *get_pollers(const HttpCall *call)
{
    static Pollers pollers;
    static GMutex lock;
    g_autoptr(GMutexLocker) held = g_mutex_locker_new(&lock);
    if (!pollers.overview) {
        pollers.overview = poller_start(take_overview, call->server, BUSY_PAUSE, IDLE_PAUSE);
        pollers.latest = poller_start(take_latest, call->server, BUSY_PAUSE, IDLE_PAUSE);
    }
    return &pollers;
}

static json_t *make_view(const HttpCall *call, const json_t *latest, GError **error)
{
    /* The overview would wait for a controller that is known to be silent. */
    g_autoptr(json_t) snapshot = views_get_snapshot(call->server, error);
    if (!snapshot)
        return NULL;
    g_autoptr(json_t) overview = poller_get(get_pollers(call)->overview);
    if (!json_object_get(overview, "gpus"))
        return http_fail(error, TARN_ERROR_UNREACHABLE, "the GPUs cannot be listed now: %s",
                         overview ? object_text(overview, "error") : "Slurm is slow to answer");
    return gpu_view_make(overview, latest, http_arg(call, "node"),
                         views_hides(call, "job") ? object_text(call->who, "user") : NULL);
}

json_t *gpu_routes_list(HttpCall *call, GError **error)
{
    if (views_hides(call, "node"))
        return http_fail(error, TARN_ERROR_DENIED,
                         "the site's PrivateData shows this only to administrators");
    g_autoptr(json_t) latest = poller_get(get_pollers(call)->latest);
    return make_view(call, latest, error);
}

json_t *gpu_routes_metrics(HttpCall *call, GError **error)
{
    if (!auth_identify_scraper(call, error))
        return NULL;
    g_autoptr(GString) text = g_string_new(NULL);
    status_add_metrics(text, call->server, call->who != NULL);
    if (call->who)
        g_string_append_printf(
            text,
            "# HELP tarn_token_expiry_timestamp_seconds When the token of this scrape expires.\n"
            "# TYPE tarn_token_expiry_timestamp_seconds gauge\n"
            "tarn_token_expiry_timestamp_seconds %" G_GINT64_FORMAT "\n",
            object_number(call->who, "expires"));
    if (!views_hides(call, "node")) {
        g_autoptr(json_t) latest = poller_get(get_pollers(call)->latest);
        g_autoptr(json_t) view = make_view(call, latest, NULL);
        gpu_metrics_add(text, json_object_get(view, "gpus"), latest, call->who != NULL);
    }
    return http_send(call, 200, "text/plain; version=0.0.4; charset=utf-8", text->str, text->len);
}
