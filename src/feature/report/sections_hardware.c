/* This file writes the sections of a report that are about the hardware. */
#include "feature/report/sections.h"

#include "lib/base/words.h"

#include <math.h>

/* Projects that used less than this percentage of the capacity would be too small to see below it.
 */
#define VISIBLE_SHARE 25

static const char *step_of(const Page *page)
{
    return object_text(page->report, "step");
}

static void open_type_row(const Page *page, const json_t *type)
{
    page_open_row(page, page_keep(page, wording_type(page->report, type)), "");
}

static void draw_use(const Page *page, const char *title, const json_t *whole, gboolean of_gpus,
                     gboolean is_wide)
{
    const char *used_key = of_gpus ? "gpu_hours" : "core_hours";
    const char *capacity_key = of_gpus ? "capacity_gpu_hours" : "capacity_core_hours";
    const json_t *periods =
        whole == page->totals ? page->periods : json_object_get(whole, "periods");
    const double *used = svg_chart_values(page, periods, used_key, TRUE);
    const double *capacity = svg_chart_values(page, periods, capacity_key, TRUE);
    double most = 0;
    for (size_t i = 0; i < json_array_size(periods); i++)
        most = fmax(most, capacity[i]);
    double overall = wording_share(wording_value(page->totals, used_key),
                                   wording_value(page->totals, capacity_key));
    gboolean is_drawn =
        page->is_whole_cluster || overall >= VISIBLE_SHARE || wording_value(whole, used_key) == 0;
    double share =
        wording_share(wording_value(whole, used_key), wording_value(whole, capacity_key));
    g_autofree char *percent = wording_percent(share);
    g_autofree char *count = wording_number(most);
    g_autofree char *remark = is_drawn
                                  ? g_strdup_printf("%s of capacity", percent)
                                  : g_strdup_printf("%s of a capacity of up to %s", percent, count);
    svg_chart_draw(page,
                   &(Chart){.title = title,
                            .remark = isnan(share) ? NULL : remark,
                            .is_wide = is_wide,
                            .bars = {{"main", of_gpus ? "GPUs in use" : "Cores in use", used}},
                            .line = {"limit", "Capacity", is_drawn && most > 0 ? capacity : NULL}});
}

static void add_capacity_cells(const Page *page, const json_t *entry, double gpus)
{
    double capacity = wording_value(entry, "capacity_gpu_hours");
    page_cell(page, capacity > 0 ? page_keep(page, wording_number(gpus)) : "–");
    page_cell(page, page_keep(page, wording_number(capacity > 0 ? capacity : NAN)));
    page_figure(page, wording_number, entry, "gpu_hours");
    page_share(page, wording_value(entry, "gpu_hours"), capacity,
               fmax(capacity, wording_value(entry, "gpu_hours")));
    page_close_row(page);
}

static void write_capacity_table(const Page *page)
{
    page_open_table(page, WORDS("<Type of GPU", "GPUs at the end", "Capacity, GPU hours",
                                "Used, GPU hours", "Share of capacity"));
    double gpus = 0;
    for (size_t i = 0; i < json_array_size(page->types); i++) {
        const json_t *type = json_array_get(page->types, i);
        open_type_row(page, type);
        add_capacity_cells(page, type, wording_value(type, "gpus"));
        gpus += wording_value(type, "gpus");
    }
    if (json_array_size(page->types) > 1) {
        page_add(page, "<tr class=\"total\"><th scope=\"row\" class=\"text\">All</th>");
        add_capacity_cells(page, page->totals, gpus);
    }
    page_close_table(page);
}

void sections_write_capacity(const Page *page)
{
    const char *assumed = object_text(page->report, "capacity_assumed_until");
    g_autofree char *day = wording_date(assumed, "%-d %B %Y");
    g_autofree char *caveat =
        g_strdup_printf(" The record of the hardware begins on %s, and the capacity before that is "
                        "assumed to have been the same.",
                        day);
    page_open_section(
        page, "Use against capacity",
        "The bars show how many %s were allocated to jobs, on average over each %s.%s",
        page->has_gpus ? "GPUs and cores" : "cores", step_of(page), *assumed ? caveat : "");
    size_t types = json_array_size(page->types);
    page_add(page, "<div class=\"charts\">\n");
    if (types > 1)
        draw_use(page, "All GPUs", page->totals, TRUE, TRUE);
    for (size_t i = 0; i < types; i++) {
        const json_t *type = json_array_get(page->types, i);
        draw_use(page, page_keep(page, wording_type(page->report, type)), type, TRUE, types == 1);
    }
    draw_use(page, "CPU cores", page->totals, FALSE, types == 1 || types % 2 == 0);
    page_add(page, "</div>\n");
    if (page->has_gpus)
        write_capacity_table(page);
    page_close_section(page);
}

static void write_outage_list(const Page *page)
{
    const json_t *outages = json_object_get(page->report, "outages");
    if (!json_array_size(outages))
        return;
    page_open_table(page, WORDS("<Largest outages", "<Reason", "From", "Length",
                                page->has_gpus ? "GPU hours" : ""));
    for (size_t i = 0; i < json_array_size(outages); i++) {
        const json_t *outage = json_array_get(outages, i);
        g_autofree char *gpu = g_strdup_printf("GPU %d", (int)object_number(outage, "gpu"));
        page_open_row(page, object_text(outage, "node"),
                      json_is_integer(json_object_get(outage, "gpu")) ? gpu : "");
        page_add(page, "<td class=\"text\"><bdi>%s</bdi></td>", object_text(outage, "reason"));
        page_cell(page, page_keep(page, wording_date(object_text(outage, "from"), "%-d %b %Y")));
        page_cell(page, page_keep(page, wording_seconds(3600 * wording_value(outage, "hours"))));
        if (page->has_gpus)
            page_figure(page, wording_number, outage, "out_of_service_gpu_hours");
        page_close_row(page);
    }
    page_close_table(page);
}

void sections_write_outages(const Page *page)
{
    const char *title = "Time out of service";
    double hours = wording_value(page->totals, "out_of_service_gpu_hours");
    if (!page->has_gpus && !json_array_size(json_object_get(page->report, "outages")))
        return;
    if (isnan(hours)) {
        page_open_section(page, title, "This is unknown, since none of this time is on record.");
        page_close_section(page);
        return;
    }
    g_autofree char *lost = wording_count(hours, "GPU hour", "GPU hours");
    g_autofree char *loss = g_strdup_printf(
        "The cluster lost %s to nodes that were down or drained, and to disabled GPUs. ", lost);
    page_open_section(
        page, title, "%sThe record of outages covers %s of the time.", page->has_gpus ? loss : "",
        page_say(page, wording_percent, page->totals, "out_of_service_coverage_percent"));
    g_autofree char *remark = g_strdup_printf("on average over each %s", step_of(page));
    if (hours > 0)
        svg_chart_draw(page,
                       &(Chart){.title = "GPUs out of service",
                                .remark = remark,
                                .is_wide = TRUE,
                                .bars = {{"warn", "Out of service",
                                          svg_chart_values(page, page->periods,
                                                           "out_of_service_gpu_hours", TRUE)}},
                                .gap = "Not on record"});
    write_outage_list(page);
    page_close_section(page);
}

static void add_energy_cells(const Page *page, const json_t *entry)
{
    const json_t *electricity = json_object_get(page->report, "electricity");
    page_figure(page, wording_number, entry, "energy_kwh");
    page_figure(page, wording_percent, entry, "energy_coverage_percent");
    if (json_is_object(electricity))
        page_cell(page, page_keep(page, wording_money(wording_value(entry, "energy_cost"),
                                                      object_text(electricity, "currency"))));
    if (*object_text(page->totals, "currency"))
        page_cost(page, entry);
    page_close_row(page);
}

static void write_energy_table(const Page *page)
{
    gboolean has_price = json_is_object(json_object_get(page->report, "electricity"));
    page_open_table(
        page, WORDS("<Type of GPU", "Energy, kWh", "Time measured", has_price ? "Electricity" : "",
                    *object_text(page->totals, "currency") ? "Charged for GPU hours" : ""));
    for (size_t i = 0; i < json_array_size(page->types); i++) {
        const json_t *type = json_array_get(page->types, i);
        if (!page->is_whole_cluster && wording_value(type, "gpu_hours") == 0)
            continue;
        open_type_row(page, type);
        add_energy_cells(page, type);
    }
    if (json_array_size(page->types) > 1) {
        page_add(page, "<tr class=\"total\"><th scope=\"row\" class=\"text\">All</th>");
        add_energy_cells(page, page->totals);
    }
    page_close_table(page);
}

static char *describe_energy(const Page *page)
{
    if (!json_is_number(json_object_get(page->totals, "energy_kwh")))
        return g_strdup(
            page->is_whole_cluster
                ? "The energy is unknown, since no GPU's power was measured in this time."
                : "The energy is unknown, since the power of none of these jobs was measured.");
    GString *text = g_string_new(NULL);
    g_string_printf(text, "The GPUs drew %s kWh %s, in the %s of that time which was measured.",
                    page_say(page, wording_number, page->totals, "energy_kwh"),
                    page->is_whole_cluster ? "at work and idle" : "while these jobs had them",
                    page_say(page, wording_percent, page->totals, "energy_coverage_percent"));
    const json_t *electricity = json_object_get(page->report, "electricity");
    const char *currency = object_text(electricity, "currency");
    g_autofree char *cost = wording_money(wording_value(page->totals, "energy_cost"), currency);
    if (*currency)
        g_string_append_printf(text, " At %.13g %s for a kWh, that costs %s.",
                               wording_value(electricity, "price"), currency, cost);
    else
        g_string_append(text,
                        " Its cost is unknown, since the site gives no price of electricity.");
    g_string_append(text, " The rest of each machine and the cooling are not counted.");
    return g_string_free(text, FALSE);
}

void sections_write_energy(const Page *page)
{
    page_open_section(page, "Energy and cost", "%s", page_keep(page, describe_energy(page)));
    gboolean is_known = json_is_number(json_object_get(page->totals, "energy_kwh"));
    if (is_known) {
        double *power = svg_chart_values(page, page->periods, "energy_kwh", TRUE);
        double *whole = svg_chart_values(page, page->periods, "energy_kwh", TRUE);
        gboolean has_partial = FALSE;
        for (size_t i = 0; i < json_array_size(page->periods); i++) {
            double coverage =
                wording_value(json_array_get(page->periods, i), "energy_coverage_percent");
            /* Without jobs, or without GPUs, there was nothing to measure. */
            if (isnan(coverage) && isnan(power[i]))
                power[i] = 0;
            if (coverage < 90)
                whole[i] = 0;
            has_partial |= coverage < 90 && power[i] > 0;
        }
        g_autofree char *remark = g_strdup_printf("kW, on average over each %s", step_of(page));
        svg_chart_draw(
            page, &(Chart){.title = "Power of the GPUs",
                           .remark = remark,
                           .is_wide = TRUE,
                           .bars = {{"light", has_partial ? "Under 90% measured" : NULL, power},
                                    {"main", "Measured", whole}},
                           .gap = "Not measured"});
    }
    if (is_known || *object_text(page->totals, "currency"))
        write_energy_table(page);
    page_close_section(page);
}

static void draw_area(const Page *page, const json_t *area, const char *title, gboolean is_wide)
{
    const json_t *periods = json_object_get(area, "periods");
    double growth = wording_value(area, "growth_bytes");
    g_autoptr(GString) remark = g_string_new(NULL);
    g_string_printf(remark, "%s of %s", page_say(page, wording_bytes, area, "used_bytes"),
                    page_say(page, wording_bytes, area, "size_bytes"));
    if (!isnan(growth) && growth != 0)
        g_string_append_printf(remark, ", %s by %s", growth > 0 ? "up" : "down",
                               page_say(page, wording_bytes, area, "growth_bytes"));
    svg_chart_draw(
        page,
        &(Chart){.title = title,
                 .remark = remark->str,
                 .unit = CHART_BYTES,
                 .is_wide = is_wide,
                 .bars = {{"main", "Used", svg_chart_values(page, periods, "used_bytes", FALSE)}},
                 .line = {"limit", "Size", svg_chart_values(page, periods, "size_bytes", FALSE)},
                 .gap = "Not measured"});
}

void sections_write_storage(const Page *page)
{
    const json_t *areas = json_object_get(page->report, "storage");
    size_t count = json_array_size(areas);
    if (count)
        page_open_section(page, "Storage",
                          "Each chart shows the whole file system that an area is on%s.",
                          page->is_whole_cluster ? "" : ", with the files of all projects");
    else
        page_open_section(page, "Storage",
                          "This is unknown, since no storage area was measured in this time.");
    page_add(page, "<div class=\"charts\">\n");
    for (size_t i = 0; i < count; i++) {
        const json_t *area = json_array_get(areas, i);
        draw_area(page, area, object_text(area, "area"), count % 2 && i + 1 == count);
    }
    page_add(page, "</div>\n");
    page_close_section(page);
}
