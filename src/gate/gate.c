#include "gate/gate.h"

#include "base/run.h"
#include "base/text.h"
#include "cluster/link.h"
#include "gate/enrol.h"
#include "gate/project_rename.h"

const char *gate_arg(const Gate *gate, const char *key)
{
    return object_text(gate->args, key);
}

gboolean gate_has(const Gate *gate, const char *key)
{
    return json_object_get(gate->args, key) != NULL;
}

gboolean gate_give(Gate *gate, json_t *value)
{
    gate->result = json_incref(value);
    return TRUE;
}

void gate_audit(Gate *gate, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    g_autofree char *detail = g_strdup_vprintf(format, args);
    va_end(args);
    store_run(gate->store, "INSERT INTO audit (at, actor, action, detail) VALUES (?, ?, ?, ?)",
              NUMBER(gate->now), TEXT(gate->caller), TEXT(gate->verb), TEXT(detail));
}

gboolean gate_attempt(Gate *gate, const char *what, const char *who, guint most, GError **error)
{
    g_autofree char *key = g_strjoin(" ", what, who, NULL);
    const json_t *recent = store_row(
        gate->store,
        "SELECT count(*) AS count, min(at) AS first FROM attempts WHERE what = ? AND at > ?",
        TEXT(key), NUMBER(gate->now - GATE_HOUR));
    if (object_number(recent, "count") >= most)
        return error_of_kind(
            error, TARN_ERROR_TOO_OFTEN, "too many %s in the last hour; try again in %d min", what,
            (int)(object_number(recent, "first") + GATE_HOUR - gate->now) / 60 + 1);
    words_add(gate->attempts, "%s", key);
    return TRUE;
}

void gate_forgive(Gate *gate)
{
    g_ptr_array_set_size(gate->attempts, 0);
}

const json_t *gate_person(Gate *gate, const char *name, GError **error)
{
    const json_t *person = store_row(
        gate->store, "SELECT * FROM people WHERE name IN (?1, lower(?1)) ORDER BY name != ?1",
        TEXT(name));
    if (!person && gate->site->existing_accounts)
        person = enrol_existing(gate, name);
    if (!person)
        error_fail(error, "there is no user '%s'; %s", text_quotable(name, GATE_NAME_MAX),
                   gate->site->existing_accounts ? "'getent passwd' on the head must know them"
                                                 : "'tarn user list' shows who there is");
    return person;
}

const json_t *gate_person_in_reach(Gate *gate, const char *name, GError **error)
{
    if (!*name && !gate->own) {
        error_fail(error, "%s is no user of the cluster; name one", gate->caller);
        return NULL;
    }
    if (!*name || g_str_equal(name, gate->caller))
        return gate_person(gate, gate->caller, error);
    if (!gate->is_administrator)
        error_of_kind(error, TARN_ERROR_DENIED,
                      "only an administrator can do that for somebody else");
    return gate->is_administrator ? gate_person(gate, name, error) : NULL;
}

const json_t *gate_project(Gate *gate, const char *name, GError **error)
{
    const json_t *project =
        store_row(gate->store, "SELECT * FROM projects WHERE name = lower(?)", TEXT(name));
    const json_t *renamed = project ? NULL : project_rename_find(gate, name);
    if (renamed)
        error_fail(error, "the project %s is now called %s", name, object_text(renamed, "name"));
    else if (!project)
        error_fail(error,
                   "there is no project '%s'; 'tarn project list' shows them, and 'tarn project "
                   "create' makes one",
                   text_quotable(name, GATE_NAME_MAX));
    return project;
}

gboolean gate_leads(Gate *gate, const char *project)
{
    return gate->is_administrator ||
           store_row(gate->store,
                     "SELECT 1 FROM memberships WHERE project = ? AND person = ? AND is_leader",
                     TEXT(project), TEXT(gate->caller));
}

const json_t *gate_led_project(Gate *gate, GError **error)
{
    const json_t *project = gate_project(gate, gate_arg(gate, "project"), error);
    if (!project || gate_leads(gate, object_text(project, "name")))
        return project;
    error_of_kind(error, TARN_ERROR_DENIED, "only a leader of %s, or an administrator, can do that",
                  object_text(project, "name"));
    return NULL;
}

gboolean gate_check_open(const json_t *project, GError **error)
{
    const char *state = object_text(project, "state");
    if (g_str_equal(state, "closed"))
        return error_fail(error, "the project %1$s is closed; 'tarn project reopen %1$s' opens it",
                          object_text(project, "name"));
    return g_str_equal(state, "open") ||
           error_fail(error, "the project %s %s", object_text(project, "name"),
                      g_str_equal(state, "ended")
                          ? "has ended; 'tarn project set --ends' gives it more time"
                          : "is no longer in the site file");
}

char *gate_email(const Gate *gate, const char *key, GError **error)
{
    g_autofree char *email = g_strstrip(g_ascii_strdown(gate_arg(gate, key), -1));
    if (text_is_email(email))
        return g_steal_pointer(&email);
    error_fail(error, "'%s' is not one email address; write it like ada@example.org",
               text_quotable(gate_arg(gate, key), GATE_NAME_MAX));
    return NULL;
}

gboolean gate_check_line(const Gate *gate, const char *key, GError **error)
{
    return text_is_line(gate_arg(gate, key), GATE_NAME_MAX) ||
           error_fail(error,
                      "the %s must be one line of up to %d characters, without control characters",
                      key, GATE_NAME_MAX);
}

json_t *gate_ask_steward(const Gate *gate, const char *verb, json_t *args, GError **error)
{
    g_autofree char *socket = target_path(gate->instance->target, TARGET_STEWARD_SOCKET);
    g_autofree char *input = link_encode(verb, args);
    g_autofree char *printed = NULL;
    Run run = {.argv = WORDS("s6-sudo", "-e", socket, "gate", "gate", "local"),
               .input = input,
               .timeout = LINK_SLOW};
    if (!run_to_end(&run, &printed, error))
        return NULL;
    g_autoptr(json_t) reply = json_loads(printed, 0, NULL);
    if (reply && !json_object_get(reply, "error"))
        return g_steal_pointer(&reply);
    error_fail(error, "%s", reply ? object_text(reply, "error") : "the steward gave no answer");
    return NULL;
}
