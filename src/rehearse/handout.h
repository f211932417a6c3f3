/* The site's own pages of the guide, for a head that does not see the host's files. */
#pragma once

#include "base/object.h"
#include "rehearse/ledger.h"
#include "site/site.h"

/* Puts ANNEX where SITE names it, beside the head's site file. With IS_IN_FORCE the guide shows it
 * at once, and else after the next `apply`. */
gboolean handout_deliver(const Ledger *ledger, const Site *site, json_t *annex,
                         gboolean is_in_force, GError **error);
