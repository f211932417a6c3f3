#include "storage/reader.h"

#include "base/error.h"
#include "base/text.h"
#include "base/words.h"

#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define BUFFER_BYTES (1 << 20)
/* Go's bits for these. */
#define GO_SETGID (1U << 22)
#define GO_STICKY (1U << 20)

typedef struct {
    const Restic *restic;
    const Credentials *who;
    ArchiveWriter *writer;
    const char *inner; /* the path in the snapshot, from its "/" */
    GPtrArray *chain;  /* of ArchiveEntry: what leads to that, and it */
    gboolean is_denied;
    guint64 withheld;
    char *buffer;
} Errand;

static gint64 number_of(const json_t *node, const char *key)
{
    return (gint64)json_number_value(json_object_get(node, key));
}

/* NULL for a kind of file that is not restored. */
static ArchiveEntry *entry_of(const json_t *node, const char *path)
{
    g_autoptr(ArchiveEntry) entry = archive_entry_new();
    const char *type = object_text(node, "type");
    guint32 bits = number_of(node, "mode");
    archive_entry_set_mode(entry, (bits & 0777) | (bits & GO_SETGID ? S_ISGID : 0) |
                                      (bits & GO_STICKY ? S_ISVTX : 0));
    if (!g_strv_contains(WORDS("dir", "file", "symlink"), type))
        return NULL;
    archive_entry_set_filetype(entry, *type == 'd' ? AE_IFDIR : *type == 'f' ? AE_IFREG : AE_IFLNK);
    archive_entry_copy_pathname(entry, path);
    if (*type == 's')
        archive_entry_copy_symlink(entry, object_text(node, "linktarget"));
    archive_entry_set_uid(entry, number_of(node, "uid"));
    archive_entry_set_gid(entry, number_of(node, "gid"));
    archive_entry_set_size(entry, number_of(node, "size"));
    g_autoptr(GDateTime) time = g_date_time_new_from_iso8601(object_text(node, "mtime"), NULL);
    archive_entry_set_mtime(entry, time ? g_date_time_to_unix(time) : 0, 0);
    const json_t *attributes = json_object_get(node, "extended_attributes");
    for (size_t i = 0; i < json_array_size(attributes); i++) {
        const json_t *attribute = json_array_get(attributes, i);
        gsize length = 0;
        g_autofree guchar *value = g_base64_decode(object_text(attribute, "value"), &length);
        if (g_str_equal(object_text(attribute, "name"), "system.posix_acl_access") &&
            !rights_add_acl(entry, value, length))
            return NULL;
    }
    return g_steal_pointer(&entry);
}

static gboolean may_have(const Errand *errand, ArchiveEntry *entry)
{
    mode_t type = archive_entry_filetype(entry);
    return type == AE_IFLNK ||
           rights_allow(errand->who, entry, type == AE_IFDIR ? R_OK | X_OK : R_OK);
}

static const json_t *find_node(const json_t *nodes, const char *name)
{
    for (size_t i = 0; i < json_array_size(nodes); i++) {
        g_autofree char *each = restic_node_name(json_array_get(nodes, i));
        if (g_str_equal(each, name))
            return json_array_get(nodes, i);
    }
    return NULL;
}

/* Fills the chain, following no link. FALSE without an error if SNAPSHOT has nothing for them. */
static gboolean trace(Errand *errand, const json_t *snapshot, GError **error)
{
    g_autoptr(GPtrArray) names = words_split(errand->inner, "/");
    g_autoptr(GString) path = g_string_new(NULL);
    g_autofree char *tree = g_strdup(object_text(snapshot, "tree"));
    g_ptr_array_set_size(errand->chain, 0);
    for (const char *const *name = words_of(names); *name; name++) {
        g_autoptr(json_t) nodes = *tree ? restic_tree(errand->restic, tree, error) : NULL;
        const json_t *node = find_node(nodes, *name);
        g_string_append(path->len ? g_string_append_c(path, '/') : path, *name);
        ArchiveEntry *entry = node ? entry_of(node, path->str) : NULL;
        if (!entry)
            return FALSE;
        g_ptr_array_add(errand->chain, entry);
        errand->is_denied =
            name[1] ? !rights_allow(errand->who, entry, X_OK) : !may_have(errand, entry);
        if (errand->is_denied)
            return FALSE;
        g_free(tree);
        tree = g_strdup(object_text(node, "subtree"));
    }
    return TRUE;
}

/* One call, where tracing takes one for each level. */
static gboolean has_path(const Errand *errand, const json_t *snapshot, GError **error)
{
    g_autofree char *printed = NULL;
    return restic_call(
               errand->restic,
               WORDS("ls", "--no-lock", "--json", object_text(snapshot, "id"), errand->inner),
               &printed, error) &&
           strchr(g_strstrip(printed), '\n');
}

static gboolean has_gone(GError **error)
{
    return error_fail(error, "the caller has gone");
}

/* A new entry, so that nothing else about the file goes out. */
static gboolean send_header(const Errand *errand, ArchiveEntry *entry, GError **error)
{
    g_autoptr(ArchiveEntry) plain = archive_entry_new();
    mode_t type = archive_entry_filetype(entry);
    archive_entry_copy_pathname(plain, archive_entry_pathname(entry));
    if (type == AE_IFLNK)
        archive_entry_copy_symlink(plain, archive_entry_symlink(entry));
    archive_entry_set_mode(plain, type | rights_flatten(entry));
    archive_entry_set_uid(plain, archive_entry_uid(entry));
    archive_entry_set_gid(plain, archive_entry_gid(entry));
    archive_entry_set_mtime(plain, MAX(archive_entry_mtime(entry), 0), 0);
    archive_entry_set_size(plain, type == AE_IFREG ? archive_entry_size(entry) : 0);
    return archive_write_header(errand->writer, plain) >= ARCHIVE_WARN || has_gone(error);
}

/* From READER or, if that is NULL, from FD. */
static gboolean send_data(const Errand *errand, ArchiveReader *reader, int fd, gint64 size,
                          GError **error)
{
    for (ssize_t count = 0; size > 0; size -= count) {
        size_t most = MIN(size, BUFFER_BYTES);
        count = reader ? archive_read_data(reader, errand->buffer, most)
                       : read(fd, errand->buffer, most);
        if (count <= 0)
            return error_fail(error, "the backup ends inside a file");
        if (archive_write_data(errand->writer, errand->buffer, count) < 0)
            return has_gone(error);
    }
    return TRUE;
}

/* restic lists each directory before what is in it. OPEN is the path of the innermost one that they
 * may read, with a last slash; an entry goes out only if that is its parent. */
static gboolean send_tree(Errand *errand, int fd, GError **error)
{
    g_autoptr(ArchiveReader) reader = unpack_reader_new(FALSE);
    g_autoptr(GString) open = g_string_new(errand->inner + 1);
    gsize top = g_string_append_c(open, '/')->len;
    if (archive_read_open_fd(reader, fd, BUFFER_BYTES) != ARCHIVE_OK)
        return error_fail(error, "cannot read the backup");
    for (ArchiveEntry *entry; unpack_next(reader, FALSE, &entry, error);) {
        if (!entry)
            return TRUE;
        const char *path = archive_entry_pathname(entry);
        while (open->len > top && !g_str_has_prefix(path, open->str))
            g_string_truncate(open, (char *)memrchr(open->str, '/', open->len - 1) + 1 - open->str);
        const char *name = g_str_has_prefix(path, open->str) ? path + open->len : "";
        gsize length = strcspn(name, "/");
        if (!length || (name[length] && name[length + 1]))
            continue;
        if (!may_have(errand, entry)) {
            errand->withheld++;
            continue;
        }
        mode_t type = archive_entry_filetype(entry);
        if (type == AE_IFDIR)
            g_string_append_c(g_string_append_len(open, name, (gssize)length), '/');
        if (!send_header(errand, entry, error) ||
            (type == AE_IFREG && !send_data(errand, reader, fd, archive_entry_size(entry), error)))
            return FALSE;
    }
    return FALSE;
}

static gboolean send_content(Errand *errand, const char *snapshot, GError **error)
{
    ArchiveEntry *last = errand->chain->pdata[errand->chain->len - 1];
    for (guint i = 0; i < errand->chain->len; i++)
        if (!send_header(errand, errand->chain->pdata[i], error))
            return FALSE;
    int ends[2];
    if (archive_entry_filetype(last) == AE_IFLNK)
        return TRUE;
    if (pipe2(ends, O_CLOEXEC) < 0)
        return error_errno(error, "cannot make a pipe");
    Running *running = restic_start(
        errand->restic,
        (Run){.argv = WORDS("dump", "--no-lock", snapshot, errand->inner), .sink = ends[1]}, error);
    close(ends[1]);
    g_autoptr(GError) failure = NULL;
    gboolean is_sent =
        running && (archive_entry_filetype(last) == AE_IFDIR
                        ? send_tree(errand, ends[0], &failure)
                        : send_data(errand, NULL, ends[0], archive_entry_size(last), &failure));
    while (is_sent && read(ends[0], errand->buffer, BUFFER_BYTES) > 0)
        continue;
    close(ends[0]);
    return running && run_finish(running, NULL, error) &&
           (is_sent || error_fail(error, "%s", failure->message));
}

/* What is not there and what is not theirs get one answer. */
static const json_t *choose(Errand *errand, const json_t *snapshots, gint64 at, GError **error)
{
    gboolean is_first = TRUE;
    for (size_t i = 0; i < json_array_size(snapshots) && !errand->is_denied && !*error; i++) {
        const json_t *snapshot = json_array_get(snapshots, i);
        if (object_number(snapshot, "time") > at)
            continue;
        if ((is_first || has_path(errand, snapshot, error)) && trace(errand, snapshot, error))
            return snapshot;
        is_first = FALSE;
    }
    if (!*error)
        error_fail(error, "%s; 'tarn restore --list' shows when backups were made",
                   is_first ? "there is no backup that old"
                            : "no backup has it, or you could not have read it");
    return NULL;
}

static gboolean may_enter(const Credentials *who, const StorageArea *area)
{
    g_autoptr(ArchiveEntry) entry = archive_entry_new();
    struct stat status = {0};
    stat(area->path, &status);
    archive_entry_copy_stat(entry, &status);
    return rights_allow(who, entry, X_OK);
}

json_t *reader_send(const Restic *restic, const Credentials *who, const char *path, gint64 at,
                    ArchiveWriter *writer, GError **error)
{
    const StorageArea *area = site_area_of(restic->site, path);
    if (!area || !path[strlen(area->path)] || !may_enter(who, area)) {
        error_fail(error, "name a file or directory inside a storage area that is open to you");
        return NULL;
    }
    g_autoptr(GPtrArray) chain = g_ptr_array_new_with_free_func((GDestroyNotify)archive_entry_free);
    g_autofree char *buffer = g_malloc(BUFFER_BYTES);
    Errand errand = {restic, who, writer, path + strlen(area->path), chain, FALSE, 0, buffer};
    g_autoptr(json_t) snapshots = restic_snapshots(restic, area->name, error);
    const json_t *snapshot = snapshots ? choose(&errand, snapshots, at, error) : NULL;
    return snapshot && send_content(&errand, object_text(snapshot, "id"), error)
               ? json_pack("{sI sI}", "made", (json_int_t)object_number(snapshot, "time"),
                           "withheld", (json_int_t)errand.withheld)
               : NULL;
}
