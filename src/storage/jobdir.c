#include "storage/jobdir.h"

#include "base/clock.h"
#include "base/duration.h"
#include "base/error.h"
#include "base/object.h"
#include "base/privilege.h"
#include "base/size.h"
#include "base/walk.h"
#include "base/words.h"
#include "storage/pack.h"
#include "storage/volume.h"

#include <errno.h>
#include <string.h>
#include <sys/file.h>
#include <sys/statvfs.h>
#include <unistd.h>

#define PROJECT_ID(job) (0x78000000 + (job) % 0x4000000)
#define FAILURE_SUFFIX ".failed"
#define WISHES_MAX_BYTES (1 << 20)
#define RESCUE_TIMEOUT (24 * 3600)

static Volume *open_disk(const Target *target, const char *inner)
{
    g_autofree char *disk = g_path_get_dirname(target->job_dirs);
    g_autofree char *path = g_build_filename(target->job_dirs, inner, NULL);
    /* A rehearsal's local disk may be a directory on the host's. */
    g_autoptr(Volume) whole = volume_open(disk, VOLUME_PLAIN, target->stand_in);
    return volume_open(path, VOLUME_PLAIN, !whole->kind);
}

guint jobdir_disk_size(const Target *target)
{
    struct statvfs disk = {0};
    g_autofree char *path = g_strdup(target->job_dirs);
    for (char *slash;
         path && statvfs(*path ? path : "/", &disk) < 0 && (slash = strrchr(path, '/'));)
        *slash = '\0';
    return MIN((guint64)disk.f_blocks * disk.f_frsize / SIZE_MIB, G_MAXINT);
}

void jobdir_probe(const Target *target)
{
    g_autoptr(Volume) volume = open_disk(target, NULL);
    g_autofree char *caps = target_path(target, JOBDIR_CAPS);
    if (volume->kind >= VOLUME_BY_PROJECT && !target->owner)
        g_mkdir_with_parents(caps, 0755);
    else
        rmdir(caps);
}

static char *cap_file(const Target *target, guint job)
{
    return g_strdup_printf("%s/" JOBDIR_CAPS "/%u", target->root, job);
}

gboolean jobdir_cap(const Target *target, guint job, guint64 bytes, GError **error)
{
    g_autoptr(Volume) volume = open_disk(target, NULL);
    g_autofree char *name = g_strdup_printf("%u", job);
    g_autofree char *mark = cap_file(target, job);
    struct statx was;
    if (!walk_look(volume->fd, name, &was) || !files_write(mark, "", 0644, NULL) ||
        unlinkat(volume->fd, name, AT_REMOVEDIR) < 0 ||
        (volume_make(volume, name) < 0 && mkdirat(volume->fd, name, S_IRWXU) < 0) ||
        fchownat(volume->fd, name, was.stx_uid, was.stx_gid, AT_SYMLINK_NOFOLLOW) < 0)
        return error_errno(error, "cannot make the directory of job %u", job);
    return volume_limit(volume, name, PROJECT_ID(job), (Amounts){bytes, 0}, error);
}

/* Two texts for each, each ended by a NUL, in one write. */
gboolean jobdir_wish(const char *local, const char *name, const char *into, GError **error)
{
    g_autofree char *path = g_build_filename(local, JOBDIR_WISHES, NULL);
    g_autoptr(GString) wish = g_string_new(name);
    g_string_append_c(g_string_append(g_string_append_c(wish, '\0'), into), '\0');
    files_autoclose int fd = open(path, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0600);
    return (fd >= 0 && write(fd, wish->str, wish->len) == (ssize_t)wish->len) ||
           walk_fail(error, "write", path);
}

GPtrArray *jobdir_list_ended(const Target *target)
{
    g_autofree char *path = g_build_filename(target->job_dirs, JOBDIR_ENDED, NULL);
    GPtrArray *names = files_list(path);
    for (guint i = names->len; i-- > 0;)
        if (g_str_has_suffix(names->pdata[i], FAILURE_SUFFIX))
            g_ptr_array_remove_index(names, i);
    return names;
}

static gboolean rescue_one(int directory, const char *name, const char *into, GError **error)
{
    g_autofree char *outer = g_path_get_dirname(name);
    g_autofree char *base = g_path_get_basename(name);
    files_autoclose int parent = walk_descend(directory, outer, 0);
    struct statx status;
    if (parent < 0 || !walk_look(parent, base, &status))
        return TRUE;
    g_autofree char *path = g_build_filename(into, outer, NULL);
    files_autoclose int fd =
        g_mkdir_with_parents(path, 0700) == 0 ? open(path, O_RDONLY | O_CLOEXEC) : -1;
    if (fd < 0)
        return walk_fail(error, "make", path);
    return pack_copy(&(Packing){.parent = parent, .name = base, .as = base}, fd,
                     &(Unpacking){.mode = UNPACK_MISSING}, error) &&
           (syncfs(fd) == 0 || walk_fail(error, "write", path));
}

static json_t *rescue(gpointer data, GError **error)
{
    int directory = *(const int *)data;
    files_autoclose int fd = openat(directory, JOBDIR_WISHES, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    g_autofree char *wishes = g_malloc0(WISHES_MAX_BYTES + 2);
    ssize_t length = read(fd, wishes, WISHES_MAX_BYTES);
    const char *end = wishes + MAX(length, 0);
    g_autoptr(GHashTable) done = g_hash_table_new(g_str_hash, g_str_equal);
    for (const char *name = wishes, *into; name < end; name = into + strlen(into) + 1) {
        into = name + strlen(name) + 1;
        if (g_hash_table_add(done, (gpointer)name) && !rescue_one(directory, name, into, error))
            return NULL;
    }
    return json_true();
}

gboolean jobdir_clear(const Target *target, const char *ended, gboolean rescues, GError **error)
{
    g_autoptr(Volume) volume = open_disk(target, JOBDIR_ENDED);
    files_autoclose int directory = walk_open(volume->fd, ended);
    struct statx status, failed;
    if (directory < 0 || flock(directory, LOCK_EX | LOCK_NB) < 0 ||
        !walk_look(directory, "", &status))
        return TRUE;
    g_autofree char *mark =
        g_strconcat(target->job_dirs, "/" JOBDIR_ENDED "/", ended, FAILURE_SUFFIX, NULL);
    gboolean has_failed = walk_look(AT_FDCWD, mark, &failed);
    gint64 waited = has_failed ? clock_now() - failed.stx_mtime.tv_sec : 0;
    g_autoptr(json_t) done =
        rescues || has_failed
            ? privilege_call(status.stx_uid, rescue, &directory, RESCUE_TIMEOUT, error)
            : json_true();
    if (!done && !has_failed)
        files_write(mark, (*error)->message, 0600, NULL);
    if (!done && waited < JOBDIR_PATIENCE_DAYS * (gint64)DURATION_DAY)
        return FALSE;
    /* What a kill leaves of it must not be rescued again. */
    unlinkat(directory, JOBDIR_WISHES, 0);
    unlink(mark);
    guint job = g_ascii_strtoull(ended, NULL, 10);
    g_autofree char *cap = cap_file(target, job);
    g_autofree char *again = g_strdup_printf("%s/%u", target->job_dirs, job);
    if (access(again, F_OK) < 0) {
        volume_forget(volume, ended, PROJECT_ID(job));
        unlink(cap);
    }
    return walk_remove(volume->fd, ended, done ? error : NULL) && done;
}

void jobdir_check(const Target *target, GPtrArray *faults)
{
    g_autofree char *pattern =
        g_strconcat(target->job_dirs, "/" JOBDIR_ENDED "/*" FAILURE_SUFFIX, NULL);
    g_autoptr(GPtrArray) marks = files_match(pattern);
    for (const char *const *mark = words_of(marks); *mark; mark++) {
        g_autofree char *reason = files_peek(*mark);
        g_autofree char *remedy =
            g_strdup_printf("mend that within " G_STRINGIFY(
                                JOBDIR_PATIENCE_DAYS) " days; tarn keeps trying. They are in %.*s",
                            (int)(strlen(*mark) - strlen(FAILURE_SUFFIX)), *mark);
        faults_add(faults, "rescue", remedy, "the results of job %u are not rescued: %s",
                   (guint)g_ascii_strtoull(strrchr(*mark, '/') + 1, NULL, 10),
                   reason ? reason : "");
    }
}
