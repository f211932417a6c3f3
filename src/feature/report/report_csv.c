#include "feature/report/report.h"

#include "lib/base/csv_cells.h"
#include "lib/base/words.h"

/* These are keys of the report's entries. An entry that lacks one has an empty cell. */
#define COLUMNS                                                                                    \
    WORDS("month", "from", "type", "project", "title", "user", "name", "job", "node", "gpu",       \
          "area", "reason", "hours", "jobs", "gpu_hours", "capacity_gpu_hours", "core_hours",      \
          "capacity_core_hours", "weighted_gpu_hours", "cost", "currency", "measured_gpu_hours",   \
          "busy_gpu_hours", "gpu_busy_percent", "idle_gpu_hours", "wait_median_seconds",           \
          "wait_p90_seconds", "from_seconds", "until_seconds", "out_of_service_gpu_hours",         \
          "out_of_service_coverage_percent", "energy_kwh", "energy_coverage_percent",              \
          "energy_cost", "energy_currency", "job_energy_kwh", "job_energy_coverage_percent",       \
          "used_bytes", "size_bytes", "growth_bytes")

static void append_row(GString *text, const json_t *report, const char *table, const json_t *entry)
{
    g_string_append_printf(text, "%s,", table);
    for (const char *const *key = COLUMNS; *key; key++) {
        const json_t *value = json_object_get(entry, *key);
        if (g_str_equal(*key, "energy_currency") &&
            json_is_number(json_object_get(entry, "energy_cost")))
            value = json_object_get(json_object_get(report, "electricity"), "currency");
        csv_cells_append(text, value);
    }
    csv_cells_end_row(text);
}

/* Appends the periods of each entry of TABLE, which is known by its KEY. */
static void append_periods(GString *text, const json_t *report, const char *table, const char *key)
{
    const json_t *entries = json_object_get(report, table);
    const json_t *periods = json_object_get(report, "periods");
    g_autofree char *name = g_strconcat(table, "_by_period", NULL);
    for (size_t i = 0; i < json_array_size(entries); i++) {
        const json_t *entry = json_array_get(entries, i);
        for (size_t j = 0; j < json_array_size(periods); j++) {
            g_autoptr(json_t) row = json_copy(json_array_get(json_object_get(entry, "periods"), j));
            json_object_set(row, key, json_object_get(entry, key));
            json_object_set(row, "from", json_object_get(json_array_get(periods, j), "from"));
            append_row(text, report, name, row);
        }
    }
}

char *report_csv(const json_t *report)
{
    GString *text = g_string_new("table,");
    for (const char *const *key = COLUMNS; *key; key++)
        g_string_append_printf(text, "%s,", *key);
    csv_cells_end_row(text);
    append_row(text, report, "totals", json_object_get(report, "totals"));
    append_row(text, report, "without_gpus", json_object_get(report, "without_gpus"));
    for (const char *const *table = WORDS("gpu_types", "projects", "people", "months", "waits",
                                          "wasteful_jobs", "outages", "storage", "periods");
         *table; table++) {
        const json_t *entries = json_object_get(report, *table);
        for (size_t i = 0; i < json_array_size(entries); i++)
            append_row(text, report, *table, json_array_get(entries, i));
    }
    append_periods(text, report, "gpu_types", "type");
    append_periods(text, report, "storage", "area");
    return g_string_free(text, FALSE);
}
