/* This module writes the parts that a report's page is made of. It is private to this folder. All
 * text that it is given is plain, and is escaped here. */
#pragma once

#include "feature/report/wording.h"

typedef struct {
    GString *html;
    const json_t *report;
    const json_t *totals, *periods, *types; /* of the report */
    gboolean has_gpus;
    gboolean is_whole_cluster;
    GPtrArray *strings; /* see page_keep() */
} Page;

/* Takes ownership of TEXT, and returns it. It lasts as long as the page. */
const char *page_keep(const Page *page, char *text);

/* Returns the value under KEY in ENTRY, in words that last as long as the page. */
const char *page_say(const Page *page, Wording *wording, const json_t *entry, const char *key);

/* Appends the markup FORMAT. Its arguments are escaped. */
void page_add(const Page *page, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* Opens a section with its heading and a paragraph. */
void page_open_section(const Page *page, const char *title, const char *format, ...)
    G_GNUC_PRINTF(3, 4);
void page_close_section(const Page *page);

/* TITLES may hold "" for a column that is left out. Those that start with "<" are for text, and the
 * others for figures. */
void page_open_table(const Page *page, const char *const *titles);
void page_close_table(const Page *page);

/* Opens a row with its heading. DETAIL, which may be empty, goes beside NAME in smaller type. */
void page_open_row(const Page *page, const char *name, const char *detail);
void page_close_row(const Page *page);

/* Appends a cell with a figure. */
void page_cell(const Page *page, const char *text);

/* Appends a cell with the value under KEY in ENTRY. */
void page_figure(const Page *page, Wording *wording, const json_t *entry, const char *key);

/* Appends a cell with PART as a percentage of WHOLE, beside a bar that is full at FULL. */
void page_share(const Page *page, double part, double whole, double full);

/* Appends a cell with ENTRY's "cost", which is a dash where nothing had a price. */
void page_cost(const Page *page, const json_t *entry);
