#include "storage/workers.h"

#include "base/error.h"

struct Workers {
    const json_t *census;
    json_t *members;   /* an array of names for each project */
    GHashTable *names; /* by uid */
};

Workers *workers_new(const json_t *census)
{
    Workers *workers = g_new(Workers, 1);
    *workers = (Workers){census, json_object(), g_hash_table_new(NULL, NULL)};
    const char *name = NULL;
    json_t *person = NULL;
    json_object_foreach (census_people(census), name, person) {
        g_hash_table_insert(workers->names, GUINT_TO_POINTER(object_number(person, "uid")),
                            (gpointer)name);
        const json_t *projects = json_object_get(person, "projects");
        for (size_t i = 0; i < json_array_size(projects); i++)
            object_append(workers->members, json_string_value(json_array_get(projects, i)),
                          json_string(name));
    }
    return workers;
}

void workers_free(Workers *workers)
{
    json_decref(workers->members);
    g_hash_table_unref(workers->names);
    g_free(workers);
}

json_t *workers_sharing(const Workers *workers, const Holding *holding)
{
    if (holding_is_personal(holding))
        return json_pack("[s]", holding->name);
    json_t *members = json_object_get(workers->members, holding->name);
    return members ? json_incref(members) : json_array();
}

const char *workers_choose(const Workers *workers, const Holding *holding)
{
    if (holding_is_personal(holding))
        return holding->name;
    const char *leader = object_text(holding->holder, "leader");
    if (census_person(workers->census, leader))
        return leader;
    return json_string_value(json_array_get(json_object_get(workers->members, holding->name), 0));
}

const char *workers_name_of(const Workers *workers, uid_t uid)
{
    return g_hash_table_lookup(workers->names, GUINT_TO_POINTER(uid));
}

/* To find a managed user's groups, the system reads the memberships of all users. The census has
 * them at hand. Other accounts have groups that only the system knows. */
json_t *workers_call(const Workers *workers, const char *name, PrivilegeWork *work, gpointer data,
                     guint timeout, GError **error)
{
    const json_t *person = census_person(workers->census, name);
    uid_t uid = object_number(person, "uid");
    if (!uid) {
        error_fail(error, "%s is no user of the cluster", name);
        return NULL;
    }
    if (!census_is_kind(person, "managed"))
        return privilege_call(uid, work, data, timeout, error);
    const json_t *projects = json_object_get(person, "projects");
    g_autofree gid_t *groups = g_new(gid_t, json_array_size(projects) + 1);
    PrivilegeUser user = {uid, groups, 1};
    groups[0] = object_number(person, "gid");
    for (size_t i = 0; i < json_array_size(projects); i++) {
        const char *project = json_string_value(json_array_get(projects, i));
        gid_t gid = object_number(census_project(workers->census, project), "gid");
        if (gid)
            groups[user.group_count++] = gid;
    }
    return privilege_call_as(&user, work, data, timeout, error);
}
