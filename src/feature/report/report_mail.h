/* This module mails each month's report to those whom the site file names. */
#pragma once

#include "lib/state/instance.h"

gboolean report_mail_is_wanted(const Site *site);

/* Puts the report on the last whole month in the outbox, for each recipient who has not had it. A
 * leader whose projects ran no job gets none. The caller is root on the head. SAID gets words. */
gboolean report_mail_send_due(const Instance *instance, const Site *site, GPtrArray *said,
                              GError **error);
