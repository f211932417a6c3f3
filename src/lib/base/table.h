/* This module lays out a table so that it fits a terminal. It leaves out the columns that are empty
 * and, while the table is too wide, those that matter least. Then it cuts the last column. */
#pragma once

#include "lib/base/terminal.h"

#include <jansson.h>

/* A column of this rank is never left out, and is made narrow before any other is. */
#define TABLE_SHRINKS G_MAXUINT

typedef struct {
    const char *title;
    gboolean is_right; /* its cells are aligned to the right */
    guint rank;        /* the column with the highest rank is left out first; 0 for never */
} TableColumn;

/* Appends the table to OUT. CELLS are words, with COUNT of them for each row in turn. */
void table_append(const Terminal *terminal, GString *out, const TableColumn *columns, guint count,
                  const GPtrArray *cells);

/* Returns the width for printf() of a column that has the text KEY of each of ROWS, and is at least
 * LEAST wide. */
int table_column_width(const json_t *rows, const char *key, int least);
