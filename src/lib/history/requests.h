/* This module answers a request from the history's file. feature/history/history.h describes the
 * requests. */
#pragma once

#include "lib/base/json_objects.h"
#include "lib/state/instance.h"

/* Answers REQUEST, such as "series". VIEWER is the only user whose jobs it shows, or NULL for all.
 */
json_t *history_requests_answer(const Instance *instance, const char *request, const json_t *args,
                                const char *viewer, GError **error);
