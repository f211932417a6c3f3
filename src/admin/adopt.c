#include "admin/adopt.h"

#include "admin/renumber.h"
#include "base/error.h"
#include "base/process.h"
#include "base/run.h"
#include "base/share.h"
#include "base/words.h"
#include "cluster/link.h"
#include "cluster/newcomers.h"
#include "cluster/reconcile.h"
#include "host/mounts.h"
#include "storage/homes.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/mount.h>
#include <unistd.h>

#define ASIDE ".before-tarn"
#define STAGING "/run/tarn/adopt"
#define COPY_TIMEOUT (7 * 24 * 3600)

static char *shared_home(const Site *site, const Account *user)
{
    return g_build_filename(site_find_area(site, "home")->path, user->name, NULL);
}

/* TRUE for a person whose home is not yet the shared one. */
static gboolean has_local_home(const Account *user, const Target *target, const Site *site)
{
    g_autofree char *shared = shared_home(site, user);
    return accounts_is_person(user) && person_list_find(target->people, user->name) &&
           (!g_str_equal(user->home, shared) ||
            mounts_state(site_find_area(site, "home"), target) != AREA_READY);
}

static json_t *plan_moves(const Target *target)
{
    g_autoptr(GPtrArray) users = accounts_users();
    g_autoptr(GPtrArray) groups = accounts_groups();
    return renumber_plan(target->people, users, groups);
}

static gboolean is_in_the_way(const StorageArea *area, const Target *target)
{
    return area->mount != MOUNT_EXISTING && mounts_state(area, target) == AREA_BLOCKED;
}

GPtrArray *adopt_preview(const Target *target, const Site *site)
{
    GPtrArray *lines = words_new();
    g_autoptr(json_t) moves = plan_moves(target);
    for (size_t i = 0; i < json_array_size(moves); i++) {
        const json_t *move = json_array_get(moves, i);
        words_add(lines, "%s: change the %s from %u to %u, with the files on this machine's disks",
                  object_text(move, "name"), object_text(move, "kind"),
                  (guint)object_number(move, "from"), (guint)object_number(move, "to"));
    }
    g_autoptr(GPtrArray) users = accounts_users();
    for (guint i = 0; i < users->len; i++) {
        const Account *user = users->pdata[i];
        g_autofree char *shared = shared_home(site, user);
        if (has_local_home(user, target, site))
            words_add(lines, "%s: copy the local home %s into the shared %s", user->name,
                      user->home, shared);
    }
    for (guint i = 0; i < site->areas->len; i++) {
        const StorageArea *area = site->areas->pdata[i];
        if (is_in_the_way(area, target))
            words_add(lines,
                      "%1$s: keep all that is in it as %1$s" ASIDE ", and mount the shared one",
                      area->path);
    }
    return lines;
}

json_t *adopt_register(const char *state, const json_t *candidates, gboolean dry_run,
                       GError **error)
{
    g_autoptr(Instance) instance =
        dry_run ? instance_open(state, error) : instance_take(state, INSTANCE_LOCK_TIMEOUT, error);
    g_autoptr(Site) site = instance ? instance_load_site(instance, error) : NULL;
    g_autoptr(GPtrArray) notes = words_new();
    return site && newcomers_admit(instance->target, site, candidates, error) &&
                   (dry_run || reconcile_head(instance, site, RECONCILE_TOLERANT, notes, error))
               ? person_list_to_json(instance->target->people)
               : NULL;
}

/* Sets the people of SEEN's target to what the head makes of this machine's. */
static gboolean consult_head(const Instance *seen, gboolean dry_run, GError **error)
{
    Target *target = seen->target;
    g_autoptr(json_t) args = json_pack("{so sb}", "people", newcomers_find(), "dry_run", dry_run);
    g_autoptr(json_t) reply =
        target->is_head ? json_pack("{so}", "people",
                                    adopt_register(seen->state, json_object_get(args, "people"),
                                                   dry_run, error))
                        : link_ask_member(seen, target->members->pdata[0], "adopt",
                                          json_incref(args), LINK_SLOW, error);
    if (!reply)
        return FALSE;
    g_ptr_array_set_size(target->people, 0);
    person_list_from_json(json_object_get(reply, "people"), target->people);
    return TRUE;
}

static gboolean check_areas(const Target *target, const Site *site, GError **error)
{
    for (guint i = 0; i < site->areas->len; i++) {
        const StorageArea *area = site->areas->pdata[i];
        g_autofree char *aside = g_strconcat(area->path, ASIDE, NULL);
        if (is_in_the_way(area, target) && mounts_is_point(area->path))
            return error_fail(
                error,
                "%1$s is a file system of its own, which tarn does not move. Give the area '%2$s' "
                "another 'path' in the site file, and run 'tarn apply'; "
                "then 'tarn adopt' copies people's homes there",
                area->path, area->name);
        if (is_in_the_way(area, target) && access(aside, F_OK) == 0)
            return error_fail(error, "%s is in the way; rename it", aside);
    }
    return TRUE;
}

/* usermod changes neither the id nor the home of somebody who runs anything. */
static gboolean check_nobody_works(const Target *target, const Site *site, GError **error)
{
    g_autoptr(json_t) moves = plan_moves(target);
    g_autoptr(GPtrArray) users = accounts_users();
    for (guint i = 0; i < users->len; i++) {
        const Account *user = users->pdata[i];
        g_autofree char *shared = shared_home(site, user);
        gboolean changes = has_local_home(user, target, site) && !g_str_equal(user->home, shared);
        for (size_t j = 0; j < json_array_size(moves); j++)
            changes =
                changes || g_str_equal(object_text(json_array_get(moves, j), "name"), user->name);
        pid_t pid = changes ? process_of_user(user->id) : 0;
        if (pid)
            return error_fail(
                error,
                "%s's account must change, and they are using this machine (process %d). Nothing "
                "was changed. Have them log out; "
                "if that is you, run 'sudo systemd-run --on-active=2min tarn adopt' and log out",
                user->name, pid);
    }
    return TRUE;
}

static gboolean bring_home(const Account *user, const Target *target, const Site *site,
                           const char *homes, GPtrArray *report, GError **error)
{
    const Person *person = person_list_find(target->people, user->name);
    g_autofree char *into = g_build_filename(homes, user->name, NULL);
    g_autofree char *shared = shared_home(site, user);
    g_autofree char *uid = g_strdup_printf("--reuid=%u", person->uid);
    g_autofree char *gid = g_strdup_printf("--regid=%u", person->gid);
    g_autofree char *said = NULL;
    g_autoptr(Volume) volume = volume_open(homes, VOLUME_PLAIN, target->stand_in);
    homes_make(volume, homes, person->name, person->uid, person->gid, 0700, NULL, NULL);
    if (!run_system(WORDS("setpriv", uid, gid, "--init-groups", "env", "--chdir=/", "bash", "-c",
                          share_text("adopt-home"), "adopt-home", user->home, into, target->name),
                    COPY_TIMEOUT, &said, error) ||
        (!g_str_equal(user->home, shared) &&
         !run_system(WORDS("usermod", "--home", shared, "--", user->name), 0, NULL, error))) {
        g_prefix_error(error, "cannot bring in %s, which is untouched: ", user->home);
        return FALSE;
    }
    g_autoptr(GPtrArray) lines = words_split(said, "\n");
    for (const char *const *line = words_of(lines); *line; line++)
        words_add(report, "%s: %s", user->name, *line);
    return TRUE;
}

/* People keep their local homes while these are copied, through a mount on the side. */
static gboolean bring_homes(const Target *target, const Site *site, GPtrArray *report,
                            GError **error)
{
    const StorageArea *area = site_find_area(site, "home");
    gboolean is_staged = mounts_state(area, target) != AREA_READY;
    if (is_staged && area->mount == MOUNT_EXISTING)
        return error_fail(error, "%s is not mounted; the site file leaves that to this machine",
                          area->path);
    if (is_staged && !mounts_is_point(STAGING) && !mounts_attach(area, target, STAGING, error))
        return FALSE;
    g_autoptr(GPtrArray) users = accounts_users();
    gboolean is_well = TRUE;
    for (guint i = 0; is_well && i < users->len; i++)
        if (has_local_home(users->pdata[i], target, site))
            is_well = bring_home(users->pdata[i], target, site, is_staged ? STAGING : area->path,
                                 report, error);
    umount2(STAGING, MNT_DETACH);
    return is_well;
}

static gboolean clear_areas(const Target *target, const Site *site, GError **error)
{
    for (guint i = 0; i < site->areas->len; i++) {
        const StorageArea *area = site->areas->pdata[i];
        g_autofree char *aside = g_strconcat(area->path, ASIDE, NULL);
        if (is_in_the_way(area, target) &&
            renameat2(AT_FDCWD, area->path, AT_FDCWD, aside, RENAME_NOREPLACE) < 0)
            return error_errno(error, "cannot rename %s to %s", area->path, aside);
    }
    return TRUE;
}

gboolean adopt_machine(const Instance *seen, gboolean dry_run, GPtrArray *report, GPtrArray *notes,
                       GError **error)
{
    Target *target = seen->target;
    g_autofree char *link = instance_path(seen, "link");
    files_autoclose int alone = files_lock(link, 1, error);
    g_autoptr(Site) site = alone < 0 ? NULL : instance_load_site(seen, error);
    if (!site)
        return FALSE;
    g_autoptr(GPtrArray) roots = mounts_local(site, target);
    guint known = target->people->len;
    if ((!dry_run && !renumber_run(seen, NULL, roots, error)) || !consult_head(seen, TRUE, error))
        return FALSE;
    for (guint i = known; i < target->people->len; i++) {
        const Person *person = target->people->pdata[i];
        words_add(report, "%s: add to the cluster's people, with the uid %u, in the project %s",
                  person->name, person->uid, person->project);
    }
    g_autoptr(GPtrArray) plan = adopt_preview(target, site);
    words_extend(report, words_of(plan));
    if (!check_areas(target, site, error) || dry_run)
        return !*error;
    if (!check_nobody_works(target, site, error) || !consult_head(seen, FALSE, error))
        return FALSE;

    /* Copying can take hours, during which this machine must go on following the head. */
    g_autoptr(json_t) moves = plan_moves(target);
    if (!renumber_run(seen, moves, roots, error) || !bring_homes(target, site, report, error))
        return FALSE;
    g_autoptr(Instance) instance = instance_take(seen->state, INSTANCE_LOCK_TIMEOUT, error);
    return instance && clear_areas(target, site, error) && reconcile_again(instance, notes, error);
}
