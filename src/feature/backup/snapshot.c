#include "feature/backup/snapshot.h"

#include "lib/archive/attributes.h"

#include <string.h>
#include <sys/stat.h>

/* restic stores modes as Go does, with these bits. */
#define GO_SETUID (1U << 23)
#define GO_SETGID (1U << 22)
#define GO_STICKY (1U << 20)
#define NANOSECOND_DIGITS 9

Snapshot *snapshot_new(const Restic *restic, const json_t *description)
{
    Snapshot *snapshot = g_new(Snapshot, 1);
    *snapshot = (Snapshot){
        restic, object_text(description, "id"), object_text(description, "tree"),
        g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)g_hash_table_unref)};
    return snapshot;
}

void snapshot_free(Snapshot *snapshot)
{
    g_hash_table_unref(snapshot->directories);
    g_free(snapshot);
}

static void release_node(gpointer node)
{
    json_decref(node);
}

static GHashTable *read_directory(Snapshot *snapshot, const char *path, const char *tree,
                                  GError **error)
{
    GHashTable *nodes = g_hash_table_lookup(snapshot->directories, path);
    if (nodes)
        return nodes;
    g_autoptr(json_t) list = restic_tree(snapshot->restic, tree, error);
    if (!list)
        return NULL;
    nodes = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, release_node);
    for (size_t i = 0; i < json_array_size(list); i++) {
        json_t *node = json_array_get(list, i);
        json_object_del(node, "content");
        g_hash_table_insert(nodes, restic_node_name(node), json_incref(node));
    }
    g_hash_table_insert(snapshot->directories, g_strdup(path), nodes);
    return nodes;
}

GHashTable *snapshot_directory(Snapshot *snapshot, const char *path, GError **error)
{
    GHashTable *nodes = read_directory(snapshot, "", snapshot->tree, error);
    for (const char *start = path; nodes && *start;) {
        const char *end = strchrnul(start, '/');
        g_autofree char *name = g_strndup(start, end - start);
        g_autofree char *inner = g_strndup(path, end - path);
        const char *tree = object_text(g_hash_table_lookup(nodes, name), "subtree");
        if (!*tree)
            return NULL;
        nodes = read_directory(snapshot, inner, tree, error);
        start = *end ? end + 1 : end;
    }
    return nodes;
}

static char *parent_of(const char *path)
{
    const char *slash = strrchr(path, '/');
    return g_strndup(path, slash ? slash - path : 0);
}

const json_t *snapshot_node(Snapshot *snapshot, const char *path, GError **error)
{
    g_autofree char *parent = parent_of(path);
    GHashTable *nodes = snapshot_directory(snapshot, parent, error);
    return nodes ? g_hash_table_lookup(nodes, path + strlen(parent) + (*parent != 0)) : NULL;
}

gboolean snapshot_has_read(const Snapshot *snapshot, const char *path)
{
    g_autofree char *parent = parent_of(path);
    return g_hash_table_contains(snapshot->directories, parent);
}

/* GLib keeps only microseconds, so the fraction of a second is parsed separately. */
struct timespec snapshot_date(const json_t *node)
{
    const char *text = object_text(node, "mtime");
    const char *point = strchrnul(text, '.');
    gsize digits = *point ? strspn(point + 1, "0123456789") : 0;
    g_autofree char *whole =
        g_strdup_printf("%.*s%s", (int)(point - text), text, *point ? point + 1 + digits : "");
    g_autoptr(GDateTime) time = g_date_time_new_from_iso8601(whole, NULL);
    struct timespec date = {time ? g_date_time_to_unix(time) : 0, 0};
    for (gsize i = 0; i < NANOSECOND_DIGITS; i++)
        date.tv_nsec = 10 * date.tv_nsec + (i < digits ? point[1 + i] - '0' : 0);
    return date;
}

static gint64 number_of(const json_t *node, const char *key)
{
    return (gint64)json_number_value(json_object_get(node, key));
}

static mode_t mode_of(const json_t *node)
{
    static const struct {
        const char *name;
        mode_t type;
    } types[] = {{"dir", AE_IFDIR},  {"file", AE_IFREG}, {"symlink", AE_IFLNK},
                 {"fifo", AE_IFIFO}, {"dev", AE_IFBLK},  {"chardev", AE_IFCHR}};
    mode_t type = AE_IFSOCK;
    for (guint i = 0; i < G_N_ELEMENTS(types); i++)
        if (g_str_equal(object_text(node, "type"), types[i].name))
            type = types[i].type;
    guint32 bits = number_of(node, "mode");
    return type | (bits & 0777) | (bits & GO_SETUID ? S_ISUID : 0) |
           (bits & GO_SETGID ? S_ISGID : 0) | (bits & GO_STICKY ? S_ISVTX : 0);
}

/* restic 0.16 and later store a target that is not UTF-8 under a key of its own. */
static char *target_of(const json_t *node)
{
    gsize length = 0;
    g_autofree guchar *raw = g_base64_decode(object_text(node, "linktarget_raw"), &length);
    return length ? g_strndup((char *)raw, length) : g_strdup(object_text(node, "linktarget"));
}

ArchiveEntry *snapshot_entry(const json_t *node, const char *path)
{
    g_autoptr(ArchiveEntry) entry = archive_entry_new();
    archive_entry_set_mode(entry, mode_of(node));
    archive_entry_copy_pathname(entry, path);
    if (archive_entry_filetype(entry) == AE_IFLNK) {
        g_autofree char *target = target_of(node);
        archive_entry_copy_symlink(entry, target);
    }
    archive_entry_set_uid(entry, number_of(node, "uid"));
    archive_entry_set_gid(entry, number_of(node, "gid"));
    archive_entry_set_size(entry, number_of(node, "size"));
    struct timespec date = snapshot_date(node);
    archive_entry_set_mtime(entry, date.tv_sec, date.tv_nsec);
    const json_t *attributes = json_object_get(node, "extended_attributes");
    for (size_t i = 0; i < json_array_size(attributes); i++) {
        const json_t *attribute = json_array_get(attributes, i);
        gsize length = 0;
        g_autofree guchar *value = g_base64_decode(object_text(attribute, "value"), &length);
        if (!attributes_add(entry, object_text(attribute, "name"), value, length))
            return NULL;
    }
    return g_steal_pointer(&entry);
}

json_t *snapshot_describe_nodes(GHashTable *nodes, guint most)
{
    g_autoptr(GList) names = g_list_sort(g_hash_table_get_keys(nodes), (GCompareFunc)strverscmp);
    json_t *entries = json_array();
    for (const GList *name = names; name && json_array_size(entries) < most; name = name->next) {
        const json_t *node = g_hash_table_lookup(nodes, name->data);
        mode_t mode = mode_of(node);
        const char *kind = S_ISREG(mode) ? "file" : "other";
        g_autofree char *encoded = g_uri_escape_string(name->data, NULL, FALSE);
        json_array_append_new(entries, json_pack("{ss ss sI sI}", "name", encoded, "kind",
                                                 S_ISDIR(mode) ? "folder" : kind, "size",
                                                 (json_int_t)number_of(node, "size"), "modified",
                                                 (json_int_t)snapshot_date(node).tv_sec));
    }
    return entries;
}
