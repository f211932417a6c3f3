#include "feature/booking/series.h"

#include "lib/base/error.h"
#include "lib/base/text.h"
#include "lib/base/words.h"

#include <string.h>

#define WEEK_DAYS 7
#define EVERY_DAY 0x7f
#define QUOTED_MAX 60
/* Slurm takes a start that is a little in the past. */
#define SLACK 60

/* A set of days has bit 0 for Monday. */
static const char *const short_names[] = {"mon", "tue", "wed", "thu", "fri", "sat", "sun"};
static const char *const long_names[] = {"mondays", "tuesdays",  "wednesdays", "thursdays",
                                         "fridays", "saturdays", "sundays"};
static const struct {
    const char *name;
    const char *pattern;
    guint days;
} named_sets[] = {{"day", "^(days?|daily)\\z", EVERY_DAY},
                  {"weekday", "^weekdays?\\z", 0x1f},
                  {"weekend", "^weekends?\\z", 0x60}};

static guint weekday_of(gint64 moment)
{
    g_autoptr(GDateTime) time = g_date_time_new_from_unix_local(moment);
    return (guint)g_date_time_get_day_of_week(time) - 1;
}

/* Returns the day that WORD names with three letters or more, or WEEK_DAYS. */
static guint read_weekday(const char *word)
{
    for (guint day = 0; day < WEEK_DAYS; day++)
        if (strlen(word) >= 3 && g_str_has_prefix(long_names[day], word))
            return day;
    return WEEK_DAYS;
}

/* Returns the set of days in one WORD of --every, or 0 if it names none. */
static guint read_word(const char *word, gint64 start)
{
    if (text_matches(word, "^week(ly)?\\z"))
        return 1U << weekday_of(start);
    for (guint i = 0; i < G_N_ELEMENTS(named_sets); i++)
        if (text_matches(word, named_sets[i].pattern))
            return named_sets[i].days;
    g_auto(GStrv) ends = g_strsplit(word, "-", 2);
    guint day = read_weekday(ends[0]);
    guint last = ends[1] ? read_weekday(ends[1]) : day;
    if (day == WEEK_DAYS || last == WEEK_DAYS)
        return 0;
    guint days = 1U << last;
    for (; day != last; day = (day + 1) % WEEK_DAYS)
        days |= 1U << day;
    return days;
}

static guint read_days(const char *text, gint64 start, GError **error)
{
    g_autofree char *lower = g_ascii_strdown(text, -1);
    g_autoptr(GPtrArray) words = words_split(lower, ", \t");
    guint days = 0;
    for (const char *const *word = words_of(words); *word; word++) {
        guint more = read_word(*word, start);
        if (!more && !g_str_equal(*word, "and")) {
            days = 0;
            break;
        }
        days |= more;
    }
    if (!days)
        error_fail(error,
                   "--every '%s' is not understood; write day, weekday, weekend, week, or days "
                   "such as mon,wed or mon-thu",
                   text_quotable(text, QUOTED_MAX));
    return days;
}

/* In a series, an end such as '6:00' after a start at 22:00 is on the next day. */
static gboolean read_period(const SeriesOptions *options, GDateTime *now, Period *period,
                            GError **error)
{
    g_autoptr(GError) refusal = NULL;
    if (datetime_read_period(options->from, options->until, options->length, now, period, &refusal))
        return TRUE;
    if (options->every && options->until &&
        datetime_read_period(options->from, NULL, "1m", now, period, NULL)) {
        g_autoptr(GDateTime) next =
            g_date_time_new_from_unix_local(recurrence_shift(*period, 1).start);
        g_autofree char *day = g_date_time_format(next, "%F");
        g_autofree char *until = g_strjoin(" ", day, options->until, NULL);
        if (datetime_read_period(options->from, until, NULL, now, period, NULL))
            return TRUE;
    }
    g_propagate_error(error, g_steal_pointer(&refusal));
    return FALSE;
}

/* A series may start earlier today, as with '8:00' at noon or 'mon 9:00' on a Monday. Those are
 * read as if it were the start of today, or the evening before. */
static gboolean read_first(const SeriesOptions *options, GDateTime *now, Period *period,
                           GError **error)
{
    g_autoptr(GError) refusal = NULL;
    if (read_period(options, now, period, &refusal))
        return TRUE;
    g_autoptr(GDateTime) today = datetime_read_day("--from", "today", now, NULL);
    g_autoptr(GDateTime) eve = g_date_time_add_minutes(today, -1);
    GDateTime *const earlier[] = {today, eve};
    gboolean is_on_clock =
        options->from && !text_matches(options->from, "(?i)^\\s*(now|in\\b|\\+)");
    for (guint i = 0; options->every && is_on_clock && i < G_N_ELEMENTS(earlier); i++)
        if (read_period(options, earlier[i], period, NULL))
            return TRUE;
    g_propagate_error(error, g_steal_pointer(&refusal));
    return FALSE;
}

static gboolean read_stop(const char *last, GDateTime *now, gint64 *stop, GError **error)
{
    if (!last)
        return TRUE;
    g_autoptr(GDateTime) day = datetime_read_day("--last", last, now, error);
    if (!day)
        return FALSE;
    g_autoptr(GDateTime) next = g_date_time_add_days(day, 1);
    gint64 end = next ? g_date_time_to_unix(next) : G_MAXINT64;
    if (end <= g_date_time_to_unix(now))
        return error_fail(error, "--last '%s' has passed", last);
    if (end - g_date_time_to_unix(now) > (gint64)3660 * RECURRENCE_DAY)
        return error_fail(error, "--last is more than ten years off; leave it out for no end");
    *stop = end;
    return TRUE;
}

/* Each occurrence must be over before the next one starts. */
static gboolean check_length(Period period, guint days, GError **error)
{
    gboolean is_one_day = (days & (days - 1)) == 0;
    gint64 next = recurrence_shift(period, is_one_day ? WEEK_DAYS : 1).start;
    gboolean may_touch = !is_one_day && days != EVERY_DAY;
    if (period.end < next || (may_touch && period.end == next))
        return TRUE;
    return error_fail(error,
                      "each occurrence must end before the next could start, so within a %s. "
                      "--until and --for give the end of one occurrence, and --last DAY that of "
                      "them all",
                      is_one_day ? "week" : "day");
}

static void add_part(GArray *parts, SeriesPart part, gint64 now, gboolean joins_late)
{
    part.period = recurrence_at(&part.recurrence, part.recurrence.first, now + SLACK / 2);
    if (!joins_late && part.period.start < now - SLACK)
        part.period = recurrence_after(&part.recurrence, part.period, 1);
    if (recurrence_is_past_last_day(&part.recurrence, part.period))
        return;
    if (recurrence_is_last(&part.recurrence, part.period))
        part.recurrence.days = 0;
    g_array_append_val(parts, part);
}

static gint compare_parts(gconstpointer left, gconstpointer right)
{
    gint64 a = ((const SeriesPart *)left)->period.start;
    gint64 b = ((const SeriesPart *)right)->period.start;
    return (a > b) - (a < b);
}

/* Returns FIRST moved to a day that is DAYS later or, if the clocks skip its times there, to the
 * same weekday a week before. */
static Period first_on(Period first, guint days)
{
    Period moved = recurrence_shift(first, days);
    Period back = recurrence_shift(moved, -(gint64)days);
    if (back.start == first.start && back.end == first.end)
        return moved;
    return recurrence_shift(first, (gint64)days - WEEK_DAYS);
}

GArray *series_read_options(const SeriesOptions *options, GDateTime *now, gboolean joins_late,
                            GError **error)
{
    g_autoptr(GArray) parts = g_array_new(FALSE, FALSE, sizeof(SeriesPart));
    Period first = {0};
    gint64 stop = 0;
    if (!read_first(options, now, &first, error))
        return NULL;
    if (!options->every) {
        SeriesPart only = {.period = first};
        g_array_append_val(parts, only);
        return g_steal_pointer(&parts);
    }
    guint days = read_days(options->every, first.start, error);
    if (!days || !check_length(first, days, error))
        return NULL;
    if (!read_stop(options->last, now, &stop, error))
        return NULL;
    gint64 moment = g_date_time_to_unix(now);
    if (days == EVERY_DAY)
        add_part(parts, (SeriesPart){.recurrence = {RECURRENCE_DAILY, first, stop}}, moment,
                 joins_late);
    for (guint later = 0; days != EVERY_DAY && later < WEEK_DAYS; later++) {
        guint day = (weekday_of(first.start) + later) % WEEK_DAYS;
        SeriesPart part = {.recurrence = {RECURRENCE_WEEKLY, first_on(first, later), stop},
                           .day = days == 1U << day ? NULL : short_names[day]};
        if (days & 1U << day)
            add_part(parts, part, MAX(moment, first.start), joins_late);
    }
    if (!parts->len) {
        error_fail(error, "nothing would be booked, since no such day comes by --last '%s'",
                   options->last);
        return NULL;
    }
    g_array_sort(parts, compare_parts);
    return g_steal_pointer(&parts);
}

char *series_name_part(const char *name, const char *day)
{
    int length = (int)strcspn(name, ":");
    return day ? g_strdup_printf("%.*s.%s%s", length, name, day, name + length) : g_strdup(name);
}

gboolean series_is_next(const GPtrArray *reservations, const Reservation *one)
{
    for (guint i = 0; i < reservations->len && reservations->pdata[i] != one; i++)
        if (calendar_is_same_booking(reservations->pdata[i], one))
            return FALSE;
    return TRUE;
}

static guint days_of(const Reservation *part)
{
    if (part->recurrence.days == RECURRENCE_DAILY)
        return EVERY_DAY;
    if (part->recurrence.first.start)
        return 1U << weekday_of(part->recurrence.first.start);
    return part->recurrence.days ? 1U << weekday_of(part->start) : 0;
}

char *series_format_days(const GPtrArray *reservations, const Reservation *one)
{
    guint days = days_of(one);
    gboolean recurs = one->recurrence.days != 0;
    for (guint i = 0; i < reservations->len; i++) {
        const Reservation *each = reservations->pdata[i];
        if (each == one || !calendar_is_same_booking(each, one))
            continue;
        days |= days_of(each);
        recurs = TRUE;
    }
    if (!recurs || !days)
        return NULL;
    for (guint i = 0; i < G_N_ELEMENTS(named_sets); i++)
        if (days == named_sets[i].days)
            return g_strdup(named_sets[i].name);
    g_autoptr(GPtrArray) names = words_new();
    for (guint day = 0; day < WEEK_DAYS; day++)
        if (days & 1U << day)
            words_add(names, "%s", short_names[day]);
    return words_join(names, ",");
}

void series_describe(const GPtrArray *reservations, const Reservation *one, json_t *description)
{
    g_autofree char *every = series_format_days(reservations, one);
    g_autoptr(GDateTime) end = g_date_time_new_from_unix_local(one->recurrence.stop - 1);
    g_autofree char *last = one->recurrence.stop ? g_date_time_format(end, "%F") : NULL;
    json_object_update_new(description, json_pack("{ss? ss?}", "every", every, "last_day", last));
}

static gboolean closes_nodes(const Reservation *reservation)
{
    return reservation->recurrence.days && !reservation_is_partial(reservation);
}

static gint compare_periods(gconstpointer left, gconstpointer right)
{
    gint64 a = ((const Period *)left)->start;
    gint64 b = ((const Period *)right)->start;
    return (a > b) - (a < b);
}

gint64 series_longest_gap(const GPtrArray *reservations, const Reservation *one)
{
    if (!closes_nodes(one))
        return G_MAXINT64;
    g_autoptr(GArray) periods = g_array_new(FALSE, FALSE, sizeof(Period));
    gint64 until = one->end + (gint64)WEEK_DAYS * RECURRENCE_DAY;
    for (guint i = 0; i < reservations->len; i++) {
        const Reservation *each = reservations->pdata[i];
        if (!closes_nodes(each) || !g_str_equal(each->nodes, one->nodes))
            continue;
        Period period = recurrence_at(&each->recurrence, reservation_period(each), one->start);
        for (; period.start <= until; period = recurrence_after(&each->recurrence, period, 1))
            g_array_append_val(periods, period);
    }
    g_array_sort(periods, compare_periods);
    gint64 longest = 0;
    gint64 free_from = one->end;
    for (guint i = 0; i < periods->len; i++) {
        Period period = g_array_index(periods, Period, i);
        longest = MAX(longest, period.start - free_from);
        free_from = MAX(free_from, period.end);
    }
    return longest;
}
