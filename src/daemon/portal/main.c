/* tarn-portal is the portal's server, which runs as an unprivileged user; see portal_server.h.
 * `tarn-portal routes` lists the API's routes. */
#include "daemon/portal/portal_handlers.h"
#include "daemon/portal/portal_server.h"
#include "lib/base/reader.h"
#include "lib/http/http.h"
#include "lib/service/daemon.h"

#include <sodium.h>
#include <stdio.h>
#include <unistd.h>

int main(G_GNUC_UNUSED int argc, char **argv)
{
    if (daemon_is_command(argv, "routes", 0)) {
        for (const Route *route = portal_routes; route->method; route++)
            printf("%s %s %s\n", route->method, route->pattern,
                   route->kind == ROUTE_PUBLIC ? "public" : "private");
        return daemon_finish(NULL, NULL);
    }
    const Instance *instance = daemon_start(DAEMON_UNPRIVILEGED);
    g_autoptr(GError) error = NULL;
    reader_set_in_portal(TRUE);
    if (sodium_init() < 0)
        error_set(&error, "libsodium cannot start");
    else
        portal_server_run(instance, portal_routes, &error);
    /* Other threads are still running. */
    _exit(daemon_finish(NULL, error));
}
