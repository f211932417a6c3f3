#include "storage/pack.h"

#include "base/error.h"
#include "base/files.h"
#include "base/walk.h"

#include <errno.h>
#include <limits.h>
#include <signal.h>
#include <string.h>
#include <unistd.h>

#define BUFFER_BYTES (1 << 20)

typedef struct {
    Packing *packing;
    int fd;
    ArchiveWriter *writer;
    char *buffer;
    GError *error; /* of a packer that has a thread */
} Packer;

ArchiveWriter *pack_writer_new(void)
{
    ArchiveWriter *writer = archive_write_new();
    archive_write_set_format_gnutar(writer);
    archive_write_set_bytes_per_block(writer, BUFFER_BYTES);
    archive_write_set_bytes_in_last_block(writer, 1);
    return writer;
}

static gboolean cannot_write(const Packer *packer, GError **error)
{
    errno = archive_errno(packer->writer);
    return error_errno(error, "cannot write the packed copy");
}

/* Goes by the text alone. DEPTH is that of the link. */
static gboolean leads_out(const char *target, guint depth)
{
    g_auto(GStrv) parts = g_strsplit(target, "/", -1);
    gint64 level = (gint64)depth - 1;
    for (char **part = parts; *part && level >= 0; part++)
        level += g_str_equal(*part, "..") ? -1 : **part && !g_str_equal(*part, ".");
    return *target != '/' && level < 0;
}

static gboolean describe_link(Packing *packing, const WalkEntry *found, ArchiveEntry *entry)
{
    char target[PATH_MAX + 1] = "";
    if (readlinkat(found->parent, found->name, target, PATH_MAX) < 0)
        return FALSE;
    gboolean is_outward = packing->origin && leads_out(target, found->depth);
    g_autofree char *directory = g_path_get_dirname(found->path + strlen(packing->name));
    g_autofree char *absolute =
        is_outward ? g_build_filename(packing->origin, directory, target, NULL) : NULL;
    packing->outward += is_outward;
    archive_entry_copy_symlink(entry, is_outward ? absolute : target);
    return TRUE;
}

static gboolean copy_data(const Packer *packer, int fd, gint64 size, const char *path,
                          GError **error)
{
    for (ssize_t count = 0; size > 0; size -= count) {
        count = read(fd, packer->buffer, MIN(size, BUFFER_BYTES));
        errno = count ? errno : EBUSY;
        if (count <= 0)
            return walk_fail(error, "read all of", path);
        if (archive_write_data(packer->writer, packer->buffer, count) < 0)
            return cannot_write(packer, error);
    }
    return TRUE;
}

static gboolean pack_entry(const WalkEntry *found, gpointer data, GError **error)
{
    const Packer *packer = data;
    struct statx status = *found->status;
    mode_t type = status.stx_mode & S_IFMT;
    if (found->event == WALK_LEAVE || found->event == WALK_MOUNT ||
        (type != S_IFDIR && type != S_IFREG && type != S_IFLNK))
        return TRUE;
    g_autoptr(ArchiveEntry) entry = archive_entry_new();
    files_autoclose int fd =
        type == S_IFREG
            ? openat(found->parent, found->name, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC)
            : -1;
    if ((type == S_IFREG && (fd < 0 || !walk_look(fd, "", &status))) ||
        (type == S_IFLNK && !describe_link(packer->packing, found, entry)))
        return walk_fail(error, "read", found->path);
    g_autofree char *path =
        g_strconcat(packer->packing->as, found->path + strlen(packer->packing->name), NULL);
    gint64 size = S_ISREG(status.stx_mode) ? (gint64)status.stx_size : 0;
    archive_entry_copy_pathname(entry, path);
    archive_entry_set_mode(entry, type | (status.stx_mode & 07777));
    archive_entry_set_uid(entry, status.stx_uid);
    archive_entry_set_gid(entry, status.stx_gid);
    archive_entry_set_mtime(entry, MAX(status.stx_mtime.tv_sec, 0), 0);
    archive_entry_set_size(entry, size);
    return archive_write_header(packer->writer, entry) < ARCHIVE_WARN
               ? cannot_write(packer, error)
               : copy_data(packer, fd, size, found->path, error);
}

gboolean pack_tree(Packing *packing, int fd, GError **error)
{
    g_autoptr(ArchiveWriter) writer = pack_writer_new();
    g_autofree char *buffer = g_malloc(BUFFER_BYTES);
    Packer packer = {packing, fd, writer, buffer, NULL};
    archive_write_open_fd(writer, fd);
    if (walk_tree(packing->parent, packing->name, pack_entry, &packer, error))
        return archive_write_close(writer) == ARCHIVE_OK || cannot_write(&packer, error);
    /* Or it would fill up the last file with zeros. */
    archive_write_fail(writer);
    return FALSE;
}

static gpointer pack_aside(gpointer data)
{
    Packer *packer = data;
    pack_tree(packer->packing, packer->fd, &packer->error);
    close(packer->fd);
    return NULL;
}

gboolean pack_copy(Packing *packing, int directory, Unpacking *unpacking, GError **error)
{
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) < 0)
        return error_errno(error, "cannot make a pipe");
    signal(SIGPIPE, SIG_IGN);
    Packer packer = {.packing = packing, .fd = ends[1]};
    GThread *thread = g_thread_new("pack", pack_aside, &packer);
    g_autoptr(ArchiveReader) reader = unpack_reader_new(FALSE);
    g_autoptr(GError) failure = NULL;
    if (archive_read_open_fd(reader, ends[0], BUFFER_BYTES) != ARCHIVE_OK)
        error_fail(&failure, "cannot read the archive");
    else
        unpack_archive(reader, directory, unpacking, &failure);
    for (char rest[PIPE_BUF]; !failure && read(ends[0], rest, sizeof rest) > 0;)
        continue;
    close(ends[0]);
    g_thread_join(thread);
    /* Each side fails when the other does, so the first cause counts. */
    g_autoptr(GError) own = packer.error;
    gboolean is_first = own && (!failure || g_str_has_prefix(failure->message, "cannot read the"));
    return (!own && !failure) || error_fail(error, "%s", (is_first ? own : failure)->message);
}
