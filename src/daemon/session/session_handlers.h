/* These are the handlers of the API routes that a session answers. share/portal/openapi.yaml names
 * the handler of each route. */
#pragma once

#include "lib/http/http.h"

/* scripts/generate-routes writes this table. A route that the portal server answers has no handler
 * in it. */
extern const Route session_routes[];

/* For forward_to_accountd, the route's detail is accountd's verb. For forward_to_tarn, it is a
 * command that either prints JSON or takes the "path" argument. */
HttpHandler forward_to_accountd, forward_to_tarn;
HttpHandler forward_roster, forward_usage, forward_quota, forward_nodes, forward_restore;
HttpHandler forward_share, forward_backups;

HttpHandler submissions_submit, submissions_check, submissions_show;
HttpHandler user_jobs_describe, user_jobs_cancel, user_jobs_release, user_jobs_log, user_jobs_use,
    user_jobs_history, user_jobs_offers;
/* For history_routes_list, the route's detail is "events" or "jobs". */
HttpHandler history_routes_series, history_routes_list, history_routes_job;
HttpHandler launches_menus, launches_list, launches_start, launches_stop, launches_log;
/* The route's detail is accountd's verb for the first of these, and one of `tarn serve` for the
 * second. */
HttpHandler endpoint_routes_forward, endpoint_routes_command;
HttpHandler endpoint_routes_presets, endpoint_routes_start, endpoint_routes_log;
HttpHandler browse_places, browse_notices, browse_list, browse_download, browse_read,
    browse_make_folder, browse_move, browse_remove;
HttpHandler operations_start, operations_list, operations_cancel;
HttpHandler uploads_save, uploads_look, uploads_append, uploads_abandon;
HttpHandler terminals_list, terminals_open, terminals_read, terminals_write, terminals_close;
