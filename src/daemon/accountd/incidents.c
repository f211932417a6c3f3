/* Keeps the incident notices on the status page. Anyone may read them, so they name no author. */
#include "daemon/accountd/verbs.h"
#include "lib/base/reader.h"

#define INCIDENT_TEXT_MAX 4000
#define SELECT_INCIDENTS                                                                           \
    "SELECT id, title, text, " CALL_ISO("began") " AS began, " CALL_ISO(                           \
        "updated") " AS updated, " CALL_ISO("ended") " AS ended FROM incidents "

typedef struct {
    const char *title;
    const char *text;
} IncidentNewArgs;

const RpcField incident_new_fields[] = {RPC_OPTIONAL(IncidentNewArgs, title),
                                        RPC_OPTIONAL(IncidentNewArgs, text),
                                        RPC_END(IncidentNewArgs)};

typedef struct {
    const char *id;
    const char *text;
} IncidentChangeArgs;

const RpcField incident_change_fields[] = {RPC_REQUIRED(IncidentChangeArgs, id),
                                           RPC_OPTIONAL(IncidentChangeArgs, text),
                                           RPC_END(IncidentChangeArgs)};

gboolean incidents_list(AccountdCall *call, G_GNUC_UNUSED GError **error)
{
    return call_set_result(
        call, store_rows(call->store,
                         SELECT_INCIDENTS
                         "WHERE coalesce(ended > ?, 1) ORDER BY ended NOTNULL, id DESC LIMIT 200",
                         NUMBER(call->now - 90 * CALL_DAY)));
}

static gboolean check_text(const char *text, GError **error)
{
    if (!text_is_prose(text, INCIDENT_TEXT_MAX))
        return error_fail(error,
                          "the text must have at most %d characters, and no control characters",
                          INCIDENT_TEXT_MAX);
    return TRUE;
}

static gboolean report(AccountdCall *call, const json_t *row, const char *what)
{
    gint64 id = object_number(row, "id");
    call_audit(call, "%s incident %u", what, (guint)id);
    words_add(call->said, "Incident %u is %s; the status page shows it.", (guint)id, what);
    call->tells_portal = TRUE;
    return call_set_result(call,
                           store_row(call->store, SELECT_INCIDENTS "WHERE id = ?", NUMBER(id)));
}

gboolean incidents_new(AccountdCall *call, GError **error)
{
    const IncidentNewArgs *args = call->args;
    if (!*args->title)
        return error_fail(error, "give the incident a title");
    if (!call_check_line("title", args->title, error))
        return FALSE;
    if (!check_text(args->text, error))
        return FALSE;
    const json_t *row = store_row(
        call->store,
        "INSERT INTO incidents (title, text, began, updated) VALUES (?1, ?2, ?3, ?3) RETURNING id",
        TEXT(args->title), TEXT(args->text), NUMBER(call->now));
    return report(call, row, "posted");
}

static gboolean change(AccountdCall *call, gboolean ends, GError **error)
{
    const IncidentChangeArgs *args = call->args;
    if (!check_text(args->text, error))
        return FALSE;
    const json_t *row = store_row(
        call->store,
        "UPDATE incidents SET text = coalesce(nullif(?1, ''), text), updated = ?2, ended = "
        "coalesce(ended, iif(?3, ?2, NULL)) WHERE id = ?4 RETURNING id",
        TEXT(args->text), NUMBER(call->now), NUMBER(ends), TEXT(args->id));
    if (!row)
        return error_of_kind(error, TARN_ERROR_MISSING,
                             READER_ENDING("there is no incident with that number",
                                           "; 'tarn incident list' shows them", ""));
    return report(call, row, ends ? "resolved" : "updated");
}

gboolean incidents_update(AccountdCall *call, GError **error)
{
    return change(call, FALSE, error);
}

gboolean incidents_resolve(AccountdCall *call, GError **error)
{
    return change(call, TRUE, error);
}
