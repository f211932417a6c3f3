#include "lib/base/past_days.h"

#include "lib/base/duration.h"
#include "lib/base/reader.h"
#include "lib/base/text.h"

#include <string.h>

#define TEXT_MAX 100
#define MONTH "(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*"
#define WEEKDAY "(mon|tue|wed|thu|fri|sat|sun)[a-z]*"

typedef enum {
    UNIT_DAY,
    UNIT_WEEK,
    UNIT_MONTH,
    UNIT_YEAR,
} Unit;

/* Replaces *TIME by the one that is COUNT units later. */
static void advance(GDateTime **time, Unit unit, int count)
{
    g_autoptr(GDateTime) before = *time;
    int days = unit == UNIT_WEEK ? 7 * count : count;
    *time =
        g_date_time_add_full(before, unit == UNIT_YEAR ? count : 0, unit == UNIT_MONTH ? count : 0,
                             unit <= UNIT_WEEK ? days : 0, 0, 0, 0);
}

/* Returns TEXT as a day that datetime_read_day() takes, and sets the *LENGTH of what it names. */
static char *name_first_day(const char *text, GDateTime *now, Unit *length)
{
    g_autofree char *span =
        g_strndup(text, strlen(text) - (g_str_has_suffix(text, " ago") ? strlen(" ago") : 0));
    guint64 seconds = g_str_equal(text, "yesterday") ? DURATION_DAY : 0;
    g_autoptr(GDateTime) then = g_date_time_ref(now);
    *length = text_matches(text, "^((this|last) year|\\d{4})$") ? UNIT_YEAR : UNIT_MONTH;
    if (text_matches(text, "^(this|last) (month|year)$")) {
        advance(&then, *length, -(*text == 'l'));
        return g_date_time_format(then, *length == UNIT_YEAR ? "%Y-01-01" : "%Y-%m-01");
    }
    if (text_matches(text, "^\\d{4}([-/.]\\d\\d?)?$"))
        return g_strconcat(text, *length == UNIT_YEAR ? "-01-01" : "-01", NULL);
    if (text_matches(text, "^" MONTH "( \\d{4})?$"))
        return g_strconcat("1 ", text, NULL);
    *length = UNIT_DAY;
    if (!seconds && !(text_matches(span, "^\\d{1,4} ?(d|w|days?|weeks?)$") &&
                      duration_parse(span, &seconds, NULL)))
        return g_strdup(text);
    advance(&then, UNIT_DAY, -(int)(seconds / DURATION_DAY));
    return g_date_time_format(then, "%F");
}

/* Returns the start of what TYPED names. A weekday, or a date without its year, is the last one
 * that is not after LATEST. */
static GDateTime *read_start(const char *option, const char *typed, GDateTime *now,
                             GDateTime *latest, Unit *length, GError **error)
{
    g_autofree char *lower =
        g_strstrip(g_ascii_strdown(typed, (gssize)MIN(strlen(typed), TEXT_MAX)));
    g_autofree char *text = name_first_day(lower, now, length);
    if (!text_matches(text, MONTH) || text_matches(text, "\\d{4}")) {
        GDateTime *day = datetime_read_day(option, text, now, error);
        if (day && text_matches(text, "^" WEEKDAY "$") && g_date_time_compare(day, latest) > 0)
            advance(&day, UNIT_WEEK, -1);
        return day;
    }
    for (int back = 0; back < 2; back++) {
        g_autofree char *dated =
            g_strdup_printf("%s %d", text, g_date_time_get_year(latest) - back);
        g_autoptr(GDateTime) day = datetime_read_day(option, dated, now, back ? error : NULL);
        if (back || (day && g_date_time_compare(day, latest) <= 0))
            return g_steal_pointer(&day);
    }
    return NULL;
}

gboolean past_days_read(const char *from, const char *until, guint months, GDateTime *now,
                        Period *days, GError **error)
{
    Unit length = UNIT_DAY;
    g_autoptr(GDateTime) first =
        from ? read_start(READER_TEXT("--from", "the first day"), from, now, now, &length, error)
             : NULL;
    if (from && !first)
        return FALSE;
    /* In November, "1 Oct" until "31 Dec" ends in this year. */
    g_autoptr(GDateTime) latest = g_date_time_ref(now);
    g_autoptr(GDateTime) end = read_start(READER_TEXT("--until", "the last day"),
                                          until ? until : "today", now, latest, &length, error);
    if (!end)
        return FALSE;
    if (first && g_date_time_compare(end, first) < 0) {
        gboolean is_weekday = text_matches(until ? until : "", "(?i)^" WEEKDAY "$");
        advance(&latest, is_weekday ? UNIT_WEEK : UNIT_YEAR, 1);
        g_date_time_unref(end);
        end = read_start(READER_TEXT("--until", "the last day"), until ? until : "today", now,
                         latest, &length, error);
    }
    if (!end)
        return FALSE;
    advance(&end, length, 1);
    if (!first) {
        g_autoptr(GDateTime) last = g_date_time_add_days(end, -1);
        first = g_date_time_add_days(last, 1 - g_date_time_get_day_of_month(last));
        advance(&first, UNIT_MONTH, 1 - (int)months);
    }
    *days = (Period){g_date_time_to_unix(first), g_date_time_to_unix(end)};
    return TRUE;
}
