#include "feature/why/explanation.h"

#include "lib/base/datetime.h"
#include "lib/base/duration.h"
#include "lib/base/reader.h"
#include "lib/base/size.h"
#include "lib/base/text.h"
#include "lib/base/words.h"

#include <string.h>

#include <unistd.h>

#define TEXT_MAX 1000
/* The clocks of the head and a node may differ, and the GPU meter samples once a second. */
#define CLOCK_SLACK 5

static GPtrArray *kept;

void explanation_add(json_t *findings, const char *kind, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    g_autofree char *text = g_strdup_vprintf(format, args);
    va_end(args);
    g_autofree char *shown = text_excerpt(text, TEXT_MAX);
    json_array_append_new(findings, json_pack("{ss ss}", "kind", kind, "text", shown));
}

static void set_on_last(json_t *findings, const char *key, const char *value)
{
    if (reader_is_in_portal() && value)
        json_object_set_new(json_array_get(findings, json_array_size(findings) - 1), key,
                            json_string(value));
}

void explanation_offer(json_t *findings, const char *next)
{
    set_on_last(findings, "next", next);
}

void explanation_offer_options(json_t *findings, const char *options)
{
    set_on_last(findings, "options", options);
}

/* A row has Slurm's name, the state in plain words, and the verb for a job that ends in it. */
static const char *const *find_state(const char *state)
{
    static const char *const rows[][3] = {
        {"PENDING", "waiting", NULL},
        {"COMPLETED", "completed", "completed"},
        {"FAILED", "failed", "failed"},
        {"CANCELLED", "cancelled", "was cancelled"},
        {"TIMEOUT", "out of time", "ran out of time"},
        {"OUT_OF_MEMORY", "out of memory", "ran out of memory"},
        {"NODE_FAIL", "stopped by a failed node", "lost its node"},
        {"BOOT_FAIL", "stopped by a failed node", "lost its node"},
        {"PREEMPTED", "preempted", "was preempted"},
        {"REQUEUED", "back in the queue", "was put back in the queue"},
        {"DEADLINE", "past the deadline", "missed its deadline"},
    };
    for (guint i = 0; reader_is_in_portal() && i < G_N_ELEMENTS(rows); i++)
        if (g_str_equal(rows[i][0], state))
            return rows[i];
    return NULL;
}

const char *explanation_state(const char *state)
{
    const char *const *row = find_state(state);
    if (row || !reader_is_in_portal())
        return row ? row[1] : state;
    return explanation_keep(g_strdelimit(g_ascii_strdown(state, -1), "_", ' '));
}

const char *explanation_ending(const char *state)
{
    const char *const *row = find_state(state);
    if (row && row[2])
        return row[2];
    return explanation_keep(g_strconcat("ended as ", explanation_state(state), NULL));
}

const char *explanation_keep(char *text)
{
    if (!kept)
        kept = words_new();
    g_ptr_array_add(kept, text);
    return text;
}

void explanation_forget(void)
{
    g_clear_pointer(&kept, g_ptr_array_unref);
}

const char *explanation_duration(gint64 seconds)
{
    guint64 length = MAX(seconds, 0);
    if (!length)
        return "0s";
    return explanation_keep(duration_format(length - (length >= DURATION_HOUR ? length % 60 : 0)));
}

const char *explanation_size(gint64 bytes)
{
    return explanation_keep(size_round(MAX(bytes, 0)));
}

const char *explanation_moment(gint64 moment)
{
    return explanation_keep(datetime_format(moment));
}

const char *explanation_clock(gint64 seconds)
{
    const char *text = explanation_keep(duration_format_slurm(seconds));
    return g_str_has_prefix(text, "0-") ? text + 2 : text;
}

gint64 explanation_round_time(gint64 seconds)
{
    gint64 step = seconds > (gint64)(3 * DURATION_HOUR) ? 3600 : 300;
    return (MAX(seconds, 1) + step - 1) / step * step;
}

const char *explanation_time_option(gint64 seconds)
{
    return explanation_clock(explanation_round_time(seconds));
}

const char *explanation_memory_option(gint64 bytes)
{
    gboolean is_large = bytes > (gint64)(900 * SIZE_MIB);
    guint64 step = is_large ? SIZE_GIB : 100 * SIZE_MIB;
    guint count = (MAX(bytes, 1) + step - 1) / step;
    return explanation_keep(g_strdup_printf(is_large ? "%uG" : "%u00M", count));
}

const Partition *explanation_partition(const Site *site, const json_t *job)
{
    const char *names = object_text(job, "partition");
    for (guint i = 0; i < site->partitions->len; i++) {
        const Partition *partition = site->partitions->pdata[i];
        if (g_str_has_prefix(names, partition->name) && strchr(",", names[strlen(partition->name)]))
            return partition;
    }
    return NULL;
}

gint64 explanation_elapsed(const WhyContext *context, const json_t *attempt)
{
    gint64 end = object_number(attempt, "end");
    return object_number(attempt, "start")
               ? (end ? end : context->now) - object_number(attempt, "start")
               : 0;
}

json_t *explanation_gpus(const WhyContext *context, const json_t *attempt)
{
    g_autofree char *number = g_strdup_printf("%u", (guint)object_number(attempt, "number"));
    const json_t *rows = json_object_get(context->runs, number);
    gint64 start = object_number(attempt, "start");
    json_t *all = NULL;
    for (size_t i = 0; start && i < json_array_size(rows); i++) {
        json_t *row = json_array_get(rows, i);
        gint64 began = object_number(row, "began");
        if (began < start - CLOCK_SLACK ||
            began > start + explanation_elapsed(context, attempt) + CLOCK_SLACK)
            continue;
        if (!all) {
            all = json_copy(row);
            continue;
        }
        for (const char *const *key = WORDS("gpus", "unused", "measured", "busy"); *key; key++)
            json_object_set_new(all, *key,
                                json_integer(object_number(all, *key) + object_number(row, *key)));
        json_object_set_new(
            all, "idle", json_integer(MIN(object_number(all, "idle"), object_number(row, "idle"))));
        for (const char *const *key = WORDS("peak", "size", "held", "allowed", "ended_idle"); *key;
             key++)
            json_object_set_new(
                all, *key, json_integer(MAX(object_number(all, *key), object_number(row, *key))));
    }
    return all;
}

gboolean explanation_is_active(const json_t *job)
{
    return text_matches(object_text(job, "state"),
                        "^(PENDING|RUNNING|CONFIGURING|SUSPENDED|COMPLETING)");
}

const json_t *explanation_last_of(const json_t *list)
{
    return json_array_get(list, json_array_size(list) - 1);
}

gboolean explanation_is_own(const json_t *attempt)
{
    return object_number(attempt, "uid") == geteuid();
}
