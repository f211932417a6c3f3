/* Projects, and the policy that an administrator sets for each. */
#include "gate/projects.h"
#include "base/quantity.h"
#include "base/text.h"
#include "booking/when.h"
#include "gate/enrol.h"
#include "gate/project_rename.h"
#include "gate/verbs.h"
#include "people/budget.h"
#include "people/names.h"

#define SELECT_PROJECTS                                                                            \
    "SELECT name, state, share, is_course, ends, within, is_declared, code_hash IS NOT NULL AS "   \
    "is_joinable,"                                                                                 \
    " (SELECT json_group_array(person) FROM memberships WHERE project = name AND is_leader) AS "   \
    "json_leaders,"                                                                                \
    " (SELECT count(*) FROM memberships WHERE project = name) AS members, " PROJECTS_BUDGET        \
    ", " PROJECTS_FORMER_NAMES ", iif(budget_minutes NOTNULL AND budget_from,"                     \
    " date(budget_from, 'unixepoch', 'localtime'), NULL) AS budget_first_day,"                     \
    " iif(budget_minutes NOTNULL AND budget_until,"                                                \
    " date(budget_until - 1, 'unixepoch', 'localtime'), NULL) AS budget_last_day FROM projects "

static gboolean give_project(Gate *gate, const char *name)
{
    return gate_give(gate, store_row(gate->store, SELECT_PROJECTS "WHERE name = ?", TEXT(name)));
}

static gboolean is_none(const char *text)
{
    return text_matches(text, "^(?i:none|never|off)\\z");
}

/* The start of the day in the argument KEY. */
static GDateTime *read_day(const Gate *gate, const char *key, GError **error)
{
    g_autoptr(GDateTime) now = g_date_time_new_from_unix_local(gate->now);
    g_autofree char *option = g_strconcat("--", key, NULL);
    return gate_check_line(gate, key, error)
               ? when_read_day(option, gate_arg(gate, key), now, error)
               : NULL;
}

static gboolean set_end(Gate *gate, const json_t *project, GError **error)
{
    const char *name = object_text(project, "name");
    if (object_flag(project, "declared"))
        return error_fail(
            error,
            "%1$s is in the site file, so it has no last day; 'tarn project close %1$s' ends it",
            name);
    g_autoptr(GDateTime) day =
        is_none(gate_arg(gate, "ends")) ? NULL : read_day(gate, "ends", error);
    g_autofree char *date = day ? g_date_time_format(day, "%F") : NULL;
    const json_t *changed =
        store_row(gate->store,
                  "UPDATE projects SET ends = ?1, state = " PROJECTS_STATE_AT_END(
                      "?1") " WHERE name = ?2 RETURNING state",
                  TEXT(date), TEXT(name));
    gate_change(gate, "set the last day of %s to %s", name, date ? date : "none");
    if (g_str_equal(object_text(changed, "state"), "ended"))
        words_add(gate->notes, "that day has passed, so %s has ended", name);
    return !*error;
}

static gboolean set_share(Gate *gate, const json_t *project, GError **error)
{
    const char *name = object_text(project, "name");
    guint64 share = 0;
    if (object_flag(project, "declared"))
        return error_fail(
            error, "the share of %s is in the site file; change it there, and run 'tarn apply'",
            name);
    if (!quantity_parse_count(gate_arg(gate, "share"), &share, NULL) || share < 1 ||
        share > SITE_MAX_SHARE)
        return error_fail(error, "--share takes a whole number from 1 to %d", SITE_MAX_SHARE);
    store_run(gate->store, "UPDATE projects SET share = ? WHERE name = ?", NUMBER((gint64)share),
              TEXT(name));
    gate_change(gate, "set the share of %s to %u", name, (guint)share);
    return TRUE;
}

static gboolean set_within(Gate *gate, const json_t *project, GError **error)
{
    const char *name = object_text(project, "name");
    const json_t *outer = is_none(gate_arg(gate, "within"))
                              ? NULL
                              : gate_project(gate, gate_arg(gate, "within"), error);
    if (g_str_equal(object_text(outer, "name"), name))
        return error_fail(error, "a project cannot be within itself");
    store_run(gate->store, "UPDATE projects SET within = nullif(?, '') WHERE name = ?",
              TEXT(object_text(outer, "name")), TEXT(name));
    gate_change(gate, "put %s within %s", name, outer ? object_text(outer, "name") : "none");
    return !*error;
}

void projects_make_course(Gate *gate, const char *name)
{
    if (store_run(gate->store, "UPDATE projects SET is_course = 1 WHERE name = ? AND NOT is_course",
                  TEXT(name)))
        gate_change(gate, "made %s a course", name);
    const StorageArea *area = site_find_area(gate->site, "class");
    if (area)
        words_add(gate->said, "The course's directory is %s/%s.", area->path, name);
    else
        words_add(gate->notes,
                  "%s has no directory, since the site file has no 'class' under 'storage'", name);
}

/* Says which directories the project no longer has, now that its kind has changed. */
static void note_areas_left(Gate *gate, const char *name, Holders holders, const char *undo)
{
    for (guint i = 0; i < gate->site->areas->len; i++) {
        const StorageArea *area = gate->site->areas->pdata[i];
        g_autofree char *path = g_build_filename(area->path, name, NULL);
        if (area->holders == holders && g_file_test(path, G_FILE_TEST_EXISTS))
            words_add(
                gate->notes,
                "%s keeps its files, but is no longer the project's directory; %s undoes this",
                path, undo);
    }
}

static void unmake_course(Gate *gate, const char *name)
{
    store_run(gate->store, "UPDATE projects SET is_course = 0 WHERE name = ?", TEXT(name));
    gate_change(gate, "made %s an ordinary project", name);
    for (guint i = 0; i < gate->site->areas->len; i++) {
        const StorageArea *area = gate->site->areas->pdata[i];
        if (area->holders == HOLDERS_PROJECTS)
            words_add(gate->said, "The project's directory is %s/%s.", area->path, name);
    }
    note_areas_left(gate, name, HOLDERS_COURSES, "--course");
}

static gboolean set_kind(Gate *gate, const json_t *project, GError **error)
{
    const char *name = object_text(project, "name");
    gboolean makes_course = object_flag(gate->args, "course");
    gboolean unmakes_course = object_flag(gate->args, "no_course");
    if (makes_course && unmakes_course)
        return error_fail(error, "give either --course or --no-course");
    if (makes_course)
        projects_make_course(gate, name);
    if (makes_course && !object_flag(project, "course"))
        note_areas_left(gate, name, HOLDERS_PROJECTS, "--no-course");
    if (unmakes_course && object_flag(project, "course"))
        unmake_course(gate, name);
    return TRUE;
}

static gboolean set_policy(Gate *gate, const json_t *project, GError **error)
{
    if (!set_kind(gate, project, error))
        return FALSE;
    return (!gate_has(gate, "ends") || set_end(gate, project, error)) &&
           (!gate_has(gate, "share") || set_share(gate, project, error)) &&
           (!gate_has(gate, "within") || set_within(gate, project, error)) &&
           give_project(gate, object_text(project, "name"));
}

static gboolean check_name(const char *name, GError **error)
{
    const char *objection = names_project_objection(name);
    if (objection)
        return error_fail(error, "'%s' cannot be a project's name: %s",
                          text_quotable(name, GATE_NAME_MAX), objection);
    return TRUE;
}

gboolean projects_create(Gate *gate, GError **error)
{
    g_autofree char *name = g_ascii_strdown(gate_arg(gate, "project"), -1);
    if (!check_name(name, error))
        return FALSE;
    if (gate_project(gate, name, NULL))
        return error_fail(error,
                          "there is a project %1$s already; 'tarn project add %1$s USER --leader' "
                          "gives it a leader",
                          name);
    const json_t *renamed = project_rename_find(gate, name);
    if (renamed)
        return error_fail(error, "%s was the name of the project %s; choose another name", name,
                          object_text(renamed, "name"));
    const json_t *leader = gate_person(gate, gate_arg(gate, "leader"), error);
    if (!leader)
        return FALSE;
    const json_t *project =
        store_row(gate->store, "INSERT INTO projects (name, gid) VALUES (?, ?) RETURNING *",
                  TEXT(name), NUMBER(enrol_next_id(gate, TRUE)));
    store_run(gate->store, "INSERT INTO memberships (project, person, is_leader) VALUES (?, ?, 1)",
              TEXT(name), TEXT(object_text(leader, "name")));
    gate_change(gate, "made the project %s, led by %s", name, object_text(leader, "name"));
    words_add(gate->said, "Made the project %s, led by %s.", name, object_text(leader, "name"));
    return set_policy(gate, project, error);
}

gboolean projects_set(Gate *gate, GError **error)
{
    const json_t *project = gate_project(gate, gate_arg(gate, "project"), error);
    words_add(gate->said, "Changed %s.", object_text(project, "name"));
    return project && set_policy(gate, project, error);
}

gboolean projects_rename(Gate *gate, GError **error)
{
    const json_t *project = gate_project(gate, gate_arg(gate, "project"), error);
    const char *old = object_text(project, "name");
    g_autofree char *name = g_ascii_strdown(gate_arg(gate, "name"), -1);
    if (!project || !check_name(name, error))
        return FALSE;
    if (object_flag(project, "declared"))
        return error_fail(error,
                          "%1$s belongs to the site file. Under 'projects', write '%2$s: "
                          "{renamed_from: %1$s}' in its place, and run 'tarn apply'",
                          old, name);
    if (!project_rename(gate, project, name, error))
        return FALSE;
    words_add(gate->said, "%s is now called %s, with its members, files, jobs and history.", old,
              name);
    return give_project(gate, name);
}

/* The project in the argument "project", unless it has left the site file with no members. */
static const json_t *find_undropped(Gate *gate, GError **error)
{
    const json_t *project = gate_project(gate, gate_arg(gate, "project"), error);
    if (!g_str_equal(object_text(project, "state"), "dropped"))
        return project;
    error_fail(error, "%s is no longer in the site file, and takes no jobs until it is back there",
               object_text(project, "name"));
    return NULL;
}

gboolean projects_close(Gate *gate, GError **error)
{
    const json_t *project = find_undropped(gate, error);
    const char *name = object_text(project, "name");
    if (!project)
        return FALSE;
    if (store_run(gate->store,
                  "UPDATE projects SET state = 'closed' WHERE name = ? AND state != 'closed'",
                  TEXT(name)))
        gate_change(gate, "closed %s", name);
    words_add(gate->said,
              "%s is closed. Its waiting jobs are cancelled, and running ones go on. Its members "
              "keep its files, and join no other project.",
              name);
    return give_project(gate, name);
}

gboolean projects_reopen(Gate *gate, GError **error)
{
    const json_t *project = find_undropped(gate, error);
    const char *name = object_text(project, "name");
    if (!project)
        return FALSE;
    if (store_run(gate->store,
                  "UPDATE projects SET state = iif(ends < date('now', 'localtime'), 'ended', "
                  "'open') WHERE name = ? AND state = 'closed'",
                  TEXT(name)))
        gate_change(gate, "reopened %s", name);
    if (g_str_equal(object_text(project, "state"), "ended"))
        return gate_check_open(project, error);
    if (gate_check_open(gate_project(gate, name, NULL), NULL))
        words_add(gate->said, "%s is open.", name);
    else
        words_add(gate->said,
                  "%s is no longer closed, but has ended; 'tarn project set --ends' gives it more "
                  "time.",
                  name);
    return give_project(gate, name);
}

gboolean projects_list(Gate *gate, G_GNUC_UNUSED GError **error)
{
    return gate_give(
        gate,
        store_rows(gate->store,
                   SELECT_PROJECTS
                   "WHERE ? OR name IN (SELECT project FROM places WHERE person = ?) ORDER BY name",
                   NUMBER(gate->is_administrator), TEXT(gate->caller)));
}

/* A budget that does not recur starts today, unless it is told otherwise. */
static gboolean read_period(const Gate *gate, const char *per, Period *period, GError **error)
{
    g_autoptr(GDateTime) now = g_date_time_new_from_unix_local(gate->now);
    g_autoptr(GDateTime) first = gate_has(gate, "from") ? read_day(gate, "from", error)
                                                        : when_read_day("", "today", now, error);
    g_autoptr(GDateTime) last =
        first && gate_has(gate, "until") ? read_day(gate, "until", error) : NULL;
    if (*error)
        return FALSE;
    g_autoptr(GDateTime) end = last ? g_date_time_add_days(last, 1) : NULL;
    *period = (Period){*per && !gate_has(gate, "from") ? 0 : g_date_time_to_unix(first),
                       end ? g_date_time_to_unix(end) : 0};
    return !end || period->end > period->start ||
           error_fail(error, "--until is before the budget's first day");
}

gboolean projects_budget(Gate *gate, GError **error)
{
    const json_t *project = gate_project(gate, gate_arg(gate, "project"), error);
    const char *name = object_text(project, "name");
    const char *hours = gate_arg(gate, "hours");
    g_autofree char *per = g_ascii_strdown(gate_arg(gate, "per"), -1);
    gint64 minutes = -1;
    Period period = {0};
    if (!project || !gate_check_line(gate, "hours", error) ||
        !read_period(gate, per, &period, error) ||
        (!is_none(hours) && !budget_parse(hours, &minutes, error)))
        return FALSE;
    if (!text_matches(per, "^(month|quarter|year|)\\z"))
        return error_fail(error, "--per takes month, quarter or year");
    store_run(gate->store,
              "UPDATE projects SET budget_minutes = nullif(?, -1), budget_per = ?, budget_from = "
              "?, budget_until = ? WHERE name = ?",
              NUMBER(minutes), TEXT(per), NUMBER(period.start), NUMBER(period.end), TEXT(name));
    if (store_run(gate->store, "DELETE FROM grants WHERE project = ?", TEXT(name)))
        words_add(gate->notes, "this replaces the hours that requests had added");
    if (minutes < 0)
        words_add(gate->said, "%s has no budget.", name);
    else
        words_add(gate->said, "%s has a budget of %.8g GPU hours%s%s.", name, (double)minutes / 60,
                  *per ? " a " : "", per);
    gate_change(gate, "%s", words_of(gate->said)[0]);
    return give_project(gate, name);
}
