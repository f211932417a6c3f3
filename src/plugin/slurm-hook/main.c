/* tarn-hook is Slurm's Prolog and Epilog, and the SPANK plugin runs it for each task. It gives each
 * job its $SLURM_TMPDIR and takes it away. Before a job it also makes a quick check of the node's
 * health, gets the job a credential for the proxy, and has its GPUs metered. It leaves caps and
 * rescues to tarn; see feature/jobdir/jobdir.h.
 *
 * It runs at least four times for every job, once in the user's own environment, so it loads no
 * library but the C library. Its settings are in hook.conf. */
#include "plugin/slurm-hook/hook.h"

#include "feature/containers/container_flags.h"
#include "lib/base/placeholder_name.h"
#include "lib/base/syscalls.h"
#include "plugin/slurm-hook/hook_peak.h"
#include "plugin/slurm-hook/hook_site.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <mntent.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/random.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <sys/wait.h>
#include <unistd.h>

#define TRASH "trash"
#define ENDED "ended"
#define RESCUE_LIST ".tarn-rescue"
#define NAME_SIZE 64
#define SETTINGS_SIZE 65536
#define CLEANUP_NICENESS 10
#define PREEMPTION_SECONDS "15"

/* This holds each line of hook.conf, ended by a NUL. */
static char settings[SETTINGS_SIZE];

int hook_fail(const char *what, const char *name)
{
    fprintf(stderr, "tarn-hook: cannot %s %s: %s\n", what, name, strerror(errno));
    return 1;
}

static char *path_beside(const char *program, const char *name, char path[PATH_MAX])
{
    const char *slash = strrchr(program, '/');
    snprintf(path, PATH_MAX, "%.*s%s", slash ? (int)(slash - program) + 1 : 0, program, name);
    return path;
}

static bool read_settings(const char *program)
{
    char path[PATH_MAX];
    int fd = open(path_beside(program, "../hook.conf", path), O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return false;
    if (read(fd, settings, sizeof settings - 2) <= 0)
        return false;
    for (char *rest = settings; strsep(&rest, "\n");)
        continue;
    return close(fd) == 0;
}

const char *hook_setting(const char *key)
{
    size_t length = strlen(key);
    for (const char *line = settings; *line; line += strlen(line) + 1)
        if (strncmp(line, key, length) == 0 && line[length] == '=')
            return line + length + 1;
    return "";
}

static bool read_number(const char *variable, unsigned *number)
{
    const char *text = getenv(variable);
    char *end = NULL;
    *number = text ? strtoul(text, &end, 10) : 0;
    errno = EINVAL;
    return text && *text && !*end;
}

/* Anyone may write to a local disk, so the directory could be a link or somebody else's. */
static int open_own(int parent, const char *path, mode_t mode)
{
    if (mkdirat(parent, path, mode) < 0 && errno != EEXIST)
        return -1;
    int fd = openat(parent, path, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    struct stat status;
    if (fd < 0 || fstat(fd, &status) < 0)
        return -1;
    errno = EPERM;
    return status.st_uid == geteuid() && (status.st_mode & 022) == 0 ? fd : -1;
}

static bool run(const char *const *argv)
{
    pid_t pid = fork();
    if (pid == 0) {
        execve(argv[0], (char **)argv, (char *[]){(char[]){"PATH=/usr/bin:/bin"}, NULL});
        _exit(1);
    }
    int status = -1;
    waitpid(pid, &status, 0);
    return status == 0;
}

static bool is_mounted(const char *path)
{
    bool found = false;
    FILE *table = setmntent("/proc/self/mounts", "re");
    if (!table)
        return false;
    for (const struct mntent *entry; !found && (entry = getmntent(table));)
        found = strcmp(entry->mnt_dir, path) == 0;
    endmntent(table);
    return found;
}

/* Returns whether each GPU's device file has one of NUMBERS, which is a list such as ",0,1,". */
static bool has_only_gpus(const char *numbers)
{
    DIR *devices = opendir("/dev");
    if (!devices)
        return false;
    bool is_listed = true;
    for (const struct dirent *entry; is_listed && (entry = readdir(devices));) {
        char digits[8];
        char item[16];
        if (sscanf(entry->d_name, "nvidia%7[0-9]", digits) != 1)
            continue;
        snprintf(item, sizeof item, ",%s,", digits);
        is_listed = strstr(numbers, item) != NULL;
    }
    closedir(devices);
    return is_listed;
}

/* Returns whether one line of hook.watch is still true. Nothing here can hang on a server or a
 * driver. */
static bool still_holds(const char *kind, const char *what, int jobs)
{
    struct statvfs disk;
    if (strcmp(kind, "mount") == 0)
        return is_mounted(what);
    if (strcmp(kind, "file") == 0)
        return access(what, F_OK) == 0;
    if (strcmp(kind, "only-gpus") == 0)
        return has_only_gpus(what);
    if (strcmp(kind, "space") == 0)
        return fstatvfs(jobs, &disk) == 0 && !(disk.f_flag & ST_RDONLY) &&
               (!disk.f_files || disk.f_favail) &&
               disk.f_bavail * disk.f_frsize >= strtoull(what, NULL, 10);
    if (strcmp(kind, "link") != 0)
        return false;
    FILE *state = fopen(what, "re");
    if (!state)
        return false;
    bool is_active = fgetc(state) == '4';
    fclose(state);
    return is_active;
}

static bool run_helper(const char *program, const char *subcommand, const char *job)
{
    char path[PATH_MAX];
    return run(
        (const char *[]){path_beside(program, "tarn-hook-helper", path), subcommand, job, NULL});
}

/* See feature/gpus/gpu_holds.h. */
static bool has_disabled_gpus(void)
{
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/gpu-holds", hook_setting("root"));
    return access(path, F_OK) == 0;
}

static bool is_placeholder(void)
{
    const char *partition = getenv("SLURM_JOB_PARTITION");
    return partition && strcmp(partition, PLACEHOLDER) == 0;
}

/* hook.watch lists what was true at the last full check. If any of it has changed, tarn makes that
 * check now, and drains the node with a plain reason. */
static bool is_healthy(const char *program, int jobs, const char *job)
{
    char path[PATH_MAX];
    char kind[16];
    FILE *list = fopen(path_beside(program, "hook.watch", path), "re");
    if (!list)
        return true;
    bool is_same = true;
    while (is_same && fscanf(list, "%15s %4095s", kind, path) == 2)
        is_same = still_holds(kind, path, jobs);
    fclose(list);
    if (!is_same)
        return run_helper(program, "check-health", job);
    return !has_disabled_gpus() || run_helper(program, "guard-gpus", job);
}

/* The node takes no job while the Epilog runs, so a drain from here keeps the next job off a GPU
 * that this one has left, or has died of. */
static void guard_gpus(const char *program, const char *job)
{
    char path[PATH_MAX];
    unsigned status = 0;
    const char *gpus = getenv("SLURM_JOB_GPUS");
    if (gpus && *gpus && read_number("SLURM_JOB_EXIT_CODE", &status) && WEXITSTATUS(status))
        run((const char *[]){path_beside(program, "tarn-hook-helper", path), "check-gpus", job,
                             gpus, NULL});
    else if (has_disabled_gpus())
        run_helper(program, "guard-gpus", NULL);
}

/* Returns true in a new process, and false in the caller. The new process outlives the hook, so
 * that the node is free for the next job at once. */
static bool detach(int directory)
{
    pid_t pid = fork();
    if (pid != 0) {
        waitpid(pid, NULL, 0);
        return false;
    }
    /* Slurm kills the script's process group, and waits for its output to close. */
    int null = open("/dev/null", O_RDWR);
    if (setsid() < 0)
        _exit(0);
    if (fchdir(directory) < 0)
        _exit(0);
    if (fork() != 0)
        _exit(0);
    for (int stream = 0; stream <= STDERR_FILENO; stream++)
        dup2(null, stream);
    close_range(STDERR_FILENO + 1, ~0U, 0);
    setpriority(PRIO_PROCESS, 0, CLEANUP_NICENESS);
    return true;
}

/* Empties the trash. Neither program follows a link or enters another file system. */
static void empty_trash(int trash)
{
    if (!detach(trash))
        return;
    if (flock(open(".", O_RDONLY | O_CLOEXEC), LOCK_EX) < 0)
        _exit(1);
    /* Unlike root, an owner cannot empty a directory that has lost its permissions. */
    if (geteuid() != 0)
        run((const char *[]){"/usr/bin/find", ".", "-xdev", "-type", "d", "!", "-perm", "-u=rwx",
                             "-execdir", "/bin/chmod", "u+rwx", "{}", ";", NULL});
    run((const char *[]){"/usr/bin/find", ".", "-xdev", "-mindepth", "1", "-delete", NULL});
    _exit(0);
}

/* Moves NAME where its owner cannot reach it. A requeued job's new directory cannot clash. */
static bool move_aside(int jobs, const char *name, int into)
{
    unsigned long long unique = 0;
    char aside[NAME_SIZE];
    if (getrandom(&unique, sizeof unique, 0) < 0)
        return false;
    snprintf(aside, sizeof aside, "%.20s.%016llx", name, unique);
    if (renameat(jobs, name, into, aside) == 0)
        return true;
    if (errno != EACCES)
        return false;
    if (fchmodat(jobs, name, 0700, AT_SYMLINK_NOFOLLOW) < 0)
        return false;
    return renameat(jobs, name, into, aside) == 0;
}

/* Returns whether the job directory NAME has a cap or, if NAME is "", whether the disk can cap at
 * all. */
static bool is_capped(const char *name)
{
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/run/caps/%s", hook_setting("root"), name);
    return access(path, F_OK) == 0;
}

/* Leaves a directory to tarn if it needs more than removing. */
static bool hand_over(int jobs, const char *name)
{
    char path[PATH_MAX];
    struct stat status;
    snprintf(path, sizeof path, "%s/" RESCUE_LIST, name);
    /* A btrfs subvolume has a device of its own, also where a crash has lost its mark. */
    struct stat outer;
    bool is_apart = fstatat(jobs, name, &status, AT_SYMLINK_NOFOLLOW) == 0 &&
                    fstat(jobs, &outer) == 0 && status.st_dev != outer.st_dev;
    if (!is_apart && !is_capped(name) && fstatat(jobs, path, &status, AT_SYMLINK_NOFOLLOW) < 0)
        return false;
    int ended = open_own(jobs, ENDED, 0700);
    if (ended < 0)
        return false;
    return move_aside(jobs, name, ended);
}

static void clear_ended(const char *program, int jobs)
{
    if (detach(jobs))
        _exit(!run_helper(program, "clean-up", NULL));
}

static int discard(const char *program, int jobs, const char *name)
{
    if (hand_over(jobs, name)) {
        clear_ended(program, jobs);
        return 0;
    }
    if (unlinkat(jobs, name, AT_REMOVEDIR) == 0 || errno == ENOENT)
        return 0;
    int trash = open_own(jobs, TRASH, 0700);
    if (trash < 0 || !move_aside(jobs, name, trash))
        return hook_fail("discard the directory of job", name);
    empty_trash(trash);
    return 0;
}

/* Lists the job for the meter, and has s6 start that; see daemon/gpu-meter/gpu_meter.h. The entry
 * belongs to the job's owner, which is how the sampler knows them. */
static void start_gpu_meter(const char *job, uid_t uid)
{
    const char *gpus =
        getenv("SLURM_JOB_GPUS") ? getenv("SLURM_JOB_GPUS") : getenv("SLURM_STEP_GPUS");
    char path[PATH_MAX];
    if (!gpus || !*gpus)
        return;
    snprintf(path, sizeof path, "%s/run/gpu-jobs/%s", hook_setting("root"), job);
    int entry = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    snprintf(path, sizeof path, "%s/run/services/gpu-meter/supervise/control",
             hook_setting("root"));
    if (entry < 0)
        return;
    if (fchown(entry, uid, -1) < 0)
        hook_fail("note the owner of job", job);
    if (dprintf(entry, "%s", gpus) < 0) {
        hook_fail("meter the GPUs of job", job);
        return;
    }
    int control = open(path, O_WRONLY | O_NONBLOCK | O_CLOEXEC);
    if (write(control, "u", 1) < 0)
        hook_fail("meter the GPUs of job", job);
}

/* Takes the job off the meter's list, and leaves it for the sampler; see
 * feature/history/gpu_jobs.h.
 */
static void end_gpu_job(const char *job)
{
    char path[PATH_MAX];
    char ended[PATH_MAX];
    snprintf(path, sizeof path, "%s/run/gpu-jobs/%s", hook_setting("root"), job);
    snprintf(ended, sizeof ended, "%s/run/gpu-jobs-ended/%s.%d", hook_setting("root"), job,
             getpid());
    if (rename(path, ended) < 0)
        unlink(path);
}

static bool make_job_directory(int jobs, const char *job, uid_t uid, gid_t gid)
{
    if (mkdirat(jobs, job, 0700) < 0)
        return false;
    if (fchmodat(jobs, job, 0700, 0) < 0)
        return false;
    if (geteuid() != 0)
        return true;
    return fchownat(jobs, job, uid, gid, AT_SYMLINK_NOFOLLOW) == 0;
}

static int prolog(const char *program, int jobs, const char *job)
{
    unsigned uid = 0;
    unsigned gid = 0;
    if (!read_number("SLURM_JOB_UID", &uid) || !read_number("SLURM_JOB_GID", &gid))
        return hook_fail("tell the owner of job", job);
    if (discard(program, jobs, job) != 0)
        return 1;
    if (!make_job_directory(jobs, job, uid, gid))
        return hook_fail("make the directory of job", job);
    if (is_capped("") && !run_helper(program, "cap", job))
        hook_fail("cap the directory of job", job);
    /* Most jobs need no proxy, so one without a credential still starts. */
    if (*hook_setting("proxy") && !hook_issue_credential(job, uid))
        hook_fail("get a credential for job", job);
    if (!hook_site_before_job(job))
        return 1;
    start_gpu_meter(job, uid);
    return 0;
}

static bool is_preemptible(void)
{
    const char *partition = getenv("SLURM_JOB_PARTITION");
    return partition && strcmp(partition, "preemptible") == 0;
}

/* Returns true if share/slurm/resume-preempted says that this start of a requeued job must be
 * skipped. */
static bool must_skip_start(const char *program, const char *job)
{
    char path[PATH_MAX];
    unsigned restarts = 0;
    if (!is_preemptible() || getenv("SLURM_STEP_ID"))
        return false;
    if (!read_number("SLURM_RESTART_COUNT", &restarts))
        return false;
    return run((const char *[]){"/usr/bin/timeout", PREEMPTION_SECONDS,
                                path_beside(program, "resume-preempted", path), job,
                                getenv("SLURM_RESTART_COUNT"), NULL});
}

static int epilog(const char *program, int jobs, const char *job)
{
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/run/credentials/%s", hook_setting("root"), job);
    unlink(path);
    end_gpu_job(job);
    hook_remove_process_group(job);
    if (is_preemptible())
        run((const char *[]){"/usr/bin/timeout", PREEMPTION_SECONDS,
                             path_beside(program, "record-preemption", path), job,
                             getenv("SLURMD_NODENAME"), NULL});
    bool needs_sender = hook_collect_peak(jobs, job);
    if (needs_sender && detach(jobs))
        _exit(!run_helper(program, "send-peaks", NULL));
    hook_site_after_job(job);
    return discard(program, jobs, job);
}

/* This runs before slurmd starts, so whatever is in the jobs' directory was left by a crash. */
static int reset(const char *program, int jobs)
{
    int trash = open_own(jobs, TRASH, 0700);
    if (trash < 0)
        return hook_fail("open", TRASH);
    DIR *listing = fdopendir(jobs);
    if (!listing)
        return hook_fail("open", TRASH);
    for (const struct dirent *entry; (entry = readdir(listing));) {
        const char *name = entry->d_name;
        bool is_job = name[strspn(name, "0123456789")] == '\0';
        if (is_job) {
            hook_remove_process_group(name);
            if (!hand_over(jobs, name))
                move_aside(jobs, name, trash);
        } else if (strcmp(name, HOOK_PRIVATE_TMP) == 0) {
            move_aside(jobs, name, trash);
        }
    }
    if (unlinkat(jobs, TRASH, AT_REMOVEDIR) < 0)
        empty_trash(trash);
    if (faccessat(jobs, ENDED, F_OK, 0) == 0)
        clear_ended(program, jobs);
    closedir(listing);
    return 0;
}

static bool read_job(char job[NAME_SIZE])
{
    unsigned id = 0;
    if (!read_number("SLURM_JOB_ID", &id))
        return false;
    snprintf(job, NAME_SIZE, "%u", id);
    return true;
}

static int prepare_task(const char *program)
{
    char job[NAME_SIZE];
    if (!read_job(job))
        return hook_fail("run outside", "Slurm");
    if (hook_site_has_stopped(job) || must_skip_start(program, job))
        return 1;
    /* A personal cluster has no Prolog. */
    if (!*hook_setting("kind"))
        start_gpu_meter(job, getuid());
    return hook_prepare_task(job);
}

static int open_job_directories(void)
{
    umask(022);
    int jobs = open_own(AT_FDCWD, hook_setting("job_dirs"), 0755);
    if (jobs < 0)
        hook_fail("use as tarn's own directory", hook_setting("job_dirs"));
    return jobs;
}

/* Makes USER's directory for unpacked images, and prints the GPUs that the meter has for JOB. */
static int prepare_store(const char *user, const char *job)
{
    int jobs = open_job_directories();
    int stores = jobs < 0 ? -1 : open_own(jobs, CONTAINER_STORE, 0711);
    if (stores < 0 || (mkdirat(stores, user, 0700) < 0 && errno != EEXIST))
        return hook_fail("make the directory for the images of user", user);
    if (fchownat(stores, user, strtoul(user, NULL, 10), -1, AT_SYMLINK_NOFOLLOW) < 0)
        return hook_fail("hand over the directory for the images of user", user);
    char path[PATH_MAX];
    char gpus[PATH_MAX] = "";
    snprintf(path, sizeof path, "%s/run/gpu-jobs/%s", hook_setting("root"), job);
    int entry = open(path, O_RDONLY | O_CLOEXEC);
    if (entry >= 0 && read(entry, gpus, sizeof gpus - 1) > 0)
        printf("gpus %.*s\n", (int)strspn(gpus, "0123456789,"), gpus);
    return 0;
}

static int run_as_script(const char *program)
{
    const char *context = getenv("SLURM_SCRIPT_CONTEXT");
    char job[NAME_SIZE];
    if (!context || !read_job(job))
        return hook_fail("run outside", "Slurm");
    bool is_epilog = strcmp(context, "epilog_slurmd") == 0;
    if (!is_epilog && strcmp(context, "prolog_slurmd") != 0)
        return 0;
    /* A personal cluster has no health checks. */
    if (is_epilog && *hook_setting("kind"))
        guard_gpus(program, job);
    if (is_placeholder())
        return 0;
    int jobs = open_job_directories();
    if (jobs < 0)
        return 1;
    if (is_epilog)
        return epilog(program, jobs, job);
    if (!is_healthy(program, jobs, job))
        return 1;
    return prolog(program, jobs, job);
}

int main(int argc, char **argv)
{
    if (!read_settings(argv[0]))
        return hook_fail("read the settings of", argv[0]);
    if (argc == 2 && strcmp(argv[1], "--prepare-task") == 0)
        return prepare_task(argv[0]);
    if (argc == 3 && strcmp(argv[1], "--limit-task") == 0)
        return hook_limit_task((pid_t)strtol(argv[2], NULL, 10));
    if (argc == 4 && strcmp(argv[1], "--prepare-store") == 0)
        return prepare_store(argv[2], argv[3]);
    if (argc == 2 && strcmp(argv[1], "--reset") == 0) {
        int jobs = open_job_directories();
        return jobs < 0 ? 1 : reset(argv[0], jobs);
    }
    return run_as_script(argv[0]);
}
