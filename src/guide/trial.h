/* Running a page's examples on the live cluster. */
#pragma once

#include "base/object.h"
#include "cluster/instance.h"

typedef struct {
    const Instance *instance;
    const Site *site;
    const json_t *book;
    const char *user;
    uid_t uid;
    guint timeout; /* seconds, for one command or one wait for jobs */
} Trial;

/* An array of {page, file, line, state, example}, in the page's order. The state is "passed",
 * "failed", "skipped", or "blocked" by an earlier failure; all but the first have a "reason", and a
 * failure may have what is "shown" and what was "printed". */
json_t *trial_run(const Trial *trial, const json_t *page, GError **error);
