/* tarn-session runs as a user of the portal, and does all that touches their files and jobs; see
 * session.h. `tarn-session endpoints` keeps their model endpoints going; see endpoint_supervisor.h.
 */
#include "daemon/session/endpoint_supervisor.h"
#include "daemon/session/session.h"
#include "daemon/session/session_handlers.h"
#include "lib/base/reader.h"
#include "lib/http/http.h"
#include "lib/service/daemon.h"

#include <sodium.h>
#include <unistd.h>

int main(G_GNUC_UNUSED int argc, char **argv)
{
    const Instance *instance = daemon_start(DAEMON_UNPRIVILEGED);
    g_autoptr(GError) error = NULL;
    reader_set_in_portal(!daemon_is_command(argv, "endpoints", 0));
    if (sodium_init() < 0)
        error_set(&error, "libsodium cannot start");
    else if (daemon_is_command(argv, "endpoints", 0))
        endpoint_supervisor_run(instance, &error);
    else
        session_serve(instance, session_routes, &error);
    /* Other threads are still running. */
    _exit(daemon_finish(NULL, error));
}
