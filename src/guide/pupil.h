/* Reading a page as a person does: its numbers, nodes and USERNAME stand for their own. */
#pragma once

#include "base/object.h"
#include "site/site.h"

typedef struct {
    const Site *site;
    const char *user;
    json_t
        *numbers; /* the real one, as text, for each job's, request's or transfer's in the page */
} Pupil;

/* COMMAND as the reader types it. */
char *pupil_type(const Pupil *pupil, const char *command);

/* The numbers that SHOWN introduces, as words. */
GPtrArray *pupil_news(const char *shown);

/* TRUE if PRINTED is what the page has SHOWN; the reader then knows its new numbers. Blanks and
 * empty lines do not count, nor does Slurm's word of waiting. "..." is any text in a line, and
 * alone any lines. */
gboolean pupil_agrees(Pupil *pupil, const char *shown, const char *printed);
