/* All that the guide's pages may say, as JSON for share/guide. */
#pragma once

#include "base/object.h"
#include "render/target.h"

/* TARGET is NULL for a site that does not run here. PORTAL is its address; NULL for the one that
 * the site file implies. A caller that knows the reader sets "reader_projects" to their names. */
json_t *facts_gather(const Site *site, const Target *target, const char *portal);

/* An array of {name, version, architecture, default, installed}: what the trees hold, and what the
 * site file says that they will. */
json_t *facts_modules(const Site *site, const Target *target);
