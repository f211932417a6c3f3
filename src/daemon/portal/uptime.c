/* This module counts the minutes in which each service was up and down, and keeps ninety days of
 * them in portal/data/uptime.json. A day has the minutes "up" and "down". It can also have "lost",
 * the thousandths of its minutes up that were lost because some of the nodes took no jobs. */
#include "daemon/portal/portal_parts.h"
#include "lib/base/clock.h"

#include <string.h>

#define UPTIME_FORMAT 1
#define DAYS 90
#define MINUTES_A_DAY 1440
/* A longer gap between two records means that the portal itself was down. Nothing is known of the
 * other services for that time. */
#define GAP_MINUTES 5
#define PARTS_A_MINUTE 1000

static char *day_of(gint64 minute)
{
    g_autoptr(GDateTime) moment = g_date_time_new_from_unix_utc(minute * 60);
    return g_date_time_format(moment, "%F");
}

static gint64 divide_up(gint64 dividend, gint64 divisor)
{
    return (dividend + divisor - 1) / divisor;
}

static void count_minute(json_t *services, const char *name, gint64 minute, gboolean is_up,
                         gint64 lost)
{
    g_autofree char *day = day_of(minute);
    json_t *days = object_child(services, name);
    const json_t *had = json_object_get(days, day);
    json_object_set_new(days, day,
                        json_pack("{sI sI sI}", "up", (json_int_t)object_number(had, "up") + is_up,
                                  "down", (json_int_t)object_number(had, "down") + !is_up, "lost",
                                  (json_int_t)object_number(had, "lost") + lost));
}

/* A minute in which the state is unknown, or in which maintenance takes every node, counts as
 * neither up nor down. Nor does one before the service was first up, as when no node has joined. */
static void count_state(json_t *services, const json_t *service, gint64 minute)
{
    const char *state = object_text(service, "state");
    gboolean is_closed = g_str_equal(state, "maintenance") && !object_number(service, "working");
    const char *name = object_text(service, "name");
    gboolean is_up = !g_str_equal(state, "down");
    gint64 out = is_up ? object_number(service, "not_working") : 0;
    gint64 lost =
        out ? divide_up(out * PARTS_A_MINUTE, out + object_number(service, "working")) : 0;
    if (!is_closed && !g_str_equal(state, "unknown") && (is_up || json_object_get(services, name)))
        count_minute(services, name, minute, is_up, lost);
}

static void drop_old(json_t *services, gint64 now)
{
    g_autofree char *first = day_of(now - (gint64)(DAYS - 1) * MINUTES_A_DAY);
    const char *name = NULL;
    json_t *days = NULL;
    json_object_foreach (services, name, days)
        while (json_object_size(days) &&
               strcmp(json_object_iter_key(json_object_iter(days)), first) < 0)
            json_object_del(days, json_object_iter_key(json_object_iter(days)));
}

static json_t *record;
static GMutex lock;

static void load(const char *path)
{
    if (!record)
        record = files_load_json(path, UPTIME_FORMAT, NULL);
    if (!json_is_object(json_object_get(record, "services")))
        record = json_pack("{s{}}", "services");
}

void uptime_record(const Instance *instance, const json_t *states)
{
    g_autoptr(GMutexLocker) held = g_mutex_locker_new(&lock);
    g_autofree char *path = instance_path(instance, STATE_PORTAL_DATA "/uptime.json");
    load(path);
    json_t *services = json_object_get(record, "services");
    gint64 now = clock_now() / 60;
    gint64 last = object_number(record, "minute");
    if (now == last)
        return;
    gboolean is_steady = now > last && now - last <= GAP_MINUTES;
    for (gint64 minute = MAX(last + 1, now - (gint64)DAYS * MINUTES_A_DAY);
         last && !is_steady && minute < now; minute++)
        count_minute(services, "portal", minute, FALSE, 0);
    for (gint64 minute = is_steady ? last + 1 : now; minute <= now; minute++)
        for (size_t i = 0; i < json_array_size(states); i++)
            count_state(services, json_array_get(states, i), minute);
    drop_old(services, now);
    json_object_set_new(record, "minute", json_integer(now));
    files_save_json(path, UPTIME_FORMAT, record, NULL);
}

json_t *uptime_of(const Instance *instance, const char *service)
{
    g_autoptr(GMutexLocker) held = g_mutex_locker_new(&lock);
    g_autofree char *path = instance_path(instance, STATE_PORTAL_DATA "/uptime.json");
    load(path);
    const json_t *days = json_object_get(json_object_get(record, "services"), service);
    json_t *history = json_array();
    for (gint64 back = DAYS; back-- > 0;) {
        g_autofree char *day = day_of(clock_now() / 60 - back * MINUTES_A_DAY);
        const json_t *minutes = json_object_get(days, day);
        json_int_t partial = divide_up(object_number(minutes, "lost"), PARTS_A_MINUTE);
        json_array_append_new(history,
                              json_pack("{ss sI sI sI}", "day", day, "up_minutes",
                                        object_number(minutes, "up") - partial, "down_minutes",
                                        object_number(minutes, "down") + partial, "partial_minutes",
                                        partial));
    }
    return history;
}
