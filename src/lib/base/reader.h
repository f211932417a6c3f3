/* This module knows whether this process writes its messages for a terminal or for the portal's
 * pages, whose reader has no commands and no flags. A call to accountd or storaged carries that
 * along. tests/e2e/wording.py requires one of these macros around each text that names either. */
#pragma once

#include <glib.h>

/* Both take literals. As formats, PORTAL may leave out the last of TERMINAL's arguments. */
#define READER_TEXT(terminal, portal) (reader_is_in_portal() ? (portal) : (terminal))
#define READER_ENDING(start, terminal, portal) READER_TEXT(start terminal, start portal)

gboolean reader_is_in_portal(void);

/* Call this before any thread starts. Programs that this process runs do not inherit it. */
void reader_set_in_portal(gboolean is_in_portal);
