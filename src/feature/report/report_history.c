#include "feature/report/report_history.h"

#include "feature/history/history.h"
#include "lib/base/duration.h"
#include "lib/store/periods.h"

#define HOUR ((double)DURATION_HOUR)
#define JOULES_PER_KWH 3.6e6
#define OUTAGES_LISTED 10

typedef struct {
    const Instance *instance;
    const ReportPolicy *policy;
    json_t *report;
    json_t *edges, *periods, *types, *totals;
    gboolean is_whole_cluster;
    GError *failure; /* the first */
} Addition;

static double real_of(const json_t *object, const char *key)
{
    return json_number_value(json_object_get(object, key));
}

static void add_real(json_t *object, const char *key, double more)
{
    json_object_set_new(object, key, json_real(real_of(object, key) + more));
}

static json_t *percent_of(double part, double whole)
{
    return whole > 0 ? json_real(MIN(100 * part / whole, 100)) : json_null();
}

static gint64 edge_at(const Addition *addition, size_t index)
{
    return json_integer_value(json_array_get(addition->edges, index));
}

static GError **failure_of(Addition *addition)
{
    return addition->failure ? NULL : &addition->failure;
}

/* Returns the report's entry for TYPE, or NULL. */
static json_t *find_type(const Addition *addition, const char *type)
{
    for (size_t i = 0; i < json_array_size(addition->types); i++)
        if (g_str_equal(object_text(json_array_get(addition->types, i), "type"), type))
            return json_array_get(addition->types, i);
    return NULL;
}

/* Calls FINISH for the totals, for each type and for each period. */
static void for_each_entry(const Addition *addition, void (*finish)(const Addition *, json_t *))
{
    finish(addition, addition->totals);
    for (size_t i = 0; i < json_array_size(addition->types); i++)
        finish(addition, json_array_get(addition->types, i));
    for (size_t i = 0; i < json_array_size(addition->periods); i++)
        finish(addition, json_array_get(addition->periods, i));
}

static void add_draw(json_t *entry, const json_t *measured)
{
    add_real(entry, "energy_kwh", real_of(measured, "energy") / JOULES_PER_KWH);
    add_real(entry, "energy_gpu_hours", real_of(measured, "powered") / HOUR);
}

static void read_energy(Addition *addition)
{
    g_autoptr(json_t) list =
        history_totals(addition->instance, "gpu_type", addition->edges, failure_of(addition));
    for (size_t i = 0; i < json_array_size(list); i++) {
        const json_t *entry = json_array_get(list, i);
        json_t *type = find_type(addition, object_text(entry, "type"));
        for (size_t j = 0; j < json_array_size(addition->periods); j++) {
            const json_t *measured = json_array_get(json_object_get(entry, "periods"), j);
            if (real_of(measured, "powered") <= 0)
                continue;
            add_draw(json_array_get(addition->periods, j), measured);
            add_draw(addition->totals, measured);
            add_draw(type, measured);
        }
    }
    if (json_object_get(addition->totals, "energy_kwh") &&
        !addition->instance->machine->platform->has_real_hardware)
        object_append(
            addition->report, "notes",
            json_string("This is a rehearsal, so the energy is that of stand-ins for GPUs."));
}

static void finish_energy(const Addition *addition, json_t *entry)
{
    if (addition->is_whole_cluster) {
        json_object_set_new(
            entry, "energy_coverage_percent",
            percent_of(real_of(entry, "energy_gpu_hours"), real_of(entry, "capacity_gpu_hours")));
        json_object_del(entry, "energy_gpu_hours");
    } else {
        json_object_set(entry, "energy_kwh", json_object_get(entry, "job_energy_kwh"));
        json_object_set(entry, "energy_coverage_percent",
                        json_object_get(entry, "job_energy_coverage_percent"));
    }
    gboolean is_known = json_is_number(json_object_get(entry, "energy_kwh"));
    if (!is_known)
        json_object_set_new(entry, "energy_kwh", json_null());
    double cost = real_of(entry, "energy_kwh") * addition->policy->electricity_price;
    json_object_set_new(entry, "energy_cost",
                        is_known && addition->policy->currency ? json_real(cost) : json_null());
}

/* Outages are known for the time in which the head sampled the cluster. */
static void read_watched_time(Addition *addition)
{
    g_autoptr(json_t) list =
        history_totals(addition->instance, "cluster", addition->edges, failure_of(addition));
    const json_t *measured = json_object_get(json_array_get(list, 0), "periods");
    double all = 0;
    double watched = 0;
    for (size_t i = 0; i < json_array_size(addition->periods); i++) {
        json_t *period = json_array_get(addition->periods, i);
        double hours = real_of(period, "hours");
        double covered = MIN(real_of(json_array_get(measured, i), "covered") / HOUR, hours);
        json_object_set_new(period, "out_of_service_coverage_percent", percent_of(covered, hours));
        all += hours;
        watched += covered;
    }
    json_object_set_new(addition->totals, "out_of_service_coverage_percent",
                        percent_of(watched, all));
}

/* Returns OUTAGE as the report lists it. */
static json_t *count_outage(const Addition *addition, const json_t *outage)
{
    gint64 from = object_number(outage, "from");
    gint64 until = object_number(outage, "until");
    double hours = (double)(until - from) / HOUR;
    double gpus = 0;
    const char *type = NULL;
    json_t *count = NULL;
    json_object_foreach (json_object_get(outage, "gpus"), type, count) {
        gpus += json_number_value(count);
        add_real(find_type(addition, type), "out_of_service_gpu_hours",
                 json_number_value(count) * hours);
    }
    add_real(addition->totals, "out_of_service_gpu_hours", gpus * hours);
    for (size_t i = 0; i < json_array_size(addition->periods); i++) {
        gint64 seconds = MIN(until, edge_at(addition, i + 1)) - MAX(from, edge_at(addition, i));
        if (seconds > 0)
            add_real(json_array_get(addition->periods, i), "out_of_service_gpu_hours",
                     gpus * (double)seconds / HOUR);
    }
    g_autofree char *start = periods_format(from, "%Y-%m-%dT%H:%M:%S%:z");
    return json_pack("{ss sO? ss sf sf ss}", "node", object_text(outage, "node"), "gpu",
                     json_object_get(outage, "gpu"), "from", start, "hours", hours,
                     "out_of_service_gpu_hours", gpus * hours, "reason",
                     object_text(outage, "reason"));
}

static gboolean is_worse(const json_t *outage, const json_t *other)
{
    double more =
        real_of(outage, "out_of_service_gpu_hours") - real_of(other, "out_of_service_gpu_hours");
    return more > 0 || (more == 0 && real_of(outage, "hours") > real_of(other, "hours"));
}

static void read_outages(Addition *addition)
{
    g_autoptr(json_t) outages = history_outages(
        addition->instance, NULL, edge_at(addition, 0),
        edge_at(addition, json_array_size(addition->periods)), failure_of(addition));
    if (!outages)
        return;
    read_watched_time(addition);
    g_autoptr(json_t) worst = json_array();
    for (size_t i = 0; i < json_array_size(outages); i++) {
        json_t *entry = count_outage(addition, json_array_get(outages, i));
        size_t place = 0;
        while (place < json_array_size(worst) && !is_worse(entry, json_array_get(worst, place)))
            place++;
        json_array_insert_new(worst, place, entry);
        json_array_remove(worst, OUTAGES_LISTED);
    }
    if (addition->is_whole_cluster)
        json_object_set(addition->report, "outages", worst);
}

static void finish_outages(const Addition *addition, json_t *entry)
{
    const char *coverage = "out_of_service_coverage_percent";
    if (!json_object_get(entry, coverage)) {
        json_t *overall = json_object_get(addition->totals, coverage);
        json_object_set(entry, coverage, overall ? overall : json_null());
    }
    if (!json_object_get(entry, "out_of_service_gpu_hours"))
        json_object_set_new(entry, "out_of_service_gpu_hours",
                            real_of(entry, coverage) > 0 ? json_real(0) : json_null());
}

static json_t *bytes_of(const json_t *measured, const char *key)
{
    const json_t *value = json_object_get(measured, key);
    return json_is_number(value) ? json_integer((json_int_t)json_number_value(value)) : json_null();
}

/* Returns NULL if the area was never measured in the report's time. */
static json_t *describe_area(const json_t *area)
{
    const json_t *periods = json_object_get(area, "periods");
    const json_t *first = NULL;
    const json_t *last = NULL;
    g_autoptr(json_t) used = json_array();
    for (size_t i = 0; i < json_array_size(periods); i++) {
        const json_t *period = json_array_get(periods, i);
        json_array_append_new(used, json_pack("{so so}", "used_bytes", bytes_of(period, "used"),
                                              "size_bytes", bytes_of(period, "size")));
        if (!json_is_number(json_object_get(period, "used")))
            continue;
        first = first ? first : period;
        last = period;
    }
    if (!last)
        return NULL;
    json_int_t growth = (json_int_t)(real_of(last, "used") - real_of(first, "used"));
    return json_pack("{ss so so so sO}", "area", object_text(area, "name"), "used_bytes",
                     bytes_of(last, "used"), "size_bytes", bytes_of(last, "size"), "growth_bytes",
                     first != last ? json_integer(growth) : json_null(), "periods", used);
}

static void read_storage(Addition *addition)
{
    g_autoptr(json_t) areas =
        history_totals(addition->instance, "area", addition->edges, failure_of(addition));
    for (size_t i = 0; i < json_array_size(areas); i++) {
        json_t *area = describe_area(json_array_get(areas, i));
        if (area)
            object_append(addition->report, "storage", area);
    }
}

void report_history_add(const Instance *instance, const ReportPolicy *policy, json_t *report)
{
    Addition addition = {.instance = instance,
                         .policy = policy,
                         .report = report,
                         .edges = json_object_get(report, "edges"),
                         .periods = json_object_get(report, "periods"),
                         .types = json_object_get(report, "gpu_types"),
                         .totals = json_object_get(report, "totals"),
                         .is_whole_cluster = !json_is_array(json_object_get(report, "scope"))};
    json_object_set_new(report, "outages", json_array());
    json_object_set_new(report, "storage", json_array());
    if (json_array_size(addition.periods)) {
        if (addition.is_whole_cluster)
            read_energy(&addition);
        read_outages(&addition);
        read_storage(&addition);
    }
    for_each_entry(&addition, finish_energy);
    for_each_entry(&addition, finish_outages);
    if (!addition.failure)
        return;
    g_autofree char *cause = g_utf8_make_valid(addition.failure->message, -1);
    object_append(
        report, "notes",
        json_sprintf("Some figures are unknown, since the history could not be read: %s", cause));
    g_error_free(addition.failure);
}
