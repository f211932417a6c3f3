/* This machine's IPv4 addresses. */
#pragma once

#include "site/site.h"

/* The address that the other machines should reach this head at: the site's own choice, or else
 * PREVIOUS (which may be NULL) if the machine still has it, or else that of its default route. */
char *address_choose(const Site *site, const char *previous, GError **error);
