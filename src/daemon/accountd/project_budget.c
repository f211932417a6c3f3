/* This verb sets a project's budget of GPU hours. */
#include "daemon/accountd/lookup.h"
#include "daemon/accountd/projects.h"
#include "daemon/accountd/verbs.h"
#include "lib/base/datetime.h"
#include "lib/base/reader.h"
#include "lib/base/text.h"
#include "lib/users/budget_rule.h"

typedef struct {
    const char *project;
    const char *hours;
    const char *per;
    const char *from;
    const char *until;
} BudgetArgs;

const RpcField project_budget_fields[] = {
    RPC_REQUIRED(BudgetArgs, project), RPC_OPTIONAL(BudgetArgs, hours),
    RPC_OPTIONAL(BudgetArgs, per),     RPC_OPTIONAL(BudgetArgs, from),
    RPC_OPTIONAL(BudgetArgs, until),   RPC_END(BudgetArgs)};

/* A budget that does not recur starts today, unless --from names another day. */
static gboolean read_period(const AccountdCall *call, const BudgetArgs *args, Period *period,
                            GError **error)
{
    gboolean has_from = call_is_given(args->from);
    g_autoptr(GDateTime) first =
        projects_read_day(call, "from", has_from ? args->from : "today", error);
    if (!first)
        return FALSE;
    gboolean recurs = *args->per != '\0';
    *period = (Period){recurs && !has_from ? 0 : g_date_time_to_unix(first), 0};
    if (!call_is_given(args->until))
        return TRUE;
    g_autoptr(GDateTime) last = projects_read_day(call, "until", args->until, error);
    if (!last)
        return FALSE;
    g_autoptr(GDateTime) end = g_date_time_add_days(last, 1);
    if (!end)
        return TRUE;
    period->end = g_date_time_to_unix(end);
    if (period->end <= period->start)
        return error_fail(error, READER_TEXT("--until is before the budget's first day",
                                             "the budget's last day is before its first"));
    return TRUE;
}

gboolean projects_budget(AccountdCall *call, GError **error)
{
    const BudgetArgs *args = call->args;
    const json_t *project = lookup_project(call, args->project, error);
    const char *name = object_text(project, "name");
    const char *hours = args->hours;
    g_autofree char *per = g_ascii_strdown(args->per, -1);
    gint64 minutes = -1;
    Period period = {0};
    if (!project)
        return FALSE;
    if (!call_check_line("hours", args->hours, error))
        return FALSE;
    if (!read_period(call, args, &period, error))
        return FALSE;
    if (!projects_is_none(hours) && !budget_parse(hours, &minutes, error))
        return FALSE;
    if (!text_matches(per, "^(month|quarter|year|)\\z"))
        return error_fail(error, READER_TEXT("--per takes month, quarter or year",
                                             "the period is a month, a quarter or a year"));
    store_run(call->store,
              "UPDATE projects SET budget_minutes = nullif(?, -1), budget_per = ?, budget_from = "
              "?, budget_until = ? WHERE name = ?",
              NUMBER(minutes), TEXT(per), NUMBER(period.start), NUMBER(period.end), TEXT(name));
    if (store_run(call->store, "DELETE FROM grants WHERE project = ?", TEXT(name)))
        words_add(call->notes, "this replaces the hours that requests had added");
    if (minutes < 0)
        words_add(call->said, "%s has no budget.", name);
    else
        words_add(call->said, "%s has a budget of %.8g GPU hours%s%s.", name, (double)minutes / 60,
                  *per ? " a " : "", per);
    call_change(call, "%s", words_of(call->said)[0]);
    return projects_reply(call, name);
}
