/* This module draws a report's charts as inline SVG. It is private to this folder. Positions are
 * percentages, so a chart fits any width and its text keeps its size. */
#pragma once

#include "feature/report/html_parts.h"

typedef enum {
    CHART_NUMBER,
    CHART_PERCENT,
    CHART_SECONDS,
    CHART_BYTES,
} ChartUnit;

/* A series has a value for each of the report's periods, or NAN where that is unknown. */
typedef struct {
    const char *style; /* a class of share/report/page.css */
    const char *label; /* in the legend */
    const double *values;
} ChartSeries;

#define CHART_BARS 3

typedef struct {
    const char *title;
    const char *remark; /* beside the title; may be NULL */
    ChartUnit unit;
    gboolean is_wide;             /* it has a row to itself */
    ChartSeries bars[CHART_BARS]; /* each rises from 0, and is drawn over those before it */
    ChartSeries line;             /* it may have no values */
    const char *gap;              /* in the legend, for periods without a first bar; may be NULL */
    const char *const *classes;   /* names for the bars, if they are not the report's periods */
} Chart;

void svg_chart_draw(const Page *page, const Chart *chart);

/* Returns the values under KEY in ENTRIES, which last as long as the page. With IS_RATE, each is
 * divided by the hours of its period. */
double *svg_chart_values(const Page *page, const json_t *entries, const char *key,
                         gboolean is_rate);
