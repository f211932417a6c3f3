/* This module finds what standard output can show. */
#pragma once

#include <glib.h>

typedef struct {
    gboolean is_terminal;
    guint columns; /* 0 where lines may have any length */
    guint rows;    /* 0 where there is no screen to fit */
    gboolean has_colour;
    gboolean has_unicode;
} Terminal;

typedef enum {
    COLOUR_NONE,
    COLOUR_BOLD,
    COLOUR_DIM,
    COLOUR_RED,
    COLOUR_GREEN,
    COLOUR_YELLOW,
    COLOUR_CYAN,
} Colour;

/* It honours COLUMNS, NO_COLOR, TERM=dumb and the locale's variables. */
Terminal terminal_detect(void);

/* Appends TEXT to OUT, in COLOUR if TERMINAL has colours. */
void terminal_paint(const Terminal *terminal, GString *out, Colour colour, const char *text);

/* Returns the columns that TEXT takes. It is valid UTF-8, and may have colours. */
guint terminal_width(const char *text);

/* Appends TEXT to OUT, and cuts it to WIDTH columns with a "+" at the end if it is longer. */
void terminal_append_cut(GString *out, const char *text, guint width);

/* Appends TEXT and a line end to OUT. It is broken at blanks to fit TERMINAL, and further lines are
 * indented. */
void terminal_append_wrapped(const Terminal *terminal, GString *out, const char *text);
