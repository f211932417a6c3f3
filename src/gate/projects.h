/* What other verbs need of projects. Private to this folder. */
#pragma once

#include "gate/gate.h"

/* A column for a query on projects: the rule that people/budget.h describes, or NULL. */
#define PROJECTS_BUDGET                                                                            \
    "iif(budget_minutes IS NULL, NULL, json_object('minutes', budget_minutes, 'per', budget_per,"  \
    " 'from', budget_from, 'until', budget_until, 'grants', (SELECT json_group_array("             \
    "json_object('at', at, 'minutes', minutes)) FROM grants WHERE project = name))) AS "           \
    "json_budget"

/* Says where its directory is. */
void projects_make_course(Gate *gate, const char *name);
