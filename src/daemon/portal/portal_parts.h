/* This header declares what the modules of the portal server share. It is private to this folder.
 */
#pragma once

#include "daemon/portal/poller.h"
#include "daemon/portal/portal_handlers.h"
#include "lib/http/http.h"
#include "lib/state/instance.h"

typedef struct {
    const Instance *instance;
    const Site *site;
    const Route *routes;
    char **env; /* the environment for Slurm's commands */
    Poller *queue;
    Poller *health;
} PortalServer;

/* Sets the call's "who" from its token or cookie. Fails if the caller is not signed in, or if a
 * browser may have been tricked into a request with this METHOD. */
gboolean auth_identify(HttpCall *call, const char *method, GError **error);

/* Sets the call's "who" from its token, which may be one for metrics alone. A call without a token
 * passes, and has no "who". */
gboolean auth_identify_scraper(HttpCall *call, GError **error);

/* Returns the browser's sign-in with that ID, or NULL. */
json_t *auth_find_sign_in(const PortalServer *server, gint64 id);

/* Returns the origin as the browser has it, such as "https://lab.example.org:8443". */
char *auth_origin(const HttpCall *call);

/* Returns the name of this origin's cookie with that STEM. */
char *auth_cookie_name(const HttpCall *call, const char *stem);
void auth_set_cookie(HttpCall *call, const char *stem, const char *value, gint64 seconds);

/* Returns a signature of TEXT that only the portal server can make, in hexadecimal. */
char *auth_sign(const char *text);
gboolean auth_is_signed(const char *text, const char *signature);
gboolean auth_load_key(const Instance *instance, GError **error);

/* Returns text that changes whenever accountd's answers may have changed. */
char *auth_epoch(const PortalServer *server);

typedef struct {
    const char *verb; /* accountd's */
    gsize most;       /* the cache is emptied when it has more answers */
    GMutex lock;
    json_t *answers;
    char *epoch;
} AuthCache;

/* Returns the result of the cache's verb for QUESTION, and takes ownership of QUESTION. accountd is
 * asked once in each epoch. */
json_t *auth_ask_cached(const PortalServer *server, AuthCache *cache, json_t *question,
                        GError **error);

/* These sign a browser in, by a link's secret or on the word of the single sign-on proxy. */
HttpHandler auth_follow_link, auth_vouch;

/* Logs the answer to CALL if STATUS is a refusal (401, 403 or 429) or a failure (5xx). The refusal
 * of a caller who is merely not signed in is routine, and is not logged. */
void request_log_status(const HttpCall *call, guint status, const char *reason);

/* Calls request_log_status() for a handler that failed with ERROR, which may be NULL. */
void request_log_error(const HttpCall *call, const GError *error);

/* Returns the socket of USER's session, which is started if need be. */
char *session_lookup_socket(const PortalServer *server, const char *user, gboolean for_apps,
                            GError **error);

/* Returns the socket of the supervisor of OWNER's endpoints, which is started if need be. */
char *session_lookup_supervisor(const PortalServer *server, const char *owner, GError **error);

HttpHandler endpoint_gateway_admit;

/* Keeps the supervisors running, for ever. It is a thread's function, and takes the server. */
gpointer endpoint_gateway_watch(gpointer data);

/* These are the three steps into an app: app_origins_open() issues a ticket, app_origins_enter()
 * trades it for a cookie, and app_origins_admit() checks that cookie for each request. */
HttpHandler app_origins_open, app_origins_enter, app_origins_admit;

/* The pollers run these. snapshot_take() returns {at, jobs, nodes, partitions, gpus, slices}, with
 * the jobs by user, or {at, error}. */
PollerWork snapshot_take, probes_run;

/* Returns TRUE if Slurm hides jobs or nodes from the portal's account, so that storaged must ask.
 */
gboolean snapshot_needs_root(const PortalServer *server);

/* Sends accountd the resource use of those running jobs in SNAPSHOT that are due for a sample. */
void job_metrics_record(const PortalServer *server, const json_t *snapshot);

/* Counts the minutes since the last call as up or down for each service in STATES, an array of
 * {name, state}. A minute is down in part if the service also has "working" and "not_working". */
void uptime_record(const Instance *instance, const json_t *states);

/* Returns an array of {day, up_minutes, down_minutes, partial_minutes} for the last 90 days, in
 * UTC. The partial minutes are among those down. */
json_t *uptime_of(const Instance *instance, const char *service);

/* Returns an array of {name, title, state, detail}, from the two pollers' values. */
json_t *views_list_services(const json_t *snapshot, const json_t *health);

/* Returns TRUE if the site's PrivateData hides WHAT from the caller; see site_hides(). */
gboolean views_hides(const HttpCall *call, const char *what);

/* Returns the last snapshot of the queue. Fails if the controller did not answer. */
json_t *views_get_snapshot(const PortalServer *server, GError **error);

/* Appends the figures of the status page, in Prometheus's text format. With NAMES_PROJECTS,
 * each partition that a project owns has figures of its own. */
void status_add_metrics(GString *text, const PortalServer *server, gboolean names_projects);

/* Returns the content of /status.json. */
json_t *views_describe_status(const PortalServer *server, gboolean with_history);

HttpHandler guide_pages_serve, pages_serve, status_page, status_feed, gpu_routes_metrics;
json_t *pages_send_html(HttpCall *call, guint status, const char *html);
json_t *pages_send_notice(HttpCall *call, guint status, const char *message);
