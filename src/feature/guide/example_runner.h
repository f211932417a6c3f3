/* This module runs a page's examples on the live cluster, and checks its figures. */
#pragma once

#include "lib/base/json_objects.h"
#include "lib/state/instance.h"

typedef struct {
    const Instance *instance;
    const Site *site;
    const json_t *book;
    const char *user;
    uid_t uid;
    guint timeout; /* seconds, for one command or one wait for jobs */
} ExampleRunner;

/* Runs PAGE's examples, and returns an array of {page, file, line, state, example} for the
 * examples, the figures and the broken links. A figure's result has its text as "figure". The state
 * is "passed", "failed", "skipped", or "blocked" by an earlier failure. All states but "passed"
 * have a "reason". A failure may also have the text that is "shown" in the page and the text that
 * was "printed". */
json_t *example_runner_run(const ExampleRunner *runner, const json_t *page, GError **error);
