/* The members' names in /etc/hosts, so that jobs find each other with no DNS. */
#pragma once

#include "render/target.h"

/* TEXT with a marked line for each member of TARGET, and with HOSTNAME taken off loopback, where
 * Debian puts it. With no TARGET, the text as it was before tarn changed it. */
char *hosts_rewrite(const char *text, const Target *target, const char *hostname);

/* Does that to the file. */
gboolean hosts_update(const Target *target, GError **error);
gboolean hosts_are_current(const Target *target);

/* The name that this machine finds for its own cluster address, in lower case. */
char *hosts_own_name(void);

/* Its host name, without a domain. */
char *hosts_short_name(void);
