#include "feature/storage/storage_notices.h"

#include "feature/storage/disk_usage.h"
#include "lib/base/clock.h"
#include "lib/base/datetime.h"
#include "lib/base/size.h"
#include "lib/base/text.h"
#include "lib/base/words.h"
#include "lib/host/mounts.h"
#include "lib/render/storage_paths.h"
#include "lib/rpc/client.h"

#include <string.h>
#include <unistd.h>

#define RELIEVED_PERCENT 85
#define LISTED_MAX 200

static void add_to(json_t *lines, const char *user, const char *line)
{
    json_object_set_new(lines, user, json_sprintf("%s%s\n", object_text(lines, user), line));
}

void storage_notices_add_line(json_t *lines, const StorageContext *storage, const char *name,
                              gboolean is_project, const char *line)
{
    if (!is_project) {
        add_to(lines, name, line);
        return;
    }
    const GPtrArray *people = user_directory_people(storage->user_directory);
    for (guint i = 0; i < people->len; i++) {
        const Person *person = people->pdata[i];
        if (words_contain(person->projects, name))
            add_to(lines, person->name, line);
    }
}

/* The notices are not stored in the users' own homes, which may be full. */
void storage_notices_post(const StorageContext *storage, const char *kind, json_t *lines)
{
    const StorageArea *home = site_find_area(storage->site, "home");
    g_autofree char *directory = g_build_filename(home->path, RENDER_NOTICES, NULL);
    g_autofree char *suffix = g_strconcat(".", kind, NULL);
    if (mounts_state(home, storage->machine) != AREA_READY)
        return;
    if (json_object_size(lines) && !files_make_dir(directory, 0711, NULL, NULL))
        return;
    g_autoptr(GPtrArray) names = files_list(directory);
    for (const char *const *name = words_of(names); *name; name++) {
        g_autofree char *path = g_build_filename(directory, *name, NULL);
        if (g_str_has_suffix(*name, suffix) &&
            !json_object_getn(lines, *name, strlen(*name) - strlen(suffix)))
            unlink(path);
    }
    const char *user = NULL;
    json_t *text = NULL;
    json_object_foreach (lines, user, text) {
        g_autofree char *path = g_strconcat(directory, "/", user, suffix, NULL);
        files_update(path, json_string_value(text), 0644, NULL, NULL);
    }
    rmdir(directory);
}

static json_t *without_command(const char *line)
{
    const char *const *endings = WORDS(STORAGE_NOTICES_SEE_QUOTA, STORAGE_NOTICES_SEE_PURGE,
                                       STORAGE_NOTICES_SEE_JOBS, STORAGE_NOTICES_SEE_WHY);
    for (; *endings; endings++) {
        if (!g_str_has_suffix(line, *endings))
            continue;
        g_autofree char *text =
            g_strdup_printf("%.*s.", (int)(strlen(line) - strlen(*endings)), line);
        return object_from_bytes(text);
    }
    return object_from_bytes(line);
}

json_t *storage_notices_read(const Site *site, const char *user)
{
    json_t *notices = json_array();
    for (const char *const *kind = WORDS("quota", "purge", "jobs", "stranded"); *kind; kind++) {
        g_autofree char *path = g_strconcat(site_find_area(site, "home")->path,
                                            "/" RENDER_NOTICES "/", user, ".", *kind, NULL);
        g_autofree char *text = files_peek(path);
        g_autoptr(GPtrArray) lines = words_split(text, "\n");
        for (const char *const *line = words_of(lines); *line; line++)
            json_array_append_new(
                notices, json_pack("{ss so}", "kind", *kind, "text", without_command(*line)));
    }
    return notices;
}

static char *describe_usage(const json_t *row)
{
    gint64 files = object_number(row, "files");
    gint64 most = object_number(row, "file_limit");
    g_autofree char *used = size_round(object_number(row, "bytes"));
    g_autofree char *limit = size_round(object_number(row, "byte_limit"));
    if (most && (gint64)(100.0 * (double)files / (double)most) == object_number(row, "percent"))
        return g_strdup_printf("%" G_GINT64_FORMAT " of %" G_GINT64_FORMAT " files", files, most);
    return g_strdup_printf("%s of %s", used, limit);
}

gboolean storage_notices_of_usage(const Instance *instance, const StorageContext *storage,
                                  const json_t *rows, GError **error)
{
    g_autoptr(json_t) lines = json_object();
    json_t *near = json_array();
    for (size_t i = 0; i < json_array_size(rows); i++) {
        const json_t *row = json_array_get(rows, i);
        int percent = (int)MIN(object_number(row, "percent"), G_MAXINT);
        if (percent < RELIEVED_PERCENT)
            continue;
        g_autofree char *figures = describe_usage(row);
        g_autofree char *line =
            g_strdup_printf("%s is at %d%% of its quota" STORAGE_NOTICES_SEE_QUOTA,
                            object_text(row, "path"), percent);
        json_t *entry = json_copy((json_t *)row);
        json_object_set_new(entry, "figures", json_string(figures));
        json_object_set_new(entry, "tells", json_boolean(percent >= DISK_USAGE_WARNING_PERCENT));
        json_array_append_new(near, entry);
        if (percent >= DISK_USAGE_WARNING_PERCENT)
            storage_notices_add_line(lines, storage, object_text(row, "name"),
                                     object_flag(row, "project"), line);
    }
    storage_notices_post(storage, "quota", lines);
    g_autoptr(json_t) reply =
        rpc_accountd(instance, "quota warn", json_pack("{so}", "rows", near), error);
    return reply != NULL;
}

char *storage_notices_list_units(const OwnedDir *owned_dir, const json_t *units)
{
    size_t count = json_array_size(units);
    GString *list = g_string_new(NULL);
    for (size_t i = 0; i < MIN(count, LISTED_MAX); i++) {
        const json_t *unit = json_array_get(units, i);
        g_autofree char *path =
            storage_context_path_of_key(owned_dir->path, object_text(unit, "key"));
        g_autofree char *shown = text_show(path);
        g_autofree char *size = size_round(object_number(unit, "bytes"));
        g_string_append_printf(list, "  %9s  %s\n", size, shown);
    }
    if (count > LISTED_MAX)
        g_string_append_printf(list, "  and %zu more\n", count - LISTED_MAX);
    return g_string_free(list, FALSE);
}

gboolean storage_notices_of_trash(const Instance *instance, const OwnedDir *owned_dir,
                                  const json_t *units, GError **error)
{
    g_autofree char *list = storage_notices_list_units(owned_dir, units);
    g_autofree char *day = datetime_format(clock_now() + (gint64)owned_dir->area->purge_grace);
    g_autoptr(json_t) reply =
        rpc_accountd(instance, "purge tell",
                     json_pack("{ss sb ss ss ss sb}", "name", owned_dir->name, "project",
                               !owned_dir_belongs_to_user(owned_dir), "path", owned_dir->path,
                               "list", list, "day", day, "moved", TRUE),
                     error);
    return reply != NULL;
}
