#include "feature/report/report.h"

#include "feature/report/sections.h"
#include "lib/base/share.h"
#include "lib/base/words.h"

#include <math.h>
#include <string.h>

/* COVERAGE is the percentage of the time that VALUE is known for, or NAN if that is beside the
 * point. */
static void add_tile(const Page *page, const char *label, const char *value, double coverage)
{
    gboolean is_unknown = g_str_equal(value, "unknown");
    page_add(page, "<div><dt>%s</dt><dd class=\"%s\">%s", label, is_unknown ? "unknown" : "known",
             value);
    if (!is_unknown && coverage < 99)
        page_add(page, " <small>%s of the time measured</small>",
                 page_keep(page, wording_percent(coverage)));
    page_add(page, "</dd></div>\n");
}

static void add_energy_tiles(const Page *page)
{
    const json_t *totals = page->totals;
    double coverage = wording_value(totals, "energy_coverage_percent");
    const char *currency = object_text(json_object_get(page->report, "electricity"), "currency");
    add_tile(page, "Energy of the GPUs, kWh", page_say(page, wording_number, totals, "energy_kwh"),
             coverage);
    if (*currency)
        add_tile(page, "Cost of that energy",
                 page_keep(page, wording_money(wording_value(totals, "energy_cost"), currency)),
                 coverage);
    else
        add_tile(page, "Core hours", page_say(page, wording_number, totals, "core_hours"), NAN);
}

static void write_tiles(const Page *page)
{
    const json_t *totals = page->totals;
    const char *key = page->has_gpus ? "gpu_hours" : "core_hours";
    double hours = wording_value(totals, key);
    double capacity =
        wording_value(totals, page->has_gpus ? "capacity_gpu_hours" : "capacity_core_hours");
    page_add(page, "<dl class=\"tiles\">\n");
    add_tile(page, page->has_gpus ? "GPU hours" : "Core hours",
             page_say(page, wording_number, totals, key), NAN);
    add_tile(page, "Share of capacity",
             page_keep(page, wording_percent(wording_share(hours, capacity))), NAN);
    add_tile(page, "Jobs", page_say(page, wording_number, totals, "jobs"), NAN);
    if (page->has_gpus) {
        add_tile(page, "Busy while allocated",
                 page_say(page, wording_percent, totals, "gpu_busy_percent"),
                 wording_share(wording_value(totals, "measured_gpu_hours"), hours));
        add_energy_tiles(page);
    }
    page_add(page, "</dl>\n");
}

static void write_header(const Page *page)
{
    const json_t *report = page->report;
    page_add(page,
             "<header>\n<p class=\"kind\">Report on the use of %s%s</p>\n<h1><bdi>%s</bdi></h1>\n",
             page->is_whole_cluster ? "the cluster" : object_text(report, "cluster"),
             page->is_whole_cluster ? "" : " by", page_keep(page, wording_subject(report)));
    page_add(page, "<p class=\"days\">%s</p>\n</header>\n<p class=\"summary\">%s",
             page_keep(page, wording_days(report)), page_keep(page, wording_summary(report)));
    page_add(page, "</p>\n");
    const json_t *notes = json_object_get(report, "notes");
    for (size_t i = 0; i < json_array_size(notes); i++)
        page_add(page, "<p class=\"note\">%s</p>\n", json_string_value(json_array_get(notes, i)));
}

static void write_sections(const Page *page)
{
    gboolean has_jobs = json_array_size(json_object_get(page->report, "people")) > 0;
    gboolean has_gpu_jobs = wording_value(page->totals, "gpu_hours") > 0;
    if (has_jobs)
        write_tiles(page);
    sections_write_capacity(page);
    if (has_gpu_jobs)
        sections_write_busy(page);
    if (has_jobs) {
        sections_write_waits(page);
        sections_write_holders(page);
        sections_write_months(page);
    }
    if (page->is_whole_cluster ? page->has_gpus : has_gpu_jobs)
        sections_write_energy(page);
    sections_write_outages(page);
    sections_write_storage(page);
    if (has_gpu_jobs)
        sections_write_waste(page);
}

char *report_page(const json_t *report)
{
    g_autoptr(GString) body = g_string_new(NULL);
    g_autoptr(GPtrArray) strings = g_ptr_array_new_with_free_func(g_free);
    const json_t *types = json_object_get(report, "gpu_types");
    const Page page = {.html = body,
                       .report = report,
                       .totals = json_object_get(report, "totals"),
                       .periods = json_object_get(report, "periods"),
                       .types = types,
                       .has_gpus = json_array_size(types) > 0,
                       .is_whole_cluster = !json_is_array(json_object_get(report, "scope")),
                       .strings = strings};
    write_header(&page);
    if (json_array_size(page.periods)) {
        write_sections(&page);
        g_string_append(body, share_text("report/method.html"));
    }
    g_autofree char *title =
        g_markup_printf_escaped("%s, %s", page_keep(&page, wording_subject(report)),
                                page_keep(&page, wording_days(report)));
    g_autofree char *made =
        wording_date(object_text(report, "made"), "%-d %B %Y at %H:%M (UTC%:z)");
    return share_fill("report/page.html",
                      WORDS("TITLE", title, "STYLE", share_text("report/page.css"), "BODY",
                            body->str, "MADE", made));
}
