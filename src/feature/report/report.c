#include "feature/report/report.h"

#include "feature/report/report_history.h"
#include "feature/usage/charging.h"
#include "lib/base/clock.h"
#include "lib/base/error.h"
#include "lib/base/reader.h"
#include "lib/store/periods.h"

#include <math.h>
#include <string.h>

static json_t *read_summary(const Instance *instance, const Site *site,
                            const ReportRequest *request, GError **error)
{
    gboolean has_accountd = instance->machine->platform->has_root_daemons;
    g_autoptr(json_t) args = json_pack("{sI sI ss* ss*}", "from", (json_int_t)request->days.start,
                                       "until", (json_int_t)request->days.end, "project",
                                       request->project, "leader", request->leader);
    if (has_accountd || !request->project)
        return charging_summary(instance, g_steal_pointer(&args), error);
    const Project *project = site_find_project(site, request->project);
    if (!project) {
        error_set(error, READER_ENDING("the site file has no such project",
                                       "; 'tarn usage' shows the projects", ""));
        return NULL;
    }
    json_object_set_new(args, "projects", json_pack("[s]", project->name));
    json_t *summary = charging_summary(instance, g_steal_pointer(&args), error);
    json_object_set_new(summary, "scope",
                        json_pack("[{ss ss}]", "project", project->name, "title",
                                  project->title ? project->title : ""));
    return summary;
}

/* Rounds as `tarn usage` does. */
static void round_reals(json_t *value)
{
    if (json_is_real(value))
        json_real_set(value, round(json_real_value(value) * 1e4) / 1e4);
    for (size_t i = 0; i < json_array_size(value); i++)
        round_reals(json_array_get(value, i));
    const char *key = NULL;
    json_t *member = NULL;
    json_object_foreach (value, key, member)
        round_reals(member);
}

static json_t *day_of(gint64 moment)
{
    g_autofree char *day = periods_format(moment, "%Y-%m-%d");
    return json_string(day);
}

static json_t *start_report(const Site *site, const ReportRequest *request)
{
    gint64 now = clock_now();
    gint64 last = MAX(MIN(request->days.end - 1, now), request->days.start);
    g_autofree char *made = periods_format(now, "%Y-%m-%dT%H:%M:%S%:z");
    return json_pack("{ss so so ss sn s[]}", "cluster", site->name, "first_day",
                     day_of(request->days.start), "last_day", day_of(last), "made", made, "scope",
                     "notes");
}

json_t *report_build(const Instance *instance, const Site *site, const ReportRequest *request,
                     const GError *staleness, GError **error)
{
    g_autoptr(json_t) summary = read_summary(instance, site, request, error);
    if (!summary)
        return NULL;
    gint64 recorded = object_number(summary, "recorded");
    if (staleness && !recorded) {
        g_propagate_error(error, g_error_copy(staleness));
        return NULL;
    }
    json_t *report = start_report(site, request);
    if (staleness && recorded < request->days.end) {
        g_autofree char *moment = datetime_format(recorded);
        object_append(report, "notes",
                      json_sprintf("This report lacks the use after %s, since Slurm's accounting "
                                   "could not be read.",
                                   moment));
    }
    json_object_update(report, summary);
    /* The report does not claim time before the cluster's first day. */
    const char *begin = object_text(json_array_get(json_object_get(report, "periods"), 0), "from");
    if (strcmp(begin, object_text(report, "first_day")) > 0)
        json_object_set_new(report, "first_day", json_stringn(begin, strlen("2027-01-01")));
    if (!*begin)
        object_append(report, "notes", json_string("The cluster has no records of this time."));
    report_history_add(instance, &site->reports, report);
    json_object_del(report, "edges");
    json_object_del(report, "recorded");
    round_reals(report);
    json_object_set_new(report, "electricity",
                        site->reports.currency
                            ? json_pack("{sf ss}", "price", site->reports.electricity_price,
                                        "currency", site->reports.currency)
                            : json_null());
    return report;
}
