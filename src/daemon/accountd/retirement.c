/* This verb retires people: it ends their access, takes them out of their projects, and queues the
 * work on their files. */
#include "daemon/accountd/account_ends.h"
#include "daemon/accountd/enrol.h"
#include "daemon/accountd/handover_queue.h"
#include "daemon/accountd/lookup.h"
#include "daemon/accountd/verbs.h"
#include "lib/base/reader.h"

#define NAMES_MAX 10000

typedef struct {
    const char *users; /* names, separated by blanks or commas */
    const char *course;
    const char *give_to;
    gboolean archive;
    gboolean make_leader;
} RetireArgs;

const RpcField user_retire_fields[] = {
    RPC_OPTIONAL(RetireArgs, users),       RPC_OPTIONAL(RetireArgs, course),
    RPC_OPTIONAL(RetireArgs, give_to),     RPC_OPTIONAL(RetireArgs, archive),
    RPC_OPTIONAL(RetireArgs, make_leader), RPC_END(RetireArgs)};

/* LEAVERS has a key for each name, in order. */
static gboolean add_named(AccountdCall *call, json_t *leavers, GError **error)
{
    const RetireArgs *args = call->args;
    g_autoptr(GPtrArray) names = words_split(args->users, " ,\t\r\n");
    if (names->len > NAMES_MAX)
        return error_fail(error, "one command retires at most %d people", NAMES_MAX);
    if (!names->len && !*args->course)
        return error_fail(error, READER_ENDING("name the people who leave, or ",
                                               "give --course NAME", "a course"));
    for (const char *const *name = words_of(names); *name; name++) {
        const json_t *person = lookup_person(call, *name, error);
        if (!person)
            return FALSE;
        json_object_set_new(leavers, object_text(person, "name"), json_true());
    }
    return TRUE;
}

/* Returns why STUDENT is not retired with their course, or NULL. */
static char *reason_to_stay(const AccountdCall *call, const json_t *student)
{
    const RetireArgs *args = call->args;
    const char *name = object_text(student, "name");
    if (*object_text(student, "led"))
        return g_strdup_printf("leads %s", object_text(student, "led"));
    if (*object_text(student, "other"))
        return g_strdup_printf("is in %s too", object_text(student, "other"));
    if (object_flag(student, "staying"))
        return g_strdup_printf(READER_TEXT("has --ends %s", "has the last day %s"),
                               object_text(student, "ends"));
    if (words_contain(call->site->administrators, name))
        return g_strdup("is an administrator");
    return g_ascii_strcasecmp(name, args->give_to) == 0 ? g_strdup("gets the files") : NULL;
}

static gboolean add_students(AccountdCall *call, json_t *leavers, GError **error)
{
    const RetireArgs *args = call->args;
    const json_t *course = lookup_project(call, args->course, error);
    if (!course)
        return FALSE;
    if (!object_flag(course, "course"))
        return error_fail(error, "%s is no course; name its members one by one",
                          object_text(course, "name"));
    const json_t *students = store_rows(
        call->store,
        "SELECT name, ends, ends >= date('now', 'localtime') AS is_staying,"
        " (SELECT min(project) FROM memberships WHERE person = people.name AND is_leader) AS led,"
        " (SELECT min(project) FROM memberships JOIN projects ON projects.name = project"
        "  WHERE person = people.name AND project != ?1 AND state = 'open') AS other"
        " FROM people WHERE name IN (SELECT person FROM memberships WHERE project = ?1)"
        " ORDER BY name",
        TEXT(object_text(course, "name")));
    for (size_t i = 0; i < json_array_size(students); i++) {
        const json_t *student = json_array_get(students, i);
        const char *name = object_text(student, "name");
        g_autofree char *reason = reason_to_stay(call, student);
        if (!reason)
            json_object_set_new(leavers, name, json_true());
        else if (!json_object_get(leavers, name))
            words_add(call->notes, "%s %s, and so stays", name, reason);
    }
    return TRUE;
}

/* Sets RECIPIENT to the name of the person who gets the files, or to NULL for the archive. */
static gboolean find_recipient(AccountdCall *call, const json_t *leavers, const char **recipient,
                               GError **error)
{
    const RetireArgs *args = call->args;
    if (args->archive == (*args->give_to != '\0'))
        return error_fail(error, READER_ENDING("say what becomes of the files: ",
                                               "either --give-to USER or --archive",
                                               "give them to somebody, or archive them"));
    if (args->archive && args->make_leader)
        return error_fail(
            error, READER_TEXT("--make-leader goes with --give-to, which names the new leader",
                               "name who gets the files, since that is the new leader"));
    if (args->archive)
        return TRUE;
    const json_t *person = lookup_person(call, args->give_to, error);
    if (!person)
        return FALSE;
    *recipient = object_text(person, "name");
    if (json_object_get(leavers, *recipient))
        return error_fail(error, "%s is leaving too; give the files to somebody who stays",
                          *recipient);
    if (object_flag(person, "disabled"))
        return error_fail(error, "the account %s is disabled; give the files to somebody who stays",
                          *recipient);
    return TRUE;
}

static gboolean queue_files(AccountdCall *call, const char *name, const char *recipient,
                            GError **error)
{
    const json_t *awaited = store_row(
        call->store, "SELECT holder FROM handovers WHERE recipient = ? AND finished ISNULL",
        TEXT(name));
    if (awaited)
        return error_fail(error,
                          READER_ENDING("%s is still being given the files of %s",
                                        "; see 'tarn user handovers'", ""),
                          name, object_text(awaited, "holder"));
    gboolean is_retired = object_flag(lookup_person(call, name, NULL), "retired");
    const json_t *latest = is_retired ? handover_queue_latest(call, name) : NULL;
    const char *earlier = object_text(latest, "recipient");
    if (latest && g_str_equal(earlier, recipient ? recipient : "")) {
        call->changed |= store_run(call->store,
                                   "UPDATE handovers SET tried = 0, failure = NULL WHERE id = ? AND"
                                   " finished ISNULL",
                                   NUMBER(object_number(latest, "id")));
        return TRUE;
    }
    if (*earlier && object_number(latest, "finished"))
        return error_fail(error, "%s is retired already, and their files were given to %s", name,
                          earlier);
    call_audit(call, "retired %s, whose files go to %s", name,
               recipient ? recipient : "the archive");
    return handover_queue_add(
        call, (NewHandover){recipient ? "give" : "archive", name, FALSE, recipient}, error);
}

/* Adds the projects that NAME led to LED, which maps each to a name. */
static gboolean retire_one(AccountdCall *call, const char *name, const char *recipient, json_t *led,
                           GError **error)
{
    if (g_str_equal(name, call->caller))
        return error_fail(error, "nobody can retire their own account");
    if (!queue_files(call, name, recipient, error))
        return FALSE;
    account_ends_disable(call, name);
    store_run(call->store, "UPDATE people SET is_retired = 1, ends = NULL WHERE name = ?",
              TEXT(name));
    store_run(call->store, "DELETE FROM endpoint_shares WHERE person = ?", TEXT(name));
    if (store_run(call->store, "DELETE FROM endpoints WHERE owner = ?", TEXT(name)))
        call_change(call, "removed the endpoints of %s", name);
    if (store_run(call->store, "DELETE FROM limits WHERE user = ?", TEXT(name)))
        call_change(call, "removed the limits of %s", name);
    const json_t *left =
        store_rows(call->store, "DELETE FROM memberships WHERE person = ? RETURNING *", TEXT(name));
    json_t *projects = json_array();
    for (size_t i = 0; i < json_array_size(left); i++) {
        const char *project = object_text(json_array_get(left, i), "project");
        call_change(call, "took %s out of %s", name, project);
        json_array_append_new(projects, json_string(project));
        if (object_flag(json_array_get(left, i), "leader"))
            json_object_set_new(led, project, json_string(name));
    }
    json_array_append_new(call->result, json_pack("{ss so ss?}", "user", name, "projects", projects,
                                                  "give_to", recipient));
    if (words_contain(call->site->administrators, name))
        words_add(call->notes, "take %s out of the site file's 'people.administrators'", name);
    return TRUE;
}

static void make_leader(AccountdCall *call, const char *name, const char *project)
{
    enrol_in_project(call, name, project);
    store_run(call->store, "UPDATE memberships SET is_leader = 1 WHERE project = ? AND person = ?",
              TEXT(project), TEXT(name));
    call_change(call, "made %s a leader of %s", name, project);
    words_add(call->said, "%s %s %s.", name, call->is_dry_run ? "would lead" : "now leads",
              project);
}

/* A disabled leader counts as none, and a closed project needs none. */
static gboolean keep_leaders(AccountdCall *call, json_t *led, const char *recipient, GError **error)
{
    const RetireArgs *args = call->args;
    g_autoptr(GString) faults = g_string_new(NULL);
    const char *project = NULL;
    json_t *leaver = NULL;
    json_object_foreach (led, project, leaver) {
        if (store_row(call->store,
                      "SELECT 1 FROM projects WHERE name = ?1 AND (state = 'closed' OR EXISTS"
                      " (SELECT 1 FROM memberships JOIN people ON people.name = person"
                      "  WHERE project = ?1 AND is_leader AND NOT is_disabled))",
                      TEXT(project)))
            continue;
        if (args->make_leader)
            make_leader(call, recipient, project);
        else
            g_string_append_printf(
                faults,
                READER_ENDING(
                    "\n  %1$s would have no leader without %2$s; ",
                    "first run 'tarn project add %1$s USER --leader', or 'tarn project close %1$s'",
                    "first make another member a leader, or close the project"),
                project, json_string_value(leaver));
    }
    if (faults->len && recipient)
        g_string_append_printf(faults,
                               READER_ENDING("\n  Or ", "add --make-leader, to make %s the leader.",
                                             "let %s become the leader."),
                               recipient);
    if (faults->len)
        return error_fail(error, "nobody is retired:%s", faults->str);
    return TRUE;
}

static void say_outcome(AccountdCall *call, const char *recipient)
{
    guint count = json_array_size(call->result);
    const char *place = recipient ? recipient : "the archive";
    g_autofree char *who = count == 1
                               ? g_strdup(object_text(json_array_get(call->result, 0), "user"))
                               : g_strdup_printf("%u people", count);
    if (!count)
        words_add(call->said, "There is nobody to retire.");
    else if (call->is_dry_run)
        words_add(call->said,
                  "Would retire %s, end their logins and jobs, and move their files to %s. Nothing "
                  "has changed.",
                  who, place);
    else
        words_add(call->said,
                  "Retired %s: their logins and jobs have ended, and their files go to %s.", who,
                  place);
}

gboolean users_retire(AccountdCall *call, GError **error)
{
    const RetireArgs *args = call->args;
    g_autoptr(json_t) leavers = json_object();
    g_autoptr(json_t) led = json_object();
    const char *recipient = NULL;
    if (!add_named(call, leavers, error))
        return FALSE;
    if (*args->course && !add_students(call, leavers, error))
        return FALSE;
    if (!find_recipient(call, leavers, &recipient, error))
        return FALSE;
    call->result = json_array();
    for (void *each = json_object_iter(leavers); each; each = json_object_iter_next(leavers, each))
        if (!retire_one(call, json_object_iter_key(each), recipient, led, error))
            return FALSE;
    if (!keep_leaders(call, led, recipient, error))
        return FALSE;
    say_outcome(call, recipient);
    return TRUE;
}
