/* This module says which other jobs a pending job waits for. */
#pragma once

#include "feature/why/explanation.h"

/* LIST is as squeue gives it, such as "afterok:12(unfulfilled),singleton(unfulfilled)". For the
 * portal, each dependency becomes a finding, with the "job" that it names. */
void dependencies_explain(const char *list, json_t *findings);
