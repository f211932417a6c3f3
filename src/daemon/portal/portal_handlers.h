/* These are the handlers of the API routes that the portal server answers.
 * share/portal/openapi.yaml names the handler of each route. */
#pragma once

#include "lib/http/http.h"

/* scripts/generate-routes writes this table. A route that a session answers has no handler in it.
 */
extern const Route portal_routes[];

HttpHandler auth_describe, auth_sign_in, auth_sign_out, auth_ask_accountd;
HttpHandler views_jobs, views_nodes, own_room_get, views_status;
HttpHandler gpu_routes_list;
HttpHandler pages_openapi;
