#include "storage/unpack.h"

#include "base/error.h"
#include "base/files.h"
#include "base/size.h"
#include "base/text.h"
#include "base/walk.h"
#include "base/words.h"

#include <errno.h>
#include <locale.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

typedef struct {
    ArchiveReader *reader;
    Unpacking *unpacking;
    int top;
    char *parent_path; /* of the last entry, which the next is likely to share */
    int parent;
    const char *path; /* of this entry, from the top */
    const char *name;
} Unpacker;

ArchiveReader *unpack_reader_new(gboolean any_format)
{
    ArchiveReader *reader = archive_read_new();
    archive_read_support_format_tar(reader);
    if (any_format) {
        archive_read_support_filter_all(reader);
        archive_read_support_format_zip(reader);
        archive_read_support_format_7zip(reader);
    }
    return reader;
}

static gboolean is_damaged(ArchiveReader *reader, GError **error)
{
    const char *reason = archive_error_string(reader);
    g_autofree char *shown = text_show(reason ? reason : "it is damaged");
    return error_fail(error, "cannot read the archive: %s", shown);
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
    if (status == ARCHIVE_EOF)
        *entry = NULL;
    return status == ARCHIVE_EOF || (status >= ARCHIVE_WARN && archive_entry_pathname(*entry)) ||
           is_damaged(reader, error);
}

/* PATH below the top, without the first STRIP parts; NULL if it leads upwards. */
static char *confine(const char *path, guint strip)
{
    g_autoptr(GPtrArray) parts = words_split(path, "/");
    GString *kept = g_string_new(NULL);
    for (const char *const *part = words_of(parts); *part; part++) {
        if (g_str_equal(*part, ".."))
            return g_string_free(kept, TRUE);
        if (g_str_equal(*part, "."))
            continue;
        if (strip)
            strip--;
        else
            g_string_append(kept->len ? g_string_append_c(kept, '/') : kept, *part);
    }
    return g_string_free(kept, FALSE);
}

static gboolean is_careful(const Unpacker *unpacker)
{
    return unpacker->unpacking->mode >= UNPACK_MISSING;
}

static gboolean find_parent(Unpacker *unpacker)
{
    const char *slash = strrchr(unpacker->path, '/');
    g_autofree char *path = g_strndup(unpacker->path, slash ? slash - unpacker->path : 0);
    unpacker->name = slash ? slash + 1 : unpacker->path;
    if (unpacker->parent >= 0 && g_str_equal(path, unpacker->parent_path))
        return TRUE;
    files_autoclose int previous = unpacker->parent;
    gsize known = previous < 0 ? 0 : strlen(unpacker->parent_path);
    gboolean is_below =
        known && g_str_has_prefix(path, unpacker->parent_path) && path[known] == '/';
    g_free(unpacker->parent_path);
    unpacker->parent_path = g_strdup(path);
    unpacker->parent =
        walk_descend(is_below ? previous : unpacker->top, is_below ? path + known + 1 : path, 0755);
    return unpacker->parent >= 0;
}

static mode_t mode_of(const Unpacker *unpacker, ArchiveEntry *entry)
{
    mode_t mode = archive_entry_perm(entry);
    gboolean is_directory = archive_entry_filetype(entry) == AE_IFDIR;
    if (unpacker->unpacking->mode == UNPACK_PUBLISH)
        return is_directory || (mode & S_IXUSR) ? 0555 : 0444;
    return is_directory ? (mode & (S_ISGID | S_ISVTX | 0777)) | S_IRWXU : mode & 0777;
}

/* Rights that were one group's must not pass to another. */
static gboolean give(const Unpacker *unpacker, int fd, ArchiveEntry *entry)
{
    uid_t owner = geteuid() == 0 ? (uid_t)archive_entry_uid(entry) : (uid_t)-1;
    gboolean has_group = fchown(fd, owner, (gid_t)archive_entry_gid(entry)) == 0;
    return fchmod(fd,
                  mode_of(unpacker, entry) & (has_group ? ~0U : ~(mode_t)(S_ISGID | S_IRWXG))) == 0;
}

static gboolean make_directory(Unpacker *unpacker, ArchiveEntry *entry, GError **error)
{
    struct statx present;
    if (walk_look(unpacker->parent, unpacker->name, &present)) {
        unpacker->unpacking->kept += !S_ISDIR(present.stx_mode);
        return TRUE;
    }
    gboolean is_made = mkdirat(unpacker->parent, unpacker->name,
                               is_careful(unpacker) ? S_IRWXU : mode_of(unpacker, entry)) == 0;
    files_autoclose int fd =
        is_made && is_careful(unpacker) ? walk_open(unpacker->parent, unpacker->name) : -1;
    return (is_made && (!is_careful(unpacker) || give(unpacker, fd, entry))) ||
           walk_fail(error, "make", unpacker->path);
}

static gboolean copy_data(const Unpacker *unpacker, int fd, gint64 size, GError **error)
{
    const void *block = NULL;
    size_t length = 0;
    la_int64_t offset = 0, end = 0;
    int status = ARCHIVE_OK;
    while ((status = archive_read_data_block(unpacker->reader, &block, &length, &offset)) ==
           ARCHIVE_OK) {
        for (end = offset; end < offset + (la_int64_t)length;) {
            ssize_t count =
                pwrite(fd, (const char *)block + (end - offset), length - (end - offset), end);
            if (count < 0)
                return walk_fail(error, "write", unpacker->path);
            end += count;
        }
    }
    if (status != ARCHIVE_EOF)
        return is_damaged(unpacker->reader, error);
    return end >= size || ftruncate(fd, size) == 0 || walk_fail(error, "write", unpacker->path);
}

static gboolean write_file(const Unpacker *unpacker, int fd, ArchiveEntry *entry, GError **error)
{
    const struct timespec times[] = {{.tv_nsec = UTIME_OMIT},
                                     {archive_entry_mtime(entry), archive_entry_mtime_nsec(entry)}};
    gboolean is_written =
        copy_data(unpacker, fd, archive_entry_size(entry), error) &&
        (((!is_careful(unpacker) || give(unpacker, fd, entry)) && futimens(fd, times) == 0 &&
          (unpacker->unpacking->mode != UNPACK_REPLACE || fsync(fd) == 0)) ||
         walk_fail(error, "write", unpacker->path));
    /* A file server may refuse the data only now. */
    return (close(fd) == 0 || !is_written || walk_fail(error, "write", unpacker->path)) &&
           is_written;
}

static int link_to_earlier(const Unpacker *unpacker, const char *earlier, const char *name)
{
    g_autofree char *path = confine(earlier, unpacker->unpacking->strip);
    g_autofree char *directory = g_path_get_dirname(path ? path : "");
    g_autofree char *base = g_path_get_basename(path ? path : "");
    files_autoclose int from = walk_descend(unpacker->top, directory, 0);
    return from < 0 ? -1 : linkat(from, base, unpacker->parent, name, 0);
}

/* Makes ENTRY as NAME. Gives a file's descriptor, 0 for a link, or -1. */
static int create(const Unpacker *unpacker, ArchiveEntry *entry, const char *name)
{
    if (archive_entry_hardlink(entry))
        return link_to_earlier(unpacker, archive_entry_hardlink(entry), name);
    if (archive_entry_filetype(entry) != AE_IFLNK)
        return openat(unpacker->parent, name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC,
                      is_careful(unpacker) ? S_IRUSR | S_IWUSR : mode_of(unpacker, entry));
    const char *target = archive_entry_symlink(entry);
    if (symlinkat(target ? target : "", unpacker->parent, name) < 0)
        return -1;
    return is_careful(unpacker) && geteuid() == 0
               ? fchownat(unpacker->parent, name, archive_entry_uid(entry),
                          archive_entry_gid(entry), AT_SYMLINK_NOFOLLOW)
               : 0;
}

static gboolean make_directly(const Unpacker *unpacker, ArchiveEntry *entry, GError **error)
{
    int fd = create(unpacker, entry, unpacker->name);
    /* Of two entries with one name, the later holds. */
    if (fd < 0 && errno == EEXIST && unlinkat(unpacker->parent, unpacker->name, 0) == 0)
        fd = create(unpacker, entry, unpacker->name);
    return fd < 0 ? walk_fail(error, "make", unpacker->path)
                  : !fd || write_file(unpacker, fd, entry, error);
}

static gboolean make_whole(const Unpacker *unpacker, ArchiveEntry *entry, GError **error)
{
    int parent = unpacker->parent;
    g_autofree char *draft = g_strdup_printf(".tarn-part-%08x", g_random_int());
    int fd = create(unpacker, entry, draft);
    if (fd < 0)
        return walk_fail(error, "make", unpacker->path);
    gboolean is_made = (!fd || write_file(unpacker, fd, entry, error)) &&
                       ((unpacker->unpacking->mode == UNPACK_REPLACE ? renameat : walk_move)(
                            parent, draft, parent, unpacker->name) == 0 ||
                        walk_fail(error, "make", unpacker->path));
    if (!is_made)
        unlinkat(parent, draft, 0);
    return is_made;
}

static gboolean unpack_entry(Unpacker *unpacker, ArchiveEntry *entry, GError **error)
{
    Unpacking *unpacking = unpacker->unpacking;
    mode_t type = archive_entry_hardlink(entry) ? AE_IFREG : archive_entry_filetype(entry);
    if (!*unpacker->path || (type != AE_IFDIR && type != AE_IFREG && type != AE_IFLNK))
        return TRUE;
    if (!find_parent(unpacker)) {
        unpacking->kept++;
        return (is_careful(unpacker) && errno == ENOTDIR) ||
               walk_fail(error, "make", unpacker->path);
    }
    if (type == AE_IFDIR)
        return make_directory(unpacker, entry, error);
    struct statx present;
    if (is_careful(unpacker) && walk_look(unpacker->parent, unpacker->name, &present) &&
        (unpacking->mode == UNPACK_MISSING || S_ISDIR(present.stx_mode))) {
        unpacking->kept++;
        return TRUE;
    }
    unpacking->files++;
    unpacking->bytes += archive_entry_size(entry);
    if (unpacking->room && unpacking->bytes > unpacking->room) {
        g_autofree char *room = size_round(unpacking->room);
        return error_fail(error, "it unpacks to more than the %s that are free", room);
    }
    return (is_careful(unpacker) ? make_whole : make_directly)(unpacker, entry, error);
}

gboolean unpack_archive(ArchiveReader *reader, int directory, Unpacking *unpacking, GError **error)
{
    Unpacker unpacker = {.reader = reader, .unpacking = unpacking, .top = directory, .parent = -1};
    ArchiveEntry *entry = NULL;
    gboolean is_well = TRUE;
    while (is_well && (is_well = unpack_next(reader, unpacking->is_zip, &entry, error)) && entry) {
        g_autofree char *path = confine(archive_entry_pathname(entry), unpacking->strip);
        g_autofree char *shown = path ? NULL : text_show(archive_entry_pathname(entry));
        unpacker.path = path;
        is_well = path ? unpack_entry(&unpacker, entry, error)
                       : error_fail(error, "the archive's %s leads out of its directory", shown);
    }
    files_close(&unpacker.parent);
    g_free(unpacker.parent_path);
    return is_well;
}
