/* This module reads a job's options as sbatch does: first the directives, then the environment
 * variables, then the command line. */
#pragma once

#include "feature/check/job_request.h"

/* This is Slurm's limit on the parts of a heterogeneous job. */
#define DIRECTIVES_PARTS_MAX 128

/* Returns an array with a JobRequest for each part of the job. ARGS are sbatch's options, without
 * the script, and ENV is its environment. *END gets the line number of the first command, after
 * which sbatch reads no directive, or 0 if there is no command. */
GPtrArray *directives_read(Check *check, const char *const *args, char **env, guint *end);

/* Checks options that sbatch has not seen yet, and warns of the directives that they replace. */
void directives_check_typed(Check *check, const char *const *args);

/* Splits TEXT, which is what follows #SBATCH, into words. Returns NULL if a quote is left open. */
GPtrArray *directives_split(const char *text);

/* Warns of lines that look like directives, but that sbatch ignores. COMMENTS is the set of the
 * numbers of lines that hold a comment. If it is NULL, any line that looks like a comment counts as
 * one. */
void directives_find_ignored(Check *check, const GPtrArray *requests, guint end,
                             GHashTable *comments);
