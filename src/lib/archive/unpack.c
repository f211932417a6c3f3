#include "lib/archive/unpack.h"

#include "lib/archive/attributes.h"
#include "lib/archive/metadata.h"
#include "lib/archive/parent_dirs.h"
#include "lib/base/error.h"
#include "lib/base/files.h"
#include "lib/base/size.h"
#include "lib/base/text.h"
#include "lib/base/walk.h"
#include "lib/base/words.h"

#include <errno.h>
#include <locale.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#define HOLE_BYTES 4096

/* A directory gets its date, and a mode that would keep its owner out, after all that is in it. */
typedef struct {
    char *path;
    guint64 inode;
    mode_t mode;
    struct timespec modified; /* This may be UTIME_OMIT. */
} OpenDirectory;

typedef struct {
    ArchiveReader *reader;
    Unpacking *unpacking;
    ParentDirs *parents;
    ParentDirs *link_parents; /* These hold the files that hard links lead to. */
    GArray *directories;      /* An array of OpenDirectory. */
    GHashTable *link_groups;  /* The path of a file in place, by its UNPACK_LINK_GROUP. */
    GHashTable *damaged;      /* The paths taken from Unpacking's queue "damaged". */
    gboolean may_inherit;     /* New files may inherit ACLs. */
    guint64 written;          /* The bytes written, without holes. */

    ArchiveEntry *entry;
    const char *path; /* The entry's path from the top. */
    int parent;
    const char *name;
} Unpacker;

void unpacking_clear(Unpacking *unpacking)
{
    copy_losses_clear(&unpacking->losses);
}

ArchiveReader *unpack_reader_new(void)
{
    ArchiveReader *reader = archive_read_new();
    archive_read_support_format_tar(reader);
    return reader;
}

gboolean unpack_fail(ArchiveReader *reader, GError **error)
{
    const char *reason = archive_error_string(reader);
    g_autofree char *shown = text_show(reason ? reason : "it is damaged");
    g_set_error(error, UNPACK_ERROR, UNPACK_ERROR_DAMAGED, "cannot read the archive: %s", shown);
    return FALSE;
}

/* In a UTF-8 locale libarchive recomposes a name's accents. In the C locale it warns, and gives a
 * tar's bytes unchanged; other formats then give no name at all. */
gboolean unpack_next(ArchiveReader *reader, gboolean is_zip, ArchiveEntry **entry, GError **error)
{
    static locale_t plain;
    if (!plain)
        plain = newlocale(LC_ALL_MASK, "C", NULL);
    locale_t before = uselocale(is_zip ? NULL : plain);
    int status = archive_read_next_header(reader, entry);
    uselocale(before);
    if (status == ARCHIVE_EOF) {
        *entry = NULL;
        return TRUE;
    }
    /* ARCHIVE_RETRY stands for a damaged header. */
    gboolean is_read = status == ARCHIVE_OK || status == ARCHIVE_WARN;
    if (!is_read || !archive_entry_pathname(*entry))
        return unpack_fail(reader, error);
    return TRUE;
}

/* Returns PATH relative to the top, without the first STRIP parts, or NULL if it leads upwards. */
static char *relative_path(const char *path, guint strip)
{
    g_autoptr(GPtrArray) parts = words_split(path, "/");
    GString *kept = g_string_new(NULL);
    for (const char *const *part = words_of(parts); *part; part++) {
        if (g_str_equal(*part, ".."))
            return g_string_free(kept, TRUE);
        if (g_str_equal(*part, "."))
            continue;
        if (strip) {
            strip--;
            continue;
        }
        if (kept->len)
            g_string_append_c(kept, '/');
        g_string_append(kept, *part);
    }
    return g_string_free(kept, FALSE);
}

static gboolean is_among_live_files(const Unpacker *unpacker)
{
    return unpacker->unpacking->mode >= UNPACK_MISSING;
}

static void add_loss(const Unpacker *unpacker, const char *reason)
{
    copy_losses_add(&unpacker->unpacking->losses, unpacker->path, reason);
}

/* Reports that the entry could not be made, for the reason in errno. Returns TRUE if the unpacking
 * goes on. */
static gboolean cannot_write(const Unpacker *unpacker, GError **error)
{
    if (!is_among_live_files(unpacker))
        return walk_fail(error, "write", unpacker->path);
    copy_losses_add_errno(&unpacker->unpacking->losses, unpacker->path, "write it");
    return TRUE;
}

static struct timespec date_of(ArchiveEntry *entry)
{
    return (struct timespec){archive_entry_mtime(entry), archive_entry_mtime_nsec(entry)};
}

/* Some file systems keep only whole seconds. */
static gboolean has_date_of(const struct statx *status, ArchiveEntry *entry)
{
    return status->stx_mtime.tv_sec == archive_entry_mtime(entry) &&
           (!status->stx_mtime.tv_nsec ||
            status->stx_mtime.tv_nsec == archive_entry_mtime_nsec(entry));
}

/* Lets its owner write in the directory FD until the end, when it gets the date MODIFIED. */
static void keep_writable(Unpacker *unpacker, int fd, struct timespec modified)
{
    struct statx status;
    if (!walk_look(fd, "", &status))
        return;
    mode_t mode = status.stx_mode & 07777;
    gboolean is_opened = FALSE;
    if ((mode & S_IRWXU) != S_IRWXU)
        is_opened = fchmod(fd, mode | S_IRWXU) == 0;
    if (!is_opened && modified.tv_nsec == UTIME_OMIT)
        return;
    OpenDirectory directory = {g_strdup(unpacker->path), status.stx_ino, mode, modified};
    g_array_append_val(unpacker->directories, directory);
}

static void finish_directory(const Unpacker *unpacker, const OpenDirectory *directory)
{
    const char *name = NULL;
    int parent = parent_dirs_open(unpacker->parents, directory->path, 0, &name);
    if (parent < 0)
        return;
    files_autoclose int fd = walk_open(parent, name);
    struct statx status;
    /* Its owner may have put another directory in its place. */
    if (fd < 0 || !walk_look(fd, "", &status) || status.stx_ino != directory->inode)
        return;
    CopyLosses *losses = &unpacker->unpacking->losses;
    if (futimens(fd, (struct timespec[]){{.tv_nsec = UTIME_OMIT}, directory->modified}) < 0)
        copy_losses_add_errno(losses, directory->path, "keep its date");
    if ((status.stx_mode & 07777) != directory->mode && fchmod(fd, directory->mode) < 0)
        copy_losses_add_errno(losses, directory->path, "keep its mode");
}

static void clear_directory(gpointer data)
{
    g_free(((OpenDirectory *)data)->path);
}

/* Returns TRUE if a directory that exists already is to become like the archive's. */
static gboolean takes_over(const Unpacker *unpacker, const struct statx *present)
{
    const Unpacking *unpacking = unpacker->unpacking;
    if (unpacking->mode != UNPACK_REPLACE)
        return !is_among_live_files(unpacker);
    g_autofree char *rest =
        relative_path(archive_entry_pathname(unpacker->entry), unpacking->above);
    uid_t owner = geteuid() == 0 ? (uid_t)archive_entry_uid(unpacker->entry) : geteuid();
    return *rest && present->stx_uid == owner;
}

static gboolean make_directory(Unpacker *unpacker, GError **error)
{
    struct statx present;
    gboolean exists = walk_look(unpacker->parent, unpacker->name, &present);
    if (exists && !S_ISDIR(present.stx_mode)) {
        unpacker->unpacking->kept++;
        return TRUE;
    }
    if (!exists && mkdirat(unpacker->parent, unpacker->name, S_IRWXU) < 0)
        return cannot_write(unpacker, error);
    files_autoclose int fd = walk_open(unpacker->parent, unpacker->name);
    if (fd < 0 && exists)
        return TRUE;
    if (fd < 0)
        return cannot_write(unpacker, error);
    if (exists && !takes_over(unpacker, &present)) {
        keep_writable(unpacker, fd, (struct timespec){.tv_nsec = UTIME_OMIT});
        return TRUE;
    }
    /* Attributes can be set only with the right to write. */
    if (exists && !(present.stx_mode & S_IWUSR))
        fchmod(fd, (present.stx_mode & 07777) | S_IWUSR);
    unpacker->unpacking->directories += !exists;
    metadata_apply(fd, unpacker->entry, unpacker->path, unpacker->may_inherit, unpacker->unpacking);
    if (attributes_has_acl(unpacker->entry, ARCHIVE_ENTRY_ACL_TYPE_DEFAULT))
        unpacker->may_inherit = TRUE;
    keep_writable(unpacker, fd, date_of(unpacker->entry));
    return TRUE;
}

/* Returns FALSE, with errno set, if the caller wants no more. */
static gboolean goes_on(const Unpacking *unpacking)
{
    if (!unpacking->goes_on || unpacking->goes_on(unpacking->goes_on_data))
        return TRUE;
    errno = ECANCELED;
    return FALSE;
}

static gboolean write_all(Unpacker *unpacker, int fd, const char *bytes, gsize length, off_t offset)
{
    if (!goes_on(unpacker->unpacking))
        return FALSE;
    for (gsize done = 0; done < length;) {
        ssize_t count = pwrite(fd, bytes + done, length - done, offset + (off_t)done);
        if (count < 0)
            return FALSE;
        done += count;
    }
    unpacker->written += length;
    return TRUE;
}

/* Writes each run of BYTES that lies between blocks of zeros. */
static gboolean write_around_zeros(Unpacker *unpacker, int fd, const char *bytes, gsize length,
                                   off_t offset)
{
    static const char zeros[HOLE_BYTES];
    gsize start = 0;
    for (gsize at = 0, step = 0; at < length; at += step) {
        step = MIN(length - at, HOLE_BYTES - (offset + at) % HOLE_BYTES);
        if (memcmp(bytes + at, zeros, step) != 0)
            continue;
        if (!write_all(unpacker, fd, bytes + start, at - start, offset + (off_t)start))
            return FALSE;
        start = at + step;
    }
    return write_all(unpacker, fd, bytes + start, length - start, offset + (off_t)start);
}

static gboolean check_room(const Unpacker *unpacker, guint64 more, GError **error)
{
    if (!unpacker->unpacking->room || unpacker->written + more <= unpacker->unpacking->room)
        return TRUE;
    g_autofree char *room = size_round(unpacker->unpacking->room);
    return error_fail(error, "it unpacks to more than the %s that are free", room);
}

/* On failure, this sets ERROR if the unpacking must end, and errno otherwise. */
static gboolean copy_data(Unpacker *unpacker, int fd, GError **error)
{
    gboolean makes_holes = unpacker->unpacking->makes_holes;
    const void *block = NULL;
    size_t length = 0;
    la_int64_t offset = 0, end = 0;
    int status = ARCHIVE_OK;
    while ((status = archive_read_data_block(unpacker->reader, &block, &length, &offset)) ==
           ARCHIVE_OK) {
        if (!check_room(unpacker, length, error))
            return FALSE;
        if (makes_holes) {
            if (!write_around_zeros(unpacker, fd, block, length, offset))
                return FALSE;
        } else if (!write_all(unpacker, fd, block, length, offset)) {
            return FALSE;
        }
        if (length && !makes_holes)
            end = offset + (la_int64_t)length;
    }
    if (status != ARCHIVE_EOF)
        return unpack_fail(unpacker->reader, error);
    la_int64_t size = archive_entry_size(unpacker->entry);
    if (end >= size)
        return TRUE;
    return ftruncate(fd, size) == 0;
}

/* Fills and closes the new file or FIFO FD. Fails as copy_data() does. */
static gboolean fill(Unpacker *unpacker, int fd, GError **error)
{
    ArchiveEntry *entry = unpacker->entry;
    gboolean is_file = archive_entry_filetype(entry) == AE_IFREG;
    files_autoclose int open = fd;
    if (is_file && !copy_data(unpacker, fd, error))
        return FALSE;
    metadata_apply(fd, entry, unpacker->path, unpacker->may_inherit, unpacker->unpacking);
    if (futimens(fd, (struct timespec[]){{.tv_nsec = UTIME_OMIT}, date_of(entry)}) < 0)
        return FALSE;
    if (is_file && unpacker->unpacking->mode == UNPACK_REPLACE && fsync(fd) < 0)
        return FALSE;
    /* A file server may refuse the data only now. */
    return close(g_steal_fd(&open)) == 0;
}

/* Returns the open FIFO, or -1. */
static int make_fifo(const Unpacker *unpacker, const char *name)
{
    if (mkfifoat(unpacker->parent, name, S_IRUSR | S_IWUSR) < 0)
        return -1;
    files_autoclose int fd =
        openat(unpacker->parent, name, O_RDONLY | O_NONBLOCK | O_NOFOLLOW | O_CLOEXEC);
    struct statx status;
    if (fd < 0 || !walk_look(fd, "", &status))
        return -1;
    errno = EBUSY;
    if (!S_ISFIFO(status.stx_mode))
        return -1;
    return g_steal_fd(&fd);
}

static gboolean make_symlink(const Unpacker *unpacker, const char *name)
{
    ArchiveEntry *entry = unpacker->entry;
    const char *target = archive_entry_symlink(entry);
    if (symlinkat(target ? target : "", unpacker->parent, name) < 0)
        return FALSE;
    if (is_among_live_files(unpacker) && geteuid() == 0 &&
        fchownat(unpacker->parent, name, archive_entry_uid(entry), archive_entry_gid(entry),
                 AT_SYMLINK_NOFOLLOW) < 0)
        return FALSE;
    const struct timespec times[] = {{.tv_nsec = UTIME_OMIT}, date_of(entry)};
    return utimensat(unpacker->parent, name, times, AT_SYMLINK_NOFOLLOW) == 0;
}

/* Makes NAME another name of the file at the path EARLIER. */
static gboolean make_hard_link(const Unpacker *unpacker, const char *earlier, const char *name)
{
    const char *base = NULL;
    int from = parent_dirs_open(unpacker->link_parents, earlier, 0, &base);
    struct statx status;
    if (from < 0 || !walk_look(from, base, &status))
        return FALSE;
    /* Among files in use, another file may have been kept under that path. */
    errno = ESTALE;
    if (is_among_live_files(unpacker) && !has_date_of(&status, unpacker->entry))
        return FALSE;
    return linkat(from, base, unpacker->parent, name, 0) == 0;
}

static char *link_group_of(ArchiveEntry *entry)
{
    const char *name = NULL;
    const void *value = NULL;
    size_t length = 0;
    archive_entry_xattr_reset(entry);
    while (archive_entry_xattr_next(entry, &name, &value, &length) == ARCHIVE_OK)
        if (g_str_equal(name, UNPACK_LINK_GROUP))
            return g_strndup(value, length);
    return NULL;
}

/* Later entries of the same link group become links to this entry's path. */
static void offer_for_links(const Unpacker *unpacker)
{
    char *group = link_group_of(unpacker->entry);
    if (group)
        g_hash_table_insert(unpacker->link_groups, group, g_strdup(unpacker->path));
}

/* Creates the entry, which is not a directory, as NAME. Fails as copy_data() does. */
static gboolean create(Unpacker *unpacker, const char *name, GError **error)
{
    ArchiveEntry *entry = unpacker->entry;
    if (archive_entry_hardlink(entry)) {
        g_autofree char *path =
            relative_path(archive_entry_hardlink(entry), unpacker->unpacking->strip);
        return make_hard_link(unpacker, path ? path : "", name);
    }
    g_autofree char *group = link_group_of(entry);
    const char *earlier = group ? g_hash_table_lookup(unpacker->link_groups, group) : NULL;
    if (earlier && make_hard_link(unpacker, earlier, name))
        return TRUE;
    if (earlier)
        copy_losses_add_errno(&unpacker->unpacking->losses, unpacker->path, "keep its hard link");
    if (archive_entry_filetype(entry) == AE_IFLNK)
        return make_symlink(unpacker, name);
    int fd = -1;
    if (archive_entry_filetype(entry) == AE_IFIFO)
        fd = make_fifo(unpacker, name);
    else
        fd = openat(unpacker->parent, name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC,
                    S_IRUSR | S_IWUSR);
    if (fd < 0)
        return FALSE;
    return fill(unpacker, fd, error);
}

static gboolean is_damaged(const Unpacker *unpacker)
{
    GAsyncQueue *queue = unpacker->unpacking->damaged;
    for (char *path; queue && (path = g_async_queue_try_pop(queue));)
        g_hash_table_add(unpacker->damaged, path);
    return g_hash_table_remove(unpacker->damaged, archive_entry_pathname(unpacker->entry));
}

/* Among files in use, a file is made under another name, so that it appears complete. */
static gboolean make_file(Unpacker *unpacker, GError **error)
{
    int parent = unpacker->parent;
    g_autofree char *draft = is_among_live_files(unpacker)
                                 ? g_strdup_printf(".tarn-part-%08x", g_random_int())
                                 : g_strdup(unpacker->name);
    g_autoptr(GError) failure = NULL;
    gboolean is_made = create(unpacker, draft, &failure);
    /* Of two entries with one name, the later holds. */
    if (!is_made && !failure && errno == EEXIST && unlinkat(parent, draft, 0) == 0)
        is_made = create(unpacker, draft, &failure);
    if (is_made && is_damaged(unpacker)) {
        if (unlinkat(parent, draft, 0) < 0)
            return cannot_write(unpacker, error);
        return TRUE;
    }
    if (is_made && unpacker->unpacking->mode == UNPACK_MISSING)
        is_made = walk_move(parent, draft, parent, unpacker->name) == 0;
    if (is_made && unpacker->unpacking->mode == UNPACK_REPLACE)
        is_made = renameat(parent, draft, parent, unpacker->name) == 0;
    if (is_made) {
        unpacker->unpacking->files++;
        unpacker->unpacking->bytes += archive_entry_size(unpacker->entry);
        offer_for_links(unpacker);
        return TRUE;
    }
    int cause = errno;
    unlinkat(parent, draft, 0);
    errno = cause;
    if (!failure)
        return cannot_write(unpacker, error);
    g_propagate_error(error, g_steal_pointer(&failure));
    return FALSE;
}

/* Returns TRUE if an existing file in the entry's place stays there. */
static gboolean keeps_present(const Unpacker *unpacker)
{
    struct statx present;
    if (!is_among_live_files(unpacker) || !walk_look(unpacker->parent, unpacker->name, &present))
        return FALSE;
    if (unpacker->unpacking->mode == UNPACK_REPLACE)
        return S_ISDIR(present.stx_mode);
    if (S_ISREG(present.stx_mode) && has_date_of(&present, unpacker->entry) &&
        (la_int64_t)present.stx_size == archive_entry_size(unpacker->entry))
        offer_for_links(unpacker);
    return TRUE;
}

static gboolean unpack_entry(Unpacker *unpacker, GError **error)
{
    ArchiveEntry *entry = unpacker->entry;
    mode_t type = archive_entry_hardlink(entry) ? AE_IFREG : archive_entry_filetype(entry);
    /* tar stores a file that it was given twice as a link to itself. */
    gboolean is_repeat =
        g_strcmp0(archive_entry_hardlink(entry), archive_entry_pathname(entry)) == 0;
    if (!*unpacker->path || type == AE_IFSOCK || is_repeat)
        return TRUE;
    if (type == AE_IFCHR || type == AE_IFBLK) {
        add_loss(unpacker, "it is a device");
        return TRUE;
    }
    /* A directory that has no entry may have been closed to others. */
    mode_t implied = is_among_live_files(unpacker) ? S_IRWXU : 0755;
    if (unpacker->unpacking->directory_mode)
        implied = unpacker->unpacking->directory_mode;
    unpacker->parent =
        parent_dirs_open(unpacker->parents, unpacker->path, implied, &unpacker->name);
    if (unpacker->parent < 0 && !(is_among_live_files(unpacker) && errno == ENOTDIR))
        return cannot_write(unpacker, error);
    if (unpacker->parent < 0 || (type != AE_IFDIR && keeps_present(unpacker))) {
        unpacker->unpacking->kept++;
        return TRUE;
    }
    if (type == AE_IFDIR)
        return make_directory(unpacker, error);
    return make_file(unpacker, error);
}

static gboolean unpack_entries(Unpacker *unpacker, GError **error)
{
    const Unpacking *unpacking = unpacker->unpacking;
    while (unpack_next(unpacker->reader, unpacking->is_zip, &unpacker->entry, error)) {
        if (!unpacker->entry)
            return TRUE;
        const char *given = archive_entry_pathname(unpacker->entry);
        g_autofree char *path = relative_path(given, unpacking->strip);
        if (!path) {
            g_autofree char *shown = text_show(given);
            return error_fail(error, "the archive's %s leads out of its directory", shown);
        }
        unpacker->path = path;
        if (!goes_on(unpacking))
            return walk_fail(error, "write", path);
        if (!unpack_entry(unpacker, error))
            return FALSE;
    }
    return FALSE;
}

gboolean unpack_archive(ArchiveReader *reader, int directory, Unpacking *unpacking, GError **error)
{
    g_autoptr(ParentDirs) parents = parent_dirs_new(directory);
    g_autoptr(ParentDirs) link_parents = parent_dirs_new(directory);
    g_autoptr(GArray) directories = g_array_new(FALSE, FALSE, sizeof(OpenDirectory));
    g_array_set_clear_func(directories, clear_directory);
    g_autoptr(GHashTable) groups = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    g_autoptr(GHashTable) damaged = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    Unpacker unpacker = {.reader = reader,
                         .unpacking = unpacking,
                         .parents = parents,
                         .link_parents = link_parents,
                         .directories = directories,
                         .link_groups = groups,
                         .damaged = damaged,
                         .may_inherit = unpacking->mode >= UNPACK_MISSING};
    gboolean is_unpacked = unpack_entries(&unpacker, error);
    for (guint i = directories->len; i-- > 0;)
        finish_directory(&unpacker, &g_array_index(directories, OpenDirectory, i));
    return is_unpacked;
}
