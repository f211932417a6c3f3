#include "lib/archive/metadata.h"

#include "lib/archive/access_rights.h"
#include "lib/archive/attributes.h"

#include <errno.h>
#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>

static gboolean is_directory(ArchiveEntry *entry)
{
    return archive_entry_filetype(entry) == AE_IFDIR;
}

/* Returns TRUE if the file now has ENTRY's group. Among files in use, root also restores the
 * owner. */
static gboolean set_ownership(int fd, ArchiveEntry *entry, const Unpacking *unpacking)
{
    gid_t group = (gid_t)archive_entry_gid(entry);
    if (unpacking->mode < UNPACK_MISSING) {
        if (unpacking->is_foreign)
            return FALSE;
        if (group == getegid())
            return TRUE;
        return fchown(fd, -1, group) == 0;
    }
    uid_t owner = geteuid() == 0 ? (uid_t)archive_entry_uid(entry) : (uid_t)-1;
    return fchown(fd, owner, group) == 0;
}

/* A set-id bit is kept only with the owner or the group that it stood for. */
static mode_t mode_of(ArchiveEntry *entry, const Unpacking *unpacking, gboolean has_group)
{
    gboolean has_owner =
        !unpacking->is_foreign && (archive_entry_uid(entry) == geteuid() ||
                                   (geteuid() == 0 && unpacking->mode >= UNPACK_MISSING));
    mode_t mode = access_rights_flatten(entry);
    if (!has_owner)
        mode &= ~(mode_t)S_ISUID;
    if (!has_group)
        mode &= ~(mode_t)S_ISGID;
    /* Whoever could read the original can read their copy of it. */
    if (!has_owner)
        mode |= is_directory(entry) ? S_IRUSR | S_IXUSR : S_IRUSR;
    return mode;
}

static void apply_default_acl(int fd, ArchiveEntry *entry, const char *path, CopyLosses *losses)
{
    const int type = ARCHIVE_ENTRY_ACL_TYPE_DEFAULT;
    if (!attributes_has_acl(entry, type))
        return;
    if (attributes_write_acl(fd, entry, type))
        return;
    /* Every directory of a project has a default ACL that names nobody. An NFS 4 client cannot set
     * it, but the server gives it to each new directory there. */
    if (errno != ENOTSUP || attributes_acl_names_anyone(entry, type))
        copy_losses_add_errno(losses, path, "keep its default ACL");
}

static mode_t mode_as_new(ArchiveEntry *entry, mode_t directory_mode)
{
    mode_t own = archive_entry_perm(entry);
    mode_t mode = own & (S_IRWXG | S_IRWXO) ? directory_mode : directory_mode & (S_ISGID | S_IRWXU);
    if (is_directory(entry))
        return mode;
    return mode & (own & S_IXUSR ? ACCESSPERMS : DEFFILEMODE);
}

void metadata_apply(int fd, ArchiveEntry *entry, const char *path, gboolean may_inherit,
                    Unpacking *unpacking)
{
    CopyLosses *losses = &unpacking->losses;
    if (!attributes_write_user(fd, entry))
        copy_losses_add_errno(losses, path, "keep its extended attributes");
    if (unpacking->mode == UNPACK_PUBLISH) {
        if (fchmod(fd, is_directory(entry) || (archive_entry_perm(entry) & S_IXUSR) ? 0555 : 0444))
            copy_losses_add_errno(losses, path, "set its mode");
        return;
    }
    if (unpacking->directory_mode) {
        if (fchmod(fd, mode_as_new(entry, unpacking->directory_mode)) < 0)
            copy_losses_add_errno(losses, path, "set its mode");
        return;
    }
    if (may_inherit)
        fremovexattr(fd, ATTRIBUTES_ACCESS_ACL);
    if (may_inherit && is_directory(entry))
        fremovexattr(fd, ATTRIBUTES_DEFAULT_ACL);

    gboolean has_group = set_ownership(fd, entry, unpacking);
    gboolean has_acl = attributes_has_acl(entry, ARCHIVE_ENTRY_ACL_TYPE_ACCESS);
    mode_t mode = mode_of(entry, unpacking, has_group);
    /* Among files in use, the rights of one group must not pass to another. */
    gboolean exceeds_others = (mode >> 3 & ~mode & S_IRWXO) != 0;
    if (!has_group && unpacking->mode >= UNPACK_MISSING && (has_acl || exceeds_others)) {
        copy_losses_add(losses, path,
                        "you cannot give it its group, so the group's rights are dropped");
        mode &= ~(mode_t)S_IRWXG;
        has_acl = FALSE;
    }
    if (fchmod(fd, mode) < 0)
        copy_losses_add_errno(losses, path, "keep its mode");
    if (has_acl && !attributes_write_acl(fd, entry, ARCHIVE_ENTRY_ACL_TYPE_ACCESS))
        copy_losses_add_errno(losses, path, "keep its ACL");
    apply_default_acl(fd, entry, path, losses);
}
