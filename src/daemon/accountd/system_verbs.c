/* These verbs serve root and Slurm, and do the work that falls due as time passes. */
#include "daemon/accountd/account_ends.h"
#include "daemon/accountd/egress_verbs.h"
#include "daemon/accountd/enrol.h"
#include "daemon/accountd/handover_queue.h"
#include "daemon/accountd/limit_store.h"
#include "daemon/accountd/lookup.h"
#include "daemon/accountd/mail_compose.h"
#include "daemon/accountd/projects.h"
#include "daemon/accountd/site_projects.h"
#include "daemon/accountd/verbs.h"
#include "lib/base/datetime.h"
#include "lib/users/names_and_ids.h"

#define OUTBOX_DAYS 60
#define AUDIT_DAYS 1096
#define AUDIT_LINES 100
#define IDS_SKIPPED 10000

typedef struct {
    RpcArray projects;
    RpcArray adopted;
    gboolean is_change;
    gboolean is_rollback;
} UserDirectoryArgs;

const RpcField user_directory_fields[] = {
    RPC_REQUIRED(UserDirectoryArgs, projects), RPC_REQUIRED(UserDirectoryArgs, adopted),
    RPC_REQUIRED(UserDirectoryArgs, is_change), RPC_REQUIRED(UserDirectoryArgs, is_rollback),
    RPC_END(UserDirectoryArgs)};

static const RpcField declared_fields[] = {RPC_REQUIRED(DeclaredProject, name),
                                           RPC_REQUIRED(DeclaredProject, share),
                                           RPC_OPTIONAL(DeclaredProject, renamed_from),
                                           RPC_OPTIONAL(DeclaredProject, title),
                                           RPC_OPTIONAL(DeclaredProject, description),
                                           RPC_OPTIONAL(DeclaredProject, requests),
                                           RPC_END(DeclaredProject)};

typedef struct {
    const char *name;
    const char *project;
} AdoptedAccount;

static const RpcField adopted_fields[] = {RPC_REQUIRED(AdoptedAccount, name),
                                          RPC_OPTIONAL(AdoptedAccount, project),
                                          RPC_END(AdoptedAccount)};

/* An adopted account joins the project that was the site's first when root took it in. If that one
 * takes nobody now, the account joins no other in its place. */
static void take_in_adopted(AccountdCall *call, const AdoptedAccount *person)
{
    const char *name = person->name;
    if (!store_run(call->store, "INSERT OR IGNORE INTO people (name) VALUES (?)", TEXT(name)))
        return;
    call_change(call, "took in the account %s", name);
    const json_t *project = lookup_renamed_project(call, person->project);
    if (project && lookup_check_open(project, NULL))
        enrol_in_project(call, name, object_text(project, "name"));
    else
        words_add(call->notes, "%1$s is in no project; 'tarn project add NAME %1$s' gives them one",
                  name);
}

static json_t *revision(AccountdCall *call)
{
    const json_t *counter =
        store_row(call->store, "SELECT value FROM counters WHERE name = 'revision'");
    return json_integer(object_number(counter, "value") + call->changed);
}

/* A new site must have no obstacle. The one in force must always be able to start, and a dry run
 * reports its obstacles itself. */
static gboolean check_obstacles(AccountdCall *call, const json_t *report, GError **error)
{
    const UserDirectoryArgs *args = call->args;
    g_autoptr(GPtrArray) obstacles = words_new();
    object_to_words(json_object_get(report, "obstacles"), obstacles);
    if (!obstacles->len || call->is_dry_run)
        return TRUE;
    if (!args->is_change) {
        words_extend(call->notes, words_of(obstacles));
        return TRUE;
    }
    g_autofree char *all = words_join(obstacles, "\n");
    return error_fail(error, "%s", all);
}

/* Takes in the site's "projects" and root's "adopted" people. Returns the rows for
 * user_directory_vet(), and the "report" of site_projects_sync(). */
gboolean system_user_directory(AccountdCall *call, GError **error)
{
    const UserDirectoryArgs *args = call->args;
    g_autoptr(GPtrArray) declared = call_unpack_records(args->projects, declared_fields, error);
    if (!declared)
        return FALSE;
    g_autoptr(GPtrArray) adopted = call_unpack_records(args->adopted, adopted_fields, error);
    if (!adopted)
        return FALSE;
    g_autoptr(json_t) report = site_projects_sync(call, declared, args->is_rollback);
    if (!check_obstacles(call, report, error))
        return FALSE;
    for (guint i = 0; i < adopted->len; i++)
        take_in_adopted(call, adopted->pdata[i]);
    Store *store = call->store;
    call->result = json_pack(
        "{so sO sO sO sO sO sO sO sO so}", "revision", revision(call), "report", report, "projects",
        store_rows(store,
                   "SELECT name, gid, share, state = 'open' AS is_open, is_course, " PROJECTS_BUDGET
                   ", " PROJECTS_FORMER_NAMES " FROM projects ORDER BY rowid"),
        "people",
        store_rows(store,
                   "SELECT name, uid, uid IS NOT NULL AS is_managed, is_disabled, shell FROM "
                   "people ORDER BY rowid"),
        "keys", store_rows(store, "SELECT person, key FROM keys ORDER BY rowid"), "memberships",
        store_rows(store, "SELECT project, person, is_leader FROM places ORDER BY rank"), "domains",
        store_rows(store, "SELECT * FROM domains ORDER BY domain, project"), "quotas",
        store_rows(store, "SELECT * FROM quotas ORDER BY area, holder"), "limits",
        store_rows(store, "SELECT * FROM limits_in_force"), "notes",
        object_from_words(call->notes));
    json_object_set_new(call->result, "has_handovers", json_boolean(handover_queue_is_due(call)));
    return TRUE;
}

typedef struct {
    const char *to;
    const char *summary;
    const char *text;
} AlertArgs;

const RpcField alert_queue_fields[] = {RPC_REQUIRED(AlertArgs, to),
                                       RPC_REQUIRED(AlertArgs, summary),
                                       RPC_REQUIRED(AlertArgs, text), RPC_END(AlertArgs)};

/* Takes an alert that could not be delivered at once, so that the outbox tries it again. */
gboolean system_queue_alert(AccountdCall *call, G_GNUC_UNUSED GError **error)
{
    const AlertArgs *args = call->args;
    mail_compose_write(call, args->to, "alert",
                       WORDS("SUMMARY", args->summary, "TEXT", args->text));
    call->result = json_object();
    return TRUE;
}

gboolean system_tick(AccountdCall *call, G_GNUC_UNUSED GError **error)
{
    Store *store = call->store;
    const json_t *ended =
        store_rows(store, "UPDATE projects SET state = 'ended' WHERE state = 'open' AND ends < "
                          "date('now', 'localtime') RETURNING name");
    for (size_t i = 0; i < json_array_size(ended); i++)
        call_change(call, "%s has reached its end", object_text(json_array_get(ended, i), "name"));
    account_ends_tick(call);
    net_tick(call);
    limit_store_tick(call);
    store_run(store, "DELETE FROM attempts WHERE at < ?", NUMBER(call->now - CALL_HOUR));
    store_run(store, "DELETE FROM outbox WHERE created < ?",
              NUMBER(call->now - OUTBOX_DAYS * CALL_DAY));
    /* Only a few of the oldest lines go, so that a clock that jumps ahead does not wipe the audit
     * log at once. */
    store_run(
        store,
        "DELETE FROM audit WHERE at < ? AND id IN (SELECT id FROM audit ORDER BY id LIMIT 10)",
        NUMBER(call->now - (gint64)AUDIT_DAYS * (gint64)CALL_DAY));
    store_run(store,
              "DELETE FROM applicants WHERE expires < ? AND NOT EXISTS (SELECT 1 FROM requests "
              "WHERE applicant = applicants.id AND state = 'pending')",
              NUMBER(call->now));
    store_run(store, "DELETE FROM admitted_tokens WHERE expires < ?", NUMBER(call->now));
    call->result = json_pack("{so sb}", "revision", revision(call), "has_handovers",
                             handover_queue_is_due(call));
    return TRUE;
}

typedef struct {
    gint64 made;
    gboolean whole;
} RestoredArgs;

const RpcField restored_fields[] = {RPC_REQUIRED(RestoredArgs, made),
                                    RPC_REQUIRED(RestoredArgs, whole), RPC_END(RestoredArgs)};

/* Skips ids, since files may bear ids that were given out after the backup. It also empties the
 * outbox, since the mail that waited then has been sent. */
gboolean system_restored(AccountdCall *call, G_GNUC_UNUSED GError **error)
{
    const RestoredArgs *args = call->args;
    gint64 id = enrol_next_id(call, FALSE);
    for (guint i = 0; i < IDS_SKIPPED; i++)
        id = names_id_after(id);
    store_run(call->store, "UPDATE counters SET value = ? WHERE name = 'next_id'", NUMBER(id));
    store_run(call->store, "DELETE FROM outbox");
    g_autofree char *made = datetime_format(args->made);
    call_change(call, "went back to the backup of %s", made);
    const json_t *people =
        store_rows(call->store, "SELECT email FROM people WHERE NOT is_disabled");
    for (size_t i = 0; i < json_array_size(people) && args->whole; i++)
        mail_compose_write(call, object_text(json_array_get(people, i), "email"), "restored",
                           WORDS("MADE", made));
    call->result = json_object();
    return TRUE;
}

gboolean system_outbox(AccountdCall *call, G_GNUC_UNUSED GError **error)
{
    return call_set_result(
        call,
        store_rows(call->store,
                   "SELECT id, recipient AS \"to\", subject, body, attachment_name, " CALL_ISO(
                       "created") " AS created, tries, failure FROM outbox ORDER BY id"));
}

gboolean system_clear_outbox(AccountdCall *call, G_GNUC_UNUSED GError **error)
{
    guint count = store_run(call->store, "DELETE FROM outbox");
    call_audit(call, "deleted %u unsent messages", count);
    words_add(call->said, "%s %u message%s.", call->is_dry_run ? "Would delete" : "Deleted", count,
              words_plural(count));
    return TRUE;
}

typedef struct {
    const char *about;
    const char *lines;
} AuditArgs;

const RpcField audit_fields[] = {RPC_OPTIONAL(AuditArgs, about), RPC_OPTIONAL(AuditArgs, lines),
                                 RPC_END(AuditArgs)};

gboolean system_audit(AccountdCall *call, GError **error)
{
    const AuditArgs *args = call->args;
    guint64 lines = AUDIT_LINES;
    if (call_is_given(args->lines) &&
        !g_ascii_string_to_unsigned(args->lines, 10, 1, G_MAXINT, &lines, NULL))
        return error_fail(error, "--lines takes a whole number");
    return call_set_result(
        call,
        store_rows(
            call->store,
            "SELECT " CALL_ISO(
                "at") " AS at, actor, action, detail FROM"
                      " (SELECT * FROM audit WHERE instr(lower(actor || ' ' || action || ' ' || "
                      "detail), lower(?)) ORDER BY id DESC LIMIT ?) ORDER BY id",
            TEXT(args->about), NUMBER((gint64)lines)));
}

typedef struct {
    const char *actor;
    const char *action;
    const char *detail;
} AuditNoteArgs;

const RpcField audit_note_fields[] = {RPC_REQUIRED(AuditNoteArgs, actor),
                                      RPC_REQUIRED(AuditNoteArgs, action),
                                      RPC_REQUIRED(AuditNoteArgs, detail), RPC_END(AuditNoteArgs)};

/* Audits something that root has done at an administrator's request. */
gboolean system_note(AccountdCall *call, G_GNUC_UNUSED GError **error)
{
    const AuditNoteArgs *args = call->args;
    store_run(call->store, "INSERT INTO audit (at, actor, action, detail) VALUES (?, ?, ?, ?)",
              NUMBER(call->now), TEXT(args->actor), TEXT(args->action), TEXT(args->detail));
    return TRUE;
}
