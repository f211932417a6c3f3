#include "host/reserved_blocks.h"

#include "base/files.h"
#include "base/run.h"
#include "base/syscalls.h"
#include "base/text.h"
#include "base/words.h"
#include "render/render.h"

#include <errno.h>
#include <fcntl.h>
#include <grp.h>
#include <linux/major.h>
#include <mntent.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <sys/sysmacros.h>

#define GROUP "tarn-reserve"
#define NOT_EXT4 (-1)
/* Beyond the reserved blocks, ext4 keeps 2% for its own use, up to this many. */
#define INTERNAL_BLOCKS 4096

gboolean reserved_blocks_make_group(GError **error)
{
    const char *users = "--users=" RENDER_MUNGE_USER "," RENDER_SLURM_USER "," RENDER_GATE_USER;
    return getgrnam(GROUP) ||
           run_system(WORDS("groupadd", "--system", users, GROUP), 0, NULL, error);
}

/* The group that may use the reserved blocks of the disk that has PATH, or NOT_EXT4. *POINT gets
 * where that disk is mounted. */
static gint64 find_group(const char *path, char **point)
{
    g_autofree char *real = realpath(path, NULL);
    gint64 gid = NOT_EXT4;
    FILE *table = real ? setmntent("/proc/self/mounts", "re") : NULL;
    if (!table)
        return NOT_EXT4;
    for (const struct mntent *entry; (entry = getmntent(table));) {
        const char *directory = g_str_equal(entry->mnt_dir, "/") ? "" : entry->mnt_dir;
        if (!files_is_within(real, directory) ||
            (*point && strlen(entry->mnt_dir) < strlen(*point)))
            continue;
        g_free(*point);
        *point = g_strdup(entry->mnt_dir);
        const char *option = hasmntopt(entry, "resgid");
        gid = option ? text_number(option + strlen("resgid=")) : 0;
        if (!g_str_equal(entry->mnt_type, "ext4"))
            gid = NOT_EXT4;
    }
    endmntent(table);
    return gid;
}

/* Unlike a remount by mount(8), this changes no other option. */
static gboolean set_group(const char *point, gid_t gid)
{
    g_autofree char *value = g_strdup_printf("%u", gid);
    files_autoclose int fd = fspick(AT_FDCWD, point, FSPICK_CLOEXEC);
    return fd >= 0 && fsconfig(fd, FSCONFIG_SET_STRING, "resgid", value, 0) == 0 &&
           fsconfig(fd, FSCONFIG_CMD_RECONFIGURE, NULL, NULL, 0) == 0;
}

/* A rehearsal leaves the host's disks as they are. An image that was mounted for it is its own. */
static gboolean may_remount(const Target *target)
{
    struct stat status;
    return !target->stand_in ||
           (stat(target->root, &status) == 0 && major(status.st_dev) == LOOP_MAJOR);
}

void reserved_blocks_grant(const Target *target, GPtrArray *notes)
{
    const struct group *group = getgrnam(GROUP);
    g_autofree char *point = NULL;
    if (!group || !may_remount(target) || find_group(target->root, &point) != 0)
        return;
    if (!set_group(point, group->gr_gid))
        words_add(notes, "cannot let the services use the reserved blocks of %s: %s", point,
                  g_strerror(errno));
}

static gboolean is_granted(const Target *target, char **point)
{
    const struct group *group = getgrnam(GROUP);
    return group && find_group(target->root, point) == group->gr_gid;
}

void reserved_blocks_revoke(const Target *target)
{
    g_autofree char *point = NULL;
    if (may_remount(target) && is_granted(target, &point))
        set_group(point, 0);
}

guint64 reserved_blocks_left(const Target *target)
{
    g_autofree char *point = NULL;
    struct statvfs disk;
    if (!is_granted(target, &point) || statvfs(target->root, &disk) < 0)
        return 0;
    guint64 others = disk.f_bavail + MIN(disk.f_blocks / 50, INTERNAL_BLOCKS);
    return disk.f_bfree > others ? (disk.f_bfree - others) * disk.f_frsize : 0;
}
