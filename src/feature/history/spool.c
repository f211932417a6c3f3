#include "feature/history/spool.h"

#include "feature/history/history.h"
#include "lib/base/clock.h"
#include "lib/base/privilege.h"

#include <math.h>
#include <time.h>
#include <unistd.h>

#define BATCH 120
#define CALL_TIMEOUT 20
#define CATCH_UP_SECONDS 10
#define JUMP_LEAST 5

Moment spool_now(void)
{
    static char *boot;
    if (!boot)
        boot = files_peek("/proc/sys/kernel/random/boot_id");
    struct timespec up;
    clock_gettime(CLOCK_BOOTTIME, &up);
    return (Moment){boot ? boot : "", (double)up.tv_sec + (double)up.tv_nsec / 1e9, clock_now()};
}

static char *path_of(const Instance *instance, gint64 serial)
{
    return g_strdup_printf("%s/" STATE_SAMPLES "/kept/%u.json", instance->dir,
                           (guint)(serial % SPOOL_SAMPLES));
}

gboolean spool_add(const Instance *instance, json_t *state, json_t *sample, const Moment *when,
                   GError **error)
{
    if (!*object_text(state, "id")) {
        g_autofree char *id = g_uuid_string_random();
        json_object_set_new(state, "id", json_string(id));
    }
    gint64 serial = object_number(state, "serial") + 1;
    json_object_set_new(sample, "serial", json_integer(serial));
    g_autoptr(json_t) entry = json_pack("{ss ss sf sO}", "spool", object_text(state, "id"), "boot",
                                        when->boot, "uptime", when->uptime, "sample", sample);
    g_autofree char *path = path_of(instance, serial);
    g_autofree char *text = json_dumps(entry, JSON_COMPACT);
    if (!files_write(path, text, 0600, error))
        return FALSE;
    json_object_set_new(state, "serial", json_integer(serial));
    return TRUE;
}

static gint64 find_oldest(const json_t *state)
{
    return MAX(object_number(state, "serial") - SPOOL_SAMPLES + 1, 1);
}

gint64 spool_count_waiting(const json_t *state)
{
    return object_number(state, "serial") -
           MAX(object_number(state, "delivered"), find_oldest(state) - 1);
}

/* Returns the sample SERIAL, or one without a time, which the head passes over, if that was lost.
 */
static json_t *read_sample(const Instance *instance, const json_t *state, gint64 serial,
                           const Moment *now)
{
    g_autofree char *path = path_of(instance, serial);
    g_autoptr(json_t) entry = json_load_file(path, 0, NULL);
    json_t *sample = json_object_get(entry, "sample");
    if (object_number(sample, "serial") != serial ||
        !g_str_equal(object_text(entry, "spool"), object_text(state, "id")))
        return json_pack("{sI}", "serial", (json_int_t)serial);
    double age = now->uptime - json_number_value(json_object_get(entry, "uptime"));
    gint64 jump = now->at - llround(age) - object_number(sample, "at");
    if (g_str_equal(object_text(entry, "boot"), now->boot) && ABS(jump) >= JUMP_LEAST)
        json_object_set_new(sample, "shift", json_integer(jump));
    return json_incref(sample);
}

typedef struct {
    const Instance *instance;
    const json_t *state;
} Sending;

static json_t *send_batch(gpointer data, GError **error)
{
    const Sending *sending = data;
    const Machine *machine = sending->instance->machine;
    gint64 newest = object_number(sending->state, "serial");
    gint64 after = newest - spool_count_waiting(sending->state);
    Moment now = spool_now();
    json_t *samples = json_array();
    for (gint64 serial = after + 1; serial <= MIN(newest, after + BATCH); serial++)
        json_array_append_new(samples,
                              read_sample(sending->instance, sending->state, serial, &now));
    return history_put(sending->instance,
                       json_pack("{ss ss sI sI sI so}", "node",
                                 machine->node ? machine->node : machine->name, "spool",
                                 object_text(sending->state, "id"), "sent", (json_int_t)now.at,
                                 "after", (json_int_t)after, "oldest",
                                 (json_int_t)find_oldest(sending->state), "samples", samples),
                       error);
}

gboolean spool_deliver(const Instance *instance, json_t *state, GError **error)
{
    double end = spool_now().uptime + CATCH_UP_SECONDS;
    Sending sending = {instance, state};
    while (spool_count_waiting(state) > 0 && spool_now().uptime < end) {
        /* A child makes the call, so that a head that hangs does not hold up the next sample. */
        g_autoptr(json_t) reply =
            privilege_call(geteuid(), send_batch, &sending, CALL_TIMEOUT, error);
        if (!reply)
            return FALSE;
        gint64 delivered = object_number(reply, "serial");
        json_object_set_new(state, "delivered", json_integer(delivered));
        /* The head is ahead if this machine's disk has gone back in time. */
        if (delivered > object_number(state, "serial"))
            json_object_set_new(state, "serial", json_integer(delivered));
    }
    return TRUE;
}
