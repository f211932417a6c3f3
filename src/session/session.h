/* A session: a process that is the user, and does for the portal all that touches their files and
 * jobs. Only nginx reaches its sockets, and the kernel decides what it may do. It exits when it has
 * been idle. */
#pragma once

#include "cluster/instance.h"
#include "http/http.h"

gboolean session_serve(const Instance *instance, const Route *routes, GError **error);

/* Their route's detail is the gate's verb, or a command that gives JSON or takes the "path". */
HttpHandler relay_to_gate, relay_to_tarn;
HttpHandler relay_roster, relay_usage, relay_quota, relay_nodes, relay_restore;

HttpHandler submissions_submit, submissions_check, submissions_show;
HttpHandler work_describe, work_cancel, work_log, work_use, work_history, work_offers;
HttpHandler launches_menus, launches_list, launches_start, launches_stop, launches_log;
HttpHandler browse_places, browse_notices, browse_list, browse_download, browse_read,
    browse_make_folder, browse_move, browse_remove;
HttpHandler uploads_save, uploads_look, uploads_append, uploads_abandon;
HttpHandler terminals_list, terminals_open, terminals_read, terminals_write, terminals_close;
