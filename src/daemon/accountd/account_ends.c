#include "daemon/accountd/account_ends.h"

#include "daemon/accountd/mail_compose.h"
#include "daemon/accountd/tokens.h"
#include "lib/base/datetime.h"
#include "lib/base/reader.h"

#define TODAY "date('now', 'localtime')"

/* Each account that is in use and has a last day, with the days that are left after today. */
#define SELECT_ENDING                                                                              \
    "SELECT name, email, day, end_warning, CAST(julianday(day) - julianday(" TODAY ") AS INTEGER)" \
    " AS days FROM last_days JOIN people ON name = person WHERE NOT is_disabled "

/* A warning goes out this many days before the last day. */
static const gint64 notices[] = {1, 7, 30};

void account_ends_disable(AccountdCall *call, const char *name)
{
    store_run(call->store, "UPDATE people SET is_disabled = 1, is_ended = 0 WHERE name = ?",
              TEXT(name));
    tokens_revoke_all(call, name);
    store_run(call->store,
              "UPDATE requests SET state = 'closed', decider = ? WHERE state = 'pending' AND "
              "person = ?",
              TEXT(call->caller), TEXT(name));
}

/* Tells the administrators, and the leader, of each open project that has no leader after the last
 * day of ACCOUNT. */
static void warn_of_leaderless(AccountdCall *call, const json_t *account)
{
    const char *name = object_text(account, "name");
    const char *day = object_text(account, "day");
    const json_t *projects = store_rows(
        call->store,
        "SELECT name FROM projects AS led JOIN memberships ON project = name WHERE person = ?1"
        " AND is_leader AND state = 'open' AND (ends ISNULL OR ends > ?2) AND NOT EXISTS"
        " (SELECT 1 FROM memberships JOIN people ON people.name = person WHERE project = led.name"
        "  AND is_leader AND NOT is_disabled AND coalesce(people.ends, 'never') > ?2)",
        TEXT(name), TEXT(day));
    for (size_t i = 0; i < json_array_size(projects); i++) {
        const char *project = object_text(json_array_get(projects, i), "name");
        const char *const *pairs = WORDS("USER", name, "DAY", day, "PROJECT", project);
        mail_compose_to_administrators(call, "ending-leader", pairs);
        if (object_number(account, "days") >= 0)
            mail_compose_write(call, object_text(account, "email"), "ending-leader", pairs);
        words_add(call->notes,
                  READER_ENDING("%1$s has no leader after %2$s",
                                "; 'tarn project add %1$s USER --leader' names one",
                                "; make one of its members a leader on its page"),
                  project, day);
    }
}

static void end_account(AccountdCall *call, const json_t *account)
{
    const char *name = object_text(account, "name");
    const char *day = object_text(account, "day");
    account_ends_disable(call, name);
    store_run(call->store, "UPDATE people SET is_ended = 1 WHERE name = ?", TEXT(name));
    call_change(call, "ended the account %s, whose last day was %s", name, day);
    mail_compose_write(call, object_text(account, "email"), "ended",
                       WORDS("USER", name, "DAY", day));
    warn_of_leaderless(call, account);
}

/* Returns the shortest notice that DAYS are within, or 0. */
static gint64 notice_for(gint64 days)
{
    for (guint i = 0; i < G_N_ELEMENTS(notices); i++)
        if (days <= notices[i])
            return notices[i];
    return 0;
}

static void end_or_warn(AccountdCall *call, const json_t *account)
{
    gint64 days = object_number(account, "days");
    if (days < 0) {
        end_account(call, account);
        return;
    }
    const char *name = object_text(account, "name");
    const char *day = object_text(account, "day");
    gint64 notice = notice_for(days);
    g_autofree char *warning = g_strdup_printf("%s %d", day, (int)notice);
    if (!notice || g_str_equal(warning, object_text(account, "end_warning")))
        return;
    store_run(call->store, "UPDATE people SET end_warning = ? WHERE name = ?", TEXT(warning),
              TEXT(name));
    mail_compose_write(call, object_text(account, "email"), "ending",
                       WORDS("USER", name, "DAY", day));
    warn_of_leaderless(call, account);
}

/* A course that is given more time brings back the students who had ended with it. */
static void reopen_students(AccountdCall *call)
{
    const json_t *students = store_rows(
        call->store,
        "UPDATE people SET is_disabled = 0, is_ended = 0 WHERE is_ended AND ends ISNULL AND name IN"
        " (SELECT person FROM projects JOIN memberships ON project = projects.name WHERE"
        "  is_ending_accounts AND state = 'open' AND NOT has_ended_accounts) RETURNING name");
    for (size_t i = 0; i < json_array_size(students); i++)
        call_change(call, "enabled %s, whose course goes on",
                    object_text(json_array_get(students, i), "name"));
}

void account_ends_tick(AccountdCall *call)
{
    /* The day is read first, so that a midnight between the statements skips no student. */
    const json_t *today = store_row(call->store, "SELECT " TODAY " AS day");
    const json_t *accounts = store_rows(call->store, SELECT_ENDING "AND day <= date(?, '+30 days')",
                                        TEXT(object_text(today, "day")));
    for (size_t i = 0; i < json_array_size(accounts); i++)
        end_or_warn(call, json_array_get(accounts, i));
    store_run(call->store,
              "UPDATE projects SET has_ended_accounts = NOT has_ended_accounts WHERE"
              " is_ending_accounts AND has_ended_accounts != coalesce(ends < ?, 0)",
              TEXT(object_text(today, "day")));
    store_run(call->store, "UPDATE people SET left_course_ends = NULL WHERE left_course_ends < ?",
              TEXT(object_text(today, "day")));
    reopen_students(call);
}

void account_ends_keep_course_end(AccountdCall *call, const char *name, const char *project)
{
    store_run(call->store,
              "UPDATE people SET left_course_ends = course.ends FROM projects AS course, last_days"
              " WHERE people.name = ?1 AND person = ?1 AND course.name = ?2 AND is_ending_accounts"
              " AND course.ends = day",
              TEXT(name), TEXT(project));
}

static char *read_last_day(const AccountdCall *call, const char *text, GError **error)
{
    if (!call_check_line("last day", text, error))
        return NULL;
    if (text_matches(text, "^(?i:none|never|off)\\z"))
        return g_strdup("never");
    if (g_ascii_strcasecmp(text, "default") == 0)
        return g_strdup("");
    g_autoptr(GDateTime) now = g_date_time_new_from_unix_local(call->now);
    g_autoptr(GDateTime) day =
        datetime_read_day(READER_TEXT("--ends", "the last day"), text, now, error);
    return day ? g_date_time_format(day, "%F") : NULL;
}

gboolean account_ends_set(AccountdCall *call, const char *name, const char *text, GError **error)
{
    g_autofree char *day = read_last_day(call, text, error);
    if (!day)
        return FALSE;
    if (store_run(call->store,
                  "UPDATE people SET ends = nullif(?1, '') WHERE name = ?2 AND"
                  " coalesce(ends, '') != ?1",
                  TEXT(day), TEXT(name)))
        call_audit(call, "set the last day of %s to %s", name, *day ? day : "the default");
    if (store_run(call->store,
                  "UPDATE people SET is_disabled = 0, is_ended = 0 WHERE name = ? AND is_ended AND"
                  " coalesce(ends, 'never') >= " TODAY,
                  TEXT(name))) {
        call_change(call, "enabled %s", name);
        words_add(call->said, "%s can log in and run jobs again.", name);
    }
    const json_t *account = store_row(call->store, SELECT_ENDING "AND name = ?", TEXT(name));
    if (!account) {
        if (store_row(call->store, "SELECT 1 FROM people WHERE name = ? AND is_disabled",
                      TEXT(name)))
            words_add(call->notes, "the account %s stays disabled", name);
        return TRUE;
    }
    gboolean has_passed = object_number(account, "days") < 0;
    if (has_passed && g_str_equal(name, call->caller))
        return error_fail(error, "%s has passed, and nobody can end their own account", day);
    end_or_warn(call, account);
    words_add(call->said, "The last day of %s %s %s.", name, has_passed ? "was" : "is",
              object_text(account, "day"));
    if (has_passed)
        words_add(call->notes, "that day has passed, so the account has ended; a later day opens "
                               "it again");
    return TRUE;
}

gboolean account_ends_follow_project(AccountdCall *call, const char *name, gboolean follows,
                                     GError **error)
{
    const json_t *project = store_row(
        call->store,
        "UPDATE projects SET is_ending_accounts = ?, has_ended_accounts = 0 WHERE name = ?"
        " RETURNING ends",
        NUMBER(follows), TEXT(name));
    const char *day = object_text(project, "ends");
    call_audit(call, "set that accounts %s with %s", follows ? "end" : "do not end", name);
    if (!follows)
        return TRUE;
    if (!*day)
        return error_fail(
            error,
            READER_TEXT("--end-accounts needs a last day for %s; give --ends too",
                        "the accounts of %s can end only with the project; give it a last day too"),
            name);
    words_add(call->said,
              "The accounts of its members end after %s, unless they lead a project, are in "
              "another that goes on, or have a last day of their own.",
              day);
    return TRUE;
}
