#include "feature/report/svg_chart.h"

#include <math.h>

#define GRID_LINES 4
#define LABELS_WIDE 7
#define LABELS_NARROW 4
#define BAR_WIDTH 0.84

/* The axis ends at STEP times COUNT, in multiples of UNIT. */
typedef struct {
    double unit, step;
    guint count;
    const char *suffix;
} Axis;

double *svg_chart_values(const Page *page, const json_t *entries, const char *key, gboolean is_rate)
{
    double *values = g_new0(double, MAX(json_array_size(entries), json_array_size(page->periods)));
    g_ptr_array_add(page->strings, values);
    for (size_t i = 0; i < json_array_size(entries); i++) {
        double hours = is_rate ? wording_value(json_array_get(page->periods, i), "hours") : 1;
        values[i] = hours > 0 ? wording_value(json_array_get(entries, i), key) / hours : NAN;
    }
    return values;
}

static guint count_bars(const Page *page, const Chart *chart)
{
    return chart->classes ? g_strv_length((char **)chart->classes) : json_array_size(page->periods);
}

static double highest(const Chart *chart, guint count)
{
    double most = 0;
    for (guint i = 0; i < count; i++) {
        for (guint j = 0; j < CHART_BARS && chart->bars[j].values; j++)
            most = fmax(most, chart->bars[j].values[i]);
        if (chart->line.values)
            most = fmax(most, chart->line.values[i]);
    }
    return most;
}

static Axis choose_axis(ChartUnit kind, double most)
{
    static const struct {
        ChartUnit kind;
        double unit;
        const char *suffix;
    } units[] = {{CHART_PERCENT, 1, "%"},      {CHART_SECONDS, 1, " s"},
                 {CHART_SECONDS, 60, " min"},  {CHART_SECONDS, 3600, " h"},
                 {CHART_BYTES, 0x1p20, " MB"}, {CHART_BYTES, 0x1p30, " GB"},
                 {CHART_BYTES, 0x1p40, " TB"}, {CHART_BYTES, 0x1p50, " PB"}};
    Axis axis = {.unit = 1, .suffix = ""};
    for (guint i = 0; i < G_N_ELEMENTS(units); i++)
        if (units[i].kind == kind && (!*axis.suffix || most >= 2 * units[i].unit))
            axis = (Axis){.unit = units[i].unit, .suffix = units[i].suffix};
    /* A capacity that is a round number must not add a step through its rounding error. */
    double top = most > 0 ? fmax(most / axis.unit * 0.999, 0.04) : 1;
    double power = pow(10, floor(log10(top / GRID_LINES)));
    static const double factors[] = {1, 2, 5, 10};
    for (guint i = 0; i < G_N_ELEMENTS(factors); i++) {
        axis.step = factors[i] * power;
        axis.count = (guint)ceil(top / axis.step);
        if (axis.count <= GRID_LINES + 1)
            break;
    }
    return axis;
}

static void draw_axis(const Page *page, const Axis *axis)
{
    for (guint i = 0; i <= axis->count; i++) {
        double y = 100 - 100.0 * i / axis->count;
        g_autofree char *number = wording_number(i * axis->step);
        page_add(page,
                 "<line class=\"%s\" x2=\"100%%\" y1=\"%.1f%%\" y2=\"%.1f%%\"/>"
                 "<text class=\"y\" x=\"-6\" y=\"%.1f%%\" dy=\"0.35em\">%s%s</text>",
                 i ? "grid" : "base", y, y, y, number, i ? axis->suffix : "");
    }
}

/* Returns whether there is any gap. */
static gboolean draw_gaps(const Page *page, const Chart *chart, guint count)
{
    gboolean has_gap = FALSE;
    for (guint first = 0; chart->gap && first < count; first++) {
        guint end = first;
        while (end < count && isnan(chart->bars[0].values[end]))
            end++;
        if (end == first)
            continue;
        page_add(page, "<rect class=\"gap\" x=\"%.2f%%\" width=\"%.2f%%\" height=\"100%%\"/>",
                 100.0 * first / count, 100.0 * (end - first) / count);
        has_gap = TRUE;
        first = end;
    }
    return has_gap;
}

static void draw_series(const Page *page, const Chart *chart, guint count, double top)
{
    GString *html = page->html;
    g_string_append_printf(html, "<svg viewBox=\"0 0 %u 100\" preserveAspectRatio=\"none\">",
                           count);
    for (const ChartSeries *bars = chart->bars; bars < chart->bars + CHART_BARS && bars->values;
         bars++) {
        g_string_append_printf(html, "<path class=\"%s\" d=\"", bars->style);
        for (guint i = 0; i < count; i++)
            if (bars->values[i] > 0)
                g_string_append_printf(html, "M%.2f 100V%.1fh%gV100z", i + (1 - BAR_WIDTH) / 2,
                                       100 - 100 * bars->values[i] / top, BAR_WIDTH);
        g_string_append(html, "\"/>");
    }
    if (chart->line.values) {
        const double *values = chart->line.values;
        g_string_append_printf(html, "<path class=\"%s\" d=\"", chart->line.style);
        for (guint i = 0; i < count; i++)
            if (!isnan(values[i]))
                g_string_append_printf(html, "%c%u %.1fh1", i && !isnan(values[i - 1]) ? 'L' : 'M',
                                       i, 100 - 100 * values[i] / top);
        g_string_append(html, "\"/>");
    }
    g_string_append(html, "</svg>");
}

/* Returns the name of the period INDEX on the axis. A week has that of its month. */
static char *name_period(const Page *page, guint index)
{
    const char *step = object_text(page->report, "step");
    const char *format = "%b %Y";
    if (g_str_equal(step, "hour"))
        format = json_array_size(page->periods) > 24 ? "%a %H:00" : "%H:00";
    else if (g_str_equal(step, "day"))
        format = "%-d %b";
    return wording_date(object_text(json_array_get(page->periods, index), "from"), format);
}

static void draw_periods(const Page *page, const Chart *chart, guint count)
{
    g_autoptr(GArray) starts = g_array_new(FALSE, FALSE, sizeof(guint));
    const char *before = "";
    for (guint i = 0; i < count; i++) {
        const char *name = page_keep(page, name_period(page, i));
        if (!g_str_equal(name, before))
            g_array_append_val(starts, i);
        before = name;
    }
    guint most = chart->is_wide ? LABELS_WIDE : LABELS_NARROW;
    guint stride = (starts->len + most - 1) / most;
    double room = 0;
    for (guint i = 0, shown = 0; i < starts->len; i += stride) {
        guint index = g_array_index(starts, guint, i);
        double x = 100.0 * index / count;
        if (x < room || x > 100 - 60.0 / most)
            continue;
        room = x + 75.0 / most;
        page_add(page,
                 "<svg class=\"%s\" x=\"%.2f%%\" y=\"100%%\"><path class=\"base\" d=\"M0 0v5\"/>"
                 "<text y=\"16\">%s</text></svg>",
                 chart->is_wide && shown++ % 2 ? "tick extra" : "tick", x,
                 page_keep(page, name_period(page, index)));
    }
}

static void draw_classes(const Page *page, const Chart *chart, guint count)
{
    for (guint i = 0; i < count; i++)
        page_add(page, "<text class=\"class\" x=\"%.2f%%\" y=\"100%%\" dy=\"16\">%s</text>",
                 100 * (i + 0.5) / count, chart->classes[i]);
}

static void add_key(const Page *page, const char *style, const char *label)
{
    if (label)
        page_add(page,
                 "<span><svg aria-hidden=\"true\"><path class=\"%s\" d=\"%s\"/></svg>%s</span>",
                 style, g_str_equal(style, "limit") ? "M0 5h12" : "M1 0h10v10H1z", label);
}

void svg_chart_draw(const Page *page, const Chart *chart)
{
    guint count = count_bars(page, chart);
    if (!count)
        return;
    Axis axis = choose_axis(chart->unit, highest(chart, count));
    const char *remark = chart->remark ? chart->remark : "";
    page_add(page,
             "<figure class=\"%s\"><figcaption><b>%s</b> %s</figcaption>\n"
             "<div class=\"plot\"><svg role=\"img\" aria-label=\"%s %s\">",
             chart->is_wide ? "wide" : "narrow", chart->title, remark, chart->title, remark);
    gboolean has_gap = draw_gaps(page, chart, count);
    draw_axis(page, &axis);
    draw_series(page, chart, count, axis.unit * axis.step * axis.count);
    if (chart->classes)
        draw_classes(page, chart, count);
    else
        draw_periods(page, chart, count);
    g_string_append(page->html, "</svg></div>\n<div class=\"legend\">");
    for (int i = CHART_BARS - 1; i >= 0; i--)
        add_key(page, chart->bars[i].style, chart->bars[i].label);
    add_key(page, chart->line.style, chart->line.values ? chart->line.label : NULL);
    add_key(page, "gap", has_gap ? chart->gap : NULL);
    g_string_append(page->html, "</div></figure>\n");
}
