/* This module writes CSV that is safe to open in a spreadsheet. */
#pragma once

#include "lib/base/files.h"

/* Appends VALUE and a comma. Anything but a number or a string is an empty cell. A string that a
 * spreadsheet would take for a formula gets an apostrophe before it. */
void csv_cells_append(GString *text, const json_t *value);

/* Turns the last comma into the end of the line. */
void csv_cells_end_row(GString *text);
