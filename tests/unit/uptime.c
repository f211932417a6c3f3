#include "daemon/portal/portal_parts.h"
#include "lib/base/clock.h"
#include "trees.h"

static gint64 sum_minutes(const Instance *instance, const char *service, const char *key)
{
    g_autoptr(json_t) days = uptime_of(instance, service);
    gint64 sum = 0;
    for (size_t i = 0; i < json_array_size(days); i++)
        sum += object_number(json_array_get(days, i), key);
    return sum;
}

/* The record is in the form of the last release, and is four minutes old. The clock may pass a
 * minute or midnight during the test, so the figures are compared with those of a service that is
 * up, and rounding has some room. */
static void counts_the_share_of_nodes_that_are_out(void)
{
    g_auto(Plot) state = tree_new();
    g_autoptr(Instance) instance = instance_open(state.path, NULL);
    g_autofree char *folder = instance_path(instance, STATE_PORTAL_DATA);
    g_autofree char *path = g_build_filename(folder, "uptime.json", NULL);
    g_autoptr(GDateTime) earlier = g_date_time_new_from_unix_utc(clock_now() - 3L * 86400);
    g_autofree char *day = g_date_time_format(earlier, "%F");
    g_autoptr(json_t) old = json_pack("{sI s{s{s{si si}}}}", "minute", clock_now() / 60 - 4,
                                      "services", "old", day, "up", 1400, "down", 40);
    g_assert_cmpint(g_mkdir_with_parents(folder, 0700), ==, 0);
    g_assert_true(files_save_json(path, 1, old, NULL));

    g_autoptr(json_t) states = json_loads(
        "[{\"name\": \"whole\", \"state\": \"up\", \"working\": 26, \"not_working\": 0},"
        " {\"name\": \"half\", \"state\": \"degraded\", \"working\": 13, \"not_working\": 13},"
        " {\"name\": \"one\", \"state\": \"degraded\", \"working\": 1999, \"not_working\": 1},"
        " {\"name\": \"new\", \"state\": \"down\", \"working\": 0, \"not_working\": 0}]",
        0, NULL);
    uptime_record(instance, states);

    gint64 minutes = sum_minutes(instance, "whole", "up_minutes");
    g_assert_cmpint(minutes, >=, 4);
    g_assert_cmpint(sum_minutes(instance, "whole", "down_minutes"), ==, 0);
    gint64 down = sum_minutes(instance, "half", "down_minutes");
    g_assert_true(down == 2 || down == 3);
    g_assert_cmpint(sum_minutes(instance, "half", "up_minutes"), ==, minutes - down);
    g_assert_cmpint(sum_minutes(instance, "half", "partial_minutes"), ==, down);
    g_assert_cmpint(sum_minutes(instance, "one", "down_minutes"), >, 0);
    g_assert_cmpint(sum_minutes(instance, "new", "down_minutes"), ==, 0);
    g_assert_cmpint(sum_minutes(instance, "old", "up_minutes"), ==, 1400);
    g_assert_cmpint(sum_minutes(instance, "old", "down_minutes"), ==, 40);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/uptime/share-of-nodes", counts_the_share_of_nodes_that_are_out);
    return g_test_run();
}
