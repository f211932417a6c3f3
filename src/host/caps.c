#include "host/caps.h"

#include "base/error.h"
#include "base/files.h"
#include "base/run.h"
#include "base/size.h"
#include "base/words.h"

#include <sched.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#define CAPPED "/run/tarn/capped" /* a file for each slice */
#define CGROUPS "/sys/fs/cgroup"
#define SHARE_OF_MACHINE 4
#define LEAST_MEMORY (2 * SIZE_GIB)

typedef struct {
    guint cores;
    guint64 memory;
    GPtrArray *gpu_majors; /* words */
} Caps;

static void find_gpu_majors(const Target *target, GPtrArray *majors)
{
    g_autoptr(GPtrArray) files = files_match("/dev/nvidia[0-9]*");
    words_extend(files, words_of(target->gpu_files));
    for (guint i = 0; i < files->len; i++) {
        struct stat status;
        g_autofree char *number = stat(files->pdata[i], &status) == 0
                                      ? g_strdup_printf("%u", major(status.st_rdev))
                                      : NULL;
        if (number && !words_contain(majors, number))
            words_add(majors, "%s", number);
    }
}

/* systemd takes only a list of what is allowed: here, every kind of device but the GPUs. */
static void allow_other_devices(GPtrArray *argv, const Caps *caps)
{
    words_extend(argv, WORDS("DevicePolicy=closed", "DeviceAllow=", "DeviceAllow=block-* rwm"));
    g_autofree char *table = files_peek("/proc/devices");
    g_autoptr(GPtrArray) lines = words_split(table, "\n");
    for (guint i = 1; i < lines->len && !g_str_has_prefix(lines->pdata[i], "Block"); i++) {
        g_autoptr(GPtrArray) fields = words_split(lines->pdata[i], " ");
        if (fields->len > 1 && !words_contain(caps->gpu_majors, fields->pdata[0]) &&
            !g_str_has_prefix(fields->pdata[1], "nvidia"))
            words_add(argv, "DeviceAllow=char-%s rwm", words_of(fields)[0]);
    }
}

static gboolean cap_slice(const Caps *caps, gboolean is_node, uid_t uid, GError **error)
{
    g_autofree char *slice = g_strdup_printf("user-%u.slice", uid);
    g_autofree char *mark = g_build_filename(CAPPED, slice, NULL);
    g_autoptr(GPtrArray) argv = words_split("systemctl set-property --runtime", " ");
    words_add(argv, "%s", slice);
    words_add(argv, "CPUQuota=%u%%", caps->cores * 100);
    words_add(argv, "MemoryMax=%" G_GUINT64_FORMAT, caps->memory);
    if (is_node)
        allow_other_devices(argv, caps);
    return files_write(mark, "", 0644, error) && run_system(words_of(argv), 0, NULL, error);
}

/* SETTINGS lists files and values in turn. CONTROLLER is "" in version 2. */
static gboolean enter_group(const char *controller, uid_t uid, pid_t pid,
                            const char *const *settings, GError **error)
{
    g_autofree char *group = g_strdup_printf(CGROUPS "/%s/login-%u", controller, uid);
    g_autofree char *process = g_strdup_printf("%d", pid);
    g_autoptr(GPtrArray) all = words_new();
    words_extend(all, settings);
    words_extend(all, WORDS("cgroup.procs", process));
    mkdir(group, 0755);
    for (const char *const *pair = words_of(all); *pair; pair += 2) {
        g_autofree char *path = g_build_filename(group, pair[0], NULL);
        if (!files_poke(path, pair[1], error))
            return FALSE;
    }
    return TRUE;
}

/* The first COUNT of the cores that this process may use. */
static char *first_cores(guint count)
{
    cpu_set_t own;
    sched_getaffinity(0, sizeof own, &own);
    g_autoptr(GPtrArray) cores = words_new();
    for (guint core = 0; core < CPU_SETSIZE && cores->len < count; core++)
        if (CPU_ISSET(core, &own))
            words_add(cores, "%u", core);
    return words_join(cores, ",");
}

/* In version 2, only a program in the kernel could keep the stand-in GPUs from a login. */
static gboolean cap_emulated(const Caps *caps, Cgroups version, uid_t uid, pid_t pid,
                             GError **error)
{
    g_autofree char *memory = g_strdup_printf("%" G_GUINT64_FORMAT, caps->memory);
    g_autofree char *cores = first_cores(caps->cores);
    if (version == CGROUPS_V2)
        return enter_group("", uid, pid, WORDS("memory.max", memory, "cpuset.cpus", cores), error);
    g_autofree char *banks = files_peek(CGROUPS "/cpuset/cpuset.mems");
    g_autoptr(GPtrArray) denials = words_new();
    for (guint i = 0; i < caps->gpu_majors->len; i++) {
        words_add(denials, "devices.deny");
        words_add(denials, "c %s:* rwm", words_of(caps->gpu_majors)[i]);
    }
    return enter_group("memory", uid, pid, WORDS("memory.limit_in_bytes", memory), error) &&
           enter_group("cpuset", uid, pid,
                       WORDS("cpuset.mems", banks ? banks : "0", "cpuset.cpus", cores), error) &&
           enter_group("devices", uid, pid, words_of(denials), error);
}

gboolean caps_apply(const Site *site, const Target *target, uid_t uid, pid_t sshd, GError **error)
{
    guint64 memory = (guint64)sysconf(_SC_PHYS_PAGES) * (guint64)sysconf(_SC_PAGESIZE);
    g_autoptr(GPtrArray) majors = words_new();
    if (target->node)
        find_gpu_majors(target, majors);
    Caps caps = {site->login.cores ? site->login.cores
                                   : MAX(sysconf(_SC_NPROCESSORS_ONLN) / SHARE_OF_MACHINE, 1),
                 site->login.memory ? site->login.memory
                                    : MAX(memory / SHARE_OF_MACHINE, LEAST_MEMORY),
                 majors};
    if (target->systemd)
        return cap_slice(&caps, target->node != NULL, uid, error);
    return !target->cgroups || cap_emulated(&caps, target->cgroups, uid, sshd, error);
}

void caps_lift(const Target *target)
{
    g_autoptr(GPtrArray) slices = files_list(CAPPED);
    for (guint i = 0; i < slices->len; i++) {
        g_autofree char *pattern =
            g_strdup_printf("/run/systemd/system.control/%s.d/"
                            "50-{CPUQuota,MemoryMax,DevicePolicy,DeviceAllow}.conf",
                            words_of(slices)[i]);
        g_autoptr(GPtrArray) files = files_match(pattern);
        for (guint j = 0; j < files->len; j++)
            unlink(files->pdata[j]);
    }
    files_remove_tree(CAPPED, NULL);
    if (slices->len && target->systemd)
        run_system(WORDS("systemctl", "daemon-reload"), 0, NULL, NULL);
}
