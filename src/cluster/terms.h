/* What holds of the site's storage policy, for reports. None of this touches a mount. */
#pragma once

#include "cluster/instance.h"

/* Appends {name, state, detail} for each area's quota, purge and backup. */
void terms_list(const Instance *instance, const Site *site, json_t *limits);

/* What the head's administrator must do for the backups to outlive it. */
void terms_advise(const Instance *instance, GPtrArray *notes);
