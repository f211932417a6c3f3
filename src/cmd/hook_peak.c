/* The part of the hook that records a job's peak memory, for the advice of `tarn why`.
 *
 * Slurm only samples memory. The kernel keeps the true peak in the job's cgroup, but that is gone
 * before the Epilog runs. So each TaskEpilog copies the peak into the job's directory, and the
 * Epilog moves the last one to run/peaks, from where cluster/memory_peaks.c sends it to the head.
 */
#include "cmd/hook_peak.h"

#include "cmd/hook.h"

#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#define PEAK_FILE ".tarn-peak"
/* `tarn why` gives no advice on a shorter job, and many of them would keep the head busy. */
#define SHORTEST_SECONDS 5

/* Gives 0 for a file that is missing or does not start with a number. */
static unsigned long long read_bytes(int directory, const char *path)
{
    char text[32] = "";
    int fd = openat(directory, path, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
    if (fd < 0)
        return 0;
    ssize_t length = read(fd, text, sizeof text - 1);
    close(fd);
    return length > 0 ? strtoull(text, NULL, 10) : 0;
}

/* LINE is from /proc/self/cgroup. This process is in a step's cgroup, below the job's. */
static unsigned long long read_peak_of(char *line, const char *job)
{
    char name[NAME_MAX];
    snprintf(name, sizeof name, "/job_%s/", job);
    char *found = strstr(line, name);
    if (!found)
        return 0;
    found[strlen(name)] = '\0';
    char path[PATH_MAX];
    const char *version_1 = strstr(line, ":memory:/");
    if (version_1)
        snprintf(path, sizeof path, "/sys/fs/cgroup/memory%smemory.max_usage_in_bytes",
                 strchr(version_1, '/'));
    else if (strncmp(line, "0::/", 4) == 0)
        snprintf(path, sizeof path, "/sys/fs/cgroup%smemory.peak", strchr(line, '/'));
    else
        return 0;
    return read_bytes(AT_FDCWD, path);
}

static unsigned long long read_peak(const char *job)
{
    FILE *cgroups = fopen("/proc/self/cgroup", "re");
    if (!cgroups)
        return 0;
    unsigned long long peak = 0;
    char line[PATH_MAX];
    while (!peak && fgets(line, sizeof line, cgroups))
        peak = read_peak_of(line, job);
    fclose(cgroups);
    return peak;
}

void hook_note_peak(const char *job)
{
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/%s/" PEAK_FILE, hook_setting("job_dirs"), job);
    int fd = open(path, O_WRONLY | O_CREAT | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC, 0600);
    if (fd < 0)
        return;
    /* The peak only rises, so with the lock held the last writer has the highest. If this one
     * cannot be written, an earlier and lower one must not stay. */
    if (flock(fd, LOCK_EX) < 0 || dprintf(fd, "%llu\n", read_peak(job)) < 0)
        unlink(path);
    close(fd);
}

static bool was_short(int jobs, const char *job)
{
    struct statx status;
    if (statx(jobs, job, AT_SYMLINK_NOFOLLOW, STATX_BTIME, &status) < 0)
        return false;
    return (status.stx_mask & STATX_BTIME) &&
           time(NULL) - status.stx_btime.tv_sec < SHORTEST_SECONDS;
}

bool hook_collect_peak(int jobs, const char *job)
{
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/" PEAK_FILE, job);
    unsigned long long peak = read_bytes(jobs, path);
    unlinkat(jobs, path, 0);
    const char *uid = getenv("SLURM_JOB_UID");
    if (!peak || !uid || was_short(jobs, job))
        return false;
    snprintf(path, sizeof path, "%s/run/peaks", hook_setting("root"));
    mkdir(path, 0700);
    /* The name holds the whole record, so that nobody can read half of it. */
    snprintf(path, sizeof path, "%s/run/peaks/%s.%s.%llu.%lld", hook_setting("root"), job, uid,
             peak, (long long)time(NULL));
    return mknod(path, S_IFREG | 0600, 0) == 0;
}
