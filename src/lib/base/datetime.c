#include "lib/base/datetime.h"

#include "lib/base/duration.h"
#include "lib/base/error.h"
#include "lib/base/reader.h"
#include "lib/base/text.h"
#include "lib/base/words.h"

#include <string.h>

#define TEXT_MAX 100
#define NEAR_DAYS 183 /* how far ahead a date may be without its year */
#define LONGEST (366 * DURATION_DAY)
#define LAST_MOMENT ((gint64)253402214400) /* the last day that GLib can write */
#define EXAMPLES "write it like 'tomorrow 8:00', 'fri 5pm', '2027-01-05 08:00' or 'in 2h'"

typedef struct {
    GDateTime *now;
    GDateTime *base; /* what a weekday or a time of day is counted from */
    gboolean is_end;
} ParseContext;

/* Returns the groups of PATTERN's first match, and blanks that match out of TEXT. Returns NULL
 * if nothing matches. */
static GPtrArray *cut(char *text, const char *pattern)
{
    g_autoptr(GRegex) regex = g_regex_new(pattern, G_REGEX_RAW, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    if (!g_regex_match(regex, text, 0, &match))
        return NULL;
    GPtrArray *groups = words_new();
    for (int i = 1; i <= g_regex_get_capture_count(regex); i++) {
        g_autofree char *group = g_match_info_fetch(match, i);
        words_add(groups, "%s", group ? group : "");
    }
    int start = 0, end = 0;
    g_match_info_fetch_pos(match, 0, &start, &end);
    memset(text + start, ' ', end - start);
    return groups;
}

static int number(const GPtrArray *groups, guint index)
{
    return (int)text_number(groups->pdata[index]);
}

/* Cuts out one of NAMES, or its first three or more letters. Returns its place from 1, or 0. */
static int cut_name(char *text, const char *const *names)
{
    for (int i = 0; names[i]; i++) {
        for (int length = (int)strlen(names[i]); length >= 3; length--) {
            g_autofree char *pattern = g_strdup_printf("(?<![a-z])%.*s(?![a-z])", length, names[i]);
            g_autoptr(GPtrArray) found = cut(text, pattern);
            if (found)
                return i + 1;
        }
    }
    return 0;
}

/* *SECONDS gets the time of day, or -1 if TEXT has none. */
static gboolean cut_clock(char *text, int *seconds, GError **error)
{
    g_autoptr(GPtrArray) noon = cut(text, "\\bnoon\\b");
    *seconds = noon ? 12 * (int)DURATION_HOUR : -1;
    if (noon)
        return TRUE;
    g_autoptr(GPtrArray) clock =
        cut(text, "(?:\\b|(?<=\\d)t)(\\d\\d?)(?=:|\\s*[ap]\\.?m\\b)(?::(\\d\\d))?"
                  "(?::(\\d\\d))?(?!\\d)(?:\\s*([ap])\\.?m\\b)?");
    if (!clock)
        return TRUE;
    int hour = number(clock, 0), minute = number(clock, 1), second = number(clock, 2);
    char half = *words_of(clock)[3];
    if (half)
        hour = hour < 1 || hour > 12 ? G_MAXINT8 : hour % 12 + (half == 'p' ? 12 : 0);
    *seconds = (hour * 60 + minute) * 60 + second;
    if (minute >= 60 || second >= 60 || *seconds > (int)DURATION_DAY)
        return error_fail(error, "has a time of day that does not exist");
    return TRUE;
}

static GTimeZone *cut_zone(char *text, const ParseContext *context)
{
    g_autoptr(GPtrArray) offset =
        cut(text, "(?:utc|gmt|(?<=:\\d\\d)|(?<=:\\d\\d )) ?([+-])([01]?\\d)(?::?([0-5]\\d))?$");
    if (offset)
        return g_time_zone_new_offset((*words_of(offset)[0] == '-' ? -60 : 60) *
                                      (number(offset, 1) * 60 + number(offset, 2)));
    g_autoptr(GPtrArray) utc = cut(text, "(?<![a-z])(?:z|utc|gmt)$");
    if (utc)
        return g_time_zone_new_utc();
    /* Accept the zone's name as tarn prints it, in either half of the year. */
    for (int months = 0; months <= 6; months += 6) {
        g_autoptr(GDateTime) then = g_date_time_add_months(context->now, months);
        g_autofree char *name = g_ascii_strdown(g_date_time_get_timezone_abbreviation(then), -1);
        if (g_ascii_isalpha(*name) && g_str_has_suffix(text, name))
            text[strlen(text) - strlen(name)] = '\0';
    }
    return g_time_zone_ref(g_date_time_get_timezone(context->now));
}

static GDate day_of(GDateTime *time, GTimeZone *zone)
{
    g_autoptr(GDateTime) there = g_date_time_to_timezone(time, zone);
    GDate day = {0};
    g_date_set_dmy(&day, g_date_time_get_day_of_month(there), g_date_time_get_month(there),
                   g_date_time_get_year(there));
    return day;
}

static gboolean set_day(GDate *day, int year, int month, int number_of_day, GError **error)
{
    if (!g_date_valid_dmy(number_of_day, month, year))
        return error_fail(error, "has a date that does not exist");
    g_date_set_dmy(day, number_of_day, month, year);
    return TRUE;
}

/* Cuts out a date, in figures or with its month's name. *DAY holds the day to count from. */
static gboolean cut_date(char *text, GDate *day, gboolean *found, GError **error)
{
    g_autoptr(GPtrArray) iso = cut(text, "\\b(\\d{4})[-/.](\\d\\d?)[-/.](\\d\\d?)\\b");
    *found = iso != NULL;
    if (iso)
        return set_day(day, number(iso, 0), number(iso, 1), number(iso, 2), error);
    if (g_regex_match_simple("\\d[-/.]\\d", text, G_REGEX_RAW, 0))
        return error_fail(error, "is ambiguous: countries order day and month differently; "
                                 "write a date like 2027-01-05, and a time like 08:00");
    int month = cut_name(text, WORDS("january", "february", "march", "april", "may", "june", "july",
                                     "august", "september", "october", "november", "december"));
    *found = month != 0;
    if (!month)
        return TRUE;
    g_autoptr(GPtrArray) year = cut(text, "\\b(\\d{4})\\b");
    g_autoptr(GPtrArray) nth = cut(text, "\\b(\\d\\d?)(?:st|nd|rd|th)?\\b");
    if (!nth)
        return error_fail(error, "has a month but no day");
    GDate base = *day;
    gboolean is_past =
        month * 100 + number(nth, 0) < (int)g_date_get_month(&base) * 100 + g_date_get_day(&base);
    if (!set_day(day, year ? number(year, 0) : g_date_get_year(&base) + is_past, month,
                 number(nth, 0), error))
        return FALSE;
    if (!year && g_date_days_between(&base, day) > NEAR_DAYS)
        return error_fail(error, "is ambiguous: that day has passed or is far off; add the year");
    return TRUE;
}

static gboolean cut_day(char *text, const ParseContext *context, GTimeZone *zone, GDate *day,
                        gboolean *found, GError **error)
{
    g_autoptr(GPtrArray) near = cut(text, "\\bto(day|morrow)\\b");
    *day = day_of(near ? context->now : context->base, zone);
    if (near) {
        g_date_add_days(day, *words_of(near)[0] == 'm');
        *found = TRUE;
        return TRUE;
    }
    int weekday = cut_name(
        text, WORDS("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday"));
    if (!cut_date(text, day, found, error))
        return FALSE;
    int ahead = weekday ? (weekday - (int)g_date_get_weekday(day) + 7) % 7 : 0;
    if (*found && ahead)
        return error_fail(error, "has a weekday that does not fit its date");
    if (*found)
        return TRUE;
    if (weekday && !ahead && !context->is_end)
        return error_fail(error, "is ambiguous: today, or in a week; write 'today' or the date");
    g_date_add_days(day, ahead);
    *found = weekday != 0;
    return TRUE;
}

/* Sets *MOMENT to the time SECONDS into DAY in ZONE. Clocks skip an hour once a year and repeat
 * another, so a time in those hours is refused. */
static gboolean resolve_wall_time(GTimeZone *zone, const GDate *day, int seconds, gint64 *moment,
                                  GError **error)
{
    const gint64 days_to_1970 = 719163;
    gint64 wall = (g_date_get_julian(day) - days_to_1970) * (gint64)DURATION_DAY + seconds;
    guint fits = 0;
    for (int side = -1; side <= 1; side += 2) {
        int near = g_time_zone_find_interval(zone, G_TIME_TYPE_UNIVERSAL,
                                             wall + side * (gint64)DURATION_DAY);
        gint64 guess = wall - g_time_zone_get_offset(zone, near);
        int there = g_time_zone_find_interval(zone, G_TIME_TYPE_UNIVERSAL, guess);
        if (guess + g_time_zone_get_offset(zone, there) == wall && (!fits || guess != *moment)) {
            *moment = guess;
            fits++;
        }
    }
    if (fits != 1)
        return error_fail(error, "%s when the clocks change; give it in UTC",
                          fits ? "is ambiguous: it comes twice" : "is skipped");
    return TRUE;
}

/* The error's message continues a sentence that starts with the quoted text. */
static gboolean read_moment(const char *written, const ParseContext *context, gint64 *moment,
                            GError **error)
{
    if (strlen(written) > TEXT_MAX)
        return error_fail(error, "is too long; " EXAMPLES);
    g_autofree char *text = g_strstrip(g_ascii_strdown(written, -1));
    g_autoptr(GPtrArray) relative = cut(text, "^(?:now$|(?:in |(?:now ?)?\\+) *(.+))");
    if (relative) {
        guint64 ahead = 0;
        const char *length = relative->pdata[0];
        if (*length && !duration_parse(length, &ahead, error))
            return FALSE;
        *moment = g_date_time_to_unix(context->now) + (gint64)ahead;
        return TRUE;
    }
    if (strstr(text, "midnight"))
        return error_fail(error,
                          "is ambiguous: write 00:00 for a day's start, or 24:00 for its end");
    if (strstr(text, "next"))
        return error_fail(error, "is ambiguous: people count 'next' differently; write the date");

    g_autoptr(GTimeZone) zone = cut_zone(text, context);
    int seconds = 0;
    GDate day = {0};
    gboolean has_day = FALSE;
    if (!cut_clock(text, &seconds, error))
        return FALSE;
    if (!cut_day(text, context, zone, &day, &has_day, error))
        return FALSE;
    if ((!has_day && seconds < 0) ||
        !g_regex_match_simple("^(\\s|[,.]|at|on|of)*$", text, G_REGEX_RAW, 0))
        return error_fail(error, "is not a time; " EXAMPLES);
    if (seconds < 0 && context->is_end)
        return error_fail(error, "is ambiguous: that day's start or its end; add 00:00 or 24:00");
    return resolve_wall_time(zone, &day, MAX(seconds, 0), moment, error);
}

static gboolean refuse(GError **error, const char *option, const char *text, const char *problem)
{
    g_set_error(error, TARN_ERROR, TARN_ERROR_USAGE, "%s '%.*s' %s", option, TEXT_MAX, text,
                problem);
    return FALSE;
}

static gboolean read_start(const char *from, GDateTime *now, gint64 *start, GError **error)
{
    g_autoptr(GError) problem = NULL;
    gint64 present = g_date_time_to_unix(now);
    if (!read_moment(from, &(ParseContext){now, now, FALSE}, start, &problem))
        return refuse(error, "--from", from, problem->message);
    if (*start < present - (gint64)DURATION_MINUTE)
        return refuse(error, "--from", from, "has passed; name a later day, or write 'now'");
    if (*start > present + 10 * (gint64)LONGEST)
        return refuse(error, "--from", from, "is more than ten years off; check the year");
    *start = MAX(*start, present);
    return TRUE;
}

gboolean datetime_read_period(const char *from, const char *until, const char *length,
                              GDateTime *now, Period *period, GError **error)
{
    if (!read_start(from ? from : "now", now, &period->start, error))
        return FALSE;
    g_autoptr(GDateTime) start = g_date_time_new_from_unix_utc(period->start);
    g_autoptr(GError) problem = NULL;
    const char *option =
        until ? READER_TEXT("--until", "the end") : READER_TEXT("--for", "the length");
    const char *text = until ? until : length;
    if (until) {
        if (!read_moment(until, &(ParseContext){now, start, TRUE}, &period->end, &problem))
            return refuse(error, option, text, problem->message);
    } else {
        guint64 seconds = 0;
        if (!duration_parse(length, &seconds, &problem))
            return refuse(error, option, text, problem->message);
        period->end = period->start + (gint64)seconds;
    }
    if (period->end < period->start + (gint64)DURATION_MINUTE)
        return refuse(error, option, text, "must end at least a minute after the start");
    if (period->end - period->start > (gint64)LONGEST)
        return refuse(error, option, text, "ends more than a year after the start");
    return TRUE;
}

GDateTime *datetime_read_day(const char *option, const char *text, GDateTime *now, GError **error)
{
    g_autofree char *rest = g_ascii_strdown(text, -1);
    GTimeZone *zone = g_date_time_get_timezone(now);
    g_autoptr(GError) problem = NULL;
    GDate day = {0};
    gboolean found = FALSE;
    if (cut_day(rest, &(ParseContext){now, now, TRUE}, zone, &day, &found, &problem) && found &&
        g_regex_match_simple("^(\\s|[,.]|on|of)*$", rest, G_REGEX_RAW, 0) &&
        g_date_get_year(&day) >= 2000 && g_date_get_year(&day) < 2200)
        return g_date_time_new(zone, g_date_get_year(&day), g_date_get_month(&day),
                               g_date_get_day(&day), 0, 0, 0);
    refuse(error, option, text,
           problem ? problem->message : "is not a day; write it like 2027-05-31 or '31 May 2027'");
    return NULL;
}

gboolean datetime_read_moment(const char *option, const char *text, gboolean looks_back,
                              GDateTime *now, gint64 *moment, GError **error)
{
    g_autofree char *lower = g_strstrip(g_ascii_strdown(text, MIN(strlen(text), TEXT_MAX + 1)));
    g_autoptr(GError) problem = NULL;
    g_autoptr(GPtrArray) epoch = cut(lower, "^(?:@(\\d{1,11})|(\\d{9,11}))(?:\\.\\d+)?$");
    g_autoptr(GPtrArray) ago = cut(lower, "^(.+) ago$");
    guint64 seconds = 0;
    if (epoch || ago) {
        if (ago && !duration_parse(ago->pdata[0], &seconds, &problem))
            return refuse(error, option, text, problem->message);
        *moment = ago ? g_date_time_to_unix(now) - (gint64)seconds
                      : text_number(epoch->pdata[!*words_of(epoch)[0]]);
        return TRUE;
    }
    g_autoptr(GRegex) fraction = g_regex_new("(?<=:\\d\\d)[.,]\\d+", G_REGEX_RAW, 0, NULL);
    g_autofree char *whole = g_regex_replace_literal(fraction, lower, -1, 0, "", 0, NULL);
    g_autoptr(GString) rest = g_string_new(whole);
    g_autoptr(GDateTime) today =
        g_date_time_add_days(now, -(int)g_string_replace(rest, "yesterday", "today", 1));
    if (looks_back && !text_matches(rest->str, "^$|:|\\d ?[ap]\\.?m|noon|^now|^in |^\\+"))
        g_string_append(rest, " 23:59:59");
    int back = text_matches(rest->str, "jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec")
                   ? NEAR_DAYS
               : text_matches(rest->str, "mon|tue|wed|thu|fri|sat|sun") ? 6
                                                                        : 0;
    g_autoptr(GDateTime) base = g_date_time_add_days(now, looks_back ? -back : 0);
    if (!read_moment(rest->str, &(ParseContext){today, base, looks_back}, moment, &problem))
        return refuse(error, option, text, problem->message);
    return TRUE;
}

char *datetime_format(gint64 moment)
{
    g_autoptr(GDateTime) time = g_date_time_new_from_unix_local(MIN(moment, LAST_MOMENT));
    return g_date_time_format(time, "%a %-d %b %Y %H:%M %Z");
}

char *datetime_format_iso(gint64 moment)
{
    g_autoptr(GDateTime) time = g_date_time_new_from_unix_utc(MIN(moment, LAST_MOMENT));
    return g_date_time_format_iso8601(time);
}
