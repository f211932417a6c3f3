/* What root and Slurm ask of the gate, and what comes with time. */
#include "booking/when.h"
#include "gate/enrol.h"
#include "gate/letters.h"
#include "gate/net.h"
#include "gate/project_rename.h"
#include "gate/projects.h"
#include "gate/site_projects.h"
#include "gate/verbs.h"
#include "people/names.h"

#define OUTBOX_DAYS 60
#define AUDIT_DAYS 1096
#define AUDIT_LINES 100
#define IDS_SKIPPED 10000

/* An adopted account joins the project that was the site's first when root took it in. If that one
 * takes nobody now, the account joins no other in its place. */
static void take_in_adopted(Gate *gate, const json_t *person)
{
    const char *name = object_text(person, "name");
    if (!store_run(gate->store, "INSERT OR IGNORE INTO people (name) VALUES (?)", TEXT(name)))
        return;
    gate_change(gate, "took in the account %s", name);
    const json_t *project = project_rename_find(gate, object_text(person, "project"));
    if (project && gate_check_open(project, NULL))
        enrol_in_project(gate, name, object_text(project, "name"));
    else
        words_add(gate->notes, "%1$s is in no project; 'tarn project add NAME %1$s' gives them one",
                  name);
}

static json_t *revision(Gate *gate)
{
    const json_t *counter =
        store_row(gate->store, "SELECT value FROM counters WHERE name = 'revision'");
    return json_integer(object_number(counter, "value") + gate->changed);
}

/* A new site must have no obstacle. The one in force must always be able to start, and a dry run
 * reports its obstacles itself. */
static gboolean check_obstacles(Gate *gate, const json_t *report, GError **error)
{
    g_autoptr(GPtrArray) obstacles = words_new();
    object_to_words(json_object_get(report, "obstacles"), obstacles);
    if (!obstacles->len || object_flag(gate->args, "dry_run"))
        return TRUE;
    if (!object_flag(gate->args, "is_change")) {
        words_extend(gate->notes, words_of(obstacles));
        return TRUE;
    }
    g_autofree char *all = words_join(obstacles, "\n");
    return error_fail(error, "%s", all);
}

/* Takes in the site's "projects" and root's "adopted" people. Gives the rows for census_vet(), and
 * the "report" of site_projects_sync(). */
gboolean upkeep_census(Gate *gate, GError **error)
{
    g_autoptr(json_t) report = site_projects_sync(gate, json_object_get(gate->args, "projects"),
                                                  object_flag(gate->args, "is_rollback"));
    if (!check_obstacles(gate, report, error))
        return FALSE;
    const json_t *adopted = json_object_get(gate->args, "adopted");
    for (size_t i = 0; i < json_array_size(adopted); i++)
        take_in_adopted(gate, json_array_get(adopted, i));
    Store *store = gate->store;
    gate->result = json_pack(
        "{so sO sO sO sO sO sO sO so}", "revision", revision(gate), "report", report, "projects",
        store_rows(store,
                   "SELECT name, gid, share, state = 'open' AS is_open, is_course, " PROJECTS_BUDGET
                   ", " PROJECTS_FORMER_NAMES " FROM projects ORDER BY rowid"),
        "people",
        store_rows(store, "SELECT name, uid, uid IS NOT NULL AS is_managed, is_disabled FROM "
                          "people ORDER BY rowid"),
        "keys", store_rows(store, "SELECT person, key FROM keys ORDER BY rowid"), "memberships",
        store_rows(store, "SELECT project, person, is_leader FROM places ORDER BY rank"), "domains",
        store_rows(store, "SELECT * FROM domains ORDER BY domain, project"), "quotas",
        store_rows(store, "SELECT * FROM quotas ORDER BY area, holder"), "notes",
        object_from_words(gate->notes));
    return TRUE;
}

/* Takes an alert that could not be delivered at once, so that the outbox tries it again. */
gboolean upkeep_queue_alert(Gate *gate, G_GNUC_UNUSED GError **error)
{
    letters_write(gate, gate_arg(gate, "to"), "alert",
                  WORDS("SUMMARY", gate_arg(gate, "summary"), "TEXT", gate_arg(gate, "text")));
    gate->result = json_object();
    return TRUE;
}

gboolean upkeep_tick(Gate *gate, G_GNUC_UNUSED GError **error)
{
    Store *store = gate->store;
    const json_t *ended =
        store_rows(store, "UPDATE projects SET state = 'ended' WHERE state = 'open' AND ends < "
                          "date('now', 'localtime') RETURNING name");
    for (size_t i = 0; i < json_array_size(ended); i++)
        gate_change(gate, "%s has reached its end", object_text(json_array_get(ended, i), "name"));
    net_tick(gate);
    store_run(store, "DELETE FROM attempts WHERE at < ?", NUMBER(gate->now - GATE_HOUR));
    store_run(store, "DELETE FROM outbox WHERE created < ?",
              NUMBER(gate->now - OUTBOX_DAYS * GATE_DAY));
    /* A few of the oldest, so that a clock that jumps ahead does not wipe it at once. */
    store_run(
        store,
        "DELETE FROM audit WHERE at < ? AND id IN (SELECT id FROM audit ORDER BY id LIMIT 10)",
        NUMBER(gate->now - (gint64)AUDIT_DAYS * (gint64)GATE_DAY));
    store_run(store,
              "DELETE FROM applicants WHERE expires < ? AND NOT EXISTS (SELECT 1 FROM requests "
              "WHERE applicant = applicants.id AND state = 'pending')",
              NUMBER(gate->now));
    gate->result = json_pack("{so}", "revision", revision(gate));
    return TRUE;
}

/* Files may bear ids that were given out after the backup, and what waited then is sent. */
gboolean upkeep_restored(Gate *gate, G_GNUC_UNUSED GError **error)
{
    gint64 id = enrol_next_id(gate, FALSE);
    for (guint i = 0; i < IDS_SKIPPED; i++)
        id = names_id_after(id);
    store_run(gate->store, "UPDATE counters SET value = ? WHERE name = 'next_id'", NUMBER(id));
    store_run(gate->store, "DELETE FROM outbox");
    g_autofree char *made = when_format(object_number(gate->args, "made"));
    gate_change(gate, "went back to the backup of %s", made);
    const json_t *people =
        store_rows(gate->store, "SELECT email FROM people WHERE NOT is_disabled");
    for (size_t i = 0; i < json_array_size(people) && object_flag(gate->args, "whole"); i++)
        letters_write(gate, object_text(json_array_get(people, i), "email"), "restored",
                      WORDS("MADE", made));
    gate->result = json_object();
    return TRUE;
}

gboolean upkeep_outbox(Gate *gate, G_GNUC_UNUSED GError **error)
{
    return gate_give(
        gate, store_rows(gate->store,
                         "SELECT id, recipient AS \"to\", subject, body, " GATE_ISO(
                             "created") " AS created, tries, failure FROM outbox ORDER BY id"));
}

gboolean upkeep_clear_outbox(Gate *gate, G_GNUC_UNUSED GError **error)
{
    guint count = store_run(gate->store, "DELETE FROM outbox");
    gate_audit(gate, "deleted %u unsent messages", count);
    words_add(gate->said, "%s %u message%s.",
              object_flag(gate->args, "dry_run") ? "Would delete" : "Deleted", count,
              words_plural(count));
    return TRUE;
}

gboolean upkeep_audit(Gate *gate, GError **error)
{
    guint64 lines = AUDIT_LINES;
    if (gate_has(gate, "lines") &&
        !g_ascii_string_to_unsigned(gate_arg(gate, "lines"), 10, 1, G_MAXINT, &lines, NULL))
        return error_fail(error, "--lines takes a whole number");
    return gate_give(gate, store_rows(gate->store,
                                      "SELECT " GATE_ISO(
                                          "at") " AS at, actor, action, detail FROM"
                                                " (SELECT * FROM audit WHERE instr(actor || ' ' || "
                                                "detail, ?) ORDER BY id DESC LIMIT ?) ORDER BY id",
                                      TEXT(gate_arg(gate, "about")), NUMBER((gint64)lines)));
}

/* For what root has done at an administrator's wish. */
gboolean upkeep_note(Gate *gate, G_GNUC_UNUSED GError **error)
{
    store_run(gate->store, "INSERT INTO audit (at, actor, action, detail) VALUES (?, ?, ?, ?)",
              NUMBER(gate->now), TEXT(gate_arg(gate, "actor")), TEXT(gate_arg(gate, "action")),
              TEXT(gate_arg(gate, "detail")));
    return TRUE;
}
