/* Which machines a rehearsal runs. Pure. */
#pragma once

#include "site/site.h"

/* A Linux bridge has 1,023 ports. */
#define PLAN_MAX_MACHINES 1000

typedef struct {
    const char *name;
    char *address;
    const NodeGroup *group; /* NULL for a machine that runs no jobs */
} PlannedMachine;

/* An array of PlannedMachine that refers into SITE: the head, then the first PER_GROUP nodes of
 * each group, and more where a partition would otherwise have fewer than that; then as many login
 * machines. */
GPtrArray *plan_machines(const Site *site, guint per_group, GError **error);
