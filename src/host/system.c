#include "host/system.h"

#include "base/error.h"
#include "base/files.h"
#include "base/run.h"
#include "base/words.h"
#include "host/exports.h"
#include "host/hosts.h"
#include "host/mounts.h"
#include "host/packages.h"
#include "host/ports.h"
#include "host/unit.h"
#include "render/render.h"

#include <pwd.h>
#include <unistd.h>

/* Where Slurm's commands look when SLURM_CONF is not set, and /etc/slurm has nothing. */
#define SYSTEM_CONF "/run/slurm/conf"
#define SYSTEM_PROFILE "/etc/profile.d/tarn.sh"

gboolean system_check_no_slurm(GError **error)
{
    g_autoptr(GPtrArray) found = files_match("{/etc/slurm," SYSTEM_CONF "}/slurm.conf");
    g_autoptr(Target) usual = target_new();
    const guint ports[] = {usual->controller_port, usual->node_port, usual->accounting_port};
    g_autofree char *sign = found->len ? g_strconcat(found->pdata[0], " exists", NULL) : NULL;
    for (guint i = 0; !sign && i < G_N_ELEMENTS(ports); i++)
        if (ports_tcp_listens(ports[i]))
            sign = g_strdup_printf("something listens on port %u", ports[i]);
    return !sign ||
           error_fail(
               error,
               "this machine already has a Slurm (%s), and tarn leaves it alone. To move it into "
               "tarn:\n"
               "  tarn init --from %s site.yaml\n"
               "Then stop and disable its services, move its slurm.conf aside, and try again",
               sign, found->len ? words_of(found)[0] : "SLURM.CONF");
}

gboolean system_prepare(const Site *site, const Target *target, GError **error)
{
    /* sshd runs a key's command through the account's shell. */
    return packages_install(site, target, error) &&
           (getpwnam(RENDER_LINK_USER) ||
            run_system(WORDS("useradd", "--system", "--user-group", "--no-create-home",
                             "--home-dir=/", "--shell=/bin/sh", RENDER_LINK_USER),
                       0, NULL, error));
}

static void make_directories(const Site *site, const Target *target, GPtrArray *notes)
{
    for (const char *const *name = WORDS("home", "scratch"); *name; name++) {
        const StorageArea *area = site_find_area(site, *name);
        g_autoptr(GError) error = NULL;
        gboolean is_ready = mounts_state(area, target) == AREA_READY;
        for (guint i = 0; is_ready && !error && i < target->people->len; i++)
            person_make_directory(target->people->pdata[i], area, &error);
        if (error)
            words_add(notes, "%s; make people's directories on the file server", error->message);
    }
}

gboolean system_configure(const Site *site, const Target *target, GPtrArray *notes, GError **error)
{
    g_autofree char *etc = target_path(target, TARGET_ETC);
    g_autofree char *profile = render_profile(site);
    if (!hosts_update(target, error) || !person_list_publish(target->people, site, error) ||
        !files_link(etc, SYSTEM_CONF, error) || !files_write(SYSTEM_PROFILE, profile, 0644, error))
        return FALSE;
    mounts_update(site, target);
    if (target->is_head)
        make_directories(site, target, notes);
    return !target->systemd || (unit_install(target, error) &&
                                (!target->is_head || exports_update(site, target, error)));
}

void system_restore(const Target *target)
{
    g_autofree char *etc = target_path(target, TARGET_ETC);
    g_autofree char *linked = g_file_read_link(SYSTEM_CONF, NULL);
    if (g_strcmp0(linked, etc) == 0)
        unlink(SYSTEM_CONF);
    unlink(SYSTEM_PROFILE);
    exports_remove();
    mounts_remove();
    person_list_withdraw(target->people);
    hosts_update(NULL, NULL);
}
