#include "storage/estate.h"

#include "host/mounts.h"

#include <string.h>
#include <unistd.h>

static void holding_free(gpointer data)
{
    Holding *holding = data;
    g_free(holding->key);
    g_free(holding->path);
    g_free(holding);
}

gboolean holding_is_personal(const Holding *holding)
{
    return holding->area->holders == HOLDERS_PEOPLE;
}

static guint64 limit_of(const json_t *own, const char *key, guint64 usual)
{
    return json_object_get(own, key) ? (guint64)object_number(own, key) : usual;
}

static Holding *holding_new(const json_t *census, const StorageArea *area, const char *name,
                            const json_t *holder)
{
    Holding *holding = g_new(Holding, 1);
    *holding = (Holding){.area = area, .name = name, .holder = holder};
    holding->key = g_build_filename(area->name, census_first_name(holder, name), NULL);
    holding->path = g_build_filename(area->path, name, NULL);
    /* A course's directory is its leader's, and another project's is root's. */
    holding->uid = object_number(area->holders == HOLDERS_COURSES
                                     ? census_person(census, object_text(holder, "leader"))
                                     : holder,
                                 "uid");
    holding->gid = object_number(holder, "gid");
    const json_t *own = json_object_get(json_object_get(census, "quotas"), holding->key);
    holding->bytes = limit_of(own, "bytes", area->quota);
    holding->files = limit_of(own, "files", area->files);
    return holding;
}

GPtrArray *estate_holdings(const Estate *estate, const StorageArea *area, const char *user)
{
    GPtrArray *holdings = g_ptr_array_new_with_free_func(holding_free);
    if (!area->holders || mounts_state(area, estate->target) != AREA_READY)
        return holdings;
    const json_t *census = estate->census;
    const json_t *person = user ? census_person(census, user) : NULL;
    gboolean is_personal = area->holders == HOLDERS_PEOPLE;
    json_t *holders = is_personal ? census_people(census) : census_projects(census);
    const char *name = NULL;
    json_t *holder = NULL;
    json_object_foreach (holders, name, holder)
        if (is_personal ? !user || holder == person
                        : object_flag(holder, "course") == (area->holders == HOLDERS_COURSES) &&
                              (!user || object_lists(person, "projects", name)))
            g_ptr_array_add(holdings, holding_new(census, area, name, holder));
    return holdings;
}

json_t *estate_load(const Target *target, const char *place, const char *name, GError **error)
{
    g_autofree char *path = g_strdup_printf("%s/%s/%s.json", target->root, place, name);
    return access(path, F_OK) == 0 ? files_load_json(path, ESTATE_FORMAT, error) : json_object();
}

static gboolean make_places(const Target *target, GError **error)
{
    g_autofree char *public = target_path(target, ESTATE_PUBLIC);
    g_autofree char *private = target_path(target, ESTATE_PRIVATE);
    return files_make_dir(public, 0755, NULL, error) && files_make_dir(private, 0700, NULL, error);
}

gboolean estate_save(const Target *target, const char *place, const char *name, json_t *record,
                     GError **error)
{
    g_autofree char *path = g_strdup_printf("%s/%s/%s.json", target->root, place, name);
    return make_places(target, error) && files_save_json(path, ESTATE_FORMAT, record, error);
}

int estate_lock(const Target *target, const char *name, guint timeout, GError **error)
{
    g_autofree char *path = g_build_filename(target->root, ESTATE_PRIVATE, "locks", name, NULL);
    return make_places(target, error) && files_make_dir(path, 0700, NULL, error)
               ? files_lock(path, timeout, error)
               : -1;
}
