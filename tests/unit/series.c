#include "feature/booking/series.h"

#include <string.h>

/* From, length, every, last, and each part's day and start, or a part of the error. It is Friday,
 * 26 March 2027, at 10:00, and the clocks go forward on Sunday. */
static const char *const samples[][5] = {
    {"mon 9:00", "3h", "week", NULL, "- 03-29 09:00"},
    {"fri 9:00", "3h", "Weekly", NULL, "- 03-26 09:00"},
    {"8:00", "1h", "day", NULL, "- 03-27 08:00"},
    {"8:00", "10h", "thu-mon", "2027-03-28", "fri 03-26 08:00,sat 03-27 08:00,sun 03-28 08:00"},
    {"0:00", "24h", "weekend", NULL, "sat 03-27 00:00,sun 03-28 00:00"},
    {"2027-04-06 9:00", "1h", "mon,wde", NULL, "is not understood"},
    {"2027-04-06 9:00", "1h", "Mondays and Wed", NULL, "wed 04-07 09:00,mon 04-12 09:00"},
    {"8:00", "1h", "", NULL, "is not understood"},
    {"8:00", "1h", "2 weeks", NULL, "is not understood"},
    {"8:00", "1h", "mon-", NULL, "is not understood"},
    {"8:00", "30h", "weekday", NULL, "within a day"},
    {"11:00", "8d", "week", NULL, "within a week"},
    {"8:00", "1h", "day", "2027-03-01", "has passed"},
    {"8:00", "1h", "tue", "2027-03-29", "nothing would be booked"},
    {"8:00", "1h", NULL, NULL, "has passed"},
};

static gint64 at(int month, int day, int hour, int minute)
{
    g_autoptr(GDateTime) time = g_date_time_new_local(2027, month, day, hour, minute, 0);
    return g_date_time_to_unix(time);
}

static GArray *read_sample(const char *const *sample, GError **error)
{
    g_autoptr(GDateTime) now = g_date_time_new_from_unix_local(at(3, 26, 10, 0));
    SeriesOptions options = {sample[0], NULL, sample[1], sample[2], sample[3]};
    return series_read_options(&options, now, TRUE, error);
}

static void test_reading(void)
{
    for (guint i = 0; i < G_N_ELEMENTS(samples); i++) {
        g_autoptr(GError) error = NULL;
        g_autoptr(GArray) parts = read_sample(samples[i], &error);
        g_autoptr(GString) got = g_string_new(error ? error->message : "");
        for (guint j = 0; parts && j < parts->len; j++) {
            const SeriesPart *part = &g_array_index(parts, SeriesPart, j);
            g_autoptr(GDateTime) time = g_date_time_new_from_unix_local(part->period.start);
            g_autofree char *start = g_date_time_format(time, "%m-%d %R");
            g_string_append_printf(got, "%s%s %s", j ? "," : "", part->day ? part->day : "-",
                                   start);
        }
        if (parts)
            g_assert_cmpstr(got->str, ==, samples[i][4]);
        else if (!strstr(got->str, samples[i][4]))
            g_error("expected %s, got %s", samples[i][4], got->str);
    }
}

static void test_skipped_hour_does_not_stay(void)
{
    g_autoptr(GArray) parts =
        read_sample((const char *[]){"sat 2:30", "2h", "weekend", NULL}, NULL);
    const SeriesPart *sunday = &g_array_index(parts, SeriesPart, 1);
    g_assert_cmpint(sunday->period.start, ==, at(3, 28, 3, 0));
    Period drifted = {at(4, 4, 3, 30), at(4, 4, 4, 30)};
    g_assert_cmpint(recurrence_after(&sunday->recurrence, drifted, 0).start, ==, at(4, 4, 2, 30));
    g_assert_cmpint(recurrence_at(&sunday->recurrence, drifted, at(11, 1, 0, 0)).start, ==,
                    at(11, 7, 2, 30));
}

static void test_night(void)
{
    g_autoptr(GDateTime) now = g_date_time_new_from_unix_local(at(3, 26, 23, 0));
    SeriesOptions options = {.from = "22:00", .until = "6:00", .every = "day"};
    g_autoptr(GArray) parts = series_read_options(&options, now, FALSE, NULL);
    Period period = g_array_index(parts, SeriesPart, 0).period;
    g_assert_cmpint(period.start, ==, at(3, 27, 22, 0));
    g_assert_cmpint(period.end, ==, at(3, 28, 6, 0));
}

static void test_overlaps(void)
{
    Period monday = {at(3, 22, 9, 0), at(3, 22, 12, 0)};
    Period in_june = {at(6, 7, 11, 30), at(6, 7, 13, 0)};
    Period tuesday = {at(3, 23, 9, 0), at(3, 23, 12, 0)};
    g_assert_false(recurrence_overlaps(monday, 0, in_june, 0));
    g_assert_true(recurrence_overlaps(monday, 7, in_june, 0));
    g_assert_false(recurrence_overlaps(monday, 0, in_june, 1));
    g_assert_false(recurrence_overlaps(monday, 7, tuesday, 7));
    g_assert_true(recurrence_overlaps(monday, 7, tuesday, 1));
    g_assert_false(recurrence_overlaps(monday, 1, (Period){at(6, 7, 12, 0), at(6, 7, 13, 0)}, 1));
}

static void test_outlook(void)
{
    Period first = {at(3, 22, 9, 0), at(3, 22, 12, 0)};
    Recurrence weekly = {RECURRENCE_WEEKLY, first, at(4, 6, 0, 0)};
    g_autoptr(GArray) of_term = recurrence_outlook(&weekly, first);
    g_assert_cmpuint(of_term->len, ==, 3);
    g_assert_cmpint(g_array_index(of_term, Period, 2).start, ==, at(4, 5, 9, 0));
    weekly.stop = 0;
    g_autoptr(GArray) endless = recurrence_outlook(&weekly, first);
    g_assert_cmpint(g_array_index(endless, Period, endless->len - 1).end, ==, G_MAXINT64);
}

static void test_weekend_is_the_longest_gap(void)
{
    g_autoptr(GPtrArray) list = g_ptr_array_new_with_free_func((GDestroyNotify)reservation_free);
    for (int day = 5; day <= 9; day++) {
        Reservation *part = reservation_new();
        *part = (Reservation){.start = at(4, day, 8, 0),
                              .end = at(4, day, 18, 0),
                              .nodes = g_strdup("desk"),
                              .recurrence.days = RECURRENCE_WEEKLY};
        g_ptr_array_add(list, part);
    }
    for (guint i = 0; i < list->len; i++)
        g_assert_cmpint(series_longest_gap(list, list->pdata[i]), ==, (gint64)62 * 3600);
}

int main(int argc, char **argv)
{
    g_setenv("TZ", "CET-1CEST,M3.5.0,M10.5.0/3", TRUE);
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/series/reading", test_reading);
    g_test_add_func("/series/skipped-hour-does-not-stay", test_skipped_hour_does_not_stay);
    g_test_add_func("/series/night", test_night);
    g_test_add_func("/series/overlaps", test_overlaps);
    g_test_add_func("/series/outlook", test_outlook);
    g_test_add_func("/series/weekend-is-the-longest-gap", test_weekend_is_the_longest_gap);
    return g_test_run();
}
