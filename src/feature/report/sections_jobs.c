/* This file writes the sections of a report that are about jobs and those who ran them. */
#include "feature/report/sections.h"

#include "lib/base/words.h"

#include <math.h>

#define HOLDERS_SHOWN 20

void sections_write_busy(const Page *page)
{
    const char *title = "Allocated and busy";
    double measured = wording_value(page->totals, "measured_gpu_hours");
    if (measured <= 0) {
        page_open_section(
            page, title,
            "How busy the GPUs were is unknown, since no job was measured in this time.");
        page_close_section(page);
        return;
    }
    g_autofree char *coverage =
        wording_percent(wording_share(measured, wording_value(page->totals, "gpu_hours")));
    page_open_section(page, title,
                      "The jobs that were measured kept their GPUs busy for %s of the time. The "
                      "measurements cover %s of the allocated GPU hours.",
                      page_say(page, wording_percent, page->totals, "gpu_busy_percent"), coverage);
    g_autofree char *remark =
        g_strdup_printf("on average over each %s", object_text(page->report, "step"));
    svg_chart_draw(
        page, &(Chart){.title = "Allocated GPUs",
                       .remark = remark,
                       .is_wide = TRUE,
                       .bars = {{"plain", "Not measured",
                                 svg_chart_values(page, page->periods, "gpu_hours", TRUE)},
                                {"light", "Idle",
                                 svg_chart_values(page, page->periods, "measured_gpu_hours", TRUE)},
                                {"main", "Busy",
                                 svg_chart_values(page, page->periods, "busy_gpu_hours", TRUE)}}});
    page_open_table(page, WORDS("<Type of GPU", "Allocated, GPU hours", "Measured", "Busy",
                                "Busy share of measured"));
    for (size_t i = 0; i < json_array_size(page->types); i++) {
        const json_t *type = json_array_get(page->types, i);
        if (wording_value(type, "gpu_hours") == 0)
            continue;
        page_open_row(page, page_keep(page, wording_type(page->report, type)), "");
        for (const char *const *key = WORDS("gpu_hours", "measured_gpu_hours", "busy_gpu_hours");
             *key; key++)
            page_figure(page, wording_number, type, *key);
        double seen = wording_value(type, "measured_gpu_hours");
        page_share(page, wording_value(type, "busy_gpu_hours"), seen, seen);
        page_close_row(page);
    }
    page_close_table(page);
    page_close_section(page);
}

static void add_wait_row(const Page *page, const char *name, const json_t *entry)
{
    if (!object_number(entry, "jobs"))
        return;
    page_open_row(page, name, "");
    page_figure(page, wording_number, entry, "jobs");
    page_figure(page, wording_seconds, entry, "wait_median_seconds");
    page_figure(page, wording_seconds, entry, "wait_p90_seconds");
    page_close_row(page);
}

static void draw_waits(const Page *page, double known)
{
    const json_t *classes = json_object_get(page->report, "waits");
    double *shares = svg_chart_values(page, classes, "jobs", FALSE);
    g_autoptr(GPtrArray) names = words_new();
    for (size_t i = 0; i < json_array_size(classes); i++) {
        const json_t *class = json_array_get(classes, i);
        gboolean is_last = i + 1 == json_array_size(classes);
        shares[i] = wording_share(shares[i], known);
        words_add(
            names, "%s%s", is_last ? "≥" : "<",
            page_say(page, wording_seconds, class, is_last ? "from_seconds" : "until_seconds"));
    }
    g_autofree char *remark =
        g_strdup_printf("by the %s of the start", object_text(page->report, "step"));
    page_add(page, "<div class=\"charts\">\n");
    svg_chart_draw(page, &(Chart){.title = "Jobs",
                                  .remark = "by the length of their wait",
                                  .unit = CHART_PERCENT,
                                  .bars = {{"main", NULL, shares}},
                                  .classes = words_of(names)});
    svg_chart_draw(
        page,
        &(Chart){.title = "Waits",
                 .remark = remark,
                 .unit = CHART_SECONDS,
                 .bars = {{"light", "Nine in ten jobs",
                           svg_chart_values(page, page->periods, "wait_p90_seconds", FALSE)},
                          {"main", "Half of the jobs",
                           svg_chart_values(page, page->periods, "wait_median_seconds", FALSE)}}});
    page_add(page, "</div>\n");
}

void sections_write_waits(const Page *page)
{
    const json_t *classes = json_object_get(page->report, "waits");
    double known = 0;
    for (size_t i = 0; i < json_array_size(classes); i++)
        known += wording_value(json_array_get(classes, i), "jobs");
    if (known == 0) {
        page_open_section(page, "Waits", "No wait is on record for this time.");
        page_close_section(page);
        return;
    }
    double jobs = wording_value(page->totals, "jobs");
    g_autofree char *percent = wording_percent(wording_share(known, jobs));
    g_autofree char *caveat = g_strdup_printf(" It is known for %s of the jobs.", percent);
    page_open_section(page, "Waits",
                      "A wait lasts from when a job was ready to run until it started.%s",
                      known < jobs ? caveat : "");
    draw_waits(page, known);
    page_open_table(page,
                    WORDS("<Type of GPU", "Jobs", "Half waited at most", "Nine in ten at most"));
    for (size_t i = 0; i < json_array_size(page->types); i++) {
        const json_t *type = json_array_get(page->types, i);
        add_wait_row(page, page_keep(page, wording_type(page->report, type)), type);
    }
    add_wait_row(page, "No GPU", json_object_get(page->report, "without_gpus"));
    page_close_table(page);
    page_close_section(page);
}

static const char *main_key(const Page *page)
{
    return wording_value(page->totals, "gpu_hours") > 0 ? "gpu_hours" : "core_hours";
}

static void open_usage_table(const Page *page, const char *title)
{
    gboolean has_gpus = g_str_equal(main_key(page), "gpu_hours");
    page_open_table(page, WORDS(title, "Jobs", "Core hours", has_gpus ? "GPU hours" : "", "Share",
                                has_gpus ? "Busy" : "",
                                *object_text(page->totals, "currency") ? "Charged" : ""));
}

/* The bar of ENTRY's share is full at MOST hours. */
static void add_usage_cells(const Page *page, const json_t *entry, double most)
{
    const char *key = main_key(page);
    gboolean has_gpus = g_str_equal(key, "gpu_hours");
    page_figure(page, wording_number, entry, "jobs");
    page_figure(page, wording_number, entry, "core_hours");
    if (has_gpus)
        page_figure(page, wording_number, entry, "gpu_hours");
    page_share(page, wording_value(entry, key), wording_value(page->totals, key), most);
    if (has_gpus)
        page_cell(page, wording_value(entry, key) > 0
                            ? page_say(page, wording_percent, entry, "gpu_busy_percent")
                            : "–");
    if (*object_text(page->totals, "currency"))
        page_cost(page, entry);
    page_close_row(page);
}

static void close_usage_table(const Page *page)
{
    page_add(page, "<tr class=\"total\"><th scope=\"row\" class=\"text\">All</th>");
    add_usage_cells(page, page->totals, 0);
    page_close_table(page);
}

/* Returns the sum of ENTRIES from FIRST on. */
static json_t *sum_rest(const Page *page, const json_t *entries, size_t first)
{
    json_t *rest = json_object();
    for (const char *const *key = WORDS("jobs", "gpu_hours", "core_hours", "cost",
                                        "measured_gpu_hours", "busy_gpu_hours");
         *key; key++) {
        double sum = 0;
        for (size_t i = first; i < json_array_size(entries); i++)
            sum += json_number_value(json_object_get(json_array_get(entries, i), *key));
        json_object_set_new(rest, *key, json_real(sum));
    }
    double busy = wording_share(wording_value(rest, "busy_gpu_hours"),
                                wording_value(rest, "measured_gpu_hours"));
    json_object_set_new(rest, "gpu_busy_percent",
                        isnan(busy) ? json_null() : json_real(round(busy)));
    json_object_set(rest, "currency", json_object_get(page->totals, "currency"));
    if (!json_is_number(json_object_get(page->totals, "cost")))
        json_object_del(rest, "cost");
    return rest;
}

typedef struct {
    const char *key, *title, *column;
    const char *name_key, *detail_key;
    const char *one, *many;
} HolderTable;

static void write_holder_table(const Page *page, const HolderTable *table)
{
    const json_t *entries = json_object_get(page->report, table->key);
    size_t count = json_array_size(entries);
    size_t shown = count > HOLDERS_SHOWN + 1 ? HOLDERS_SHOWN : count;
    g_autofree char *all = wording_count((double)count, table->one, table->many);
    page_open_section(page, table->title, "%s ran jobs.%s", all,
                      shown < count ? " The table names those that used most." : "");
    open_usage_table(page, table->column);
    double most = wording_value(json_array_get(entries, 0), main_key(page));
    for (size_t i = 0; i < shown; i++) {
        const json_t *entry = json_array_get(entries, i);
        page_open_row(page, object_text(entry, table->name_key),
                      object_text(entry, table->detail_key));
        add_usage_cells(page, entry, most);
    }
    if (shown < count) {
        g_autoptr(json_t) rest = sum_rest(page, entries, shown);
        page_open_row(
            page, page_keep(page, wording_count((double)(count - shown), "other", "others")), "");
        add_usage_cells(page, rest, 0);
    }
    if (count > 1)
        close_usage_table(page);
    else
        page_close_table(page);
    page_close_section(page);
}

void sections_write_holders(const Page *page)
{
    if (json_array_size(json_object_get(page->report, "scope")) != 1)
        write_holder_table(page, &(HolderTable){"projects", "Hours by project", "<Project",
                                                "project", "title", "project", "projects"});
    write_holder_table(page, &(HolderTable){"people", "Hours by person", "<Person", "user", "name",
                                            "person", "people"});
}

void sections_write_months(const Page *page)
{
    const json_t *months = json_object_get(page->report, "months");
    if (json_array_size(months) < 2)
        return;
    page_open_section(page, "Hours by month",
                      "A job counts in the month of its start, and its hours where they fall.");
    double most = 0;
    for (size_t i = 0; i < json_array_size(months); i++)
        most = fmax(most, wording_value(json_array_get(months, i), main_key(page)));
    open_usage_table(page, "<Month");
    for (size_t i = 0; i < json_array_size(months); i++) {
        const json_t *month = json_array_get(months, i);
        page_open_row(page, page_keep(page, wording_date(object_text(month, "month"), "%B %Y")),
                      "");
        add_usage_cells(page, month, most);
    }
    close_usage_table(page);
    page_close_section(page);
}

void sections_write_waste(const Page *page)
{
    const json_t *jobs = json_object_get(page->report, "wasteful_jobs");
    if (!json_array_size(jobs)) {
        page_open_section(page, "Jobs that wasted most", "%s",
                          wording_value(page->totals, "measured_gpu_hours") > 0
                              ? "No job that was measured left its GPUs idle."
                              : "This is unknown, since no job was measured in this time.");
        page_close_section(page);
        return;
    }
    page_open_section(
        page, "Jobs that wasted most",
        "Of the jobs that were measured, these held the most GPU hours without using them.");
    page_open_table(page, WORDS("<Job", "<Person and project", "Started", "GPU hours", "Busy",
                                "Idle GPU hours"));
    for (size_t i = 0; i < json_array_size(jobs); i++) {
        const json_t *job = json_array_get(jobs, i);
        page_add(page,
                 "<tr><th scope=\"row\" class=\"job\">%.0f</th><td class=\"text\"><bdi>%s</bdi> "
                 "<small><bdi>%s</bdi></small></td>",
                 wording_value(job, "job"), object_text(job, "user"), object_text(job, "project"));
        page_cell(page, page_keep(page, wording_date(object_text(job, "from"), "%-d %b %Y")));
        page_figure(page, wording_number, job, "gpu_hours");
        page_figure(page, wording_percent, job, "gpu_busy_percent");
        page_figure(page, wording_number, job, "idle_gpu_hours");
        page_close_row(page);
    }
    page_close_table(page);
    page_close_section(page);
}
