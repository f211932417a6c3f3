#include "feature/backup/restore_reader.h"

#include "feature/backup/earlier_backups.h"
#include "lib/archive/attributes.h"
#include "lib/base/error.h"
#include "lib/base/reader.h"
#include "lib/base/words.h"
#include "lib/users/user_directory.h"

#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define BUFFER_BYTES (1 << 20)
#define REPLACEMENT_CHARACTER "\xef\xbf\xbd"

typedef struct {
    const Restic *restic;
    const Credentials *who;
    ArchiveWriter *writer;
    const char *top; /* The first part of the requested path below the area. */
    /* These words are the requested path from the area's "/", and then the same path under each
     * former name. */
    const GPtrArray *paths;
    const char *inner; /* The one of those paths that the snapshot has. */
    Snapshot *snapshot;
    GPtrArray *chain; /* An ArchiveEntry for each part of that path. */
    gboolean is_denied;
    Listing *listing;    /* This is set if the path is a directory. */
    GHashTable *special; /* The paths of the FIFOs, devices and sockets seen. */
    guint64 withheld;
    CopyLosses losses;
    char *buffer;
} Restore;

static gboolean may_read(const Restore *restore, ArchiveEntry *entry)
{
    mode_t type = archive_entry_filetype(entry);
    return type == AE_IFLNK ||
           access_rights_allow(restore->who, entry, type == AE_IFDIR ? R_OK | X_OK : R_OK);
}

/* Switches to the snapshot with that DESCRIPTION and fills the chain, following no link. Returns
 * FALSE without an error if the snapshot has nothing there that the user may read. */
static gboolean trace_path(Restore *restore, const json_t *description, GError **error)
{
    g_autoptr(GPtrArray) names = words_split(restore->inner, "/");
    g_autoptr(GString) path = g_string_new(NULL);
    g_clear_pointer(&restore->snapshot, snapshot_free);
    restore->snapshot = snapshot_new(restore->restic, description);
    g_ptr_array_set_size(restore->chain, 0);
    for (const char *const *name = words_of(names); *name; name++) {
        g_string_append(path->len ? g_string_append_c(path, '/') : path, *name);
        const json_t *node = snapshot_node(restore->snapshot, path->str, error);
        if (!node)
            return FALSE;
        ArchiveEntry *entry = snapshot_entry(node, path->str);
        if (!entry)
            return FALSE;
        g_ptr_array_add(restore->chain, entry);
        /* A renamed project leaves a link under its other name. */
        if (restore->paths->len > 1 && restore->chain->len == 1 &&
            archive_entry_filetype(entry) != AE_IFDIR)
            return FALSE;
        restore->is_denied =
            name[1] ? !access_rights_allow(restore->who, entry, X_OK) : !may_read(restore, entry);
        if (restore->is_denied)
            return FALSE;
    }
    return TRUE;
}

/* Checks for the path with one call of restic, where trace_path() takes one for each level. */
static gboolean has_path(const Restore *restore, const json_t *snapshot, GError **error)
{
    g_autofree char *printed = NULL;
    if (!restic_call(
            restore->restic,
            WORDS("ls", "--no-lock", "--json", object_text(snapshot, "id"), restore->inner),
            &printed, error))
        return FALSE;
    return strchr(g_strstrip(printed), '\n') != NULL;
}

static gboolean fail_caller_gone(GError **error)
{
    return error_fail(error, "the caller has gone");
}

/* Sends a fresh copy of ENTRY's header, so that nothing else about the file goes out. LINK_GROUP
 * may be NULL. */
static gboolean send_header(Restore *restore, ArchiveEntry *entry, const char *link_group,
                            GError **error)
{
    g_autoptr(ArchiveEntry) plain = archive_entry_new();
    mode_t type = archive_entry_filetype(entry);
    g_autofree char *path =
        g_strconcat(restore->top, strchrnul(archive_entry_pathname(entry), '/'), NULL);
    if (type == AE_IFSOCK)
        return TRUE;
    archive_entry_copy_pathname(plain, path);
    if (type == AE_IFLNK)
        archive_entry_copy_symlink(plain, archive_entry_symlink(entry));
    if (type == AE_IFLNK && strstr(archive_entry_symlink(entry), REPLACEMENT_CHARACTER))
        copy_losses_add(&restore->losses, path,
                        "its target was not UTF-8, and restic has changed it");
    archive_entry_set_mode(plain, archive_entry_mode(entry));
    archive_entry_set_uid(plain, archive_entry_uid(entry));
    archive_entry_set_gid(plain, archive_entry_gid(entry));
    archive_entry_set_mtime(plain, archive_entry_mtime(entry), archive_entry_mtime_nsec(entry));
    archive_entry_set_size(plain, type == AE_IFREG ? archive_entry_size(entry) : 0);
    /* Reading a file's attributes takes the right to read the file. */
    if (!access_rights_allow(restore->who, entry, R_OK))
        archive_entry_xattr_clear(entry);
    attributes_copy(entry, plain);
    if (link_group)
        archive_entry_xattr_add_entry(plain, UNPACK_LINK_GROUP, link_group, strlen(link_group));
    if (archive_write_header(restore->writer, plain) < ARCHIVE_WARN)
        return fail_caller_gone(error);
    return TRUE;
}

/* Sends SIZE bytes from READER or, if READER is NULL, from FD. */
static gboolean send_data(const Restore *restore, ArchiveReader *reader, int fd, gint64 size,
                          GError **error)
{
    for (ssize_t count = 0; size > 0; size -= count) {
        size_t most = MIN(size, BUFFER_BYTES);
        if (reader)
            count = archive_read_data(reader, restore->buffer, most);
        else
            count = read(fd, restore->buffer, most);
        if (count <= 0)
            return error_fail(error, "the backup ends inside a file");
        if (archive_write_data(restore->writer, restore->buffer, count) < 0)
            return fail_caller_gone(error);
    }
    return TRUE;
}

/* restic's stream has the special files of the top directory as empty files, and lacks all others.
 */
static gboolean send_special_files(Restore *restore, const char *directory, GError **error)
{
    if (!restic_listing_has_special_files(restore->listing, directory))
        return TRUE;
    GHashTable *nodes = snapshot_directory(restore->snapshot, directory, error);
    if (!nodes)
        return !*error;
    GHashTableIter iterator;
    g_hash_table_iter_init(&iterator, nodes);
    for (gpointer name, node; g_hash_table_iter_next(&iterator, &name, &node);) {
        if (g_strv_contains(WORDS("dir", "file", "symlink"), object_text(node, "type")))
            continue;
        char *path = g_strconcat(directory, "/", name, NULL);
        g_hash_table_add(restore->special, path);
        g_autoptr(ArchiveEntry) entry = snapshot_entry(node, path);
        g_autofree char *group = restic_listing_group_of(node);
        if (!entry || !may_read(restore, entry))
            restore->withheld++;
        else if (!send_header(restore, entry, group, error))
            return FALSE;
    }
    return TRUE;
}

static gboolean send_entry(Restore *restore, ArchiveReader *reader, ArchiveEntry *entry,
                           const char *path, GError **error)
{
    mode_t type = archive_entry_filetype(entry);
    if (type == AE_IFDIR) {
        if (!send_header(restore, entry, NULL, error))
            return FALSE;
        return send_special_files(restore, path, error);
    }
    g_autofree char *group = NULL;
    if (!restic_listing_link_group(restore->listing, path, &group, &restore->losses, error))
        return FALSE;
    if (!send_header(restore, entry, group, error))
        return FALSE;
    if (type != AE_IFREG)
        return TRUE;
    return send_data(restore, reader, -1, archive_entry_size(entry), error);
}

/* restic lists each directory before what is in it. The variable "open" is the path of the
 * innermost directory that the user may read, with a trailing slash. An entry is sent only if that
 * directory is its parent. */
static gboolean send_tree(Restore *restore, int fd, GError **error)
{
    g_autoptr(ArchiveReader) reader = unpack_reader_new();
    g_autoptr(GString) open = g_string_new(restore->inner + 1);
    gsize top = g_string_append_c(open, '/')->len;
    if (!send_special_files(restore, restore->inner + 1, error))
        return FALSE;
    if (archive_read_open_fd(reader, fd, BUFFER_BYTES) != ARCHIVE_OK)
        return error_fail(error, "cannot read the backup");
    for (ArchiveEntry *entry; unpack_next(reader, FALSE, &entry, error);) {
        if (!entry)
            return TRUE;
        const char *given = archive_entry_pathname(entry);
        g_autofree char *path = g_strndup(given, strlen(given) - g_str_has_suffix(given, "/"));
        if (g_hash_table_contains(restore->special, path))
            continue;
        if (!restic_listing_advance(restore->listing, path, entry, error))
            return FALSE;
        while (open->len > top && !g_str_has_prefix(path, open->str))
            g_string_truncate(open, (char *)memrchr(open->str, '/', open->len - 1) + 1 - open->str);
        const char *name = g_str_has_prefix(path, open->str) ? path + open->len : "";
        if (!*name || strchr(name, '/'))
            continue;
        if (!may_read(restore, entry)) {
            restore->withheld++;
            continue;
        }
        if (archive_entry_filetype(entry) == AE_IFDIR)
            g_string_append_c(g_string_append(open, name), '/');
        if (!send_entry(restore, reader, entry, path, error))
            return FALSE;
    }
    return FALSE;
}

static gboolean send_content(Restore *restore, GError **error)
{
    ArchiveEntry *last = restore->chain->pdata[restore->chain->len - 1];
    mode_t type = archive_entry_filetype(last);
    if (type == AE_IFDIR) {
        restore->listing = restic_listing_new(restore->snapshot, restore->inner + 1, error);
        if (!restore->listing)
            return FALSE;
    }
    for (guint i = 0; i < restore->chain->len; i++)
        if (!send_header(restore, restore->chain->pdata[i], NULL, error))
            return FALSE;
    if (type != AE_IFDIR && type != AE_IFREG)
        return TRUE;
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) < 0)
        return error_errno(error, "cannot make a pipe");
    Running *running = restic_start(
        restore->restic,
        (Run){.argv = WORDS("dump", "--no-lock", restore->snapshot->id, restore->inner),
              .sink = ends[1]},
        error);
    close(ends[1]);
    if (!running) {
        close(ends[0]);
        return FALSE;
    }
    g_autoptr(GError) failure = NULL;
    gboolean is_sent = FALSE;
    if (type == AE_IFDIR)
        is_sent = send_tree(restore, ends[0], &failure);
    else
        is_sent = send_data(restore, NULL, ends[0], archive_entry_size(last), &failure);
    while (is_sent && read(ends[0], restore->buffer, BUFFER_BYTES) > 0)
        continue;
    close(ends[0]);
    if (!restic_finish(running, NULL, error))
        return FALSE;
    if (!is_sent)
        return error_fail(error, "%s", failure->message);
    return TRUE;
}

/* Finds the snapshot to restore from, and stores its index in *INDEX. A path that does not exist
 * and one that the user may not read get the same error. */
static gboolean choose_snapshot(Restore *restore, const json_t *snapshots, gint64 at, size_t *index,
                                GError **error)
{
    gboolean is_first = TRUE;
    for (size_t i = 0; i < json_array_size(snapshots) && !restore->is_denied && !*error; i++) {
        const json_t *snapshot = json_array_get(snapshots, i);
        if (object_number(snapshot, "time") > at)
            continue;
        *index = i;
        for (guint j = 0; j < restore->paths->len && !restore->is_denied && !*error; j++) {
            restore->inner = restore->paths->pdata[j];
            if (!is_first && !has_path(restore, snapshot, error))
                continue;
            if (trace_path(restore, snapshot, error))
                return TRUE;
        }
        is_first = FALSE;
    }
    if (*error)
        return FALSE;
    return error_fail(
        error, READER_ENDING("%s", "; 'tarn restore --list' shows when backups were made", ""),
        is_first ? "there is no backup that old"
                 : "no backup has it, or you could not have read it");
}

/* Returns {made, files} for a backup that is older than the one at INDEX and has more of the
 * directory, or NULL. */
static json_t *describe_earlier(Restore *restore, const json_t *snapshots, size_t index)
{
    if (!restore->listing)
        return NULL;
    guint64 count = 0;
    const json_t *earlier =
        earlier_backups_find(restore->restic, snapshots, index + 1, restore->inner + 1,
                             restore->listing, restore->who, &count);
    if (!earlier)
        return NULL;
    if (!trace_path(restore, earlier, NULL))
        return NULL;
    return json_pack("{sI sI}", "made", (json_int_t)object_number(earlier, "time"), "files",
                     (json_int_t)count);
}

static json_t *send_newest(Restore *restore, const json_t *snapshots, gint64 at, GError **error)
{
    size_t index = 0;
    if (!choose_snapshot(restore, snapshots, at, &index, error))
        return NULL;
    if (!send_content(restore, error))
        return NULL;
    const CopyLosses *losses = &restore->losses;
    return json_pack("{sI sI sI so so*}", "made",
                     (json_int_t)object_number(json_array_get(snapshots, index), "time"),
                     "withheld", (json_int_t)restore->withheld, "lost", (json_int_t)losses->count,
                     "losses", losses->count ? object_from_words(losses->lines) : json_array(),
                     "earlier", describe_earlier(restore, snapshots, index));
}

static gboolean may_enter(const Credentials *who, const StorageArea *area)
{
    g_autoptr(ArchiveEntry) entry = archive_entry_new();
    struct stat status = {0};
    stat(area->path, &status);
    archive_entry_copy_stat(entry, &status);
    return access_rights_allow(who, entry, X_OK);
}

/* Returns what `ls -l` would have shown the user of the directory, in the backup that a restore at
 * AT would use. */
static json_t *list_newest(Restore *restore, const json_t *snapshots, gint64 at, GError **error)
{
    size_t index = 0;
    if (!choose_snapshot(restore, snapshots, at, &index, error))
        return NULL;
    GHashTable *nodes = snapshot_directory(restore->snapshot, restore->inner + 1, error);
    if (!nodes && !*error)
        error_set(error, "it was not a directory then");
    if (!nodes)
        return NULL;
    json_t *times = json_array();
    for (size_t i = 0; i < json_array_size(snapshots); i++)
        json_array_append(times, json_object_get(json_array_get(snapshots, i), "time"));
    return json_pack("{sI so si so}", "made",
                     (json_int_t)object_number(json_array_get(snapshots, index), "time"), "backups",
                     times, "total", g_hash_table_size(nodes), "entries",
                     snapshot_describe_nodes(nodes, RESTORE_READER_LISTED_MAX));
}

json_t *restore_reader_read(const Restic *restic, const Credentials *who, const char *path,
                            const UserDirectory *user_directory, gint64 at, ArchiveWriter *writer,
                            GError **error)
{
    const StorageArea *area = site_area_of(restic->site, path);
    if (!area || !path[strlen(area->path)] || !may_enter(who, area)) {
        error_fail(error, "name a file or directory inside a storage area that is open to you");
        return NULL;
    }
    g_autoptr(GPtrArray) chain = g_ptr_array_new_with_free_func((GDestroyNotify)archive_entry_free);
    g_autoptr(GHashTable) special = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autofree char *buffer = g_malloc(BUFFER_BYTES);
    const char *inner = path + strlen(area->path);
    g_autofree char *top = g_strndup(inner + 1, strcspn(inner + 1, "/"));
    g_autoptr(GPtrArray) paths = words_new();
    words_add(paths, "%s", inner);
    const DirectoryProject *project =
        area->holders > HOLDERS_PEOPLE ? user_directory_project(user_directory, top) : NULL;
    for (guint i = 0; project && i < project->former_names->len; i++)
        words_add(paths, "/%s%s", (const char *)project->former_names->pdata[i],
                  inner + 1 + strlen(top));
    Restore restore = {.restic = restic,
                       .who = who,
                       .writer = writer,
                       .top = top,
                       .paths = paths,
                       .chain = chain,
                       .special = special,
                       .buffer = buffer};
    g_autoptr(json_t) snapshots = restic_snapshots(restic, area->name, error);
    if (!snapshots)
        return NULL;
    json_t *reply = (writer ? send_newest : list_newest)(&restore, snapshots, at, error);
    g_clear_pointer(&restore.listing, restic_listing_free);
    g_clear_pointer(&restore.snapshot, snapshot_free);
    copy_losses_clear(&restore.losses);
    return reply;
}
