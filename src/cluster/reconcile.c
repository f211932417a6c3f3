#include "cluster/reconcile.h"

#include "cluster/boot.h"
#include "cluster/bundle.h"
#include "cluster/capabilities.h"
#include "cluster/gpu_changes.h"
#include "cluster/install_files.h"
#include "cluster/membership.h"
#include "feature/accounts/user_sync.h"
#include "feature/database/conversion.h"
#include "feature/fabric/fabric.h"
#include "feature/gpus/absent_files.h"
#include "feature/gpus/slicing.h"
#include "feature/health/changed_resources.h"
#include "feature/storage/former_members.h"
#include "feature/usage/charging.h"
#include "lib/base/error.h"
#include "lib/base/hostlist.h"
#include "lib/base/words.h"
#include "lib/host/host_setup.h"
#include "lib/host/packages.h"
#include "lib/rpc/client.h"
#include "lib/rpc/message.h"
#include "lib/slurm/control.h"
#include "lib/slurm/release.h"
#include "lib/state/user_directory_file.h"

#include <errno.h>
#include <pwd.h>
#include <unistd.h>

#define CLOSED_FILE "run/closed" /* the partitions to open again, with blanks between */

static gboolean mark_settled(const Instance *instance, GError **error)
{
    g_autofree char *path = instance_path(instance, STATE_SETTLED);
    return files_write(path, "", 0644, error);
}

gboolean reconcile_allow_starts(const Instance *instance, GError **error)
{
    g_autofree char *names = instance_peek(instance, CLOSED_FILE);
    if (!names)
        return TRUE;
    g_autofree char *path = instance_path(instance, CLOSED_FILE);
    g_auto(GStrv) env = instance_plain_environment(instance);
    g_autoptr(GPtrArray) ours = words_split(names, " ");
    g_autoptr(GPtrArray) closed = slurm_list_partitions(env, FALSE, error);
    if (!closed)
        return FALSE;
    for (guint i = closed->len; i-- > 0;)
        if (!words_contain(ours, closed->pdata[i]))
            g_ptr_array_remove_index(closed, i);
    if (!slurm_set_partitions(env, closed, TRUE, error))
        return FALSE;
    unlink(path);
    return TRUE;
}

gboolean reconcile_hold_starts(const Instance *instance, GError **error)
{
    g_autofree char *path = instance_path(instance, CLOSED_FILE);
    g_auto(GStrv) env = instance_plain_environment(instance);
    if (!reconcile_allow_starts(instance, error))
        return FALSE;
    g_autoptr(GPtrArray) open = slurm_list_partitions(env, TRUE, error);
    if (!open)
        return FALSE;
    g_autofree char *names = words_join(open, " ");
    instance_unsettle(instance);
    if (!files_write(path, names, 0644, error))
        return FALSE;
    return slurm_set_partitions(env, open, FALSE, error);
}

static gboolean check_release(const Instance *instance, GError **error)
{
    if (!conversion_check_state(instance, error))
        return FALSE;
    if (instance->machine && !instance->machine->release)
        instance->machine->release = release_installed();
    return TRUE;
}

/* An older tarn ran a member's accountd as another user, whose lock would keep the new one out. */
static gboolean give_accountd_its_lock(const Instance *instance, GError **error)
{
    g_autofree char *path = instance_path(instance, STATE_ACCOUNTD_SOCKET ".lock");
    const struct passwd *account = getpwnam(USER_ACCOUNTD);
    if (account && lchown(path, account->pw_uid, account->pw_gid) != 0 && errno != ENOENT)
        return error_errno(error, "cannot change the owner of %s", path);
    return TRUE;
}

static gboolean install_shared(Instance *instance, const Site *site, GPtrArray *notes,
                               GError **error)
{
    g_autofree char *key = instance_path(instance, STATE_AGENT_KEY);
    if (!instance_save_machine(instance, error))
        return FALSE;
    if (!files_give(key, USER_AGENT_SSHD, error))
        return FALSE;
    slicing_follow(instance, site, notes);
    if (!absent_files_substitute(instance, site, error))
        return FALSE;
    if (!install_files_install(instance, site, error))
        return FALSE;
    if (!give_accountd_its_lock(instance, error))
        return FALSE;
    if (!host_setup_configure(site, instance->machine, notes, error))
        return FALSE;
    return fabric_configure(site, instance->machine, notes, error);
}

/* Only root can install packages, so for another user this only checks them. */
static gboolean provide_packages(const Site *site, const Machine *machine, GError **error)
{
    if (geteuid() == 0)
        return packages_install(site, machine, error);
    return packages_check(site, machine, error);
}

static gboolean reconcile_personal(Instance *instance, Site *site, GPtrArray *notes, GError **error)
{
    if (!conversion_check_state(instance, error))
        return FALSE;
    if (!files_make_dir(instance->dir, 0700, NULL, error))
        return FALSE;
    if (!capabilities_find_personal(instance, site, notes, error))
        return FALSE;
    if (!provide_packages(site, instance->machine, error))
        return FALSE;
    if (!check_release(instance, error))
        return FALSE;
    if (!instance_save_machine(instance, error))
        return FALSE;
    if (!charging_set_rates(instance, site, error))
        return FALSE;
    if (!instance_save_site(instance, site, error))
        return FALSE;
    if (!install_files_install(instance, site, error))
        return FALSE;
    if (!boot_services(instance, site, TRUE, notes, error))
        return FALSE;
    return reconcile_allow_starts(instance, error);
}

static gboolean publish(const Instance *instance, const Site *site,
                        const UserDirectory *user_directory, GPtrArray *notes, GError **error)
{
    if (!user_sync_publish(instance, site, user_directory, notes, error))
        return FALSE;
    former_members_revoke(instance, site, user_directory, notes);
    return TRUE;
}

static gboolean is_sent_to_members(const Instance *instance)
{
    g_autofree char *sent = instance_peek(instance, RECONCILE_SENT_FILE);
    g_autofree char *digest = bundle_digest(instance);
    return g_strcmp0(sent, digest) == 0;
}

static void member_note_free(gpointer data)
{
    MemberNote *note = data;
    g_free(note->member);
    g_free(note->text);
    g_free(note);
}

GPtrArray *reconcile_member_notes_new(void)
{
    return g_ptr_array_new_with_free_func(member_note_free);
}

static void add_note_of(const char *member, const char *text, GPtrArray *member_notes)
{
    MemberNote *note = g_new(MemberNote, 1);
    *note = (MemberNote){g_strdup(member), g_strdup(text)};
    g_ptr_array_add(member_notes, note);
}

void reconcile_member_notes_show(const GPtrArray *member_notes, GPtrArray *notes)
{
    for (guint i = 0; i < member_notes->len; i++) {
        const MemberNote *note = member_notes->pdata[i];
        words_add(notes, "%s: %s", note->member, note->text);
    }
}

/* Has every member follow the published bundle. A machine in NEWCOMERS may not listen yet, so its
 * failure is ignored. */
static gboolean send_to_members(const Instance *instance, const json_t *newcomers,
                                ReconcileMode mode, GPtrArray *notes, GPtrArray *member_notes,
                                GError **error)
{
    json_t *bundle = bundle_load_for(instance, BUNDLE_FOR_MEMBER, error);
    if (!bundle)
        return FALSE;
    g_autofree char *path = instance_path(instance, RECONCILE_SENT_FILE);
    unlink(path);
    json_object_set_new(bundle, "only_people", json_boolean(mode == RECONCILE_PEOPLE));
    g_autoptr(GPtrArray) answers = rpc_all_members(instance, "follow", bundle, RPC_SLOW);
    g_autoptr(GPtrArray) off = words_new();
    for (guint i = 0; i < answers->len; i++) {
        const RpcAnswer *answer = answers->pdata[i];
        const char *name = answer->member->name;
        g_autoptr(GPtrArray) said = words_new();
        object_to_words(json_object_get(answer->reply, "notes"), said);
        for (const char *const *note = words_of(said); *note; note++)
            add_note_of(name, *note, member_notes);
        if (!answer->error || json_object_get(newcomers, name))
            continue;
        if (error_is(answer->error, TARN_ERROR_UNREACHABLE) ||
            error_is(answer->error, TARN_ERROR_UNKNOWN_KEY))
            words_add(off, "%s", name);
        else if (mode == RECONCILE_STRICT)
            return error_fail(error, "on %s: %s", name, answer->error->message);
        else
            add_note_of(name, answer->error->message, member_notes);
    }
    words_sort(off);
    g_autofree char *list = hostlist_compress(off);
    if (off->len)
        words_add(notes, "%s did not answer, and will follow on coming back", list);
    g_autofree char *digest = bundle_digest(instance);
    return files_write(path, digest, 0600, error);
}

static gboolean reconcile_cluster(Instance *instance, Site *site, ReconcileMode mode,
                                  GPtrArray *notes, GPtrArray *member_notes, GError **error)
{
    if (!instance->machine || !instance->machine->platform->has_other_machines)
        return reconcile_personal(instance, site, notes, error);
    if (!check_release(instance, error))
        return FALSE;
    g_autoptr(json_t) arrivals = json_object();
    instance_unsettle(instance);
    if (!capabilities_find_shared(instance, site, error))
        return FALSE;
    if (!host_setup_prepare(site, instance->machine, error))
        return FALSE;
    /* After a boot, the head's own slices must be back before it looks at its GPUs. */
    slicing_follow(instance, site, NULL);
    gpu_changes_pin_declared(instance);
    if (!membership_update(instance, site, arrivals, error))
        return FALSE;
    if (!gpu_changes_begin(instance, site, error))
        return FALSE;
    if (!install_shared(instance, site, notes, error))
        return FALSE;
    if (!boot_control_services(instance, error))
        return FALSE;
    /* Slurm looks its users up as it starts. */
    g_autoptr(UserDirectory) user_directory = user_sync_rebuild(instance, site, notes, error);
    if (!user_directory)
        return FALSE;
    if (!publish(instance, site, user_directory, notes, error))
        return FALSE;
    if (!charging_set_rates(instance, site, error))
        return FALSE;
    if (!boot_services(instance, site, TRUE, notes, error))
        return FALSE;
    if (!user_sync_provision(instance, site, user_directory, notes, error))
        return FALSE;
    if (!instance_save_site(instance, site, error))
        return FALSE;
    if (!bundle_publish(instance, site, user_directory, error))
        return FALSE;
    membership_forget_arrivals(instance, arrivals);
    if ((!is_sent_to_members(instance) || mode != RECONCILE_TOLERANT) &&
        !send_to_members(instance, arrivals, mode, notes, member_notes, error))
        return FALSE;
    if (!changed_resources_nodes(instance, error))
        return FALSE;
    if (!gpu_changes_finish(instance, site, notes, error))
        return FALSE;
    if (!reconcile_allow_starts(instance, error))
        return FALSE;
    return mark_settled(instance, error);
}

gboolean reconcile_head(Instance *instance, Site *site, ReconcileMode mode, GPtrArray *notes,
                        GError **error)
{
    g_autoptr(GPtrArray) member_notes = reconcile_member_notes_new();
    gboolean was_down = instance->machine && !gpu_changes_can_ask(instance);
    gboolean is_done = reconcile_cluster(instance, site, mode, notes, member_notes, error);
    /* Only a running controller can say which nodes are idle, so that their GPUs may change. */
    if (is_done && was_down && gpu_changes_are_due(instance, site)) {
        g_autoptr(GPtrArray) repeated = words_new();
        g_ptr_array_set_size(member_notes, 0);
        is_done = reconcile_cluster(instance, site, mode, repeated, member_notes, error);
    }
    reconcile_member_notes_show(member_notes, notes);
    return is_done;
}

gboolean reconcile_head_again(Instance *instance, GPtrArray *notes, GPtrArray *member_notes,
                              GError **error)
{
    g_autoptr(Site) site = instance_load_site(instance, error);
    if (!site)
        return FALSE;
    return reconcile_cluster(instance, site, RECONCILE_TOLERANT, notes, member_notes, error);
}

static gboolean send_people(const Instance *instance, GPtrArray *notes, GError **error)
{
    g_autoptr(GPtrArray) member_notes = reconcile_member_notes_new();
    gboolean is_sent =
        send_to_members(instance, NULL, RECONCILE_PEOPLE, notes, member_notes, error);
    reconcile_member_notes_show(member_notes, notes);
    return is_sent;
}

gboolean reconcile_users(Instance *instance, GPtrArray *notes, GError **error)
{
    if (!instance_is_settled(instance))
        return reconcile_again(instance, notes, error);
    instance_unsettle(instance);
    g_autoptr(Site) site = instance_load_site(instance, error);
    if (!site)
        return FALSE;
    g_autoptr(UserDirectory) user_directory = user_sync_rebuild(instance, site, notes, error);
    if (!user_directory)
        return FALSE;
    if (!publish(instance, site, user_directory, notes, error))
        return FALSE;
    if (!bundle_publish(instance, site, user_directory, error))
        return FALSE;
    /* Jobs are cancelled before their processes are killed, and a disabled user's logins end even
     * if Slurm is down. */
    gboolean is_accounted = user_sync_provision(instance, site, user_directory, notes, error);
    GError **send_error = is_accounted ? error : NULL;
    if (!is_sent_to_members(instance) && !send_people(instance, notes, send_error))
        return FALSE;
    if (!is_accounted)
        return FALSE;
    return mark_settled(instance, error);
}

static gboolean publish_saved(const Instance *instance, const Site *site, GPtrArray *notes,
                              GError **error)
{
    g_autoptr(UserDirectory) user_directory = user_directory_load(instance, error);
    if (!user_directory)
        return FALSE;
    return publish(instance, site, user_directory, notes, error);
}

static gboolean follow_people(Instance *instance, const Bundle *bundle, GPtrArray *notes,
                              GError **error)
{
    instance_unsettle(instance);
    if (!bundle_store(instance, bundle, error))
        return FALSE;
    g_autoptr(Site) site = instance_load_site(instance, error);
    if (!site)
        return FALSE;
    if (!publish(instance, site, bundle->user_directory, notes, error))
        return FALSE;
    return mark_settled(instance, error);
}

static Site *install_member(Instance *instance, GPtrArray *notes, GError **error)
{
    g_autoptr(Site) site = instance_load_site(instance, error);
    if (!site)
        return NULL;
    if (!capabilities_find_shared(instance, site, error))
        return NULL;
    if (!host_setup_prepare(site, instance->machine, error))
        return NULL;
    if (!install_shared(instance, site, notes, error))
        return NULL;
    if (!publish_saved(instance, site, notes, error))
        return NULL;
    return g_steal_pointer(&site);
}

gboolean reconcile_member(Instance *instance, const Bundle *bundle, GPtrArray *notes,
                          GError **error)
{
    if (bundle && bundle->only_people && instance_is_settled(instance) &&
        bundle_changes_only_users(instance, bundle))
        return follow_people(instance, bundle, notes, error);
    instance_unsettle(instance);
    if (bundle && !bundle_store(instance, bundle, error))
        return FALSE;
    g_autoptr(Site) site = install_member(instance, notes, error);
    if (!site)
        return FALSE;
    /* The member listens before it asks the head, so that no change falls between the two. */
    if (!boot_control_services(instance, error))
        return FALSE;
    gboolean changed = FALSE;
    g_autoptr(GError) no_answer = NULL;
    if (!bundle && !bundle_fetch(instance, &changed, notes, &no_answer))
        words_add(notes, "the head: %s. This machine keeps asking", no_answer->message);
    if (changed) {
        site_free(site);
        site = install_member(instance, notes, error);
    }
    g_autofree char *release = release_installed();
    g_autoptr(GPtrArray) faults = faults_new();
    release_check_member(instance->machine->release, release, faults);
    faults_note(faults, notes);
    if (!site)
        return FALSE;
    if (!boot_services(instance, site, !no_answer && !faults->len, notes, error))
        return FALSE;
    return mark_settled(instance, error);
}

gboolean reconcile_again(Instance *instance, GPtrArray *notes, GError **error)
{
    if (!instance->machine->is_head)
        return reconcile_member(instance, NULL, notes, error);
    g_autoptr(Site) site = instance_load_site(instance, error);
    if (!site)
        return FALSE;
    return reconcile_head(instance, site, RECONCILE_TOLERANT, notes, error);
}
