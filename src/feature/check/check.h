/* This module says what is wrong with a job before the job waits in the queue. It neither runs the
 * script nor submits it. */
#pragma once

#include "feature/check/script.h"

typedef struct {
    const char *name; /* the name of the script's file */
    const char *bytes;
    gsize length;
    const char *const *args; /* sbatch's options, without the script */
    char **env;
    const char *tree_cache; /* NULL, or the file of tree_cache.h */
    /* The caller exits next, so the largest structures are not freed, which takes a tenth of the
     * time. */
    gboolean precedes_exit;
    gboolean are_args_typed; /* sbatch has not accepted ARGS, so they may be wrong */
} CheckInput;

/* Checks a job script, and returns an array of CheckFinding. */
GPtrArray *check_script(CheckContext *check_context, const CheckInput *submission);

/* Checks a job whose script is not available, and returns an array of CheckFinding. OPTIONS maps
 * the names of options to their values, as a cli_filter gets them. */
GPtrArray *check_options(CheckContext *check_context, const json_t *options);

/* Reads a script from FD, which may be any kind of file. It stops after SCRIPT_MAX_BYTES + 1 bytes,
 * so that a script that is too long can be recognised. */
GBytes *check_read(int fd, const char *name, GError **error);
