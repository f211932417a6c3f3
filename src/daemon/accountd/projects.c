#include "daemon/accountd/projects.h"
#include "daemon/accountd/account_ends.h"
#include "daemon/accountd/enrol.h"
#include "daemon/accountd/lookup.h"
#include "daemon/accountd/project_listing.h"
#include "daemon/accountd/project_rename.h"
#include "daemon/accountd/verbs.h"
#include "lib/base/datetime.h"
#include "lib/base/quantity.h"
#include "lib/base/reader.h"
#include "lib/base/text.h"
#include "lib/users/names_and_ids.h"

#define SELECT_PROJECTS                                                                            \
    "SELECT name, state, share, is_course, ends, within, is_declared, code_hash IS NOT NULL AS "   \
    "is_joinable, is_archived, is_ending_accounts,"                                                \
    " (SELECT json_group_array(person) FROM memberships WHERE project = name AND is_leader) AS "   \
    "json_leaders,"                                                                                \
    " (SELECT count(*) FROM memberships WHERE project = name) AS members, " PROJECTS_BUDGET        \
    ", " PROJECTS_FORMER_NAMES ", iif(budget_minutes NOTNULL AND budget_from,"                     \
    " date(budget_from, 'unixepoch', 'localtime'), NULL) AS budget_first_day,"                     \
    " iif(budget_minutes NOTNULL AND budget_until,"                                                \
    " date(budget_until - 1, 'unixepoch', 'localtime'), NULL) AS "                                 \
    "budget_last_day, " PROJECT_LISTING_COLUMNS " FROM projects "

/* These are the arguments of 'project create' and 'project set'. Only the first has a leader. */
typedef struct {
    const char *project;
    const char *leader;
    gboolean course;
    gboolean no_course;
    gboolean end_accounts;
    gboolean keep_accounts;
    const char *ends;
    const char *share;
    const char *within;
    const char *title;
    const char *description;
    const char *requests;
} PolicyArgs;

#define POLICY_FIELDS                                                                              \
    RPC_REQUIRED(PolicyArgs, project), RPC_OPTIONAL(PolicyArgs, course),                           \
        RPC_OPTIONAL(PolicyArgs, no_course), RPC_OPTIONAL(PolicyArgs, ends),                       \
        RPC_OPTIONAL(PolicyArgs, end_accounts), RPC_OPTIONAL(PolicyArgs, keep_accounts),           \
        RPC_OPTIONAL(PolicyArgs, share), RPC_OPTIONAL(PolicyArgs, within),                         \
        RPC_OPTIONAL(PolicyArgs, title), RPC_OPTIONAL(PolicyArgs, description),                    \
        RPC_OPTIONAL(PolicyArgs, requests)

const RpcField project_create_fields[] = {POLICY_FIELDS, RPC_OPTIONAL(PolicyArgs, leader),
                                          RPC_END(PolicyArgs)};
const RpcField project_set_fields[] = {POLICY_FIELDS, RPC_END(PolicyArgs)};

gboolean projects_reply(AccountdCall *call, const char *name)
{
    return call_set_result(call,
                           store_row(call->store, SELECT_PROJECTS "WHERE name = ?", TEXT(name)));
}

gboolean projects_is_none(const char *text)
{
    return text_matches(text, "^(?i:none|never|off)\\z");
}

GDateTime *projects_read_day(const AccountdCall *call, const char *key, const char *text,
                             GError **error)
{
    if (!call_check_line(key, text, error))
        return NULL;
    g_autoptr(GDateTime) now = g_date_time_new_from_unix_local(call->now);
    g_autofree char *option =
        reader_is_in_portal() ? g_strdup("the day") : g_strconcat("--", key, NULL);
    return datetime_read_day(option, text, now, error);
}

static gboolean set_end(AccountdCall *call, const json_t *project, GError **error)
{
    const PolicyArgs *args = call->args;
    const char *name = object_text(project, "name");
    if (object_flag(project, "declared"))
        return error_fail(error,
                          READER_ENDING("%1$s is in the site file, so it has no last day; ",
                                        "'tarn project close %1$s' ends it", "close it to end it"),
                          name);
    g_autofree char *date = NULL;
    if (!projects_is_none(args->ends)) {
        g_autoptr(GDateTime) day = projects_read_day(call, "ends", args->ends, error);
        if (!day)
            return FALSE;
        date = g_date_time_format(day, "%F");
    }
    const json_t *changed =
        store_row(call->store,
                  "UPDATE projects SET ends = ?1, state = " PROJECTS_STATE_AT_END(
                      "?1") " WHERE name = ?2 RETURNING state",
                  TEXT(date), TEXT(name));
    call_change(call, "set the last day of %s to %s", name, date ? date : "none");
    if (g_str_equal(object_text(changed, "state"), "ended"))
        words_add(call->notes, "that day has passed, so %s has ended", name);
    return TRUE;
}

static gboolean set_share(AccountdCall *call, const json_t *project, GError **error)
{
    const PolicyArgs *args = call->args;
    const char *name = object_text(project, "name");
    guint64 share = 0;
    if (object_flag(project, "declared"))
        return error_fail(error,
                          READER_ENDING("the share of %s is in the site file; change it there",
                                        ", and run 'tarn apply'", ""),
                          name);
    if (!quantity_parse_count(args->share, &share, NULL) || share < 1 || share > SITE_MAX_SHARE)
        return error_fail(error,
                          READER_TEXT("--share takes a whole number from 1 to %d",
                                      "the share must be a whole number from 1 to %d"),
                          SITE_MAX_SHARE);
    store_run(call->store, "UPDATE projects SET share = ? WHERE name = ?", NUMBER((gint64)share),
              TEXT(name));
    call_change(call, "set the share of %s to %u", name, (guint)share);
    return TRUE;
}

static gboolean set_within(AccountdCall *call, const json_t *project, GError **error)
{
    const PolicyArgs *args = call->args;
    const char *name = object_text(project, "name");
    const json_t *outer = NULL;
    if (!projects_is_none(args->within)) {
        outer = lookup_project(call, args->within, error);
        if (!outer)
            return FALSE;
    }
    if (g_str_equal(object_text(outer, "name"), name))
        return error_fail(error, "a project cannot be within itself");
    store_run(call->store, "UPDATE projects SET within = nullif(?, '') WHERE name = ?",
              TEXT(object_text(outer, "name")), TEXT(name));
    call_change(call, "put %s within %s", name, outer ? object_text(outer, "name") : "none");
    return TRUE;
}

void projects_make_course(AccountdCall *call, const char *name)
{
    if (store_run(call->store, "UPDATE projects SET is_course = 1 WHERE name = ? AND NOT is_course",
                  TEXT(name)))
        call_change(call, "made %s a course", name);
    const StorageArea *area = site_find_area(call->site, "class");
    if (area)
        words_add(call->said, "The course's directory is %s/%s.", area->path, name);
    else
        words_add(call->notes,
                  "%s has no directory, since the site file has no 'class' under 'storage'", name);
}

/* Says which directories the project no longer has, now that its kind has changed. */
static void note_areas_left(AccountdCall *call, const char *name, Holders holders, const char *undo)
{
    for (guint i = 0; i < call->site->areas->len; i++) {
        const StorageArea *area = call->site->areas->pdata[i];
        g_autofree char *path = g_build_filename(area->path, name, NULL);
        if (area->holders == holders && g_file_test(path, G_FILE_TEST_EXISTS))
            words_add(
                call->notes,
                "%s keeps its files, but is no longer the project's directory; %s undoes this",
                path, undo);
    }
}

static void unmake_course(AccountdCall *call, const char *name)
{
    store_run(call->store, "UPDATE projects SET is_course = 0 WHERE name = ?", TEXT(name));
    call_change(call, "made %s an ordinary project", name);
    for (guint i = 0; i < call->site->areas->len; i++) {
        const StorageArea *area = call->site->areas->pdata[i];
        if (area->holders == HOLDERS_PROJECTS)
            words_add(call->said, "The project's directory is %s/%s.", area->path, name);
    }
    note_areas_left(call, name, HOLDERS_COURSES,
                    READER_TEXT("--course", "making it a course again"));
}

static gboolean set_kind(AccountdCall *call, const json_t *project, GError **error)
{
    const PolicyArgs *args = call->args;
    const char *name = object_text(project, "name");
    gboolean makes_course = args->course;
    gboolean unmakes_course = args->no_course;
    if ((makes_course || unmakes_course) && object_flag(project, "archived"))
        return error_fail(error,
                          READER_ENDING("%1$s is archived; ",
                                        "first run 'tarn project reopen %1$s'", "reopen it first"),
                          name);
    if (makes_course && unmakes_course)
        return error_fail(error, "give either --course or --no-course");
    if (makes_course)
        projects_make_course(call, name);
    if (makes_course && !object_flag(project, "course"))
        note_areas_left(call, name, HOLDERS_PROJECTS,
                        READER_TEXT("--no-course", "making it an ordinary project again"));
    if (unmakes_course && object_flag(project, "course"))
        unmake_course(call, name);
    return TRUE;
}

static gboolean set_policy(AccountdCall *call, const json_t *project, GError **error)
{
    const PolicyArgs *args = call->args;
    if (!set_kind(call, project, error))
        return FALSE;
    if (call_is_given(args->ends) && !set_end(call, project, error))
        return FALSE;
    if (args->end_accounts && args->keep_accounts)
        return error_fail(error, "give either --end-accounts or --keep-accounts");
    if ((args->end_accounts || args->keep_accounts) &&
        !account_ends_follow_project(call, object_text(project, "name"), args->end_accounts, error))
        return FALSE;
    if (call_is_given(args->share) && !set_share(call, project, error))
        return FALSE;
    if (call_is_given(args->within) && !set_within(call, project, error))
        return FALSE;
    ProjectListing listing = {args->title, args->description, args->requests};
    if (!project_listing_set(call, project, listing, error))
        return FALSE;
    return projects_reply(call, object_text(project, "name"));
}

static gboolean check_name(const char *name, GError **error)
{
    const char *objection = names_project_objection(name);
    if (objection)
        return error_fail(error, "'%s' cannot be a project's name: %s",
                          text_quotable(name, CALL_NAME_MAX), objection);
    return TRUE;
}

gboolean projects_create(AccountdCall *call, GError **error)
{
    const PolicyArgs *args = call->args;
    g_autofree char *name = g_ascii_strdown(args->project, -1);
    if (!check_name(name, error))
        return FALSE;
    if (lookup_project(call, name, NULL))
        return error_fail(error,
                          READER_ENDING("there is a project %1$s already; ",
                                        "'tarn project add %1$s USER --leader' gives it a leader",
                                        "choose another name, or give it a leader on its page"),
                          name);
    const json_t *renamed = lookup_renamed_project(call, name);
    if (renamed)
        return error_fail(error, "%s was the name of the project %s; choose another name", name,
                          object_text(renamed, "name"));
    const json_t *leader = lookup_person(call, args->leader, error);
    if (!leader)
        return FALSE;
    const json_t *project =
        store_row(call->store, "INSERT INTO projects (name, gid) VALUES (?, ?) RETURNING *",
                  TEXT(name), NUMBER(enrol_next_id(call, TRUE)));
    store_run(call->store, "INSERT INTO memberships (project, person, is_leader) VALUES (?, ?, 1)",
              TEXT(name), TEXT(object_text(leader, "name")));
    call_change(call, "made the project %s, led by %s", name, object_text(leader, "name"));
    words_add(call->said, "Made the project %s, led by %s.", name, object_text(leader, "name"));
    return set_policy(call, project, error);
}

gboolean projects_set(AccountdCall *call, GError **error)
{
    const PolicyArgs *args = call->args;
    gboolean sets_policy = args->course || args->no_course || args->end_accounts ||
                           args->keep_accounts || call_is_given(args->ends) ||
                           call_is_given(args->share) || call_is_given(args->within);
    if (sets_policy && !call->is_administrator)
        return error_of_kind(error, TARN_ERROR_DENIED,
                             READER_ENDING("only an administrator can do that; a leader sets ",
                                           "--title and --description",
                                           "the title and the description"));
    const json_t *project = lookup_led_project(call, args->project, error);
    if (!project)
        return FALSE;
    words_add(call->said, "Changed %s.", object_text(project, "name"));
    return set_policy(call, project, error);
}

typedef struct {
    const char *project;
    const char *name;
} RenameArgs;

const RpcField project_rename_fields[] = {RPC_REQUIRED(RenameArgs, project),
                                          RPC_OPTIONAL(RenameArgs, name), RPC_END(RenameArgs)};

gboolean projects_rename(AccountdCall *call, GError **error)
{
    const RenameArgs *args = call->args;
    const json_t *project = lookup_project(call, args->project, error);
    const char *old = object_text(project, "name");
    g_autofree char *name = g_ascii_strdown(args->name, -1);
    if (!project)
        return FALSE;
    if (!check_name(name, error))
        return FALSE;
    if (object_flag(project, "declared"))
        return error_fail(error,
                          READER_ENDING("%1$s belongs to the site file. Under 'projects', write "
                                        "'%2$s: {renamed_from: %1$s}' in its place",
                                        ", and run 'tarn apply'", ""),
                          old, name);
    if (!project_rename(call, project, name, error))
        return FALSE;
    words_add(call->said, "%s is now called %s, with its members, files, jobs and history.", old,
              name);
    return projects_reply(call, name);
}

gboolean projects_list(AccountdCall *call, G_GNUC_UNUSED GError **error)
{
    return call_set_result(
        call,
        store_rows(call->store,
                   SELECT_PROJECTS
                   "WHERE ? OR name IN (SELECT project FROM places WHERE person = ?) ORDER BY name",
                   NUMBER(call->is_administrator), TEXT(call->caller)));
}
