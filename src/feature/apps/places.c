#include "feature/apps/places.h"

#include <unistd.h>

static void clear_place(gpointer place)
{
    g_free(((UserPlace *)place)->path);
}

static void add_place(GArray *places, const char *name, const char *path, gboolean has_backups)
{
    if (access(path, R_OK | X_OK) == 0)
        g_array_append_vals(places, &(UserPlace){name, g_strdup(path), has_backups}, 1);
}

GArray *places_list(const Site *site, const Machine *machine)
{
    GArray *places = g_array_new(FALSE, FALSE, sizeof(UserPlace));
    g_array_set_clear_func(places, clear_place);
    gboolean has_areas = machine->platform->has_storage_areas;
    const StorageArea *homes = has_areas ? site_area_of(site, g_get_home_dir()) : NULL;
    add_place(places, "home", g_get_home_dir(), homes && homes->backup);
    for (guint i = 0; has_areas && i < site->areas->len; i++) {
        const StorageArea *area = site->areas->pdata[i];
        g_autofree char *own = g_build_filename(
            area->path, area->holders == HOLDERS_PEOPLE ? g_get_user_name() : NULL, NULL);
        if (!g_str_equal(area->name, "home"))
            add_place(places, area->name, own, area->backup);
    }
    return places;
}
