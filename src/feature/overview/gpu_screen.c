#include "feature/overview/gpu_screen.h"

#include "feature/overview/gpu_rows.h"
#include "lib/base/datetime.h"
#include "lib/base/text.h"

#include <string.h>

/* More GPUs than this are shown by node. */
#define LISTED_MAX 32
#define WAITERS_MAX 5
#define NAME_MAX_LENGTH 64

static void append_line(const GpuViewer *viewer, GString *out, const char *format, ...)
    G_GNUC_PRINTF(3, 4);

static void append_line(const GpuViewer *viewer, GString *out, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    g_autofree char *text = g_strdup_vprintf(format, args);
    va_end(args);
    terminal_append_wrapped(&viewer->terminal, out, text);
}

static void append_totals(const GpuViewer *viewer, GString *out, const json_t *gpus)
{
    g_autoptr(GPtrArray) parts = words_new();
    for (const char *const *state = WORDS("free", "used", "shared", "disabled", "down"); *state;
         state++) {
        guint count = 0;
        for (size_t i = 0; i < json_array_size(gpus); i++)
            count += gpu_rows_state_is(json_array_get(gpus, i), *state);
        if (count || !parts->len)
            words_add(parts, "%u %s", count, *state);
    }
    gboolean has_stand_ins = FALSE;
    for (size_t i = 0; i < json_array_size(gpus); i++)
        has_stand_ins |= object_flag(json_array_get(gpus, i), "stand_in");
    g_autofree char *list = words_join(parts, ", ");
    append_line(viewer, out, "%zu GPU%s: %s.%s", json_array_size(gpus),
                words_plural(json_array_size(gpus)), list,
                has_stand_ins ? " They are stand-ins, and so are their figures." : "");
}

static char *describe_waiter(const GpuViewer *viewer, const json_t *waiter)
{
    g_autofree char *user = text_excerpt(object_text(waiter, "user"), NAME_MAX_LENGTH);
    g_autofree char *waited = gpu_tables_format_span(viewer->now - object_number(waiter, "since"));
    GString *text = g_string_new(NULL);
    guint jobs = object_number(waiter, "jobs");
    g_string_printf(text, "%s (%u job%s, %s", user, jobs, words_plural(jobs), waited);
    if (g_str_equal(object_text(waiter, "user"), viewer->user) && object_number(waiter, "start")) {
        g_autofree char *left =
            gpu_tables_format_span(object_number(waiter, "start") - viewer->now);
        g_string_append_printf(text, " so far, next expected in %s", left);
    }
    return g_string_free(g_string_append_c(text, ')'), FALSE);
}

static void append_waiting(const GpuViewer *viewer, GString *out, const json_t *waiting)
{
    g_autoptr(GPtrArray) named = words_new();
    guint jobs = 0;
    guint gpus = 0;
    guint blocked = 0;
    guint unnamed = 0;
    for (size_t i = 0; i < json_array_size(waiting); i++) {
        const json_t *waiter = json_array_get(waiting, i);
        jobs += object_number(waiter, "jobs");
        gpus += object_number(waiter, "gpus");
        blocked += object_number(waiter, "blocked");
        if (!object_number(waiter, "jobs"))
            continue;
        if (i < WAITERS_MAX || g_str_equal(object_text(waiter, "user"), viewer->user))
            g_ptr_array_add(named, describe_waiter(viewer, waiter));
        else
            unnamed++;
    }
    if (unnamed)
        words_add(named, "and %u more", unnamed);
    g_autofree char *list = words_join(named, ", ");
    g_autoptr(GString) text = g_string_new("No job waits for a free GPU.");
    if (jobs)
        g_string_printf(text, "%u job%s for %u GPU%s: %s.", jobs, jobs == 1 ? " waits" : "s wait",
                        gpus, words_plural(gpus), list);
    if (blocked)
        g_string_append_printf(text, " %u%s wait%s for a limit, a hold, a time or another job.",
                               blocked, jobs ? " more" : "", blocked == 1 ? "s" : "");
    append_line(viewer, out, "%s", text->str);
}

static void append_offer(const GpuViewer *viewer, GString *out, const json_t *offer)
{
    guint count = object_number(offer, "count");
    const char *kind = object_text(offer, "kind");
    const char *type = object_text(offer, "type");
    g_autofree char *span = gpu_tables_format_span(object_number(offer, "seconds"));
    g_autoptr(GString) what = g_string_new(NULL);
    g_string_printf(what, "%s%u %s%s%s%s for up to %s%s",
                    g_str_equal(kind, "share") ? "a share of " : "", count, type, *type ? " " : "",
                    g_str_equal(kind, "slice") ? "slice" : "GPU", words_plural(count), span,
                    object_flag(offer, "preemptible") ? ", preemptible" : "");
    /* The command stays on one line, so that it can be copied. */
    g_autofree char *command = g_strconcat("sinteractive ", object_text(offer, "options"), NULL);
    guint columns = viewer->terminal.columns;
    gboolean fits = !columns || strlen("  : ") + what->len + strlen(command) <= columns;
    g_string_append_printf(out, "  %s:%s%s\n", what->str, fits ? " " : "\n    ", command);
}

/* Returns when the first GPU in use is given back at the latest, or 0. */
static gint64 find_next_end(const json_t *gpus)
{
    gint64 next = 0;
    for (size_t i = 0; i < json_array_size(gpus); i++) {
        gint64 end = object_number(json_array_get(gpus, i), "end");
        if (end && (!next || end < next))
            next = end;
    }
    return next;
}

static void append_no_offer(const GpuViewer *viewer, GString *out, const json_t *overview,
                            const json_t *shown)
{
    const char *type = object_text(overview, "type");
    g_autofree char *start = g_strdup_printf("You could start no %s job now", *type ? type : "GPU");
    const json_t *gpus = *type ? shown : json_object_get(overview, "gpus");
    gboolean has_free = FALSE;
    for (size_t i = 0; i < json_array_size(gpus); i++)
        has_free |= gpu_rows_state_is(json_array_get(gpus, i), "free");
    g_autofree char *next = gpu_tables_format_span(find_next_end(gpus) - viewer->now);
    if (*object_text(overview, "obstacle"))
        append_line(viewer, out, "%s: %s. 'tarn limit show' lists your limits.", start,
                    object_text(overview, "obstacle"));
    else if (has_free)
        append_line(viewer, out,
                    "%s: the free GPUs are booked, kept for waiting jobs or for other projects, or "
                    "have too few cores or too little memory left beside them.",
                    start);
    else if (find_next_end(gpus))
        append_line(viewer, out, "%s. The first time limit on a GPU is reached in %s.", start,
                    next);
    else
        append_line(viewer, out, "%s.", start);
}

static void append_offers(const GpuViewer *viewer, GString *out, const json_t *overview,
                          const json_t *shown)
{
    const json_t *offers = json_object_get(overview, "offers");
    if (!offers)
        append_line(viewer, out,
                    "Slurm does not tell your projects, so what you could start is not known.");
    else if (!json_array_size(offers))
        append_no_offer(viewer, out, overview, shown);
    else
        append_line(viewer, out, "You could start now (sbatch and srun take the same options):");
    for (size_t i = 0; i < json_array_size(offers); i++)
        append_offer(viewer, out, json_array_get(offers, i));
    if (json_array_size(offers) && *object_text(overview, "obstacle"))
        append_line(viewer, out, "More would start, but %s.", object_text(overview, "obstacle"));
    const json_t *bookings = json_object_get(overview, "bookings");
    for (size_t i = 0; i < json_array_size(bookings); i++) {
        const json_t *booking = json_array_get(bookings, i);
        g_autofree char *name = text_excerpt(object_text(booking, "name"), NAME_MAX_LENGTH);
        g_autofree char *end = datetime_format(object_number(booking, "end"));
        append_line(viewer, out, "You have a booking until %s: add --reservation=%s", end, name);
    }
}

static guint count_lines(const GString *text)
{
    guint count = 0;
    for (const char *at = text->str; (at = strchr(at, '\n')); at++)
        count++;
    return count;
}

/* Leaves the last lines of TEXT out, so that it has at most ROWS. */
static void cut_lines(const GpuViewer *viewer, GString *text, guint rows)
{
    guint count = count_lines(text);
    if (count <= rows)
        return;
    const char *end = text->str;
    for (guint i = 1; i < rows; i++)
        end = strchr(end, '\n') + 1;
    g_string_truncate(text, end - text->str);
    g_autofree char *note = g_strdup_printf("(%u more lines do not fit)", count - rows + 1);
    terminal_append_cut(text, note,
                        viewer->terminal.columns ? viewer->terminal.columns : G_MAXUINT);
    g_string_append_c(text, '\n');
}

char *gpu_screen_write(const GpuViewer *viewer, GpuLayoutChoice choice, const json_t *overview,
                       const json_t *gpus)
{
    g_autoptr(GString) summary = g_string_new("\n");
    append_totals(viewer, summary, gpus);
    append_waiting(viewer, summary, json_object_get(overview, "waiting"));
    append_offers(viewer, summary, overview, gpus);

    /* The last row of a screen is the prompt's. */
    guint rows = viewer->terminal.rows ? MAX(viewer->terminal.rows, 3) - 1 : G_MAXUINT;
    guint room = MAX(rows - MIN(rows, count_lines(summary)), rows / 2);
    GString *text = g_string_new(NULL);
    if (!json_array_size(gpus))
        g_string_append(text, "No GPU matches.\n");
    else if (choice.lists_each || json_array_size(gpus) <= LISTED_MAX)
        gpu_tables_append_gpus(viewer, text, gpus);
    if (!choice.lists_each && (!text->len || count_lines(text) > room)) {
        gpu_tables_append_nodes(viewer, g_string_truncate(text, 0), gpus);
        gpu_tables_append_legend(viewer, text, gpus);
    }
    if (choice.must_fit)
        cut_lines(viewer, text, room);
    g_string_append(text, summary->str);
    if (choice.must_fit)
        cut_lines(viewer, text, rows);
    return g_string_free(text, FALSE);
}
