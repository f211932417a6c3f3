/* These verbs keep the list of model endpoints and their states. An owner's supervisor submits the
 * jobs; see daemon/session/endpoint_supervisor.h. */
#include "daemon/accountd/endpoint_lookup.h"
#include "daemon/accountd/mail_compose.h"
#include "daemon/accountd/secrets.h"
#include "daemon/accountd/verbs.h"
#include "feature/endpoints/endpoint_names.h"
#include "feature/endpoints/endpoint_state.h"
#include "lib/base/listening_sockets.h"
#include "lib/base/reader.h"

#define ENDPOINTS_OF_ONE_PERSON 50
#define KEY_LENGTH 52
#define MAIL_AFTER_FAILURES 5
#define IS_FINAL "state IN ('failed', 'stopped')"

static EndpointState state_of(const json_t *row)
{
    return endpoint_state_named(object_text(row, "state"));
}

/* Without its supervisor, an endpoint's stored state is only the last one that was known. */
static void correct_state(json_t *shown, gboolean is_owner_disabled, gboolean has_portal)
{
    if (is_owner_disabled)
        json_object_update_new(shown, json_pack("{ss ss}", "state", "stopped", "reason",
                                                "Its owner's account is disabled."));
    else if (!has_portal && !endpoint_state_is_final(state_of(shown)))
        json_object_update_new(shown, json_pack("{ss ss}", "state", "unknown", "reason",
                                                "The portal is not running."));
}

static json_t *describe(AccountdCall *call, const json_t *row, gboolean has_portal)
{
    json_t *shown = json_object();
    for (const char *const *key = WORDS("name", "owner", "state", "reason", "job", "host",
                                        "idle_seconds", "failures", "retry_at");
         *key; key++)
        json_object_set(shown, *key, json_object_get(row, *key));
    g_autofree char *url = endpoint_lookup_url(call, row);
    gboolean is_own = g_str_equal(object_text(row, "owner"), call->caller);
    json_object_update_new(shown, json_pack("{ss ss s[] s[]}", "url", url, "detail",
                                            is_own ? object_text(row, "detail") : "", "users",
                                            "projects"));
    if (is_own || call->is_administrator)
        json_object_update(shown, endpoint_lookup_shares(call, object_number(row, "id")));
    correct_state(shown, object_flag(row, "owner_disabled"), has_portal);
    return shown;
}

static gboolean is_portal_running(const AccountdCall *call)
{
    guint port = call->instance->machine->portal_port;
    return port && listening_on_tcp(port);
}

typedef struct {
    gboolean all;
} ListArgs;

const RpcField serve_list_fields[] = {RPC_OPTIONAL(ListArgs, all), RPC_END(ListArgs)};

gboolean endpoints_list(AccountdCall *call, GError **error)
{
    const ListArgs *args = call->args;
    if (args->all && !call->is_administrator)
        return error_of_kind(error, TARN_ERROR_DENIED,
                             "only an administrator sees everybody's endpoints");
    const json_t *rows = store_rows(
        call->store,
        "SELECT endpoints.*, is_disabled AS is_owner_disabled FROM endpoints"
        " JOIN people ON people.name = owner"
        " WHERE ?2 OR id IN (SELECT endpoint FROM endpoint_users WHERE person = ?1)"
        " ORDER BY owner != ?1, owner, endpoints.name",
        TEXT(call->caller), NUMBER(args->all || (call->is_administrator && !call->caller_row)));
    gboolean has_portal = json_array_size(rows) && is_portal_running(call);
    call->result = json_array();
    for (size_t i = 0; i < json_array_size(rows); i++)
        json_array_append_new(call->result, describe(call, json_array_get(rows, i), has_portal));
    return TRUE;
}

/* Returns the caller's endpoints, with what their supervisor needs. */
gboolean endpoints_list_own(AccountdCall *call, G_GNUC_UNUSED GError **error)
{
    return call_set_result(
        call, store_rows(call->store,
                         "SELECT id, name, definition, idle_seconds, job_name, state, reason,"
                         " detail, job, host, failures, retry_at, (SELECT json_group_array(DISTINCT"
                         " person) FROM endpoint_users WHERE endpoint = id) AS json_users"
                         " FROM endpoints WHERE owner = ?",
                         TEXT(call->caller)));
}

/* Returns the people who need a supervisor. */
gboolean endpoints_list_owners(AccountdCall *call, G_GNUC_UNUSED GError **error)
{
    return call_set_result(call, store_rows(call->store,
                                            "SELECT DISTINCT owner FROM endpoints JOIN people ON"
                                            " people.name = owner WHERE NOT is_disabled AND"
                                            " NOT " IS_FINAL));
}

typedef struct {
    const char *name;
} NameArgs;

const RpcField serve_name_fields[] = {RPC_REQUIRED(NameArgs, name), RPC_END(NameArgs)};

gboolean endpoints_show(AccountdCall *call, GError **error)
{
    const NameArgs *args = call->args;
    const json_t *row = endpoint_lookup(call, args->name, ENDPOINT_AS_VIEWER, error);
    if (row)
        call->result = describe(call, row, is_portal_running(call));
    return row != NULL;
}

gboolean endpoints_find_own(AccountdCall *call, GError **error)
{
    const NameArgs *args = call->args;
    const json_t *row = endpoint_lookup(call, args->name, ENDPOINT_AS_OWNER, error);
    if (!row)
        return FALSE;
    return call_set_result(
        call, store_row(call->store,
                        "SELECT name, definition, idle_seconds, job FROM endpoints WHERE id = ?",
                        NUMBER(object_number(row, "id"))));
}

static gboolean check_start(AccountdCall *call, const char *name, GError **error)
{
    if (!endpoint_check_name(name, error))
        return FALSE;
    /* A personal cluster's owner gets a row with their first change. */
    if (!call->caller_row && call->instance->machine->platform->has_other_users)
        return error_fail(error, "%s is no user of the cluster; start an endpoint as one",
                          call->caller);
    if (!is_portal_running(call))
        return error_fail(error, "an endpoint's address is on the portal, and that is not running; "
                                 "'tarn status' says why");
    const json_t *row =
        store_row(call->store, "SELECT * FROM endpoints WHERE owner = ? AND name = ?",
                  TEXT(call->caller), TEXT(name));
    if (row && endpoint_state_has_job(state_of(row)))
        return error_of_kind(
            error, TARN_ERROR_CONFLICT,
            READER_ENDING(
                "the endpoint %1$s is already %2$s; to change it, ",
                "run 'tarn serve stop %1$s' first, which keeps its address and its tokens",
                "stop it first, which keeps its address and its tokens"),
            name, state_of(row) == ENDPOINT_STOPPING ? "stopping" : "started");
    const json_t *all =
        store_rows(call->store, "SELECT 1 FROM endpoints WHERE owner = ?", TEXT(call->caller));
    if (!row && json_array_size(all) >= ENDPOINTS_OF_ONE_PERSON)
        return error_fail(error,
                          READER_ENDING("a person can have %d endpoints; ",
                                        "'tarn serve remove' makes room",
                                        "remove one to make room"),
                          ENDPOINTS_OF_ONE_PERSON);
    return TRUE;
}

/* The command asks this before it submits the first job. */
gboolean endpoints_may_start(AccountdCall *call, GError **error)
{
    return check_start(call, ((const NameArgs *)call->args)->name, error);
}

typedef struct {
    const char *name;
    const char *definition;
    const char *job_name;
    gint64 job;
    gint64 idle_seconds;
} StartArgs;

const RpcField serve_start_fields[] = {
    RPC_REQUIRED(StartArgs, name),         RPC_REQUIRED(StartArgs, definition),
    RPC_REQUIRED(StartArgs, job_name),     RPC_REQUIRED(StartArgs, job),
    RPC_REQUIRED(StartArgs, idle_seconds), RPC_END(StartArgs)};

gboolean endpoints_start(AccountdCall *call, GError **error)
{
    const StartArgs *args = call->args;
    if (!check_start(call, args->name, error))
        return FALSE;
    if (!call_check_line("job's name", args->job_name, error))
        return FALSE;
    if (!g_uuid_string_is_valid(args->definition))
        return error_of_kind(error, TARN_ERROR_INVALID, "the definition must be a UUID");
    g_autofree char *key = secrets_make(KEY_LENGTH);
    const json_t *row = store_row(
        call->store,
        "INSERT INTO endpoints (owner, name, key, definition, idle_seconds, job_name, job, state)"
        " VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, 'waiting') ON CONFLICT DO UPDATE SET definition = ?4,"
        " idle_seconds = ?5, job_name = ?6, job = ?7, state = 'waiting', reason = '', detail = '',"
        " host = '', failures = 0, retry_at = 0 RETURNING *",
        TEXT(call->caller), TEXT(args->name), TEXT(key), TEXT(args->definition),
        NUMBER(args->idle_seconds), TEXT(args->job_name), NUMBER(args->job));
    call_audit(call, "started the endpoint %s", args->name);
    call->result = describe(call, row, TRUE);
    call->tells_portal = TRUE;
    return TRUE;
}

gboolean endpoints_stop(AccountdCall *call, GError **error)
{
    const NameArgs *args = call->args;
    const json_t *row = endpoint_lookup(call, args->name, ENDPOINT_AS_MANAGER, error);
    if (!row)
        return FALSE;
    gboolean is_own = g_str_equal(object_text(row, "owner"), call->caller);
    g_autofree char *reason =
        is_own ? g_strdup("") : g_strdup_printf("The administrator %s stopped it.", call->caller);
    call_audit(call, "stopped the endpoint %s/%s", object_text(row, "owner"),
               object_text(row, "name"));
    call->tells_portal = TRUE;
    /* A disabled owner has no supervisor, and their jobs were cancelled. */
    return call_set_result(
        call, store_row(call->store,
                        "UPDATE endpoints SET reason = ?, detail = '', retry_at = 0, state ="
                        " iif(? AND owner IN (SELECT name FROM people WHERE NOT is_disabled),"
                        " 'stopping', 'stopped') WHERE id = ?"
                        " RETURNING name, owner, state, job, job_name, definition",
                        TEXT(reason), NUMBER(endpoint_state_has_job(state_of(row))),
                        NUMBER(object_number(row, "id"))));
}

gboolean endpoints_remove(AccountdCall *call, GError **error)
{
    const NameArgs *args = call->args;
    const json_t *row = endpoint_lookup(call, args->name, ENDPOINT_AS_MANAGER, error);
    if (!row)
        return FALSE;
    if (!endpoint_state_is_final(state_of(row)))
        return error_of_kind(error, TARN_ERROR_CONFLICT, "the endpoint has not stopped yet");
    store_run(call->store, "DELETE FROM endpoints WHERE id = ?", NUMBER(object_number(row, "id")));
    call_audit(call, "removed the endpoint %s/%s", object_text(row, "owner"),
               object_text(row, "name"));
    call->tells_portal = TRUE;
    return TRUE;
}

typedef struct {
    const char *definition;
    const char *state;
    const char *reason;
    const char *detail;
    const char *host;
    gint64 job;
    gint64 failures;
    gint64 retry_at;
} ReportArgs;

const RpcField serve_report_fields[] = {RPC_REQUIRED(ReportArgs, definition),
                                        RPC_REQUIRED(ReportArgs, state),
                                        RPC_OPTIONAL(ReportArgs, reason),
                                        RPC_OPTIONAL(ReportArgs, detail),
                                        RPC_OPTIONAL(ReportArgs, host),
                                        RPC_REQUIRED(ReportArgs, job),
                                        RPC_OPTIONAL(ReportArgs, failures),
                                        RPC_OPTIONAL(ReportArgs, retry_at),
                                        RPC_END(ReportArgs)};

static void mail_owner(AccountdCall *call, const json_t *row, const ReportArgs *args)
{
    g_autofree char *reason = g_strjoin("\n", args->reason, args->detail, NULL);
    mail_compose_write(call, object_text(call->caller_row, "email"), "endpoint-failing",
                       WORDS("NAME", object_text(row, "name"), "REASON", reason, "COUNT",
                             G_STRINGIFY(MAIL_AFTER_FAILURES), "MOST",
                             G_STRINGIFY(ENDPOINT_FAILURES_MAX)));
}

/* A report can cross a stop or a new start, and is then dropped. */
gboolean endpoints_report(AccountdCall *call, GError **error)
{
    const ReportArgs *args = call->args;
    EndpointState state = endpoint_state_named(args->state);
    if (state == ENDPOINT_STATES || !text_is_prose(args->detail, CALL_TEXT_MAX))
        return error_of_kind(error, TARN_ERROR_INVALID, "that is no state of an endpoint");
    if (!call_check_line("reason", args->reason, error) ||
        !call_check_line("host", args->host, error))
        return FALSE;
    const json_t *row = store_row(
        call->store, "SELECT * FROM endpoints WHERE owner = ? AND definition = ? AND NOT " IS_FINAL,
        TEXT(call->caller), TEXT(args->definition));
    gboolean is_stopping = state_of(row) == ENDPOINT_STOPPING;
    if (!row || is_stopping != (state == ENDPOINT_STOPPED))
        return TRUE;
    store_run(call->store,
              "UPDATE endpoints SET state = ?, reason = ?, detail = ?, host = ?, job = ?,"
              " failures = ?, retry_at = ? WHERE id = ?",
              TEXT(args->state), TEXT(is_stopping ? object_text(row, "reason") : args->reason),
              TEXT(args->detail), TEXT(args->host), NUMBER(args->job), NUMBER(args->failures),
              NUMBER(args->retry_at), NUMBER(object_number(row, "id")));
    if (args->failures >= MAIL_AFTER_FAILURES &&
        object_number(row, "failures") < MAIL_AFTER_FAILURES)
        mail_owner(call, row, args);
    call->tells_portal = endpoint_state_is_final(state);
    return TRUE;
}
