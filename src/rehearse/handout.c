#include "rehearse/handout.h"

#include "base/error.h"
#include "base/process.h"
#include "guide/annex.h"
#include "rehearse/machine.h"

#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

#define TIMEOUT 60

static int receive(const Site *site, json_t *annex, gboolean is_in_force)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(Instance) instance = instance_open(INSTANCE_SYSTEM_STATE, &error);
    if (instance && annex_unpack(annex, site, INSTANCE_SYSTEM_SITE, &error) &&
        (!is_in_force || annex_store(instance, annex, &error)))
        return 0;
    g_printerr("tarn: %s\n", error->message);
    return 1;
}

gboolean handout_deliver(const Ledger *ledger, const Site *site, json_t *annex,
                         gboolean is_in_force, GError **error)
{
    pid_t pid = machine_fork(ledger, ledger_find(ledger, NULL), error);
    if (pid == 0)
        _exit(receive(site, annex, is_in_force));
    if (pid < 0)
        return FALSE;
    int status = -1;
    if (!process_await_exit(pid, TIMEOUT))
        kill(pid, SIGKILL);
    waitpid(pid, &status, 0);
    return status == 0 || error_fail(error, "the guide's own pages did not reach the rehearsal");
}
