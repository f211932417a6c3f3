#include "feature/report/wording.h"

#include "lib/base/size.h"
#include "lib/base/words.h"

#include <math.h>
#include <string.h>

#define PROJECTS_NAMED 4

double wording_value(const json_t *entry, const char *key)
{
    const json_t *value = json_object_get(entry, key);
    return json_is_number(value) ? json_number_value(value) : NAN;
}

double wording_share(double part, double whole)
{
    return whole > 0 ? 100 * part / whole : NAN;
}

static char *with_commas(double value, int decimals)
{
    GString *text = g_string_new(NULL);
    g_string_printf(text, "%.*f", decimals, value);
    gssize first = value < 0;
    for (gssize place = (gssize)strcspn(text->str, ".") - 3; place > first; place -= 3)
        g_string_insert_c(text, place, ',');
    return g_string_free(text, FALSE);
}

char *wording_number(double value)
{
    if (isnan(value))
        return g_strdup("unknown");
    if (value > 0 && value < 0.01)
        return g_strdup("<0.01");
    if (fabs(value) >= 99.95)
        return with_commas(value, 0);
    double scale = fabs(value) < 1 ? 100 : 10;
    return g_strdup_printf("%g", round(value * scale) / scale);
}

char *wording_percent(double value)
{
    if (isnan(value))
        return g_strdup("unknown");
    if (value > 0 && value < 0.1)
        return g_strdup("<0.1%");
    if (value > 99.9 && value < 99.995)
        return g_strdup("99.9%");
    gboolean is_extreme = value < 10 || (value > 99 && value < 100);
    return g_strdup_printf("%g%%", is_extreme ? round(value * 10) / 10 : round(value));
}

char *wording_seconds(double value)
{
    if (isnan(value))
        return g_strdup("unknown");
    if (value < 60)
        return g_strdup_printf("%.0f s", value);
    if (value < 3570)
        return g_strdup_printf("%.0f min", value / 60);
    if (value < 48 * 3600)
        return g_strdup_printf("%g h", round(value / 360) / 10);
    return g_strdup_printf("%g days", round(value / 8640) / 10);
}

char *wording_bytes(double value)
{
    if (isnan(value))
        return g_strdup("unknown");
    return size_round((guint64)fabs(value));
}

char *wording_money(double amount, const char *currency)
{
    if (isnan(amount))
        return g_strdup("unknown");
    g_autofree char *number = amount > 0 && amount < 0.005
                                  ? g_strdup("<0.01")
                                  : with_commas(amount, amount < 1000 ? 2 : 0);
    if (g_ascii_isalpha(*currency))
        return g_strdup_printf("%s\u00a0%s", number, currency);
    return g_strconcat(currency, number, NULL);
}

char *wording_count(double count, const char *one, const char *many)
{
    g_autofree char *number = wording_number(count);
    return g_strdup_printf("%s %s", number, count == 1 ? one : many);
}

static GDateTime *read_date(const char *iso)
{
    const char *rest = strlen(iso) == strlen("2027-01") ? "-01T00:00:00Z" : "T00:00:00Z";
    g_autofree char *whole = g_strconcat(iso, strchr(iso, 'T') ? "" : rest, NULL);
    return g_date_time_new_from_iso8601(whole, NULL);
}

char *wording_date(const char *iso, const char *format)
{
    g_autoptr(GDateTime) time = read_date(iso);
    return time ? g_date_time_format(time, format) : g_strdup("");
}

static gboolean ends_month(const char *day)
{
    g_autoptr(GDateTime) time = read_date(day);
    g_autoptr(GDateTime) next = time ? g_date_time_add_days(time, 1) : NULL;
    return next && g_date_time_get_day_of_month(next) == 1;
}

char *wording_days(const json_t *report)
{
    const char *first = object_text(report, "first_day");
    const char *last = object_text(report, "last_day");
    if (g_str_equal(first, last))
        return wording_date(first, "%-d %B %Y");
    if (strncmp(first, last, strlen("2027-01")) == 0 && g_str_has_suffix(first, "-01") &&
        ends_month(last))
        return wording_date(first, "%B %Y");
    gboolean is_one_year = strncmp(first, last, strlen("2027")) == 0;
    g_autofree char *from = wording_date(first, is_one_year ? "%-d %B" : "%-d %B %Y");
    g_autofree char *until = wording_date(last, "%-d %B %Y");
    return g_strdup_printf("%s to %s", from, until);
}

char *wording_type(const json_t *report, const json_t *entry)
{
    if (*object_text(entry, "type"))
        return g_strdup(object_text(entry, "type"));
    return g_strdup(json_array_size(json_object_get(report, "gpu_types")) > 1 ? "Type not recorded"
                                                                              : "GPUs");
}

char *wording_subject(const json_t *report)
{
    const json_t *scope = json_object_get(report, "scope");
    size_t count = json_array_size(scope);
    if (!count)
        return g_strdup(object_text(report, "cluster"));
    const char *title = object_text(json_array_get(scope, 0), "title");
    if (count == 1 && *title)
        return g_strdup(title);
    if (count > PROJECTS_NAMED)
        return g_strdup_printf("%zu projects", count);
    GString *names = g_string_new(NULL);
    for (size_t i = 0; i < count; i++) {
        if (i)
            g_string_append(names, i + 1 < count ? ", " : " and ");
        g_string_append(names, object_text(json_array_get(scope, i), "project"));
    }
    return g_string_free(names, FALSE);
}

static void append_hours(GString *text, const json_t *totals)
{
    gboolean has_gpus = wording_value(totals, "gpu_hours") > 0;
    double hours = wording_value(totals, has_gpus ? "gpu_hours" : "core_hours");
    double share = wording_share(
        hours, wording_value(totals, has_gpus ? "capacity_gpu_hours" : "capacity_core_hours"));
    g_autofree char *used = has_gpus ? wording_count(hours, "GPU hour", "GPU hours")
                                     : wording_count(hours, "core hour", "core hours");
    g_autofree char *percent = wording_percent(share);
    g_string_append_printf(text, " used %s", used);
    if (!isnan(share))
        g_string_append_printf(text, ", which is %s of the cluster's capacity", percent);
    g_string_append_c(text, '.');
}

char *wording_summary(const json_t *report)
{
    const json_t *totals = json_object_get(report, "totals");
    size_t people = json_array_size(json_object_get(report, "people"));
    if (!people)
        return g_strdup("No job ran in this time.");
    size_t projects = json_array_size(json_object_get(report, "projects"));
    g_autofree char *who = wording_count((double)people, "person", "people");
    g_autofree char *jobs = wording_count(wording_value(totals, "jobs"), "job", "jobs");
    GString *text = g_string_new(who);
    if (projects > 1)
        g_string_append_printf(text, " in %zu projects", projects);
    g_string_append_printf(text, " started %s on %s and", jobs, object_text(report, "cluster"));
    append_hours(text, totals);
    if (wording_value(totals, "wait_p90_seconds") == 0) {
        g_string_append(text, " At least nine in ten jobs started at once.");
    } else if (json_is_number(json_object_get(totals, "wait_median_seconds"))) {
        g_autofree char *median = wording_seconds(wording_value(totals, "wait_median_seconds"));
        g_autofree char *most = wording_seconds(wording_value(totals, "wait_p90_seconds"));
        g_string_append_printf(
            text, " Half of the jobs waited at most %s, and nine in ten at most %s.", median, most);
    }
    return g_string_free(text, FALSE);
}
