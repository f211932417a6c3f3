#include "steward/watch.h"

#include "admin/reboots.h"
#include "base/words.h"
#include "cluster/boot.h"
#include "cluster/bundle.h"
#include "cluster/health.h"
#include "cluster/reconcile.h"
#include "cluster/roster.h"
#include "cluster/supervisor.h"
#include "host/mounts.h"

#include <stdio.h>
#include <unistd.h>

#define CALM_PAUSE 30
#define BUSY_PAUSE 5
#define ROUND_TIMEOUT (4 * 3600)
#define LOCK_TIMEOUT 10
#define FETCH_PAUSE 60
#define FETCHES_PER_SECOND 2

void watch_for_ever(const Instance *instance)
{
    g_autofree char *last = NULL;
    for (;;) {
        g_autoptr(GError) error = NULL;
        g_autofree char *said = NULL;
        gboolean is_calm =
            instance_run_tarn(instance, WORDS("steward", "round"), ROUND_TIMEOUT, &said, &error);
        const char *text = is_calm ? said : error->message;
        g_autoptr(GDateTime) now = g_date_time_new_now_local();
        g_autofree char *time = g_date_time_format(now, "%F %T");
        if (g_strcmp0(text, last) != 0)
            printf("%s %s\n", time, *text ? text : "all is well");
        fflush(stdout);
        g_free(last);
        last = g_strdup(text);
        sleep(is_calm ? CALM_PAUSE : BUSY_PAUSE);
    }
}

gboolean watch_check(const Instance *instance, const Site *site, GPtrArray *notes)
{
    g_autoptr(GPtrArray) faults = health_check(instance, site);
    g_autoptr(GError) error = NULL;
    faults_note(faults, notes);
    health_record(instance, site, faults);
    if (instance->target->node && (faults->len || health_may_be_drained(instance)) &&
        !health_enforce(instance, faults, &error))
        words_add(notes, "cannot tell the controller: %s", error->message);
    return !faults->len;
}

/* The head sends each change at once; this is for a machine that missed it. */
static gboolean has_missed_a_change(Instance *instance, GPtrArray *notes)
{
    gint64 pause = MAX(FETCH_PAUSE, instance->target->members->len / FETCHES_PER_SECOND);
    gboolean changed = FALSE;
    g_autoptr(GError) error = NULL;
    if (bundle_age(instance) >= pause && !bundle_fetch(instance, &changed, notes, &error))
        words_add(notes, "the head: %s", error->message);
    return changed;
}

/* Returns whether nodes wait to reboot. */
static gboolean move_reboots(const Instance *instance, GPtrArray *notes)
{
    gboolean is_rebooting = instance->target->is_head && reboots_advance(instance, notes);
    if (is_rebooting)
        words_add(notes, "nodes are waiting to reboot");
    return is_rebooting;
}

static gboolean tend(Instance *instance, GPtrArray *notes, GError **error)
{
    const Target *target = instance->target;
    g_autoptr(Site) site = instance_load_site(instance, error);
    if (!site)
        return FALSE;
    if (!reconcile_is_settled(instance) || (target->is_head ? !roster_is_current(instance, site)
                                                            : has_missed_a_change(instance, notes)))
        return reconcile_again(instance, notes, error) && !move_reboots(instance, notes) &&
               !notes->len;
    mounts_update(site, target);
    gboolean is_fit = watch_check(instance, site, notes);
    /* Its restart waits while a GPU is missing. */
    if (is_fit && supervisor_service_is_stale(instance, SERVICE_SLURMD) &&
        !boot_node(instance, site, TRUE, notes, error))
        return FALSE;
    return !move_reboots(instance, notes) && !notes->len;
}

gboolean watch_round(const char *state, GPtrArray *notes)
{
    /* A command that holds the instance is doing this work already. */
    g_autoptr(Instance) instance = instance_take(state, LOCK_TIMEOUT, NULL);
    if (!instance || !supervisor_is_running(instance))
        return TRUE;
    g_autoptr(GError) error = NULL;
    gboolean is_calm = tend(instance, notes, &error);
    if (error)
        words_add(notes, "%s", error->message);
    return is_calm;
}
