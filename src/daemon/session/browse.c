/* This module lists, reads, moves and removes the user's files. */
#include "daemon/session/session_parts.h"
#include "feature/apps/places.h"
#include "feature/storage/storage_notices.h"
#include "lib/base/walk.h"

#include <dirent.h>
#include <errno.h>
#include <string.h>
#include <unistd.h>

#define PAGE_DEFAULT 500
#define PAGE_MAX 5000
#define EDIT_MAX (2 << 20)

static void add_destination(json_t *list, const char *path)
{
    if (access(path, W_OK | X_OK) == 0 && g_file_test(path, G_FILE_TEST_IS_DIR))
        json_array_append_new(list, api_paths_escape(path));
}

/* Returns the place at PATH if the user can write there. An area of projects or courses gives those
 * of its folders in which they can. */
static json_t *list_destinations(const Site *site, const char *path)
{
    json_t *list = json_array();
    const StorageArea *area = site_area_of(site, path);
    gboolean has_projects =
        area && (area->holders == HOLDERS_PROJECTS || area->holders == HOLDERS_COURSES) &&
        g_str_equal(area->path, path);
    g_autoptr(GDir) folders = has_projects ? g_dir_open(path, 0, NULL) : NULL;
    if (!has_projects)
        add_destination(list, path);
    for (const char *name; folders && (name = g_dir_read_name(folders));) {
        g_autofree char *folder = g_build_filename(path, name, NULL);
        if (*name != '.')
            add_destination(list, folder);
    }
    return list;
}

json_t *browse_places(HttpCall *call, GError **error)
{
    g_autoptr(Site) site = instance_load_site(session_instance(call), error);
    if (!site)
        return NULL;
    g_autoptr(GArray) places = places_list(site, session_instance(call)->machine);
    json_t *list = json_array();
    for (guint i = 0; i < places->len; i++) {
        const UserPlace *place = &g_array_index(places, UserPlace, i);
        json_array_append_new(
            list, json_pack("{so so sb so}", "name", object_from_bytes(place->name), "path",
                            api_paths_escape(place->path), "backups", place->has_backups,
                            "destinations", list_destinations(site, place->path)));
    }
    return json_pack("{so}", "places", list);
}

json_t *browse_notices(HttpCall *call, GError **error)
{
    const Instance *instance = session_instance(call);
    g_autoptr(Site) site = instance_load_site(instance, error);
    if (!site)
        return NULL;
    if (!instance->machine->platform->has_storage_areas)
        return json_pack("{s[]}", "notices");
    return json_pack("{so}", "notices", storage_notices_read(site, g_get_user_name()));
}

static const char *kind_of(mode_t mode)
{
    if (S_ISDIR(mode))
        return "folder";
    return S_ISREG(mode) ? "file" : "other";
}

static json_t *describe_entry(int directory, const char *parent, const char *name)
{
    struct stat own = {0};
    fstatat(directory, name, &own, AT_SYMLINK_NOFOLLOW);
    struct stat status = own;
    if (S_ISLNK(own.st_mode))
        fstatat(directory, name, &status, 0);
    g_autofree char *path = g_build_filename(parent, name, NULL);
    return json_pack("{so so ss sb sI sI si}", "name", object_from_bytes(name), "path",
                     api_paths_escape(path), "kind", kind_of(status.st_mode), "link",
                     S_ISLNK(own.st_mode), "size", (json_int_t)status.st_size, "modified",
                     (json_int_t)status.st_mtime, "mode", (int)(status.st_mode & ALLPERMS));
}

static gboolean is_folder(int directory, const struct dirent *entry)
{
    struct stat status;
    if (entry->d_type != DT_LNK && entry->d_type != DT_UNKNOWN)
        return entry->d_type == DT_DIR;
    return fstatat(directory, entry->d_name, &status, 0) == 0 && S_ISDIR(status.st_mode);
}

static gint compare_keys(gconstpointer a, gconstpointer b)
{
    return strverscmp(*(char *const *)a, *(char *const *)b);
}

/* Returns the names in the directory FD as people expect them: folders first, in any case, and with
 * numbers by their size. */
static GPtrArray *list_for_people(int fd)
{
    /* A key is the kind, the name in lower case, " /" and the name itself. */
    g_autoptr(GPtrArray) keys = words_new();
    int own = walk_open(fd, ".");
    DIR *listing = own < 0 ? NULL : fdopendir(own);
    for (const struct dirent *entry; listing && (entry = readdir(listing));) {
        g_autofree char *lower = g_ascii_strdown(entry->d_name, -1);
        if (!g_strv_contains(WORDS(".", ".."), lower))
            words_add(keys, "%c%s /%s", is_folder(fd, entry) ? 'a' : 'b', lower, entry->d_name);
    }
    if (listing)
        closedir(listing);
    g_ptr_array_sort(keys, compare_keys);
    GPtrArray *names = words_new();
    for (const char *const *key = words_of(keys); *key; key++)
        words_add(names, "%s", strchr(*key, '/') + 1);
    return names;
}

/* Only the page's entries are looked at, so a folder of a million costs one listing. */
json_t *browse_list(HttpCall *call, GError **error)
{
    gint64 offset = http_number(call, "offset", 0, G_MAXINT, error);
    gint64 limit = http_number(call, "limit", PAGE_DEFAULT, PAGE_MAX, error);
    if (*error)
        return NULL;
    g_autofree char *path = api_paths_resolve(http_query(call, "path"));
    files_autoclose int fd = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (fd < 0)
        return api_paths_fail(error, "list", path);
    g_autoptr(GPtrArray) names =
        json_object_get(call->args, "folders_first") ? list_for_people(fd) : walk_list(fd);
    gboolean shows_all = json_object_get(call->args, "hidden") != NULL;
    json_t *entries = json_array();
    gint64 total = 0;
    for (guint i = 0; names && i < names->len; i++) {
        const char *name = names->pdata[i];
        if (*name == '.' && !shows_all)
            continue;
        if (total >= offset && total < offset + limit)
            json_array_append_new(entries, describe_entry(fd, path, name));
        total++;
    }
    return json_pack("{so sb sI so}", "path", api_paths_escape(path), "writable",
                     access(path, W_OK) == 0, "total", (json_int_t)total, "entries", entries);
}

json_t *browse_download(HttpCall *call, GError **error)
{
    g_autofree char *path = api_paths_of(call, "path", error);
    if (!path)
        return NULL;
    gboolean is_folder = g_file_test(path, G_FILE_TEST_IS_DIR);
    struct stat status = {0};
    int fd = is_folder ? zip_start(path, error) : api_paths_open(path, &status, error);
    if (fd < 0)
        return NULL;
    g_autofree char *base = g_path_get_basename(path);
    g_autofree char *name = g_strconcat(base, is_folder ? ".zip" : NULL, NULL);
    if (is_folder)
        http_send_pipe(call, fd);
    else
        http_send_file(call, fd, status.st_size);
    http_attach(call, name);
    return NULL;
}

json_t *browse_read(HttpCall *call, GError **error)
{
    g_autofree char *path = api_paths_of(call, "path", error);
    if (!path)
        return NULL;
    struct stat status = {0};
    files_autoclose int fd = api_paths_open(path, &status, error);
    if (fd < 0)
        return NULL;
    if (status.st_size > EDIT_MAX)
        return http_fail(error, TARN_ERROR_TOO_LARGE,
                         "the editor takes files of up to %d MB; download this one",
                         EDIT_MAX >> 20);
    g_autofree char *bytes = g_malloc(EDIT_MAX);
    ssize_t count = read(fd, bytes, EDIT_MAX);
    if (count < 0)
        return api_paths_fail(error, "read", path);
    if (!g_utf8_validate_len(bytes, count, NULL))
        return http_fail(
            error, TARN_ERROR_FAILED,
            "that file is not UTF-8 text, and the editor would damage it; download it");
    return json_pack("{ss% so sb}", "text", bytes, (size_t)count, "version",
                     api_paths_version(&status), "writable", access(path, W_OK) == 0);
}

json_t *browse_make_folder(HttpCall *call, GError **error)
{
    g_autofree char *path = api_paths_of(call, "path", error);
    if (!path)
        return NULL;
    gboolean with_parents = json_object_get(call->args, "parents") != NULL;
    if ((with_parents ? g_mkdir_with_parents(path, 0777) : mkdir(path, 0777)) < 0)
        return api_paths_fail(error, "make", path);
    return json_object();
}

json_t *browse_move(HttpCall *call, GError **error)
{
    g_autofree char *from = api_paths_of(call, "path", error);
    if (!from)
        return NULL;
    g_autofree char *to = api_paths_of_file(call, "to", error);
    if (!to)
        return NULL;
    if (walk_move(AT_FDCWD, from, AT_FDCWD, to) == 0)
        return json_object();
    if (errno == EXDEV)
        return http_fail(error, TARN_ERROR_FAILED,
                         "that is another file system; POST /files/operations moves it there");
    if (errno == EEXIST)
        return http_fail(error, TARN_ERROR_CONFLICT, "that name is taken; choose another");
    return api_paths_fail(error, "move", from);
}

json_t *browse_remove(HttpCall *call, GError **error)
{
    g_autofree char *path = api_paths_of(call, "path", error);
    if (!path)
        return NULL;
    g_autofree char *directory = g_path_get_dirname(path);
    g_autofree char *name = g_path_get_basename(path);
    files_autoclose int parent = open(directory, O_PATH | O_DIRECTORY | O_CLOEXEC);
    struct stat status;
    /* Without this check, walk_remove() would empty a folder that it then cannot remove, such as
     * the home directory. */
    if (parent < 0 || lstat(path, &status) < 0 || access(directory, W_OK) < 0)
        return api_paths_fail(error, "remove", path);
    if (g_str_equal(path, g_get_home_dir()) || g_str_equal(path, directory))
        return http_fail(error, TARN_ERROR_DENIED, "the portal does not remove a whole home");
    if (!walk_remove(parent, name, error))
        return NULL;
    return json_object();
}
