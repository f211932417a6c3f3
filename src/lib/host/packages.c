#include "lib/host/packages.h"

#include "lib/base/error.h"
#include "lib/base/files.h"
#include "lib/base/run.h"
#include "lib/base/share.h"
#include "lib/base/system_files.h"
#include "lib/base/text.h"
#include "lib/base/words.h"
#include "lib/host/disk_faults.h"
#include "lib/render/sshd_conf.h"
#include "lib/render/wireguard_conf.h"
#include "lib/site/section_packages.h"
#include "lib/users/sudoers.h"

#include <unistd.h>

#define INSTALL_TIMEOUT 3600

static gboolean has_area(const Site *site, MountKind kind)
{
    for (guint i = 0; i < site->areas->len; i++)
        if (((const StorageArea *)site->areas->pdata[i])->mount == kind)
            return TRUE;
    return FALSE;
}

static gboolean has_adapters(const Site *site, const Machine *machine)
{
    return site_find_node(site, machine->node)->group->fabric.adapters->len > 0;
}

typedef struct {
    gboolean is_needed;
    gboolean (*is_there)(const char *name);
    const char *name;
    const char *package; /* in Debian and Ubuntu */
} Need;

/* Services do not have the caller's PATH, so only the system's directories count. */
static gboolean program(const char *name)
{
    g_autofree char *path = system_files_program(name);
    return path != NULL;
}

static gboolean certificates(G_GNUC_UNUSED const char *name)
{
    return system_files_certificates() != NULL;
}

static gboolean rdma_drivers(G_GNUC_UNUSED const char *name)
{
    g_autoptr(GPtrArray) drivers = files_match("/etc/libibverbs.d/*");
    return drivers->len > 0;
}

static gboolean message_bus(const char *name)
{
    return program(name) || program("dbus-broker");
}

static gboolean sudoers_reader(G_GNUC_UNUSED const char *name)
{
    g_autofree char *path = sudoers_find_reader();
    return path != NULL;
}

static gboolean has_apt(void)
{
    g_autofree char *path = g_find_program_in_path("apt-get");
    return path != NULL;
}

/* Each of these packages serves one command or check, and no job needs it. A release that does not
 * have the package can still run a cluster. */
static gboolean can_be_skipped(const char *package)
{
    if (!g_strv_contains(WORDS("iperf3", "perftest", "rclone", "smartmontools"), package))
        return FALSE;
    g_autofree char *policy = NULL;
    return run_system(WORDS("apt-cache", "policy", package), 0, &policy, NULL) &&
           !text_matches(policy, "Candidate: \\d");
}

/* NOLINTNEXTLINE(readability-function-cognitive-complexity): each row stands alone */
GPtrArray *packages_missing(const Site *site, const Machine *machine)
{
    gboolean is_shared = machine->platform->manages_host;
    gboolean is_real = is_shared && machine->platform->has_own_kernel;
    gboolean uses_head = is_real && has_area(site, MOUNT_FROM_HEAD);
    gboolean has_others = site->nodes->len + site->logins->len > (machine->node ? 1 : 0);
    /* A personal cluster installs nothing, and does without a portal if there is no nginx. */
    gboolean has_portal = is_shared && machine->is_head && !site->portal.is_off;
    /* conda-forge has no desktop. A rehearsal does not add one to its host. */
    gboolean has_desktop =
        is_real && machine->node && portal_policy_lists(&site->portal, "desktop");
    gboolean has_wireguard = render_wireguard_is_wanted(site, machine);
    const Need needs[] = {
        {is_shared, program, "sshd", "openssh-server"},
        {is_shared, program, "tcpserver", "ucspi-tcp"},
        {is_shared, program, "ssh", "openssh-client"},
        {is_shared, system_files_has_library, "libnss_systemd.so.2", "libnss-systemd"},
        {is_real && render_takes_logins(machine), system_files_has_library,
         "security/pam_systemd.so", "libpam-systemd"},
        {is_shared && program("sudo"), sudoers_reader, "cvtsudoers", "sudo"},
        {is_shared && site->mail.relay, program, "msmtp", "msmtp"},
        {is_shared, program, "curl", "curl"},
        {is_shared, certificates, "the CA certificates", "ca-certificates"},
        {is_shared && machine->node, program, "iperf3", "iperf3"},
        {is_real && machine->node && has_adapters(site, machine), program, "ib_write_bw",
         "perftest"},
        {is_real && machine->node && has_adapters(site, machine), rdma_drivers,
         "the drivers of libibverbs", "ibverbs-providers"},
        {has_wireguard || (is_shared && site->internet != INTERNET_OPEN), program, "nft",
         "nftables"},
        {is_shared && machine->is_head && site->internet == INTERNET_ALLOW_LIST, program, "squid",
         "squid"},
        {has_portal, program, "nginx", "nginx"},
        {has_portal, program, "openssl", "openssl"},
        {has_portal && site->portal.acme_email, program, "lego", "lego"},
        {has_desktop, program, "Xtigervnc", "tigervnc-standalone-server"},
        {has_desktop, system_files_has_data, "novnc/vnc.html", "novnc"},
        {has_desktop, program, "xfce4-session", "xfce4"},
        {has_desktop, program, "xfce4-terminal", "xfce4-terminal"},
        {has_desktop, program, "dbus-run-session", "dbus"},
        {has_desktop, system_files_has_data, "icons/Adwaita/index.theme", "adwaita-icon-theme"},
        {is_shared, program, "rsync", "rsync"},
        {is_real && has_apt() && disk_faults_has_smart_disks(), program, "smartctl",
         "smartmontools"},
        {is_shared && render_takes_logins(machine), program, "rclone", "rclone"},
        {has_wireguard, program, "wg", "wireguard-tools"},
        {has_wireguard || machine->platform->shares_one_host, program, "ip", "iproute2"},
        {machine->platform->shares_one_host, program, "dnsmasq", "dnsmasq-base"},
        {machine->platform->shares_one_host || (is_shared && machine->node && !site->portal.is_off),
         program, "slirp4netns", "slirp4netns"},
        {is_real && machine->node, message_bus, "dbus-daemon", "dbus"},
        {uses_head && machine->is_head && has_others, program, "exportfs", "nfs-kernel-server"},
        {(uses_head && !machine->is_head) || (is_real && has_area(site, MOUNT_NFS)), program,
         "mount.nfs4", "nfs-common"},
        {is_real && has_area(site, MOUNT_CEPHFS), program, "mount.ceph", "ceph-common"},
    };
    gboolean by_package = has_apt();
    GPtrArray *missing = words_new();
    for (const Need *need = needs; need < needs + G_N_ELEMENTS(needs); need++) {
        const char *name = by_package ? need->package : need->name;
        if (!need->is_needed || need->is_there(need->name) || words_contain(missing, name))
            continue;
        if (!by_package || !can_be_skipped(need->package))
            words_add(missing, "%s", name);
    }
    return missing;
}

static gboolean ask_for(const char *const *names, GError **error)
{
    g_autofree char *list = g_strjoinv(", ", (char **)names);
    return error_of_kind(error, TARN_ERROR_MISSING,
                         "this system has no apt, so install these yourself and then run the same "
                         "command again: %s",
                         list);
}

static gboolean install(const char *const *names, GError **error)
{
    if (!has_apt())
        return ask_for(names, error);
    g_autofree char *list = g_strjoinv(" ", (char **)names);
    g_printerr("Installing %s\n", list);
    g_autoptr(GPtrArray) argv = words_new();
    /* The script runs in a session of its own, so that an interrupt cannot leave dpkg half done, or
     * the starting of services forbidden. */
    words_extend(argv, WORDS("setsid", "--fork", "--wait", "bash", "-c",
                             share_text("install-packages"), "install-packages"));
    words_extend(argv, names);
    /* The caller's environment may name a proxy. */
    if (run_to_end(&(Run){.argv = words_of(argv), .timeout = INSTALL_TIMEOUT}, NULL, error))
        return TRUE;
    g_prefix_error(error, "cannot install %s: ", list);
    return FALSE;
}

gboolean packages_check(const Site *site, const Machine *machine, GError **error)
{
    g_autoptr(GPtrArray) missing = packages_missing(site, machine);
    if (!missing->len)
        return TRUE;
    if (!has_apt())
        return ask_for(words_of(missing), error);
    g_autofree char *list = words_join(missing, " ");
    return error_fail(error,
                      "packages are missing: %s\n'sudo tarn up --install-only' installs them, and "
                      "starts nothing",
                      list);
}

gboolean packages_install(const Site *site, const Machine *machine, GError **error)
{
    g_autoptr(GPtrArray) missing = packages_missing(site, machine);
    if (!missing->len)
        return TRUE;
    if (!install(words_of(missing), error))
        return FALSE;
    /* The installation has updated apt's lists, which may now have a package that was skipped. */
    g_autoptr(GPtrArray) rest = packages_missing(site, machine);
    for (guint i = rest->len; i-- > 0;)
        if (words_contain(missing, rest->pdata[i]))
            g_ptr_array_remove_index(rest, i);
    if (!rest->len)
        return TRUE;
    return install(words_of(rest), error);
}

gboolean packages_install_ssh(GError **error)
{
    if (program("ssh"))
        return TRUE;
    return install(WORDS(has_apt() ? "openssh-client" : "ssh"), error);
}

void packages_preview(const Site *site, const Machine *machine, GPtrArray *report)
{
    g_autoptr(GPtrArray) missing = packages_missing(site, machine);
    g_autofree char *list = words_join(missing, has_apt() ? " " : ", ");
    if (missing->len && has_apt())
        words_add(report, "It would install %s.", list);
    else if (missing->len)
        words_add(report, "This system has no apt, so first install these yourself: %s.", list);
    g_autoptr(GPtrArray) listed = section_packages_for(site, machine->node);
    g_autofree char *names = words_join(listed, " ");
    if (listed->len)
        words_add(report, "The site file also asks for these packages: %s.", names);
}
