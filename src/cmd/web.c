/* tarn-portal (front | session) ROOT, or tarn-portal routes. It is a program of its own, so that
 * what runs as root links no HTTP. share/portal/openapi.yaml describes these routes. */
#include "front/front.h"
#include "session/session.h"

#include <locale.h>
#include <sodium.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static const Route routes[] = {
    {"GET", "/cluster", ROUTE_PUBLIC, auth_describe, NULL},
    {"GET", "/status", ROUTE_PUBLIC, views_status, NULL},
    {"GET", "/openapi.json", ROUTE_PUBLIC, pages_openapi, NULL},
    {"POST", "/auth/sign-in", ROUTE_PUBLIC, auth_sign_in, "password sign in"},
    {"POST", "/auth/sign-out", ROUTE_SIGNED_IN, auth_sign_out, NULL},
    {"POST", "/auth/forgotten", ROUTE_PUBLIC, auth_ask_gate, "password forgotten"},
    {"POST", "/auth/reset", ROUTE_PUBLIC, auth_ask_gate, "password reset"},
    {"POST", "/auth/sign-up", ROUTE_PUBLIC, auth_ask_gate, "register start"},
    {"POST", "/auth/confirm", ROUTE_PUBLIC, auth_ask_gate, "register confirm"},
    {"POST", "/auth/join", ROUTE_PUBLIC, auth_ask_gate, "register join"},

    {"GET", "/me", ROUTE_SIGNED_IN, auth_describe, NULL},
    {"POST", "/me/password", ROUTE_OWN, relay_to_gate, "user password"},
    {"POST", "/me/totp", ROUTE_OWN, relay_to_gate, "user totp begin"},
    {"POST", "/me/totp/confirm", ROUTE_OWN, relay_to_gate, "user totp check"},
    {"DELETE", "/me/totp", ROUTE_OWN, relay_to_gate, "user totp reset"},
    {"GET", "/me/keys", ROUTE_OWN, relay_to_gate, "user key list"},
    {"POST", "/me/keys", ROUTE_OWN, relay_to_gate, "user key add"},
    {"DELETE", "/me/keys", ROUTE_OWN, relay_to_gate, "user key remove"},
    {"GET", "/me/tokens", ROUTE_OWN, relay_to_gate, "portal token list"},
    {"POST", "/me/tokens", ROUTE_OWN, relay_to_gate, "portal token add"},
    {"DELETE", "/me/tokens/{id}", ROUTE_OWN, relay_to_gate, "portal token remove"},

    {"GET", "/nodes", ROUTE_SIGNED_IN, views_nodes, NULL},
    {"POST", "/nodes/{nodes}/drain", ROUTE_SESSION, relay_nodes, "drain"},
    {"POST", "/nodes/{nodes}/resume", ROUTE_SESSION, relay_nodes, "resume"},
    {"GET", "/jobs", ROUTE_SIGNED_IN, views_jobs, NULL},
    {"POST", "/jobs", ROUTE_OWN, submissions_submit, NULL},
    {"GET", "/jobs/{id}", ROUTE_OWN, work_describe, NULL},
    {"DELETE", "/jobs/{id}", ROUTE_OWN, work_cancel, NULL},
    {"GET", "/jobs/{id}/log", ROUTE_OWN, work_log, NULL},
    {"GET", "/jobs/{id}/use", ROUTE_OWN, work_use, NULL},
    {"GET", "/jobs/{id}/script", ROUTE_OWN, submissions_show, NULL},
    {"GET", "/history", ROUTE_OWN, work_history, NULL},
    {"POST", "/check", ROUTE_OWN, submissions_check, NULL},
    {"GET", "/offers", ROUTE_OWN, work_offers, NULL},

    {"GET", "/apps", ROUTE_OWN, launches_menus, NULL},
    {"GET", "/launches", ROUTE_OWN, launches_list, NULL},
    {"POST", "/launches", ROUTE_OWN, launches_start, NULL},
    {"DELETE", "/launches/{id}", ROUTE_OWN, launches_stop, NULL},
    {"GET", "/launches/{id}/log", ROUTE_OWN, launches_log, NULL},

    {"GET", "/places", ROUTE_OWN, browse_places, NULL},
    {"GET", "/files", ROUTE_OWN, browse_list, NULL},
    {"DELETE", "/files", ROUTE_OWN, browse_remove, NULL},
    {"GET", "/files/content", ROUTE_OWN, browse_download, NULL},
    {"PUT", "/files/content", ROUTE_OWN, uploads_save, NULL},
    {"GET", "/files/text", ROUTE_OWN, browse_read, NULL},
    {"POST", "/files/folder", ROUTE_OWN, browse_make_folder, NULL},
    {"POST", "/files/move", ROUTE_OWN, browse_move, NULL},
    {"POST", "/files/restore", ROUTE_OWN, relay_restore, NULL},
    {"GET", "/uploads", ROUTE_OWN, uploads_look, NULL},
    {"PATCH", "/uploads", ROUTE_OWN, uploads_append, NULL},
    {"DELETE", "/uploads", ROUTE_OWN, uploads_abandon, NULL},
    {"GET", "/notices", ROUTE_OWN, browse_notices, NULL},
    {"GET", "/quotas", ROUTE_OWN, relay_quota, NULL},
    {"GET", "/purge", ROUTE_OWN, relay_to_tarn, "tarn purge list --json"},
    {"POST", "/purge/seen", ROUTE_OWN, relay_to_gate, "purge seen"},
    {"POST", "/purge/keep", ROUTE_OWN, relay_to_tarn, "tarn purge keep"},
    {"POST", "/purge/undo", ROUTE_OWN, relay_to_tarn, "tarn purge undo"},

    {"GET", "/terminals", ROUTE_OWN, terminals_list, NULL},
    {"POST", "/terminals", ROUTE_OWN, terminals_open, NULL},
    {"GET", "/terminals/{id}", ROUTE_OWN, terminals_read, NULL},
    {"PATCH", "/terminals/{id}", ROUTE_OWN, terminals_write, NULL},
    {"DELETE", "/terminals/{id}", ROUTE_OWN, terminals_close, NULL},

    {"GET", "/usage", ROUTE_SESSION, relay_usage, "tarn usage --json"},
    {"GET", "/usage.csv", ROUTE_SESSION, relay_usage, "tarn usage --csv"},
    {"GET", "/requests", ROUTE_SESSION, relay_to_gate, "request list"},
    {"POST", "/requests", ROUTE_OWN, relay_to_gate, "request new"},
    {"GET", "/requests/{id}", ROUTE_SESSION, relay_to_gate, "request show"},
    {"POST", "/requests/{id}/reply", ROUTE_SESSION, relay_to_gate, "request reply"},
    {"POST", "/requests/{id}/approve", ROUTE_SESSION, relay_to_gate, "request approve"},
    {"POST", "/requests/{id}/deny", ROUTE_SESSION, relay_to_gate, "request deny"},
    {"POST", "/requests/{id}/close", ROUTE_SESSION, relay_to_gate, "request close"},
    {"GET", "/projects", ROUTE_SESSION, relay_to_gate, "project list"},
    {"POST", "/projects", ROUTE_SESSION, relay_to_gate, "project create"},
    {"POST", "/projects/{project}/join", ROUTE_OWN, relay_to_gate, "project join"},
    {"POST", "/projects/{project}/code", ROUTE_SESSION, relay_to_gate, "project code"},
    {"POST", "/projects/{project}/budget", ROUTE_SESSION, relay_to_gate, "project budget"},
    {"POST", "/projects/{project}/rename", ROUTE_SESSION, relay_to_gate, "project rename"},
    {"POST", "/projects/{project}/close", ROUTE_SESSION, relay_to_gate, "project close"},
    {"POST", "/projects/{project}/reopen", ROUTE_SESSION, relay_to_gate, "project reopen"},
    {"PUT", "/projects/{project}/roster", ROUTE_SESSION, relay_roster, "project import"},
    {"GET", "/projects/{project}/members", ROUTE_SESSION, relay_to_gate, "project members"},
    {"POST", "/projects/{project}/members", ROUTE_SESSION, relay_to_gate, "project add"},
    {"DELETE", "/projects/{project}/members/{user}", ROUTE_SESSION, relay_to_gate,
     "project remove"},
    {"GET", "/users", ROUTE_SESSION, relay_to_gate, "user list"},
    {"POST", "/users", ROUTE_SESSION, relay_to_gate, "user add"},
    {"POST", "/users/{user}/disable", ROUTE_SESSION, relay_to_gate, "user disable"},
    {"POST", "/users/{user}/enable", ROUTE_SESSION, relay_to_gate, "user enable"},
    {"POST", "/incidents", ROUTE_SESSION, relay_to_gate, "incident new"},
    {"POST", "/incidents/{id}", ROUTE_SESSION, relay_to_gate, "incident update"},
    {"POST", "/incidents/{id}/resolve", ROUTE_SESSION, relay_to_gate, "incident resolve"},
    {"GET", "/audit", ROUTE_SESSION, relay_to_gate, "audit"},
    {0},
};

int main(int argc, char **argv)
{
    setlocale(LC_CTYPE, "C.UTF-8");
    if (argc == 2 && g_str_equal(argv[1], "routes")) {
        for (const Route *route = routes; route->method; route++)
            printf("%s %s %s\n", route->method, route->pattern,
                   route->kind == ROUTE_PUBLIC ? "public" : "private");
        return EXIT_SUCCESS;
    }
    g_autoptr(GError) error = NULL;
    const Instance *instance =
        argc == 3 && sodium_init() >= 0 ? instance_open_root(argv[2], &error) : NULL;
    gboolean is_done = instance && (g_str_equal(argv[1], "front") ? front_run : session_serve)(
                                       instance, routes, &error);
    if (!is_done)
        fprintf(stderr, "tarn-portal: %s\n", error ? error->message : "tarn starts this itself");
    /* Other threads still run. */
    _exit(is_done ? EXIT_SUCCESS : EXIT_FAILURE);
}
