#include "cluster/lifecycle.h"

#include "base/error.h"
#include "base/files.h"
#include "base/wait.h"
#include "base/words.h"
#include "cluster/alias.h"
#include "cluster/boot.h"
#include "cluster/capabilities.h"
#include "cluster/generation.h"
#include "cluster/hardware.h"
#include "cluster/supervisor.h"
#include "site/load.h"
#include "slurm/control.h"

#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define LOCK_TIMEOUT 180

static Site *describe_this_machine(GError **error)
{
    g_autoptr(Hardware) hardware = hardware_probe();
    g_autofree char *text = hardware_describe(hardware, "personal");
    g_autoptr(Findings) findings = findings_new("this machine");
    Site *site = site_parse(text, strlen(text), findings);
    if (!site) {
        g_autofree char *report = findings_format(findings);
        error_fail(error, "tarn cannot run on this hardware\n%s", report);
    }
    return site;
}

/* Slurm's state and history belong to a cluster's name. */
static gboolean check_name(const Instance *instance, const Site *site, GError **error)
{
    g_autofree char *path = instance_path(instance, "controller/clustername");
    g_autofree char *name = files_peek(path);
    return !name || g_str_equal(name, site->name) ||
           error_fail(error,
                      "%s holds the queue and history of the cluster '%s', not '%s'. Write "
                      "'name: %s' in the site file, or choose another directory with --state",
                      instance->state, name, site->name, name);
}

/* tarn replaces parts of this directory at each start, so it must not be somebody's own. */
static gboolean check_unused(const Instance *instance, GError **error)
{
    g_autoptr(GDir) dir = g_dir_open(instance->dir, 0, NULL);
    for (const char *name; dir && (name = g_dir_read_name(dir));)
        if (!g_str_has_prefix(name, "machine.json"))
            return error_fail(error, "%s is not tarn's; choose another directory with --state",
                              instance->dir);
    return TRUE;
}

static gboolean check_way(const Instance *instance, gboolean personal, GError **error)
{
    if (!instance->target && !personal && geteuid() == 0) {
        g_set_error_literal(error, TARN_ERROR, TARN_ERROR_USAGE,
                            "this version cannot make a real machine the head of a shared cluster. "
                            "Use 'tarn up --personal', or 'tarn rehearse start SITE'");
        return FALSE;
    }
    if (instance->target && !instance->target->owner && personal)
        return error_fail(error,
                          "%s belongs to a shared cluster; choose another directory with --state",
                          instance->state);
    return instance->target || check_unused(instance, error);
}

static gboolean halt(const Instance *instance, GError **error)
{
    if (!supervisor_stop(instance, error))
        return FALSE;
    generation_remove(instance);
    alias_remove(instance);
    return TRUE;
}

static gboolean find_capabilities(Instance *instance, Site *site, GPtrArray *notes, GError **error)
{
    if (instance->target && !instance->target->owner)
        return capabilities_find_shared(instance, site, error);
    return files_make_dir(instance->dir, 0700, NULL, error) &&
           capabilities_find_personal(instance, site, notes, error);
}

static gboolean start_fresh(Instance *instance, Site *given, GPtrArray *notes, GError **error)
{
    const Target *previous = instance->target;
    gboolean self_described = !given && (!previous || previous->is_self_described);
    g_autoptr(Site) own = NULL;
    if (!given)
        own = self_described ? describe_this_machine(error) : instance_load_site(instance, error);
    Site *site = given ? given : own;
    if (!site || !check_name(instance, site, error) || (previous && !halt(instance, error)))
        return FALSE;

    wait_catch_interrupts();
    gboolean started = find_capabilities(instance, site, notes, error);
    if (started) {
        instance->target->is_self_described = self_described;
        started = boot_check_programs(instance->target, error) &&
                  instance_save_target(instance, error) &&
                  instance_save_site(instance, site, error) &&
                  generation_install(instance, site, error) &&
                  boot_services(instance, site, notes, error);
    }
    if (!started && instance->target && instance->target->root) {
        wait_settle_interrupt(error);
        halt(instance, NULL);
    }
    return started;
}

static gboolean start_missing(const Instance *instance, const Site *given, GPtrArray *notes,
                              GError **error)
{
    g_autoptr(Site) site = instance_load_site(instance, error);
    if (!site)
        return FALSE;
    if (given && !g_str_equal(given->text, site->text))
        return error_fail(error, "the cluster is running from another site file. To change it, run "
                                 "'tarn down' first; the queue and the history stay");
    words_add(notes, "it was already running");
    return boot_services(instance, site, notes, error);
}

gboolean lifecycle_up(const char *state, const char *site_file, gboolean personal, GPtrArray *notes,
                      GError **error)
{
    g_autoptr(Site) site = site_file ? site_load(site_file, error) : NULL;
    g_autoptr(Instance) seen = *error ? NULL : instance_open(state, error);
    if (!seen)
        return FALSE;
    if (site && site->nodes->len > 1 && (!seen->target || seen->target->owner))
        return error_fail(error,
                          "%s has %u nodes, and a personal cluster is this machine alone. To try "
                          "the whole site here, run as root: tarn rehearse start %s",
                          site_file, site->nodes->len, site_file);
    if (!check_way(seen, personal, error))
        return FALSE;

    umask(022);
    if (g_mkdir_with_parents(seen->dir, 0755) < 0)
        return error_errno(error, "cannot make %s (--state names another directory)", seen->dir);
    files_autoclose int lock = files_lock(seen->dir, LOCK_TIMEOUT, error);
    /* Another command may have changed it while this one waited. */
    g_autoptr(Instance) instance = lock < 0 ? NULL : instance_open(state, error);
    if (!instance)
        return FALSE;
    return supervisor_is_running(instance) ? start_missing(instance, site, notes, error)
                                           : start_fresh(instance, site, notes, error);
}

static void vacate(const Instance *instance, GPtrArray *notes)
{
    g_auto(GStrv) env = instance_plain_environment(instance);
    g_autoptr(GError) error = NULL;
    guint moved = 0;
    if (!slurm_vacate(env, &moved, &error))
        words_add(notes, "running jobs were killed: %s", error->message);
    else if (moved)
        words_add(notes, "stopped %u running job%s; batch jobs that allow it are back in the queue",
                  moved, words_plural(moved));
}

gboolean lifecycle_down(const char *state, GPtrArray *notes, GError **error)
{
    g_autoptr(Instance) seen = instance_open(state, error);
    if (!seen || !g_file_test(seen->dir, G_FILE_TEST_IS_DIR))
        return seen != NULL;
    if (access(seen->dir, W_OK) < 0)
        return error_fail(error, "only root can stop this machine's cluster");
    files_autoclose int lock = files_lock(seen->dir, LOCK_TIMEOUT, error);
    g_autoptr(Instance) instance = lock < 0 ? NULL : instance_open(state, error);
    if (!instance || !instance->target)
        return instance != NULL;
    if (supervisor_is_running(instance) && instance->target->is_head &&
        supervisor_service_is_ready(instance, SERVICE_SLURMCTLD))
        vacate(instance, notes);
    return halt(instance, error);
}
