/* Private to this folder. */
#pragma once

#include "front/front.h"
#include "front/poller.h"

typedef struct {
    const Instance *instance;
    const Site *site;
    const Route *routes;
    char **env; /* reaches Slurm */
    Poller *queue;
    Poller *health;
} Front;

/* Sets the call's "who" from its token or cookie, unless a browser may have been tricked into the
 * METHOD. */
gboolean auth_identify(Call *call, const char *method, GError **error);

/* The pass with that ID, or NULL. */
json_t *auth_find_pass(const Front *front, gint64 id);

/* Such as "https://lab.example.org:8443", as the browser has it. */
char *auth_origin(const Call *call);

/* The name of this origin's cookie with that STEM. */
char *auth_cookie_name(const Call *call, const char *stem);
void auth_set_cookie(Call *call, const char *stem, const char *value, gint64 seconds);

/* A signature of TEXT that only the front can make, in hexadecimal. */
char *auth_sign(const char *text);
gboolean auth_is_signed(const char *text, const char *signature);
gboolean auth_load_key(const Instance *instance, GError **error);

/* Text that changes whenever the gate's answers may have. */
char *auth_epoch(const Front *front);

HttpHandler auth_follow_link, auth_vouch;

/* The socket of USER's session, which is started if need be. */
char *sessions_reach(const Front *front, const char *user, gboolean for_apps, GError **error);

HttpHandler origins_open, origins_enter, origins_admit;

/* For the pollers. The first gives {at, jobs, nodes, partitions, gpus}, with jobs by user, or {at,
 * error}. */
PollerWork snapshot_take, probes_run;

/* Adds what SNAPSHOT's running jobs have used to the gate's records, for those that are due. */
void meters_record(const Front *front, const json_t *snapshot);

/* Counts the minutes since the last call as STATES, an array of {name, state}, say. */
void uptime_record(const Instance *instance, const json_t *states);

/* An array of {day, up_minutes, down_minutes} for the last 90 days, in UTC. */
json_t *uptime_of(const Instance *instance, const char *service);

/* An array of {name, title, state, detail}, from the two pollers' values. */
json_t *views_list_services(const json_t *snapshot, const json_t *health);

/* As /status.json has it. */
json_t *views_describe_status(const Front *front, gboolean with_history);

HttpHandler guide_serve, pages_serve, status_page, status_feed, status_metrics;
json_t *pages_send_html(Call *call, guint status, const char *html);
json_t *pages_send_notice(Call *call, guint status, const char *message);
