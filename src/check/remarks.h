/* The findings about one script. */
#pragma once

#include "base/object.h"

#define REMARKS_MAX 200

typedef enum {
    SEVERITY_NONE, /* too uncertain to be said */
    SEVERITY_WARNING,
    SEVERITY_ERROR,
} Severity;

typedef struct {
    guint line;
    Severity severity;
    const char *kind; /* what a comment names to silence it */
    char *message;
    char *remedy;
    gboolean is_repeated; /* the controller will say it too */
} Remark;

GPtrArray *remarks_new(void);

/* FORMAT gives the message, a line end and the remedy; they may quote any bytes. KIND must last.
 * Gives NULL if it adds none: for a repetition, or past REMARKS_MAX. */
Remark *remarks_add(GPtrArray *remarks, Severity severity, const char *kind, guint line,
                    const char *format, ...) G_GNUC_PRINTF(5, 6);

/* Sorts them, and drops those that a comment in LINES, the script's, silences. */
void remarks_finish(GPtrArray *remarks, const GPtrArray *lines);

gboolean remarks_cover(const GPtrArray *remarks, guint line);
gboolean remarks_have_error(const GPtrArray *remarks);

/* "FILE:LINE: error: ...". FILE is NULL where there is no script. */
char *remark_format(const Remark *remark, const char *file);
json_t *remarks_to_json(const GPtrArray *remarks, const char *file);
