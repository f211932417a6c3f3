#include "feature/overview/gpu_tables.h"

#include "feature/overview/gpu_rows.h"
#include "lib/base/duration.h"
#include "lib/base/hostlist.h"
#include "lib/base/size.h"
#include "lib/base/table.h"
#include "lib/base/text.h"

#include <string.h>

#define NAME_MAX_LENGTH 64
#define WARM_DEGREES 85

char *gpu_tables_format_span(gint64 seconds)
{
    guint64 length = MAX(seconds, 0);
    guint64 step = length >= DURATION_DAY ? DURATION_HOUR : DURATION_MINUTE;
    return length < DURATION_MINUTE ? g_strdup("<1m") : duration_format(length / step * step);
}

static gboolean is_known(const json_t *gpu, const char *key)
{
    return json_is_integer(json_object_get(gpu, key));
}

static gboolean is_in_use(const json_t *gpu)
{
    return gpu_rows_state_is(gpu, "used") || gpu_rows_state_is(gpu, "shared");
}

static gboolean is_out(const json_t *gpu)
{
    return gpu_rows_state_is(gpu, "down") || gpu_rows_state_is(gpu, "disabled");
}

static gboolean is_booked(const json_t *gpu)
{
    return gpu_rows_state_is(gpu, "free") && *object_text(gpu, "reason");
}

static gboolean is_viewers(const GpuViewer *viewer, const json_t *job)
{
    return g_str_equal(object_text(job, "user"), viewer->user);
}

static Colour colour_of(const GpuViewer *viewer, const json_t *gpu)
{
    const json_t *jobs = json_object_get(gpu, "jobs");
    for (size_t i = 0; i < json_array_size(jobs); i++)
        if (is_viewers(viewer, json_array_get(jobs, i)))
            return COLOUR_CYAN;
    if (is_out(gpu))
        return COLOUR_RED;
    if (is_booked(gpu))
        return COLOUR_YELLOW;
    return is_in_use(gpu) ? COLOUR_NONE : COLOUR_GREEN;
}

/* Adds a cell in COLOUR, and takes ownership of TEXT, which may be NULL. */
static void add_cell(const GpuViewer *viewer, GPtrArray *cells, Colour colour, char *text)
{
    g_autofree char *owned = text;
    GString *cell = g_string_new(NULL);
    terminal_paint(&viewer->terminal, cell, colour, owned ? owned : "");
    g_ptr_array_add(cells, g_string_free(cell, FALSE));
}

static char *format_left(const GpuViewer *viewer, gint64 end)
{
    return end ? gpu_tables_format_span(end - viewer->now) : g_strdup("no limit");
}

static char *format_memory(gint64 used, gint64 size)
{
    double gigabytes = (double)used / SIZE_GIB;
    int decimals = gigabytes >= 0.05 && gigabytes < 9.95;
    if (!size)
        return g_strdup_printf("%.*fG", decimals, gigabytes);
    return g_strdup_printf("%.*f/%.0fG", decimals, gigabytes, (double)size / SIZE_GIB);
}

static void add_temperature(const GpuViewer *viewer, GPtrArray *cells, gint64 degrees,
                            gboolean is_throttled)
{
    add_cell(viewer, cells, degrees >= WARM_DEGREES || is_throttled ? COLOUR_RED : COLOUR_NONE,
             degrees ? g_strdup_printf("%dC", (int)degrees) : NULL);
}

/* A disabled GPU has a reason of its own, which is not its node's. */
static char *write_reason(const json_t *gpu)
{
    const char *reason = object_text(gpu, "reason");
    if (!object_flag(gpu, "drained") || gpu_rows_state_is(gpu, "disabled"))
        return g_strdup(reason);
    return g_strconcat("drained: ", reason, NULL);
}

/* What is wrong comes first, since a narrow terminal cuts the end off. */
static char *write_note(const json_t *gpu, const json_t *job)
{
    g_autoptr(GPtrArray) parts = words_new();
    const json_t *shares = json_object_get(gpu, "shares");
    size_t slices = json_array_size(json_object_get(gpu, "slices"));
    if (object_flag(gpu, "throttled"))
        words_add(parts, "throttled");
    if (*object_text(gpu, "reason"))
        g_ptr_array_add(parts, write_reason(gpu));
    if (slices && !is_out(gpu))
        words_add(parts, "%u of %zu slices free", gpu_rows_count_slices(gpu, NULL, "free"), slices);
    if (object_number(shares, "used"))
        words_add(parts, "%u of %u shares free",
                  (guint)(object_number(shares, "total") - object_number(shares, "used")),
                  (guint)object_number(shares, "total"));
    if (object_flag(job, "preemptible"))
        words_add(parts, "preemptible");
    if (*object_text(gpu, "owner"))
        words_add(parts, "owned by %s", object_text(gpu, "owner"));
    return words_join(parts, ", ");
}

/* GPU is NULL in the rows of its further jobs, and JOB is NULL if it has none. */
static void add_gpu_row(const GpuViewer *viewer, GPtrArray *cells, const json_t *gpu,
                        const json_t *job)
{
    words_add(cells, "%s", object_text(gpu, "node"));
    add_cell(viewer, cells, COLOUR_NONE,
             gpu ? g_strdup_printf("%u", (guint)object_number(gpu, "index")) : NULL);
    words_add(cells, "%s", object_text(gpu, "type"));
    add_cell(viewer, cells, colour_of(viewer, gpu), g_strdup(object_text(gpu, "state")));
    add_cell(viewer, cells, is_viewers(viewer, job) ? COLOUR_CYAN : COLOUR_NONE,
             text_excerpt(object_text(job, "user"), NAME_MAX_LENGTH));
    words_add(cells, "%s", object_text(job, "job"));
    add_cell(viewer, cells, COLOUR_NONE,
             job ? format_left(viewer, object_number(job, "end")) : NULL);
    add_cell(viewer, cells, COLOUR_NONE,
             is_known(gpu, "busy_percent")
                 ? g_strdup_printf("%d%%", (int)object_number(gpu, "busy_percent"))
                 : NULL);
    add_cell(viewer, cells, COLOUR_NONE,
             is_known(gpu, "memory_bytes") ? format_memory(object_number(gpu, "memory_bytes"),
                                                           object_number(gpu, "memory_total_bytes"))
                                           : NULL);
    add_temperature(viewer, cells, object_number(gpu, "temperature"),
                    object_flag(gpu, "throttled"));
    add_cell(viewer, cells, COLOUR_NONE, write_note(gpu, job));
}

void gpu_tables_append_gpus(const GpuViewer *viewer, GString *out, const json_t *gpus)
{
    static const TableColumn columns[] = {
        {"NODE", FALSE, 0},  {"GPU", TRUE, 0},  {"TYPE", FALSE, 2}, {"STATE", FALSE, 0},
        {"USER", FALSE, 0},  {"JOB", FALSE, 6}, {"LEFT", TRUE, 3},  {"BUSY", TRUE, 4},
        {"MEMORY", TRUE, 5}, {"TEMP", TRUE, 1}, {"NOTE", FALSE, 0}};
    g_autoptr(GPtrArray) cells = words_new();
    for (size_t i = 0; i < json_array_size(gpus); i++) {
        const json_t *gpu = json_array_get(gpus, i);
        const json_t *jobs = json_object_get(gpu, "jobs");
        for (size_t j = 0; j < MAX(json_array_size(jobs), 1); j++)
            add_gpu_row(viewer, cells, j ? NULL : gpu, json_array_get(jobs, j));
    }
    table_append(&viewer->terminal, out, columns, G_N_ELEMENTS(columns), cells);
}

static char mark_of(const json_t *gpu)
{
    if (is_out(gpu))
        return gpu_rows_state_is(gpu, "down") ? '-' : 'x';
    if (gpu_rows_state_is(gpu, "free"))
        return is_booked(gpu) ? 'b' : '.';
    if (gpu_rows_state_is(gpu, "shared"))
        return 's';
    if (!is_known(gpu, "busy_percent"))
        return '#';
    return (char)('0' + CLAMP(object_number(gpu, "busy_percent") / 10, 0, 9));
}

/* A NodeSum adds up the GPUs of one node. Busy and memory are of those in use. */
typedef struct {
    GPtrArray *names; /* words: several nodes share a row if all their GPUs are down alike */
    GPtrArray *types, *reasons;
    GString *marks;
    json_t *holders; /* {count, end} by user */
    const char *owner;
    gint64 count, down, free, next, busy, measured, memory, size, degrees;
    gboolean is_throttled;
} NodeSum;

static void node_sum_free(gpointer data)
{
    NodeSum *sum = data;
    g_ptr_array_unref(sum->names);
    g_ptr_array_unref(sum->types);
    g_ptr_array_unref(sum->reasons);
    g_string_free(sum->marks, TRUE);
    json_decref(sum->holders);
    g_free(sum);
}

static void add_once(GPtrArray *words, const char *word)
{
    if (*word && !words_contain(words, word))
        words_add(words, "%s", word);
}

static void add_to_sum(const GpuViewer *viewer, NodeSum *sum, const json_t *gpu)
{
    add_once(sum->types, object_text(gpu, "type"));
    g_autofree char *reason = write_reason(gpu);
    add_once(sum->reasons, reason);
    terminal_paint(&viewer->terminal, sum->marks, colour_of(viewer, gpu),
                   (char[]){mark_of(gpu), 0});
    sum->owner = object_text(gpu, "owner");
    sum->count++;
    sum->down += gpu_rows_state_is(gpu, "down");
    sum->free += gpu_rows_state_is(gpu, "free");
    gint64 end = object_number(gpu, "end");
    if (end && (!sum->next || end < sum->next))
        sum->next = end;
    if (is_in_use(gpu) && is_known(gpu, "busy_percent")) {
        sum->measured++;
        sum->busy += object_number(gpu, "busy_percent");
        sum->memory += object_number(gpu, "memory_bytes");
        sum->size += object_number(gpu, "memory_total_bytes");
    }
    sum->degrees = MAX(sum->degrees, object_number(gpu, "temperature"));
    sum->is_throttled |= object_flag(gpu, "throttled");
    const json_t *jobs = json_object_get(gpu, "jobs");
    for (size_t i = 0; i < json_array_size(jobs); i++) {
        const json_t *job = json_array_get(jobs, i);
        json_t *holder = object_child(sum->holders, object_text(job, "user"));
        gint64 own = object_number(job, "end") ? object_number(job, "end") : G_MAXINT64;
        json_object_set_new(holder, "count", json_integer(object_number(holder, "count") + 1));
        json_object_set_new(holder, "end", json_integer(MAX(object_number(holder, "end"), own)));
    }
}

static gboolean are_same_words(const GPtrArray *a, const GPtrArray *b)
{
    return g_strv_equal(words_of(a), words_of(b));
}

static void merge_down_nodes(GPtrArray *sums)
{
    for (guint i = 1; i < sums->len; i++) {
        NodeSum *last = sums->pdata[i - 1];
        const NodeSum *sum = sums->pdata[i];
        if (last->down != last->count || sum->down != sum->count || last->count != sum->count ||
            !are_same_words(last->types, sum->types) ||
            !are_same_words(last->reasons, sum->reasons))
            continue;
        words_extend(last->names, words_of(sum->names));
        g_ptr_array_remove_index(sums, i--);
    }
}

static GPtrArray *sum_nodes(const GpuViewer *viewer, const json_t *gpus)
{
    GPtrArray *sums = g_ptr_array_new_with_free_func(node_sum_free);
    NodeSum *sum = NULL;
    for (size_t i = 0; i < json_array_size(gpus); i++) {
        const json_t *gpu = json_array_get(gpus, i);
        if (!sum || !words_contain(sum->names, object_text(gpu, "node"))) {
            sum = g_new(NodeSum, 1);
            *sum = (NodeSum){words_new(), words_new(), words_new(), g_string_new(NULL),
                             .holders = json_object()};
            words_add(sum->names, "%s", object_text(gpu, "node"));
            g_ptr_array_add(sums, sum);
        }
        add_to_sum(viewer, sum, gpu);
    }
    merge_down_nodes(sums);
    return sums;
}

static char *write_holders(const GpuViewer *viewer, const NodeSum *sum)
{
    g_autoptr(GPtrArray) parts = words_new();
    if (sum->is_throttled)
        words_add(parts, "throttled");
    words_extend(parts, words_of(sum->reasons));
    const char *user = NULL;
    json_t *holder = NULL;
    json_object_foreach (sum->holders, user, holder) {
        gint64 end = object_number(holder, "end");
        g_autofree char *name = text_excerpt(user, NAME_MAX_LENGTH);
        g_autofree char *left = format_left(viewer, end == G_MAXINT64 ? 0 : end);
        add_cell(viewer, parts, g_str_equal(user, viewer->user) ? COLOUR_CYAN : COLOUR_NONE,
                 g_strdup_printf("%s:%u (%s)", name, (guint)object_number(holder, "count"), left));
    }
    if (*sum->owner)
        words_add(parts, "owned by %s", sum->owner);
    return words_join(parts, ", ");
}

static void add_node_row(const GpuViewer *viewer, GPtrArray *cells, const NodeSum *sum)
{
    g_ptr_array_add(cells, hostlist_compress(sum->names));
    g_ptr_array_add(cells, words_join(sum->types, ","));
    words_add(cells, "%s", sum->marks->str);
    add_cell(viewer, cells, sum->free ? COLOUR_GREEN : COLOUR_NONE,
             g_strdup_printf("%u", (guint)sum->free));
    add_cell(viewer, cells, COLOUR_NONE, sum->next ? format_left(viewer, sum->next) : NULL);
    add_cell(viewer, cells, COLOUR_NONE,
             sum->measured ? g_strdup_printf("%d%%", (int)(sum->busy / sum->measured)) : NULL);
    add_cell(viewer, cells, COLOUR_NONE,
             sum->size ? g_strdup_printf("%d%%", (int)(100 * sum->memory / sum->size)) : NULL);
    add_temperature(viewer, cells, sum->degrees, sum->is_throttled);
    g_ptr_array_add(cells, write_holders(viewer, sum));
}

void gpu_tables_append_nodes(const GpuViewer *viewer, GString *out, const json_t *gpus)
{
    static const TableColumn columns[] = {
        {"NODE", FALSE, 0}, {"TYPE", FALSE, 2}, {"GPUS", FALSE, 0},
        {"FREE", TRUE, 3},  {"NEXT", TRUE, 1},  {"BUSY", TRUE, 6},
        {"MEM", TRUE, 5},   {"TEMP", TRUE, 4},  {"WHO", FALSE, 0}};
    g_autoptr(GPtrArray) sums = sum_nodes(viewer, gpus);
    g_autoptr(GPtrArray) cells = words_new();
    for (guint i = 0; i < sums->len; i++)
        add_node_row(viewer, cells, sums->pdata[i]);
    table_append(&viewer->terminal, out, columns, G_N_ELEMENTS(columns), cells);
}

void gpu_tables_append_legend(const GpuViewer *viewer, GString *out, const json_t *gpus)
{
    static const char *const meanings[] = {
        ". free", "0-9 used, in tenths busy", "# used", "s shared", "b booked", "x disabled",
        "- down"};
    g_autoptr(GString) seen = g_string_new(NULL);
    for (size_t i = 0; i < json_array_size(gpus); i++) {
        char mark = mark_of(json_array_get(gpus, i));
        g_string_append_c(seen, g_ascii_isdigit(mark) ? '0' : mark);
    }
    g_autoptr(GPtrArray) parts = words_new();
    for (guint i = 0; i < G_N_ELEMENTS(meanings); i++)
        if (strchr(seen->str, *meanings[i]))
            words_add(parts, "%s", meanings[i]);
    words_add(parts, "'tarn gpus NODE' lists each GPU");
    g_autofree char *line = words_join(parts, "; ");
    terminal_append_wrapped(&viewer->terminal, out, line);
}
