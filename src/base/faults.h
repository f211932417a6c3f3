/* What is wrong with a machine or a cluster, each thing with the way to mend it. */
#pragma once

#include <glib.h>

typedef struct {
    char *kind; /* a fixed word for programs, such as "mount" */
    char *what; /* a plain clause that can stand after the machine's name */
    char *remedy;
} Fault;

/* An array that owns its elements of type Fault. */
GPtrArray *faults_new(void);
void faults_add(GPtrArray *faults, const char *kind, const char *remedy, const char *format, ...)
    G_GNUC_PRINTF(4, 5);
