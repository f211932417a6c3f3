#include "admin/apply.h"

#include "admin/changes.h"
#include "base/error.h"
#include "base/wait.h"
#include "base/words.h"
#include "cluster/health.h"
#include "cluster/lifecycle.h"
#include "cluster/link.h"
#include "cluster/reconcile.h"
#include "cluster/roster.h"
#include "cluster/terms.h"
#include "host/mounts.h"
#include "site/load.h"

#include <string.h>
#include <unistd.h>

#define PREVIOUS "site.previous.yaml"

json_t *apply_consider(const Instance *instance, const Site *site)
{
    g_autoptr(Site) current = instance_load_site(instance, NULL);
    g_autoptr(GPtrArray) faults = faults_new();
    g_autoptr(GPtrArray) present = faults_new();
    health_check_hardware(instance, site, faults);
    if (faults->len && current)
        health_check_hardware(instance, current, present);
    if (present->len)
        g_ptr_array_set_size(faults, 0);
    for (guint i = 0; current && i < site->areas->len; i++) {
        const StorageArea *area = site->areas->pdata[i];
        const StorageArea *old = site_find_area(current, area->name);
        if ((!old || !g_str_equal(old->path, area->path)) &&
            mounts_state(area, instance->target) == AREA_BLOCKED)
            faults_add(faults, "local-data", "move them, or choose another 'path'",
                       "%s holds files of its own", area->path);
    }
    return faults_to_json(faults);
}

static void add_obstacles(const char *machine, const json_t *faults, GPtrArray *obstacles)
{
    for (size_t i = 0; i < json_array_size(faults); i++)
        words_add(obstacles, "%s would take no jobs: %s", machine,
                  object_text(json_array_get(faults, i), "what"));
}

static void ask_machines(const Instance *instance, const Site *site, const GPtrArray *changes,
                         GPtrArray *obstacles)
{
    gboolean concerns_them = FALSE;
    for (guint i = 0; i < changes->len; i++)
        concerns_them = concerns_them || g_regex_match_simple("^(nodes|storage)", changes->pdata[i],
                                                              G_REGEX_CASELESS, 0);
    if (!concerns_them)
        return;
    g_autoptr(json_t) own = apply_consider(instance, site);
    add_obstacles(instance->target->name, own, obstacles);
    g_autoptr(GPtrArray) answers =
        link_ask_all(instance, "consider", json_pack("{ss}", "site", site->text), LINK_QUICK);
    for (guint i = 0; i < answers->len; i++) {
        const LinkAnswer *answer = answers->pdata[i];
        add_obstacles(answer->member->name, json_object_get(answer->reply, "faults"), obstacles);
    }
}

static json_t *touched_jobs(const GPtrArray *jobs, const Site *current, const Site *site,
                            GPtrArray *obstacles)
{
    json_t *touched = json_array();
    guint lost = 0;
    for (guint i = 0; i < jobs->len; i++) {
        const SlurmJob *job = jobs->pdata[i];
        gboolean is_lost = FALSE;
        g_autofree char *effect = changes_effect_on(current, site, job, &is_lost);
        lost += is_lost;
        if (effect)
            json_array_append_new(touched, json_pack("{ss ss sb sb ss}", "id", job->id, "user",
                                                     job->user, "running", job->nodes->len > 0,
                                                     "lost", is_lost, "effect", effect));
    }
    if (lost)
        words_add(obstacles,
                  "%u job%s would be lost. Let such jobs end ('tarn node drain' keeps others off "
                  "their nodes), or move or cancel them",
                  lost, words_plural(lost));
    return touched;
}

json_t *apply_plan(const Instance *instance, const Site *site, GError **error)
{
    const Target *target = instance->target;
    g_auto(GStrv) env = instance_plain_environment(instance);
    g_autoptr(Site) current = instance_load_site(instance, error);
    if (!current || !lifecycle_check_name(instance, site, error))
        return NULL;
    g_autoptr(GPtrArray) jobs = slurm_list_jobs(env, NULL, error);
    if (!jobs) {
        g_prefix_error(
            error, "cannot tell which jobs the change touches ('tarn up' starts what is down): ");
        return NULL;
    }
    g_autoptr(GPtrArray) changes = changes_describe(current, site);
    g_autoptr(GPtrArray) obstacles = words_new();
    g_autoptr(GError) objection = NULL;
    if (target->owner && site->nodes->len > 1)
        words_add(obstacles, "the site has %u nodes, and a personal cluster is this machine alone",
                  site->nodes->len);
    if (!roster_check_site(target, site, &objection))
        words_add(obstacles, "%s", objection->message);
    if (!target->owner)
        ask_machines(instance, site, changes, obstacles);
    json_t *touched = touched_jobs(jobs, current, site, obstacles);
    return json_pack("{so so so}", "changes", object_from_words(changes), "jobs", touched,
                     "obstacles", object_from_words(obstacles));
}

gboolean apply_site(Instance *instance, Site *site, GPtrArray *notes, GError **error)
{
    g_autoptr(Site) current = instance_load_site(instance, error);
    if (!current)
        return FALSE;
    g_autofree char *previous = instance_path(instance, PREVIOUS);
    wait_catch_interrupts();
    if (reconcile_head(instance, site, RECONCILE_STRICT, notes, error)) {
        if (!site_has_backups(current))
            terms_advise(instance, notes);
        return g_str_equal(current->text, site->text) ||
               files_store(previous, current->text, strlen(current->text), 0644, error);
    }

    wait_settle_interrupt(error);
    g_autoptr(GError) cause = g_steal_pointer(error);
    g_autoptr(GError) second = NULL;
    g_ptr_array_set_size(notes, 0);
    if (reconcile_head(instance, current, RECONCILE_TOLERANT, notes, &second))
        return error_fail(error, "%s\nThe change was rolled back, and the cluster runs as before",
                          cause->message);
    return error_fail(error, "%s\nRolling back failed too ('tarn up' tries again): %s",
                      cause->message, second->message);
}

Site *apply_previous_site(const Instance *instance, GError **error)
{
    g_autofree char *previous = instance_path(instance, PREVIOUS);
    if (access(previous, F_OK) == 0)
        return site_load(previous, error);
    error_fail(error, "no change has been applied, so there is none to roll back");
    return NULL;
}

gboolean apply_new_key(Instance *instance, GPtrArray *notes, GError **error)
{
    g_autofree char *key = instance_path(instance, TARGET_MUNGE_KEY);
    signal(SIGINT, SIG_IGN);
    signal(SIGHUP, SIG_IGN);
    /* A job that was launched on a node with the other key would fail. */
    if (reconcile_hold_starts(instance, error) && instance_make_key(key, error) &&
        reconcile_again(instance, notes, error))
        return TRUE;
    reconcile_allow_starts(instance, NULL);
    return FALSE;
}
