#include "admin/doctor_checks.h"

#include "cluster/bundle.h"
#include "feature/containers/container_support.h"
#include "feature/database/database.h"
#include "feature/database/database_files.h"
#include "feature/disk_reserve/state_disk.h"
#include "feature/fabric/fabric.h"
#include "feature/gpus/gpu_test_record.h"
#include "feature/gpus/slicing.h"
#include "feature/head_backup/held_backups.h"
#include "feature/health/gpu_faults.h"
#include "feature/health/health.h"
#include "feature/history/history_check.h"
#include "feature/jobdir/jobdir.h"
#include "feature/portal/certificate.h"
#include "feature/scheduled_tasks/scheduled_tasks.h"
#include "feature/software/software_sync.h"
#include "feature/updates/site_packages.h"
#include "lib/base/words.h"
#include "lib/host/apparmor.h"
#include "lib/host/etc_hosts.h"
#include "lib/host/mounts.h"
#include "lib/host/nfs_exports.h"
#include "lib/host/sshd.h"
#include "lib/host/ufw.h"
#include "lib/host/wireguard_check.h"
#include "lib/rpc/client.h"
#include "lib/service/supervisor.h"
#include "lib/service/systemd_unit.h"
#include "lib/slurm/release.h"
#include "lib/state/user_directory_file.h"
#include "lib/users/login_shells.h"
#include "lib/users/sudoers.h"
#include "lib/users/userdb.h"

#include <errno.h>
#include <grp.h>
#include <pwd.h>
#include <sys/stat.h>
#include <unistd.h>

#define RUN_UP "run 'tarn up' on this machine"

static void check_services(const Instance *instance, GPtrArray *faults)
{
    for (Service service = 0; service < SERVICE_COUNT; service++) {
        const char *name = service_name(service);
        g_autofree char *remedy =
            g_strdup_printf(RUN_UP "; 'tarn logs %s' there shows why it stopped", name);
        if (service_runs_on(service, instance->machine) &&
            !supervisor_service_is_ready(instance, service))
            faults_add(faults, "service", remedy, "%s is down", name);
    }
}

static void check_databases(const Instance *instance, GPtrArray *faults)
{
    g_autoptr(GError) error = NULL;
    g_autofree char *tables = instance_path(instance, DATABASE_DIR "/slurm_acct_db");
    /* A sound database fails on a full disk too, and a restore would lose its latest changes. */
    const char *free_space =
        state_disk_is_full(instance) ? "first free some space on the disk" : NULL;
    if (access(tables, F_OK) < 0 && errno == ENOENT)
        faults_add(faults, "database", DATABASE_REMEDY, "the accounting's database is gone");
    else if (!supervisor_service_is_ready(instance, SERVICE_MARIADB))
        faults_add(faults, "database",
                   free_space ? free_space : "if its log says that it is damaged, " DATABASE_REMEDY,
                   "the accounting's database cannot be reached");
    if (supervisor_service_is_ready(instance, SERVICE_ACCOUNTD))
        json_decref(rpc_accountd(instance, "incident list", NULL, &error));
    if (error)
        faults_add(
            faults, "database",
            free_space
                ? free_space
                : "if it is gone or damaged, run 'tarn head restore --people', which takes it "
                  "from the last backup",
            "the store of people fails: %s", error->message);
}

/* Adds a fault for each managed user who is a sudoer and has no authorized_keys file. Only the head
 * can look into homes. */
static void check_sudoers(const Machine *machine, const UserDirectory *user_directory,
                          GPtrArray *faults)
{
    g_autoptr(Sudoers) sudoers = sudoers_find();
    g_autoptr(GPtrArray) names = sudoers_list(sudoers);
    for (guint i = 1; i < machine->members->len; i++) {
        const Member *member = machine->members->pdata[i];
        for (const char *const *name = words_of(member->sudoers); *name; name++)
            if (!words_contain(names, *name))
                words_add(names, "%s", *name);
    }
    for (const char *const *name = words_of(names); *name; name++) {
        const Person *person = user_directory_person(user_directory, *name);
        const struct passwd *account =
            person && person->kind == PERSON_MANAGED ? getpwnam(*name) : NULL;
        g_autofree char *keys =
            account ? g_build_filename(account->pw_dir, ".ssh", "authorized_keys", NULL) : NULL;
        if (keys && access(keys, F_OK) < 0 && errno == ENOENT)
            faults_add(faults, "login", "put their key in ~/.ssh/authorized_keys",
                       "%s is a sudoer, so the keys that tarn keeps for them do not work", *name);
    }
}

static void check_system(const Instance *instance, GPtrArray *faults)
{
    const Machine *machine = instance->machine;
    if (machine->platform->uses_systemd && !systemd_unit_is_enabled())
        faults_add(faults, "boot", RUN_UP,
                   "tarn.service is disabled, so nothing starts after a reboot");
    if (!etc_hosts_are_current(machine))
        faults_add(faults, "names", RUN_UP,
                   "/etc/hosts has lost the cluster's addresses, which jobs on several nodes need");
    g_autoptr(GPtrArray) others = files_match("/etc/slurm/slurm.conf");
    if (others->len)
        faults_add(faults, "slurm-conf", "move it aside",
                   "Slurm's commands read /etc/slurm/slurm.conf in place of tarn's configuration");
    g_autofree char *key = instance_path(instance, STATE_MUNGE_KEY);
    struct stat status;
    if (stat(key, &status) == 0 && (status.st_mode & 077))
        faults_add(faults, "key", "run 'tarn key rotate' on the head",
                   "the mode of the cluster's key lets others use it");
    g_autoptr(UserDirectory) user_directory = user_directory_load(instance, NULL);
    userdb_check(user_directory, faults);
    login_shells_check(user_directory, faults);
    sshd_check(machine, faults);
    if (machine->is_head)
        check_sudoers(machine, user_directory, faults);
    const GPtrArray *refused = machine->is_head && user_directory ? user_directory->refused : NULL;
    for (guint i = 0; refused && i < refused->len; i++)
        faults_add(faults, "store",
                   "unless an account was renamed or a backup restored, somebody has tampered with "
                   "the store; see 'tarn audit'",
                   "%s", (const char *)refused->pdata[i]);
}

/* A container that a daemon starts is outside the job's limits, and its starter is as good as root.
 */
static void check_containers(GPtrArray *faults)
{
    for (const char *const *name = WORDS("docker", "lxd", "incus-admin"); *name; name++) {
        g_autofree char *pattern =
            g_strdup_printf("{/run/%1$s.sock,/var/{lib,snap/lxd/common}/%1$s/unix.socket}",
                            g_str_equal(*name, "incus-admin") ? "incus" : *name);
        g_autoptr(GPtrArray) sockets = files_match(pattern);
        struct stat status;
        if (!sockets->len || stat(sockets->pdata[0], &status) < 0)
            continue;
        const struct group *group = status.st_mode & S_IWGRP ? getgrgid(status.st_gid) : NULL;
        g_autofree char *users = group ? g_strjoinv(", ", group->gr_mem) : g_strdup("");
        gboolean is_open = status.st_mode & S_IWOTH;
        g_autofree char *remedy =
            is_open ? g_strdup_printf("run 'chmod o-rw %s'", words_of(sockets)[0])
                    : g_strdup_printf("take them out of the group with 'gpasswd --delete USER %s'; "
                                      "'srun --container-image' stays inside a job",
                                      group ? group->gr_name : *name);
        if (is_open || *users)
            faults_add(faults, "containers", remedy,
                       "%s can get round Slurm, and use any GPU, through %s",
                       is_open ? "everyone" : users, *name);
    }
}

json_t *doctor_checks_describe(const Instance *instance)
{
    g_autofree char *release = release_installed();
    g_autofree char *digest = bundle_digest(instance);
    g_autofree char *boot = supervisor_identity(instance);
    return json_pack("{ss? ss ss ss? sb}", "release", release, "version", TARN_VERSION, "digest",
                     digest, "boot", boot, "settled", instance_is_settled(instance));
}

json_t *doctor_checks_machine(const Instance *instance, GError **error)
{
    const Machine *machine = instance->machine;
    g_autoptr(Site) site = instance_load_site(instance, error);
    if (!site)
        return NULL;
    g_autoptr(GPtrArray) faults =
        machine->platform->has_root_daemons ? health_check(instance, site) : faults_new();
    gpu_faults_list_disabled(instance, faults);
    /* A personal cluster takes the GPUs that it finds, so it expects no number of them. */
    if (machine->platform->fits_site_to_hardware && machine->gpu_files->len)
        health_probe(instance, WORDS("tarn-gpu-probe", "check", "0"), faults);
    gpu_test_record_check(instance, faults);
    check_services(instance, faults);
    if (machine->is_head && machine->platform->has_root_daemons && state_disk_is_full(instance))
        state_disk_check(instance, site, faults);
    else if (machine->is_head)
        health_check_disk(instance->state, faults);
    if (machine->is_head)
        software_sync_check(instance, site, faults);
    if (machine->is_head && machine->platform->has_root_daemons) {
        check_databases(instance, faults);
        scheduled_tasks_check(instance, site, faults);
        nfs_exports_check(site, machine, faults);
        wireguard_check_site(site, machine, faults);
    }
    history_check(instance, faults);
    if (machine->portal_port && machine->platform->has_public_portal)
        certificate_check(instance, site, faults);
    if (machine->node) {
        jobdir_check(machine, faults);
        container_support_check(machine->platform->manages_host, faults);
    }
    if (machine->platform->manages_host) {
        check_system(instance, faults);
        site_packages_check(instance, site, faults);
        wireguard_check_rest(site, machine, faults);
        mounts_check_linked(site, machine, faults);
        fabric_check_settings(site, machine, faults);
    }
    if (machine->platform->uses_systemd) {
        ufw_check(site, machine, faults);
        apparmor_check(faults);
    }
    if (machine->platform->manages_host && machine->node) {
        check_containers(faults);
        health_probe(instance, WORDS("tarn-gpu-probe", "strays"), faults);
        slicing_add_faults(instance, faults);
    }
    json_t *report = doctor_checks_describe(instance);
    json_object_set_new(report, "head_backup", held_backups_describe(instance));
    json_object_set_new(report, "gpu_tests", gpu_test_record_describe(instance));
    json_object_set_new(report, "faults", faults_to_json(faults));
    return report;
}
