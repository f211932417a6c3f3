/* The one error domain. A message says where, what, and how to mend it. */
#pragma once

#include <glib.h>

#define TARN_ERROR error_domain()

typedef enum {
    TARN_ERROR_FAILED,
    TARN_ERROR_USAGE,
    TARN_ERROR_UNREACHABLE, /* another machine gave no answer */
    TARN_ERROR_DENIED,      /* the caller may not; or another machine does not know their key */
    TARN_ERROR_STRANGER,    /* the caller has not signed in */
    TARN_ERROR_MISSING,
    TARN_ERROR_CONFLICT, /* it is not as the caller last saw it */
    TARN_ERROR_TOO_LARGE,
    TARN_ERROR_TOO_OFTEN,
} TarnError;

GQuark error_domain(void);

/* Sets ERROR and returns FALSE, so that a caller can `return error_fail(...)`. */
#define error_fail(...) (error_set(__VA_ARGS__), error_false())

/* The same with another code than TARN_ERROR_FAILED. */
#define error_of_kind(error, code, ...)                                                            \
    (g_set_error(error, TARN_ERROR, code, __VA_ARGS__), error_false())

/* The same, with the text for the current errno appended. */
#define error_errno(...) (error_set_errno(__VA_ARGS__), error_false())

/* The macros let a static analyzer see the result. */
void error_set(GError **error, const char *format, ...) G_GNUC_PRINTF(2, 3);
void error_set_errno(GError **error, const char *format, ...) G_GNUC_PRINTF(2, 3);

static inline gboolean error_false(void)
{
    return FALSE;
}
