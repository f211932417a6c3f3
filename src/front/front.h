/* The portal's front: one unprivileged process that signs people in, tells nginx whose session
 * answers a call, and keeps what Slurm last said, so that visitors cost Slurm nothing. It touches
 * no user's files or jobs. */
#pragma once

#include "cluster/instance.h"
#include "http/http.h"

/* Returns only on failure. */
gboolean front_run(const Instance *instance, const Route *routes, GError **error);

HttpHandler auth_describe, auth_sign_in, auth_sign_out, auth_ask_gate;
HttpHandler views_jobs, views_nodes, views_status;
HttpHandler pages_openapi;
