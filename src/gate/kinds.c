/* What each kind of request asks for, and what approval does. */
#include "base/duration.h"
#include "base/size.h"
#include "gate/enrol.h"
#include "gate/net.h"
#include "gate/passwords.h"
#include "gate/queue.h"
#include "gate/storage.h"
#include "people/budget.h"
#include "slurm/jobs.h"

#define EXTENSION_MAX (365 * DURATION_DAY)

static char *describe_membership(const json_t *request)
{
    return g_strdup_printf("a place in %s", object_text(request, "project"));
}

/* The applicant's row stays while their request waits. */
static const json_t *admit_applicant(Gate *gate, const json_t *request, GError **error)
{
    const char *email = object_text(request, "email");
    const json_t *person = enrol_find_by_email(gate, email);
    const json_t *applicant = store_row(gate->store, "SELECT * FROM applicants WHERE id = ?",
                                        NUMBER(object_number(request, "applicant")));
    if (!person) {
        g_autofree char *name =
            enrol_choose_name(gate, "", object_text(request, "full_name"), email);
        person = enrol_managed(gate, name, email, object_text(request, "full_name"));
        if (*object_text(applicant, "password_hash"))
            passwords_store(gate, name, object_text(applicant, "password_hash"));
        if (*object_text(applicant, "keys") &&
            !enrol_keys(gate, person, object_text(applicant, "keys"), error))
            return NULL;
    }
    store_run(gate->store, "UPDATE requests SET person = ? WHERE person IS NULL AND email = ?",
              TEXT(object_text(person, "name")), TEXT(email));
    store_run(gate->store, "DELETE FROM applicants WHERE email = ?", TEXT(email));
    return person;
}

static gboolean grant_membership(Gate *gate, const json_t *request, GError **error)
{
    const char *project = object_text(request, "project");
    if (!gate_check_open(gate_project(gate, project, NULL), error))
        return FALSE;
    const json_t *person = *object_text(request, "person")
                               ? gate_person(gate, object_text(request, "person"), error)
                               : admit_applicant(gate, request, error);
    if (!person)
        return FALSE;
    enrol_in_project(gate, object_text(person, "name"), project);
    enrol_welcome(gate, person, project);
    words_add(gate->said, "%s is a member of %s.", object_text(person, "name"), project);
    return TRUE;
}

static gboolean check_given(const Gate *gate, const char *key, const char *example, GError **error)
{
    return *gate_arg(gate, key) ||
           error_fail(error, "ask like this: tarn request new %s --reason TEXT", example);
}

static char *describe_quota(const json_t *request)
{
    g_autofree char *size = size_format(object_number(request, "amount"));
    const char *project = object_text(request, "project");
    return g_strdup_printf("a quota of %s in %s%s%s", size, object_text(request, "subject"),
                           *project ? " for " : "", project);
}

static gboolean check_budgeted(Gate *gate, const char *project, GError **error)
{
    const json_t *budget = store_row(gate->store,
                                     "SELECT budget_from, budget_until FROM projects WHERE name = "
                                     "? AND budget_minutes IS NOT NULL",
                                     TEXT(project));
    if (!budget)
        return error_fail(error, "%s has no budget, so its GPU hours are not limited", project);
    /* Hours go to the present period, and would be gone on the budget's first day. */
    return object_number(budget, "budget_from") <= gate->now ||
           error_fail(error,
                      "the budget of %s has not begun, so no hours can be added to it yet; an "
                      "administrator changes it with 'tarn project budget'",
                      project);
}

static gboolean read_hours(Gate *gate, Asking *asking, GError **error)
{
    const char *example = "gpu-hours --project NAME --amount 500";
    if (*asking->subject)
        return error_fail(error,
                          "a request for GPU hours has no subject; use --project and --reason");
    return check_given(gate, "project", example, error) &&
           check_given(gate, "amount", example, error) &&
           check_budgeted(gate, asking->project, error) &&
           budget_parse(gate_arg(gate, "amount"), &asking->amount, error) &&
           (asking->amount > 0 || error_fail(error, "--amount must be more than nothing"));
}

static char *describe_hours(const json_t *request)
{
    return g_strdup_printf("%.6g more GPU hours for %s",
                           (double)object_number(request, "amount") / 60,
                           object_text(request, "project"));
}

static gboolean grant_hours(Gate *gate, const json_t *request, GError **error)
{
    const char *project = object_text(request, "project");
    store_run(gate->store, "INSERT INTO grants VALUES (?, ?, ?)", TEXT(project), NUMBER(gate->now),
              NUMBER(object_number(request, "amount")));
    gate_change(gate, "added %" G_GINT64_FORMAT " GPU minutes to %s",
                object_number(request, "amount"), project);
    return check_budgeted(gate, project, error);
}

static gboolean read_time(Gate *gate, Asking *asking, GError **error)
{
    const char *example = "job-time JOB --amount 12h";
    if (!check_given(gate, "subject", example, error) ||
        !check_given(gate, "amount", example, error))
        return FALSE;
    guint64 seconds = 0;
    if (!duration_parse(gate_arg(gate, "amount"), &seconds, error)) {
        g_prefix_error(error, "--amount '%s' ", gate_arg(gate, "amount"));
        return FALSE;
    }
    if (!seconds || seconds > EXTENSION_MAX)
        return error_fail(error, "--amount must be from a minute to a year");
    asking->amount = (gint64)((seconds + DURATION_MINUTE - 1) / DURATION_MINUTE);
    g_auto(GStrv) env = instance_plain_environment(gate->instance);
    return jobs_time_limit(env, asking->subject, gate->caller, error) > 0;
}

static char *describe_time(const json_t *request)
{
    g_autofree char *length = duration_format(object_number(request, "amount") * DURATION_MINUTE);
    return g_strdup_printf("%s more for job %s", length, object_text(request, "subject"));
}

static gboolean grant_time(Gate *gate, const json_t *request, GError **error)
{
    g_autoptr(json_t) reply =
        gate_ask_steward(gate, "extend",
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

static gboolean read_software(Gate *gate, G_GNUC_UNUSED Asking *asking, GError **error)
{
    return check_given(gate, "subject", "software 'NAME VERSION'", error);
}

static char *describe_software(const json_t *request)
{
    return g_strdup_printf("the software %s", object_text(request, "subject"));
}

static gboolean read_help(Gate *gate, G_GNUC_UNUSED Asking *asking, GError **error)
{
    return check_given(gate, "subject", "help 'SUBJECT'", error);
}

static char *describe_help(const json_t *request)
{
    return g_strdup_printf("help: %s", object_text(request, "subject"));
}

const RequestKind *kinds_find(const char *name, GError **error)
{
    static const RequestKind kinds[] = {
        {"membership", NULL, describe_membership, grant_membership, FALSE},
        {"quota", storage_read_request, describe_quota, storage_grant, TRUE},
        {"gpu-hours", read_hours, describe_hours, grant_hours, TRUE},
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
