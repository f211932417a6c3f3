/* How rsync and rclone are called for a transfer, and what they print. */
#pragma once

#include "base/object.h"

typedef enum {
    ENGINE_COPY,
    ENGINE_REPAIR,   /* copies again what differs by its checksum */
    ENGINE_VERIFY,   /* rclone's last word */
    ENGINE_DOWNLOAD, /* the same by reading both sides, where they have no checksum in common */
} EnginePass;

/* TRUE for HOST:PATH or REMOTE:PATH. */
gboolean engine_is_remote(const char *place);

/* "rclone" if either place names one of the caller's rclone remotes, and else "rsync". */
const char *engine_choose(const char *source, const char *destination, GError **error);

/* The command for a transfer's RECORD, as words. */
GPtrArray *engine_command(const json_t *record, EnginePass pass);

/* Reads one line of output into RECORD's "bytes" and "percent". Gives the line as a message for
 * people if it is no report of progress, and else NULL. */
char *engine_read_line(json_t *record, const char *line);

/* TRUE if the exit STATUS may come from a broken connection. */
gboolean engine_may_recover(const json_t *record, int status);

/* Paths are stored escaped, since they need not be UTF-8. */
char *engine_place(const json_t *record, const char *key);
