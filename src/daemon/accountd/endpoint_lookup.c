#include "daemon/accountd/endpoint_lookup.h"

#include "feature/portal/portal.h"
#include "lib/base/reader.h"

#include <string.h>

const json_t *endpoint_lookup(AccountdCall *call, const char *name, EndpointRole role,
                              GError **error)
{
    const char *slash = strchr(name, '/');
    g_autofree char *owner = slash ? g_strndup(name, slash - name) : NULL;
    gboolean sees_all = call->is_administrator && owner && role != ENDPOINT_AS_USER;
    const json_t *rows = store_rows(
        call->store,
        "SELECT *, owner IN (SELECT name FROM people WHERE is_disabled) AS is_owner_disabled"
        " FROM endpoints WHERE name = ?1 AND owner = coalesce(?2, owner) AND"
        " (?4 OR id IN (SELECT endpoint FROM endpoint_users WHERE person = ?3))"
        " ORDER BY owner != ?3, owner",
        TEXT(slash ? slash + 1 : name), TEXT(owner), TEXT(call->caller), NUMBER(sees_all));
    const json_t *row = json_array_get(rows, 0);
    if (g_str_equal(object_text(row, "owner"), call->caller))
        return row;
    const char *shown = text_quotable(name, CALL_NAME_MAX);
    if (!row)
        error_of_kind(
            error, TARN_ERROR_MISSING,
            READER_ENDING("you have no endpoint '%s', and none of that name is shared with you",
                          "; 'tarn serve list' shows them%s", ""),
            shown,
            call->is_administrator && !owner ? ", and OWNER/NAME names somebody else's" : "");
    else if (role == ENDPOINT_AS_OWNER || (role == ENDPOINT_AS_MANAGER && !sees_all))
        error_of_kind(error, TARN_ERROR_DENIED, "only its owner, %s, can do that with %s",
                      object_text(row, "owner"), shown);
    else if (json_array_size(rows) > 1)
        error_fail(error, "several people share an endpoint '%s' with you; name one, as in %s/%s",
                   shown, object_text(row, "owner"), shown);
    else
        return row;
    return NULL;
}

char *endpoint_lookup_path(const json_t *row)
{
    return g_strjoin("/", "/serve", object_text(row, "owner"), object_text(row, "name"), NULL);
}

char *endpoint_lookup_url(const AccountdCall *call, const json_t *row)
{
    g_autofree char *portal = portal_url(call->site, call->instance->machine);
    g_autofree char *path = endpoint_lookup_path(row);
    return g_strconcat(portal, path, NULL);
}

json_t *endpoint_lookup_shares(AccountdCall *call, gint64 id)
{
    return store_row(call->store,
                     "SELECT json_group_array(person) FILTER (WHERE person NOTNULL) AS json_users,"
                     " json_group_array(project) FILTER (WHERE project NOTNULL) AS json_projects"
                     " FROM (SELECT * FROM endpoint_shares WHERE endpoint = ?"
                     " ORDER BY person, project)",
                     NUMBER(id));
}
