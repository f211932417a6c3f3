/* The notices on the status page. Anyone may read them, so they name no author. */
#include "gate/verbs.h"

#define INCIDENT_TEXT_MAX 4000
#define SELECT_INCIDENTS                                                                           \
    "SELECT id, title, text, " GATE_ISO("began") " AS began, " GATE_ISO(                           \
        "updated") " AS updated, " GATE_ISO("ended") " AS ended FROM incidents "

gboolean incidents_list(Gate *gate, G_GNUC_UNUSED GError **error)
{
    return gate_give(
        gate, store_rows(gate->store,
                         SELECT_INCIDENTS
                         "WHERE coalesce(ended > ?, 1) ORDER BY ended NOTNULL, id DESC LIMIT 200",
                         NUMBER(gate->now - 90 * GATE_DAY)));
}

static gboolean check_text(const Gate *gate, GError **error)
{
    return text_is_prose(gate_arg(gate, "text"), INCIDENT_TEXT_MAX) ||
           error_fail(error, "the text must have at most %d characters, and no control characters",
                      INCIDENT_TEXT_MAX);
}

static gboolean report(Gate *gate, const json_t *row, const char *what)
{
    gint64 id = object_number(row, "id");
    gate_audit(gate, "%s incident %u", what, (guint)id);
    words_add(gate->said, "Incident %u is %s; the status page shows it.", (guint)id, what);
    gate->tells_portal = TRUE;
    return gate_give(gate, store_row(gate->store, SELECT_INCIDENTS "WHERE id = ?", NUMBER(id)));
}

gboolean incidents_new(Gate *gate, GError **error)
{
    if (!*gate_arg(gate, "title"))
        return error_fail(error, "give the incident a title");
    return gate_check_line(gate, "title", error) && check_text(gate, error) &&
           report(gate,
                  store_row(gate->store,
                            "INSERT INTO incidents (title, text, began, updated) VALUES (?1, ?2, "
                            "?3, ?3) RETURNING id",
                            TEXT(gate_arg(gate, "title")), TEXT(gate_arg(gate, "text")),
                            NUMBER(gate->now)),
                  "posted");
}

static gboolean change(Gate *gate, gboolean ends, GError **error)
{
    if (!check_text(gate, error))
        return FALSE;
    const json_t *row = store_row(
        gate->store,
        "UPDATE incidents SET text = coalesce(nullif(?1, ''), text), updated = ?2, ended = "
        "coalesce(ended, iif(?3, ?2, NULL)) WHERE id = ?4 RETURNING id",
        TEXT(gate_arg(gate, "text")), NUMBER(gate->now), NUMBER(ends), TEXT(gate_arg(gate, "id")));
    return row ? report(gate, row, ends ? "resolved" : "updated")
               : error_of_kind(
                     error, TARN_ERROR_MISSING,
                     "there is no incident with that number; 'tarn incident list' shows them");
}

gboolean incidents_update(Gate *gate, GError **error)
{
    return change(gate, FALSE, error);
}

gboolean incidents_resolve(Gate *gate, GError **error)
{
    return change(gate, TRUE, error);
}
