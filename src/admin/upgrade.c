#include "admin/upgrade.h"

#include "base/error.h"
#include "base/run.h"
#include "base/words.h"
#include "cluster/archive.h"
#include "cluster/charging.h"
#include "cluster/conversion.h"
#include "cluster/database.h"
#include "cluster/lifecycle.h"
#include "cluster/link.h"
#include "cluster/reconcile.h"
#include "cluster/supervisor.h"
#include "slurm/release.h"

#include <stdio.h>
#include <string.h>
#include <unistd.h>

/* The controller converts its saved queue before it answers. */
#define CONVERSION_TIMEOUT (12 * 3600)
#define BACKUP_TIMEOUT (12 * 3600)
#define SLURM_STATE WORDS("controller", DATABASE_DIR, DATABASE_DUMP, "salvage")

static gboolean check_window(const char *from, const char *to, GError **error)
{
    if (release_accepts(to, from))
        return TRUE;
    const char *step = release_step(from, to);
    g_autofree char *way =
        step ? g_strdup_printf(
                   "To keep them, install Slurm %s first, run 'tarn upgrade', and go on from there",
                   step)
             : g_strdup_printf("To keep them, install Slurm %s again", from);
    return error_fail(
        error,
        "Slurm %s cannot read the queue and history of %s. Nothing was changed.\n%s.\n"
        "Or, with no job running and every machine on %s, run 'tarn upgrade --new-history': "
        "it leaves the queue and history in a backup, and keeps the people, files and site",
        to, from, way, to);
}

static gboolean check_members(const Instance *instance, const char *release, GError **error)
{
    g_autoptr(GPtrArray) answers = link_ask_all(instance, "describe", NULL, LINK_QUICK);
    for (guint i = 0; i < answers->len; i++) {
        const LinkAnswer *answer = answers->pdata[i];
        const char *own = object_text(answer->reply, "release");
        if (*own && !release_accepts(release, own))
            return error_fail(error,
                              "%s has Slurm %s, which cannot work with the head's %s. Nothing was "
                              "changed. Install the same release on both",
                              answer->member->name, own, release);
    }
    return TRUE;
}

/* The services that write the state must be down. The backup appears whole or not at all. */
static char *back_up(const Instance *instance, GError **error)
{
    g_autofree char *home = g_build_filename(instance->state, ARCHIVE_DIR, NULL);
    g_autofree char *draft = g_build_filename(home, "unfinished", NULL);
    g_autoptr(GDateTime) now = g_date_time_new_now_utc();
    g_autofree char *name = g_date_time_format(now, "%Y%m%d-%H%M%S.%f");
    g_autofree char *final = g_build_filename(home, name, NULL);
    g_autoptr(GPtrArray) argv = words_split("cp --archive --reflink=auto --target-directory", " ");
    words_add(argv, "%s", draft);
    g_autoptr(GPtrArray) parts = files_list(instance->dir);
    for (const char *const *part = words_of(parts); *part; part++)
        if (archive_takes(*part))
            g_ptr_array_add(argv, instance_path(instance, *part));
    if (files_make_dir(home, 0700, NULL, error) && files_remove_tree(draft, error) &&
        files_make_dir(draft, 0700, NULL, error) &&
        run_system(words_of(argv), BACKUP_TIMEOUT, NULL, error) &&
        run_system(WORDS("sync", "--file-system", draft), BACKUP_TIMEOUT, NULL, error) &&
        (rename(draft, final) == 0 || error_errno(error, "cannot make %s", final)))
        return g_steal_pointer(&final);
    files_remove_tree(draft, NULL);
    g_prefix_error(error, "the backup failed, so nothing was upgraded: ");
    return NULL;
}

static gboolean forget_history(const Instance *instance, GError **error)
{
    for (const char *const *part = SLURM_STATE; *part; part++) {
        g_autofree char *path = instance_path(instance, *part);
        if (!files_remove_tree(path, error))
            return FALSE;
    }
    return TRUE;
}

static void stop_services(const Instance *instance)
{
    reconcile_unsettle(instance);
    for (Service service = SERVICE_COUNT; service-- > 0;)
        if (service != SERVICE_STEWARD && (service <= SERVICE_SSHD || service >= SERVICE_PORTAL) &&
            supervisor_service_pid(instance, service))
            supervisor_stop_service(instance, service);
}

static gboolean upgrade_members(const Instance *instance, GPtrArray *report, GError **error)
{
    g_autoptr(GPtrArray) answers = link_ask_all(instance, "upgrade", NULL, LINK_SLOW);
    g_autoptr(GString) left = g_string_new(NULL);
    guint done = 0;
    for (guint i = 0; i < answers->len; i++) {
        const LinkAnswer *answer = answers->pdata[i];
        done += !answer->error;
        if (answer->error)
            g_string_append_printf(left, "\n%s: %s", answer->member->name, answer->error->message);
    }
    if (done)
        words_add(report, "Then restarted the services of %u other machine%s.", done,
                  words_plural(done));
    return !left->len ||
           error_fail(error, "these machines were not upgraded; run 'tarn upgrade' on each%s",
                      left->str);
}

static gboolean upgrade_head(Instance *instance, const char *release, UpgradeOptions options,
                             GPtrArray *report, GPtrArray *notes, GError **error)
{
    g_autofree char *from =
        g_strdup(instance->target->release ? instance->target->release : release);
    gboolean is_running = supervisor_is_running(instance);
    if ((!options.new_history && !check_window(from, release, error)) ||
        (is_running && !check_members(instance, release, error)))
        return FALSE;
    if (options.dry_run) {
        words_add(report,
                  "This would back up the state of Slurm %s, and restart the services with Slurm "
                  "%s and tarn " TARN_VERSION "%s.",
                  from, release, options.new_history ? ", with an empty queue and history" : "");
        return TRUE;
    }
    /* The new release's sacct may be unable to ask the old slurmdbd. Then the last reading stands.
     */
    if (is_running && options.new_history)
        charging_update(instance, NULL);
    if (is_running)
        stop_services(instance);
    g_autofree char *backup = back_up(instance, error);
    if (!backup) {
        if (is_running)
            reconcile_again(instance, notes, NULL);
        return FALSE;
    }
    words_add(report, "Backed up the state of Slurm %s to %s.", from, backup);
    g_free(instance->target->release);
    instance->target->release = g_strdup(release);
    instance->patience = CONVERSION_TIMEOUT;
    if ((options.new_history && !forget_history(instance, error)) ||
        !conversion_expect(instance, error) || !instance_save_target(instance, error) ||
        (is_running && !reconcile_again(instance, notes, error))) {
        g_prefix_error(error, "the state from before is in %s. ", backup);
        return FALSE;
    }
    words_add(report,
              is_running ? "Restarted the database, slurmdbd, the controller and the rest, with "
                           "Slurm %s and tarn " TARN_VERSION "."
                         : "'tarn up' now starts Slurm %s.",
              release);
    if (is_running && !instance->target->owner)
        supervisor_restart_reserve(instance);
    return !is_running || upgrade_members(instance, report, error);
}

gboolean upgrade_machine(Instance *instance, UpgradeOptions options, GPtrArray *report,
                         GPtrArray *notes, GError **error)
{
    Target *target = instance->target;
    g_autofree char *release = release_installed();
    if (!release)
        return error_fail(error, "cannot tell which Slurm is installed: 'sinfo --version' fails");
    lifecycle_remember(target, NULL);
    if (target->is_head)
        return upgrade_head(instance, release, options, report, notes, error);
    if (!supervisor_is_running(instance))
        return error_fail(error,
                          "this machine is down; 'tarn up' starts it with what is installed");
    if (!release_accepts(target->release, release))
        return error_fail(error,
                          "Slurm %s cannot work with the head's %s. Nothing was changed. The head "
                          "must be upgraded first",
                          release, target->release);
    if (!options.dry_run) {
        stop_services(instance);
        if (!reconcile_again(instance, notes, error))
            return FALSE;
    }
    words_add(report, "%s this machine's services with Slurm %s and tarn " TARN_VERSION ".",
              options.dry_run ? "This would restart" : "Restarted", release);
    return TRUE;
}
