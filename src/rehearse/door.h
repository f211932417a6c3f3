/* The way from the host's browser to a rehearsal's portal. */
#pragma once

#include "rehearse/ledger.h"

/* Listens on a free port of the host's loopback, and tells the head which. It ends with the
 * rehearsal. */
gboolean door_open(const Ledger *ledger, GError **error);
