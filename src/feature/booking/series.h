/* A series is a booking that recurs. It is one daily or weekly reservation or, for several days of
 * the week, one weekly reservation for each, named as in "class.mon" and "class.wed".
 *
 * Slurm's own WEEKDAY and WEEKEND are not used. They choose the next day by the day on which the
 * controller notices the end, which is wrong after an outage and for a window across midnight. */
#pragma once

#include "feature/booking/calendar.h"

/* These are the options that say when. All but one of UNTIL and LENGTH may be NULL. */
typedef struct {
    const char *from;
    const char *until;
    const char *length;
    const char *every;
    const char *last;
} SeriesOptions;

/* A SeriesPart has the times of one of a booking's reservations. */
typedef struct {
    Period period; /* the first occurrence that has not ended; it may have started */
    Recurrence recurrence;
    const char *day; /* such as "mon"; NULL if the booking has only this part */
} SeriesPart;

/* Returns an array of SeriesPart, earliest first. NOW is in the local zone. Unless JOINS_LATE, an
 * occurrence that is under way is passed over. */
GArray *series_read_options(const SeriesOptions *options, GDateTime *now, gboolean joins_late,
                            GError **error);

/* Returns the name of a reservation for DAY, given the NAME that it would have alone. */
char *series_name_part(const char *name, const char *day);

/* Returns TRUE if no earlier one of RESERVATIONS belongs to the same booking as ONE. */
gboolean series_is_next(const GPtrArray *reservations, const Reservation *one);

/* Returns the days on which the booking of ONE recurs, as --every takes them, or NULL if it does
 * not recur. Its other parts are among RESERVATIONS. */
char *series_format_days(const GPtrArray *reservations, const Reservation *one);

/* Adds "every" and "last_day" to the DESCRIPTION of ONE. Either may be null. */
void series_describe(const GPtrArray *reservations, const Reservation *one, json_t *description);

/* Returns the longest time, in seconds, in which ONE and the other recurring RESERVATIONS of the
 * same whole nodes leave those free. It is G_MAXINT64 unless ONE is such a reservation. */
gint64 series_longest_gap(const GPtrArray *reservations, const Reservation *one);
