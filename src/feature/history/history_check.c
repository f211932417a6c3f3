#include "feature/history/history_check.h"

#include "feature/disk_reserve/state_disk.h"
#include "feature/history/history.h"
#include "feature/history/sampler.h"
#include "lib/base/error.h"
#include "lib/rpc/client.h"
#include "lib/service/supervisor.h"

/* Other checks report these. */
static gboolean has_other_cause(const Instance *instance)
{
    if (state_disk_is_full(instance))
        return TRUE;
    if (!instance->machine->platform->has_root_daemons)
        return FALSE;
    g_autoptr(json_t) answer = rpc_accountd(instance, "incident list", NULL, NULL);
    return !answer;
}

static gboolean check_file(const Instance *instance, GPtrArray *faults)
{
    g_autoptr(GError) error = NULL;
    json_decref(history_latest(instance, &error));
    if (!error_is(error, TARN_ERROR_FAILED) || has_other_cause(instance))
        return TRUE;
    g_autofree char *path = instance_path(instance, STATE_HISTORY_FILE);
    g_autofree char *remedy = g_strdup_printf(
        "move %s* aside; the history then begins again with the machines' last day", path);
    faults_add(faults, "history", remedy, "the history of figures cannot be read: %s",
               error->message);
    return FALSE;
}

void history_check(const Instance *instance, GPtrArray *faults)
{
    if (!supervisor_is_running(instance))
        return;
    if (instance->machine->is_head && !check_file(instance, faults))
        return;
    g_autofree char *problem = sampler_find_problem(instance);
    if (problem)
        faults_add(faults, "history", "fix that within a day, and no sample is lost", "%s",
                   problem);
}
