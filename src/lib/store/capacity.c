#include "lib/store/capacity.h"

#include "lib/base/duration.h"

/* This condition holds for the entry that is in force at ?1, and for all later ones. */
#define FROM_MOMENT "since >= coalesce((SELECT max(since) FROM capacity WHERE since <= ?1), 0)"

json_t *capacity_at(Store *store, gint64 moment)
{
    return json_object_get(store_row(store,
                                     "SELECT hardware AS json_hardware FROM capacity "
                                     "WHERE " FROM_MOMENT " ORDER BY since LIMIT 1",
                                     NUMBER(moment)),
                           "hardware");
}

void capacity_record(Store *store, const json_t *hardware, gint64 since)
{
    if (!hardware || json_equal(hardware, capacity_at(store, G_MAXINT64)))
        return;
    g_autofree char *text = json_dumps(hardware, JSON_COMPACT);
    store_run(store, "DELETE FROM capacity WHERE since >= ?", NUMBER(since));
    store_run(store, "INSERT INTO capacity VALUES (?, ?)", NUMBER(since), TEXT(text));
}

gint64 capacity_recorded_since(Store *store)
{
    return object_number(store_row(store, "SELECT min(since) AS since FROM capacity"), "since");
}

static void add_hours(json_t *sums, const char *key, const json_t *count, double hours)
{
    double before = json_number_value(json_object_get(sums, key));
    json_object_set_new(sums, key, json_real(before + json_number_value(count) * hours));
}

json_t *capacity_hours(Store *store, gint64 from, gint64 until)
{
    json_t *sums = json_pack("{sf s{}}", "cores", 0.0, "gpus");
    const json_t *rows =
        store_rows(store,
                   "SELECT hardware AS json_hardware, lead(since, 1, ?2) OVER (ORDER BY since) AS "
                   "until FROM capacity WHERE " FROM_MOMENT " ORDER BY since",
                   NUMBER(from), NUMBER(until));
    for (size_t i = 0; i < json_array_size(rows) && from < until; i++) {
        const json_t *hardware = json_object_get(json_array_get(rows, i), "hardware");
        gint64 end = MIN(object_number(json_array_get(rows, i), "until"), until);
        double hours = (double)(end - from) / (double)DURATION_HOUR;
        add_hours(sums, "cores", json_object_get(hardware, "cores"), hours);
        const char *type = NULL;
        json_t *count = NULL;
        json_object_foreach (json_object_get(hardware, "gpus"), type, count)
            add_hours(json_object_get(sums, "gpus"), type, count, hours);
        from = end;
    }
    return sums;
}
