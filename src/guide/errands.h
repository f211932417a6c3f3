/* The jobs and requests that a page's examples make. No other of the user's is touched. */
#pragma once

#include "base/object.h"
#include "cluster/instance.h"

typedef struct Errands Errands;

/* MARK is in the working directory of each job that is started from the page's directories. */
Errands *errands_new(const Instance *instance, const char *mark);

/* Cancels the jobs, and closes the requests. */
void errands_end(Errands *errands);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Errands, errands_end)

/* Takes note of what is new, after a command at LINE of the page has PRINTED that. TRUE if a job
 * has not ended. */
gboolean errands_notice(Errands *errands, guint line, gboolean may_fail, const char *printed);

/* Waits for the jobs to end, and cancels those that do not in time. Gives an array of {line,
 * reason, job} for each that went wrong since the last call. */
json_t *errands_await(Errands *errands, guint timeout);
