#include "feature/overview/job_plot.h"

#include "feature/history/history.h"
#include "feature/overview/gpu_tables.h"
#include "feature/why/efficiency.h"
#include "lib/base/clock.h"
#include "lib/base/error.h"
#include "lib/base/size.h"
#include "lib/base/table.h"
#include "lib/base/text.h"
#include "lib/rpc/client.h"

#include <string.h>

#define USUAL_COLUMNS 80
/* The label and the two figures beside a line take about this many columns. */
#define BESIDE_LINE 42
#define POINTS_LEAST 10
#define POINTS_MOST 120
#define LEVELS 8
/* The GPUs' mean use is drawn over this many rows. */
#define CHART_ROWS 4
#define HISTORY_TIMEOUT 20
/* A job that has run for this many seconds should have a sample. */
#define FIRST_SAMPLE_MOST 120

/* A Frame divides a job's time into COUNT points. */
typedef struct {
    gint64 from, until;
    guint count;
} Frame;

/* A Sums object averages values that each hold for a span of time. */
typedef struct {
    Frame frame;
    double *sums, *weights;
} Sums;

static Sums sums_new(Frame frame)
{
    return (Sums){frame, g_new0(double, frame.count), g_new0(double, frame.count)};
}

static void sums_add(const Sums *sums, gint64 from, gint64 until, double value)
{
    const Frame *frame = &sums->frame;
    double step = (double)(frame->until - frame->from) / frame->count;
    for (guint i = 0; i < frame->count; i++) {
        double start = (double)frame->from + i * step;
        double overlap = MIN((double)until, start + step) - MAX((double)from, start);
        if (overlap <= 0)
            continue;
        sums->sums[i] += value * overlap;
        sums->weights[i] += overlap;
    }
}

/* Adds LINE, which it takes, with the values of SUMS to LINES, unless it has none. It frees SUMS.
 */
static void add_line(json_t *lines, json_t *line, Sums sums)
{
    g_autoptr(json_t) owned = line;
    gboolean has_any = FALSE;
    for (guint i = 0; i < sums.frame.count; i++) {
        has_any |= sums.weights[i] > 0;
        object_append(line, "values",
                      sums.weights[i] > 0 ? json_real(sums.sums[i] / sums.weights[i])
                                          : json_null());
    }
    if (has_any)
        json_array_append(lines, line);
    g_free(sums.sums);
    g_free(sums.weights);
}

static double find_highest(const json_t *values)
{
    double highest = 0;
    for (size_t i = 0; i < json_array_size(values); i++)
        highest = MAX(highest, json_number_value(json_array_get(values, i)));
    return highest;
}

static void add_gpu_lines(json_t *lines, Frame frame, const json_t *history, const char *source,
                          const char *figure)
{
    const json_t *all = json_object_get(history, "series");
    gint64 step = object_number(history, "step");
    for (size_t i = 0; i < json_array_size(all); i++) {
        const json_t *series = json_array_get(all, i);
        const json_t *figures = json_object_get(series, "values");
        const json_t *values = json_object_get(figures, source);
        Sums sums = sums_new(frame);
        for (size_t j = 0; j < json_array_size(values); j++) {
            gint64 from = object_number(history, "from") + (gint64)j * step;
            if (json_is_number(json_array_get(values, j)))
                sums_add(&sums, from, from + step, json_number_value(json_array_get(values, j)));
        }
        double most = g_str_equal(figure, "busy")
                          ? 100
                          : find_highest(json_object_get(figures, "memory_size"));
        add_line(lines,
                 json_pack("{ss ss ss sf}", "node", object_text(series, "node"), "gpu",
                           object_text(series, "name"), "figure", figure, "most", most),
                 sums);
    }
}

/* POINTS are the portal's samples of a job. Each holds for the time since the one before. */
static Sums sum_points(Frame frame, const json_t *points, const char *key, double unit)
{
    Sums sums = sums_new(frame);
    gint64 from = frame.from;
    for (size_t i = 0; i < json_array_size(points); i++) {
        const json_t *point = json_array_get(points, i);
        if (json_is_number(json_object_get(point, key)))
            sums_add(&sums, from, object_number(point, "at"),
                     json_number_value(json_object_get(point, key)) * unit);
        from = object_number(point, "at");
    }
    return sums;
}

static void add_processor_lines(json_t *lines, Frame frame, const Instance *instance,
                                const json_t *job)
{
    g_autofree char *number = g_strdup_printf("%u", (guint)object_number(job, "number"));
    g_autoptr(json_t) use = rpc_accountd(instance, "use", json_pack("{ss}", "id", number), NULL);
    const json_t *points = json_object_get(use, "cpu");
    double memory = (double)(object_number(job, "memory_bytes") * object_number(job, "nodes"));
    add_line(lines,
             json_pack("{sn sn ss sf}", "node", "gpu", "figure", "cores", "most",
                       (double)object_number(job, "cores")),
             sum_points(frame, points, "millicores", 0.001));
    add_line(lines, json_pack("{sn sn ss sf}", "node", "gpu", "figure", "memory", "most", memory),
             sum_points(frame, points, "bytes", 1));
}

static gboolean has_shared_gpu(const json_t *history)
{
    const json_t *gpus = json_object_get(history, "gpus");
    for (size_t i = 0; i < json_array_size(gpus); i++)
        if (object_flag(json_array_get(gpus, i), "shared"))
            return TRUE;
    return FALSE;
}

json_t *job_plot_gather(const Instance *instance, const char *job, const Terminal *terminal,
                        GError **error)
{
    g_autoptr(json_t) figures = efficiency_measure(instance, job, error);
    if (!figures)
        return NULL;
    gint64 start = object_number(figures, "start");
    if (!start) {
        error_set(error, "job %s has not run, so there is nothing to plot; 'tarn why %s' says why",
                  job, job);
        return NULL;
    }
    gint64 end = object_number(figures, "end") ? object_number(figures, "end") : clock_now();
    int columns = terminal->columns ? (int)terminal->columns : USUAL_COLUMNS;
    const Frame frame = {start, MAX(end, start + 1),
                         CLAMP(columns - BESIDE_LINE, POINTS_LEAST, POINTS_MOST)};
    rpc_limit_wait(HISTORY_TIMEOUT);
    g_autoptr(json_t) history = NULL;
    if (object_number(figures, "gpus")) {
        history = history_job(instance, object_number(figures, "number"), frame.from, frame.until,
                              POINTS_MOST, error);
        if (!history)
            return NULL;
    }
    json_t *lines = json_array();
    add_gpu_lines(lines, frame, history, "busy", "busy");
    add_gpu_lines(lines, frame, history, "memory", "gpu_memory");
    add_processor_lines(lines, frame, instance, figures);
    return json_pack("{sO sO sb sO sI sI sb sb so}", "job", json_object_get(figures, "job"),
                     "tasks", json_object_get(figures, "tasks"), "ended",
                     object_number(figures, "end") != 0, "state", json_object_get(figures, "state"),
                     "from", frame.from, "until", frame.until, "shared", has_shared_gpu(history),
                     "stand_in", history && object_flag(figures, "gpu_is_stand_in"), "lines",
                     lines);
}

/* Returns the character for LEVEL, from 0 for nothing to LEVELS for a full cell. */
static const char *glyph(const Terminal *terminal, int level)
{
    static const char *const blocks[] = {" ", "▁", "▂", "▃", "▄", "▅", "▆", "▇", "█"};
    static const char *const plain[] = {" ", "_", ".", ":", "-", "=", "+", "*", "#"};
    return (terminal->has_unicode ? blocks : plain)[CLAMP(level, 0, LEVELS)];
}

/* Returns row ROW, from the bottom, of a chart of VALUES that is ROWS high. A value of 0 still has
 * the lowest level, so that only a gap is blank. */
static char *draw(const Terminal *terminal, const json_t *values, double most, int row, int rows)
{
    GString *text = g_string_new(NULL);
    for (size_t i = 0; i < json_array_size(values); i++) {
        const json_t *value = json_array_get(values, i);
        double part = most > 0 ? CLAMP(json_number_value(value) / most, 0, 1) : 0;
        int level = json_is_number(value) ? 1 + (int)(part * (rows * LEVELS - 1) + 0.5) : 0;
        g_string_append(text, glyph(terminal, level - row * LEVELS));
    }
    return g_string_free(text, FALSE);
}

static double find_mean(const json_t *values)
{
    double sum = 0;
    guint count = 0;
    for (size_t i = 0; i < json_array_size(values); i++) {
        sum += json_number_value(json_array_get(values, i));
        count += json_is_number(json_array_get(values, i));
    }
    return count ? sum / count : 0;
}

static gboolean is_figure(const json_t *line, const char *figure)
{
    return g_str_equal(object_text(line, "figure"), figure);
}

static char *format_value(const json_t *line, double value)
{
    if (is_figure(line, "busy"))
        return g_strdup_printf("%.0f%%", value);
    if (is_figure(line, "cores"))
        return g_strdup_printf("%.1f", value);
    return g_strdup_printf("%.1fG", value / SIZE_GIB);
}

static void add_row(const Terminal *terminal, GPtrArray *cells, const json_t *line)
{
    const json_t *values = json_object_get(line, "values");
    double most = json_number_value(json_object_get(line, "most"));
    if (*object_text(line, "node"))
        words_add(cells, "%s:%s %s", object_text(line, "node"), object_text(line, "gpu"),
                  is_figure(line, "busy") ? "busy" : "memory");
    else
        words_add(cells, "%s", object_text(line, "figure"));
    g_ptr_array_add(cells, format_value(line, find_mean(values)));
    g_ptr_array_add(cells, format_value(line, find_highest(values)));
    g_ptr_array_add(cells,
                    most > 0 && !is_figure(line, "busy") ? format_value(line, most) : g_strdup(""));
    g_ptr_array_add(cells, draw(terminal, values, most > 0 ? most : find_highest(values), 0, 1));
}

/* Returns the mean of the GPUs' use at each point. */
static json_t *average_busy(const json_t *lines)
{
    json_t *means = json_array();
    const json_t *first = json_array_get(lines, 0);
    for (size_t i = 0; i < json_array_size(json_object_get(first, "values")); i++) {
        g_autoptr(json_t) column = json_array();
        for (size_t j = 0; is_figure(json_array_get(lines, j), "busy"); j++) {
            json_t *value = json_array_get(json_object_get(json_array_get(lines, j), "values"), i);
            if (json_is_number(value))
                json_array_append(column, value);
        }
        json_array_append_new(means,
                              json_array_size(column) ? json_real(find_mean(column)) : json_null());
    }
    return means;
}

static void add_chart(const Terminal *terminal, GPtrArray *cells, const json_t *lines)
{
    g_autoptr(json_t) means = average_busy(lines);
    for (int row = CHART_ROWS - 1; row >= 0; row--) {
        words_extend(cells, WORDS(row == CHART_ROWS - 1 ? "GPUs busy" : "", "", ""));
        words_add(cells, "%d%%", 100 * (row + 1) / CHART_ROWS);
        g_ptr_array_add(cells, draw(terminal, means, 100, row, CHART_ROWS));
    }
}

static void add_axis(GPtrArray *cells, const json_t *plot, size_t points)
{
    g_autofree char *span =
        gpu_tables_format_span(object_number(plot, "until") - object_number(plot, "from"));
    words_extend(cells, WORDS("", "", "", ""));
    words_add(cells, "0%*s", (int)points - 1, span);
}

static char *write_title(const json_t *plot)
{
    GString *text = g_string_new(NULL);
    g_string_printf(text, "Job %s, %s", object_text(plot, "job"), object_text(plot, "state"));
    gint64 seconds = object_number(plot, "until") - object_number(plot, "from");
    if (json_array_size(json_object_get(plot, "lines")))
        g_string_append_c(text, '.');
    else if (seconds > FIRST_SAMPLE_MOST)
        g_string_append(text, ", has no samples.");
    else if (object_flag(plot, "ended"))
        g_string_append_printf(text, ", ended after %d s, before its first sample.", (int)seconds);
    else
        g_string_append(text, ", has no samples yet. The first comes within about a minute.");
    if (object_number(plot, "tasks") > 1)
        g_string_append_printf(text, " It is one of %u tasks; name another as %u_TASK.",
                               (guint)object_number(plot, "tasks"),
                               (guint)text_number(object_text(plot, "job")));
    if (object_flag(plot, "shared"))
        g_string_append(text, " It has a part of a GPU, and the figures are the whole GPU's.");
    if (object_flag(plot, "stand_in"))
        g_string_append(text, " Its GPUs are stand-ins.");
    return g_string_free(text, FALSE);
}

char *job_plot_write(const Terminal *terminal, const json_t *plot)
{
    static const TableColumn columns[] = {
        {"", FALSE, 0}, {"MEAN", TRUE, 1}, {"PEAK", TRUE, 3}, {"OF", TRUE, 2}, {"", FALSE, 0}};
    const json_t *lines = json_object_get(plot, "lines");
    GString *text = g_string_new(NULL);
    g_autofree char *title = write_title(plot);
    terminal_append_wrapped(terminal, text, title);
    if (!json_array_size(lines))
        return g_string_free(text, FALSE);
    g_autoptr(GPtrArray) cells = words_new();
    if (is_figure(json_array_get(lines, 0), "busy"))
        add_chart(terminal, cells, lines);
    for (size_t i = 0; i < json_array_size(lines); i++)
        add_row(terminal, cells, json_array_get(lines, i));
    add_axis(cells, plot, json_array_size(json_object_get(json_array_get(lines, 0), "values")));
    table_append(terminal, text, columns, G_N_ELEMENTS(columns), cells);
    return g_string_free(text, FALSE);
}
