#include "feature/report/report_mail.h"

#include "feature/report/report.h"
#include "feature/report/wording.h"
#include "feature/usage/charging.h"
#include "lib/base/clock.h"
#include "lib/base/duration.h"
#include "lib/rpc/client.h"
#include "lib/store/periods.h"

gboolean report_mail_is_wanted(const Site *site)
{
    return site->reports.mail_to->len || site->reports.mails_leaders;
}

static Period last_month(gint64 now)
{
    g_auto(Periods) months = periods_cut(now - 70 * (gint64)DURATION_DAY, now + 1, PERIOD_MONTH);
    return (Period){months.edges[months.count - 2], months.edges[months.count - 1]};
}

static gboolean is_worth_sending(const json_t *report, const char *leader)
{
    return json_array_size(json_object_get(report, *leader ? "people" : "periods")) > 0;
}

/* RECIPIENT is {month, to, leader}. */
static gboolean send_report(const Instance *instance, const Site *site, Period month,
                            const json_t *recipient, GPtrArray *said, GError **error)
{
    const char *leader = object_text(recipient, "leader");
    const ReportRequest request = {.days = month, .leader = *leader ? leader : NULL};
    g_autoptr(json_t) report = report_build(instance, site, &request, NULL, error);
    if (!report)
        return FALSE;
    json_t *args = json_copy((json_t *)recipient);
    g_autofree char *subject = wording_subject(report);
    g_autofree char *days = wording_days(report);
    if (is_worth_sending(report, leader)) {
        g_autofree char *summary = wording_summary(report);
        g_autofree char *page = report_page(report);
        json_object_update_new(args, json_pack("{ss ss ss ss}", "subject", subject, "days", days,
                                               "summary", summary, "page", page));
    }
    g_autoptr(json_t) reply = rpc_accountd(instance, "report mail", args, error);
    if (!reply)
        return FALSE;
    if (object_flag(reply, "queued"))
        words_add(said, "The report on %s for %s is on its way to %s.", subject, days,
                  object_text(recipient, "to"));
    return TRUE;
}

gboolean report_mail_send_due(const Instance *instance, const Site *site, GPtrArray *said,
                              GError **error)
{
    Period month = last_month(clock_now());
    g_autofree char *name = periods_format(month.start, "%Y-%m");
    g_autoptr(json_t) recipients =
        rpc_accountd(instance, "report recipients", json_pack("{ss}", "month", name), error);
    if (!recipients)
        return FALSE;
    if (json_array_size(recipients) && !charging_update(instance, error))
        return FALSE;
    for (size_t i = 0; i < json_array_size(recipients); i++)
        if (!send_report(instance, site, month, json_array_get(recipients, i), said, error))
            return FALSE;
    if (!said->len)
        words_add(said, "No report for %s is due.", name);
    return TRUE;
}
