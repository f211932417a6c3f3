/* This module copies, moves or unpacks one file or directory, as the caller. The result appears
 * whole or not at all, and replaces nothing. It gets the group and the default ACL of its new
 * place, as any new file there would. */
#pragma once

#include <glib.h>

typedef enum {
    FILE_OPERATION_COPY,
    FILE_OPERATION_MOVE,
    FILE_OPERATION_UNPACK,
} FileOperationKind;

typedef struct {
    FileOperationKind kind;
    char *from;
    char *to; /* the path that the result gets */

    /* Another thread may use these atomically while the operation runs. */
    gint is_cancelled;
    gsize done; /* bytes */
    gsize total;
} FileOperation;

/* Fails if the operation cannot succeed, for a reason that is known at once. */
gboolean file_operation_check(const FileOperation *operation, GError **error);

gboolean file_operation_run(FileOperation *operation, GError **error);
