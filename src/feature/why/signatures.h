/* This module reads share/why: the signatures of the failures that a job's output can show, and the
 * classes of its lines. What it returns lasts as long as the program. */
#pragma once

#include <glib.h>

/* tests/failures/README.md describes these fields. */
typedef struct {
    const char *name;
    const char *kind;
    const char *advice;    /* for this process's reader */
    const char *next;      /* NULL, or what the portal offers; see explanation_offer() */
    const char *condition; /* NULL, or a name that job_facts_hold() knows */
    GPtrArray *patterns;   /* of GRegex */
    GRegex *unless;        /* may be NULL */
    GRegex *script;        /* may be NULL */
    gboolean if_completed;
    gboolean lasts;
    gboolean is_symptom;
    gboolean names_own_file;
} Signature;

/* Returns an array of Signature, in the order of the file. */
const GPtrArray *signatures_all(void);

/* Returns the expression that finds the lines of the class NAME. */
const GRegex *signatures_line_class(const char *name);
