#include "lib/base/duration.h"
#include "lib/base/past_days.h"
#include "lib/base/quantity.h"
#include "lib/base/size.h"

#include <string.h>

#define ROUNDS 2000
#define TIB (1024 * SIZE_GIB)

typedef gboolean (*Parse)(const char *text, guint64 *value, GError **error);

static void assert_reads(Parse parse, const char *text, guint64 expected)
{
    g_autoptr(GError) error = NULL;
    guint64 value = 0;
    if (!parse(text, &value, &error) || value != expected)
        g_error("'%s' gave %" G_GUINT64_FORMAT " (%s)", text, value, error ? error->message : "");
}

static void assert_refuses(Parse parse, const char *text, const char *reason)
{
    g_autoptr(GError) error = NULL;
    guint64 value = 0;
    if (parse(text, &value, &error) || !strstr(error->message, reason))
        g_error("'%s' was not refused with '%s'", text, reason);
}

static void sizes(void)
{
    const char *const two[] = {"2 TB", "2T", "2TiB", "2 tb", "2048G", "2\u00a0TB", "2 terabytes"};
    for (guint i = 0; i < G_N_ELEMENTS(two); i++)
        assert_reads(size_parse, two[i], 2 * TIB);
    assert_reads(size_parse, "1.5TiB", 1536 * SIZE_GIB);
    assert_reads(size_parse, ".5 GB", 512 * SIZE_MIB);
    assert_refuses(size_parse, "512", "ambiguous");
    assert_refuses(size_parse, "1,5 TB", "ambiguous");
    assert_refuses(size_parse, "2 TX", "unknown unit 'tx'");
    assert_refuses(size_parse, "-2 TB", "positive");
    assert_refuses(size_parse, "2 x 4 TB", "one number");
    assert_refuses(size_parse, "99999999999999999999999 PB", "too large");
}

static void durations(void)
{
    const char *const ninety[] = {"90m",     "90 min", "1.5h",   "1h30m", "1 Hour 30 Minutes",
                                  "1:30:00", "1:30:0", "0-1:30", "5400s"};
    for (guint i = 0; i < G_N_ELEMENTS(ninety); i++)
        assert_reads(duration_parse, ninety[i], 5400);
    assert_reads(duration_parse, "1-00:00:00", 86400);
    assert_reads(duration_parse, "1-12", 129600);
    assert_reads(duration_parse, "48:00:00", 172800);
    assert_reads(duration_parse, "2 weeks", 1209600);
    const char *const ambiguous[] = {"90", "1:30", "1h30", "2 months", "1y", "1,5h"};
    for (guint i = 0; i < G_N_ELEMENTS(ambiguous); i++)
        assert_refuses(duration_parse, ambiguous[i], "ambiguous");
    assert_refuses(duration_parse, "1:75:00", "form");
    assert_refuses(duration_parse, "3 parsecs", "unknown unit");
    assert_refuses(duration_parse, "99999999999999999999-0", "ten years");
}

static void counts(void)
{
    assert_reads(quantity_parse_count, "010", 10);
    assert_reads(quantity_parse_count, "8.0", 8);
    assert_reads(quantity_parse_count, "500k", 500000);
    assert_reads(quantity_parse_count, "1.5M", 1500000);
    assert_refuses(quantity_parse_count, "1.000", "ambiguous");
    assert_refuses(quantity_parse_count, "1,000", "ambiguous");
    assert_refuses(quantity_parse_count, "2.5", "whole");
    assert_refuses(quantity_parse_count, "8 GPUs", "whole");
}

static void any_size_survives_writing(void)
{
    static const char *const suffixes[] = {"", "B", "iB", "b"};
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    for (guint round = 0; round < ROUNDS; round++) {
        guint quarters = g_rand_int_range(random, 1, 4000);
        guint unit = g_rand_int_range(random, 0, 5);
        guint64 bytes = (guint64)quarters << (10 * unit + 8);
        g_autofree char *typed =
            g_strdup_printf("%u.%02u%s%c%s", quarters / 4, quarters % 4 * 25, round % 2 ? " " : "",
                            "KMGTP"[unit], suffixes[g_rand_int_range(random, 0, 4)]);
        g_autofree char *written = size_format(bytes);
        assert_reads(size_parse, typed, bytes);
        assert_reads(size_parse, written, bytes);
    }
}

static void any_duration_survives_writing(void)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(2);
    for (guint round = 0; round < ROUNDS; round++) {
        guint seconds = g_rand_int_range(random, 0, 1 << g_rand_int_range(random, 1, 28));
        g_autofree char *words = duration_format(seconds);
        g_autofree char *slurm = duration_format_slurm(seconds);
        g_autofree char *clock =
            g_strdup_printf("%u:%u:%u", seconds / 3600, seconds / 60 % 60, seconds % 60);
        assert_reads(duration_parse, words, seconds);
        assert_reads(duration_parse, slurm, seconds);
        assert_reads(duration_parse, clock, seconds);
    }
}

static void past_days(void)
{
    /* Each row has --from, --until, and the first day and the one after the last. */
    static const char *const rows[][3] = {
        {"1 Oct", NULL, "2026-10-01 2026-11-19"},
        {"1 Dec", NULL, "2025-12-01 2026-11-19"},
        {"1 Oct", "31 Dec", "2026-10-01 2027-01-01"},
        {"1 Dec", "Jan 31st", "2025-12-01 2026-02-01"},
        {"Yesterday", "yesterday", "2026-11-17 2026-11-18"},
        {"monday", "friday", "2026-11-16 2026-11-21"},
        {"thu", NULL, "2026-11-12 2026-11-19"},
        {"2025", "2025", "2025-01-01 2026-01-01"},
        {"2026-02", "February 2026", "2026-02-01 2026-03-01"},
        {"last month", "last month", "2026-10-01 2026-11-01"},
        {"last year", "this month", "2025-01-01 2026-12-01"},
        {"30d", "2 weeks ago", "2026-10-19 2026-11-05"},
        {NULL, "december", "2025-01-01 2026-01-01"},
        {NULL, NULL, "2025-12-01 2026-11-19"},
        {"01/02/2026", NULL, "is ambiguous"},
        {"31 Nov", NULL, "does not exist"},
        {"soon", NULL, "--from 'soon' is not a day"},
    };
    g_autoptr(GDateTime) now = g_date_time_new_utc(2026, 11, 18, 15, 0, 0);
    for (guint i = 0; i < G_N_ELEMENTS(rows); i++) {
        g_autoptr(GError) error = NULL;
        Period days = {0};
        past_days_read(rows[i][0], rows[i][1], 12, now, &days, &error);
        g_autofree char *start = datetime_format_iso(days.start);
        g_autofree char *end = datetime_format_iso(days.end);
        g_autofree char *found =
            error ? g_strdup(error->message) : g_strdup_printf("%.10s %.10s", start, end);
        if (!strstr(found, rows[i][2]))
            g_assert_cmpstr(found, ==, rows[i][2]);
    }
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/quantities/past-days", past_days);
    g_test_add_func("/quantities/sizes", sizes);
    g_test_add_func("/quantities/durations", durations);
    g_test_add_func("/quantities/counts", counts);
    g_test_add_func("/quantities/any-size-survives-writing", any_size_survives_writing);
    g_test_add_func("/quantities/any-duration-survives-writing", any_duration_survives_writing);
    return g_test_run();
}
