#include "daemon/accountd/lookup.h"

#include "daemon/accountd/enrol.h"
#include "lib/base/reader.h"

const json_t *lookup_person(AccountdCall *call, const char *name, GError **error)
{
    const json_t *person = store_row(
        call->store, "SELECT * FROM people WHERE name IN (?1, lower(?1)) ORDER BY name != ?1",
        TEXT(name));
    if (!person && call->site->existing_accounts)
        person = enrol_existing(call, name);
    if (!person)
        error_fail(error, "there is no user '%s'; %s", text_quotable(name, CALL_NAME_MAX),
                   call->site->existing_accounts
                       ? READER_TEXT("'getent passwd' on the head must know them",
                                     "the head must know their account")
                       : READER_TEXT("'tarn user list' shows who there is", "check the spelling"));
    return person;
}

const json_t *lookup_permitted_person(AccountdCall *call, const char *name, GError **error)
{
    if (!*name && !call->caller_row) {
        error_fail(error, "%s is no user of the cluster; name one", call->caller);
        return NULL;
    }
    if (!*name || g_str_equal(name, call->caller))
        return lookup_person(call, call->caller, error);
    if (!call->is_administrator) {
        error_of_kind(error, TARN_ERROR_DENIED,
                      "only an administrator can do that for somebody else");
        return NULL;
    }
    return lookup_person(call, name, error);
}

const json_t *lookup_project(AccountdCall *call, const char *name, GError **error)
{
    const json_t *project =
        store_row(call->store, "SELECT * FROM projects WHERE name = lower(?)", TEXT(name));
    if (project)
        return project;
    const json_t *renamed = lookup_renamed_project(call, name);
    if (renamed)
        error_fail(error, "the project %s is now called %s", name, object_text(renamed, "name"));
    else
        error_fail(error,
                   READER_ENDING(
                       "there is no project '%s'",
                       "; 'tarn project list' shows them, and 'tarn project create' makes one", ""),
                   text_quotable(name, CALL_NAME_MAX));
    return NULL;
}

const json_t *lookup_led_project(AccountdCall *call, const char *name, GError **error)
{
    const json_t *project = lookup_project(call, name, error);
    if (!project || lookup_caller_leads(call, object_text(project, "name")))
        return project;
    error_of_kind(error, TARN_ERROR_DENIED, "only a leader of %s, or an administrator, can do that",
                  object_text(project, "name"));
    return NULL;
}

gboolean lookup_caller_leads(AccountdCall *call, const char *project)
{
    return call->is_administrator ||
           store_row(call->store,
                     "SELECT 1 FROM memberships WHERE project = ? AND person = ? AND is_leader",
                     TEXT(project), TEXT(call->caller));
}

gboolean lookup_check_open(const json_t *project, GError **error)
{
    const char *state = object_text(project, "state");
    if (g_str_equal(state, "closed"))
        return error_fail(error,
                          READER_ENDING("the project %1$s is closed; ",
                                        "'tarn project reopen %1$s' opens it",
                                        "an administrator can reopen it on its page"),
                          object_text(project, "name"));
    if (g_str_equal(state, "open"))
        return TRUE;
    return error_fail(error, "the project %s %s", object_text(project, "name"),
                      g_str_equal(state, "ended")
                          ? READER_ENDING("has ended; ",
                                          "'tarn project set --ends' gives it more time",
                                          "an administrator can give it more time on its page")
                          : "is no longer in the site file");
}

const json_t *lookup_renamed_project(AccountdCall *call, const char *name)
{
    return store_row(call->store,
                     "SELECT * FROM projects WHERE name IN (lower(?1),"
                     " (SELECT project FROM former_names WHERE name = lower(?1)))",
                     TEXT(name));
}
