/* Defines what each kind of request asks for, and what its approval does. */
#include "daemon/accountd/applicants.h"
#include "daemon/accountd/egress_verbs.h"
#include "daemon/accountd/enrol.h"
#include "daemon/accountd/limit_verbs.h"
#include "daemon/accountd/lookup.h"
#include "daemon/accountd/quota_verbs.h"
#include "daemon/accountd/requests.h"
#include "lib/base/duration.h"
#include "lib/base/reader.h"
#include "lib/base/size.h"
#include "lib/rpc/client.h"
#include "lib/slurm/job_control.h"
#include "lib/users/budget_rule.h"

#define EXTENSION_MAX (365 * DURATION_DAY)

static char *describe_membership(const json_t *request)
{
    return g_strdup_printf("a place in %s", object_text(request, "project"));
}

/* The applicant's row stays while their request waits. */
static const json_t *admit_applicant(AccountdCall *call, const json_t *request)
{
    const char *email = object_text(request, "email");
    const json_t *person = enrol_find_by_email(call, email);
    if (!person) {
        g_autofree char *name =
            enrol_choose_name(call, "", object_text(request, "full_name"), email);
        person = enrol_managed(call, name, email, object_text(request, "full_name"));
        applicants_take_over(call, person, object_number(request, "applicant"));
    }
    store_run(call->store, "UPDATE requests SET person = ? WHERE person IS NULL AND email = ?",
              TEXT(object_text(person, "name")), TEXT(email));
    applicants_admit(call, email);
    return person;
}

static gboolean grant_membership(AccountdCall *call, const json_t *request, GError **error)
{
    const char *project = object_text(request, "project");
    if (!lookup_check_open(lookup_project(call, project, NULL), error))
        return FALSE;
    const json_t *person = NULL;
    if (*object_text(request, "person"))
        person = lookup_person(call, object_text(request, "person"), error);
    else
        person = admit_applicant(call, request);
    if (!person)
        return FALSE;
    enrol_in_project(call, object_text(person, "name"), project);
    enrol_welcome(call, person, project);
    words_add(call->said, "%s is a member of %s.", object_text(person, "name"), project);
    return TRUE;
}

static gboolean check_given(const char *text, const char *example, GError **error)
{
    if (!*text)
        return error_fail(error,
                          READER_TEXT("ask like this: tarn request new %s --reason TEXT",
                                      "fill in all of the request's fields"),
                          example);
    return TRUE;
}

static char *describe_quota(const json_t *request)
{
    g_autofree char *size = size_format(object_number(request, "amount"));
    const char *project = object_text(request, "project");
    return g_strdup_printf("a quota of %s in %s%s%s", size, object_text(request, "subject"),
                           *project ? " for " : "", project);
}

static gboolean check_budgeted(AccountdCall *call, const char *project, GError **error)
{
    const json_t *budget = store_row(call->store,
                                     "SELECT budget_from, budget_until FROM projects WHERE name = "
                                     "? AND budget_minutes IS NOT NULL",
                                     TEXT(project));
    if (!budget)
        return error_fail(error, "%s has no budget, so its GPU hours are not limited", project);
    /* Hours go to the present period, and would be gone on the budget's first day. */
    if (object_number(budget, "budget_from") <= call->now)
        return TRUE;
    return error_fail(
        error,
        READER_ENDING(
            "the budget of %s has not begun, so no hours can be added to it yet; an administrator ",
            "changes it with 'tarn project budget'", "can change it on the project's page"),
        project);
}

static gboolean read_hours(AccountdCall *call, NewRequest *draft, GError **error)
{
    const char *example = "gpu-hours --project NAME --amount 500";
    if (*draft->subject)
        return error_fail(error, READER_ENDING("a request for GPU hours has no subject",
                                               "; use --project and --reason", ""));
    if (!check_given(draft->project ? draft->project : "", example, error))
        return FALSE;
    if (!check_given(draft->typed_amount, example, error))
        return FALSE;
    if (!check_budgeted(call, draft->project, error))
        return FALSE;
    if (!budget_parse(draft->typed_amount, &draft->amount, error))
        return FALSE;
    if (draft->amount <= 0)
        return error_fail(error, READER_TEXT("--amount must be more than nothing",
                                             "the amount must be more than nothing"));
    return TRUE;
}

static char *describe_hours(const json_t *request)
{
    return g_strdup_printf("%.6g more GPU hours for %s",
                           (double)object_number(request, "amount") / 60,
                           object_text(request, "project"));
}

static gboolean grant_hours(AccountdCall *call, const json_t *request, GError **error)
{
    const char *project = object_text(request, "project");
    store_run(call->store, "INSERT INTO grants VALUES (?, ?, ?)", TEXT(project), NUMBER(call->now),
              NUMBER(object_number(request, "amount")));
    call_change(call, "added %" G_GINT64_FORMAT " GPU minutes to %s",
                object_number(request, "amount"), project);
    return check_budgeted(call, project, error);
}

static gboolean read_time(AccountdCall *call, NewRequest *draft, GError **error)
{
    const char *example = "job-time JOB --amount 12h";
    if (!check_given(draft->subject, example, error))
        return FALSE;
    if (!check_given(draft->typed_amount, example, error))
        return FALSE;
    guint64 seconds = 0;
    if (!duration_parse(draft->typed_amount, &seconds, error)) {
        g_prefix_error(error, READER_TEXT("--amount '%s' ", "the amount '%s' "),
                       draft->typed_amount);
        return FALSE;
    }
    if (!seconds || seconds > EXTENSION_MAX)
        return error_fail(error, READER_TEXT("--amount must be from a minute to a year",
                                             "the amount must be from a minute to a year"));
    draft->amount = (gint64)((seconds + DURATION_MINUTE - 1) / DURATION_MINUTE);
    g_auto(GStrv) env = instance_plain_environment(call->instance);
    return jobs_time_limit(env, draft->subject, call->caller, error) > 0;
}

static char *describe_time(const json_t *request)
{
    g_autofree char *length = duration_format(object_number(request, "amount") * DURATION_MINUTE);
    return g_strdup_printf("%s more for job %s", length, object_text(request, "subject"));
}

static gboolean grant_time(AccountdCall *call, const json_t *request, GError **error)
{
    g_autoptr(json_t) reply =
        rpc_local_agent(call->instance, "extend",
                        json_pack("{ss ss sI}", "job", object_text(request, "subject"), "user",
                                  object_text(request, "person"), "minutes",
                                  (json_int_t)object_number(request, "amount")),
                        error);
    return reply != NULL;
}

static char *describe_domain(const json_t *request)
{
    const char *project = object_text(request, "project");
    return g_strdup_printf("access to %s from jobs%s%s", object_text(request, "subject"),
                           *project ? " of " : "", project);
}

static char *describe_limit(const json_t *request)
{
    return g_strdup_printf("a limit of %s", object_text(request, "subject"));
}

static gboolean read_software(G_GNUC_UNUSED AccountdCall *call, NewRequest *draft, GError **error)
{
    return check_given(draft->subject, "software 'NAME VERSION'", error);
}

static char *describe_software(const json_t *request)
{
    return g_strdup_printf("the software %s", object_text(request, "subject"));
}

static gboolean read_help(G_GNUC_UNUSED AccountdCall *call, NewRequest *draft, GError **error)
{
    return check_given(draft->subject, "help 'SUBJECT'", error);
}

static char *describe_help(const json_t *request)
{
    return g_strdup_printf("help: %s", object_text(request, "subject"));
}

const RequestKind *request_kinds_find(const char *name, GError **error)
{
    static const RequestKind kinds[] = {
        {"membership", NULL, describe_membership, grant_membership, FALSE},
        {"quota", storage_read_request, describe_quota, storage_grant, TRUE},
        {"gpu-hours", read_hours, describe_hours, grant_hours, TRUE},
        {"limit", limits_read_request, describe_limit, limits_grant, TRUE},
        {"job-time", read_time, describe_time, grant_time, TRUE},
        {"domain", net_read_request, describe_domain, net_grant, FALSE},
        {"software", read_software, describe_software, NULL, FALSE},
        {"help", read_help, describe_help, NULL, FALSE},
    };
    g_autoptr(GPtrArray) names = words_new();
    for (guint i = 0; i < G_N_ELEMENTS(kinds); i++) {
        if (g_ascii_strcasecmp(kinds[i].name, name) == 0)
            return &kinds[i];
        words_add(names, "%s", kinds[i].name);
    }
    g_autofree char *hint = words_suggest(name, words_of(names));
    error_fail(error, "there is no such kind of request; %s", hint);
    return NULL;
}
