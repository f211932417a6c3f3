/* The one error domain. A message says where, what, and how to mend it. */
#pragma once

#include <glib.h>

#define TARN_ERROR error_domain()

typedef enum {
    TARN_ERROR_FAILED,
    TARN_ERROR_USAGE,
} TarnError;

GQuark error_domain(void);

/* Sets ERROR and returns FALSE, so that a caller can `return error_fail(...)`. */
gboolean error_fail(GError **error, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* The same, with the text for the current errno appended. */
gboolean error_errno(GError **error, const char *format, ...) G_GNUC_PRINTF(2, 3);
