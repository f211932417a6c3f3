#include "lib/store/waits.h"

GArray *waits_new(void)
{
    return g_array_new(FALSE, FALSE, sizeof(guint32));
}

void waits_add(GArray *waits, gint64 seconds)
{
    guint32 wait = CLAMP(seconds, 0, G_MAXUINT32);
    g_array_append_val(waits, wait);
}

/* Returns the wait that would be at RANK if WAITS were sorted. It finds one byte of it in each
 * pass, since sorting a year's waits would take as long as reading them. */
static guint32 wait_at(const GArray *waits, guint64 rank)
{
    guint32 found = 0;
    guint32 mask = 0;
    for (int shift = 24; shift >= 0; shift -= 8) {
        guint counts[256] = {0};
        for (guint i = 0; i < waits->len; i++) {
            guint32 wait = g_array_index(waits, guint32, i);
            counts[(wait >> shift) & 0xff] += (wait & mask) == found;
        }
        guint32 byte = 0;
        while (byte < 0xff && rank >= counts[byte])
            rank -= counts[byte++];
        found |= byte << shift;
        mask |= 0xffU << shift;
    }
    return found;
}

static json_t *percentile(const GArray *waits, guint64 percent)
{
    if (!waits->len)
        return json_null();
    return json_integer(wait_at(waits, (waits->len * percent + 99) / 100 - 1));
}

void waits_describe(const GArray *waits, json_t *figures)
{
    json_object_set_new(figures, "wait_median_seconds", percentile(waits, 50));
    json_object_set_new(figures, "wait_p90_seconds", percentile(waits, 90));
}

json_t *waits_classify(const GArray *waits)
{
    static const guint32 starts[] = {0, 60, 600, 3600, 6 * 3600, 24 * 3600};
    json_int_t jobs[G_N_ELEMENTS(starts)] = {0};
    for (guint i = 0; i < waits->len; i++) {
        guint kind = 0;
        for (guint j = 1; j < G_N_ELEMENTS(starts); j++)
            kind += g_array_index(waits, guint32, i) >= starts[j];
        jobs[kind]++;
    }
    json_t *classes = json_array();
    for (guint i = 0; i < G_N_ELEMENTS(starts); i++) {
        json_t *until = i + 1 < G_N_ELEMENTS(starts) ? json_integer(starts[i + 1]) : json_null();
        json_array_append_new(classes, json_pack("{si so sI}", "from_seconds", (int)starts[i],
                                                 "until_seconds", until, "jobs", jobs[i]));
    }
    return classes;
}
