/* What the purge judges as a whole. Each entry of a tree is a unit, unless it is a shelf: then each
 * of its entries is. In doubt a directory is one unit, since that keeps more. */
#pragma once

#include "base/walk.h"

/* The longest path of a shelf, so that it fits in a name in the trash. */
#define UNITS_SHELF_MAX 64

/* FD is the open directory, and PATH its place in the tree. */
gboolean units_is_shelf(int fd, const char *path);

typedef struct {
    gint64 used; /* the last read or change of anything in it */
    guint64 bytes;
    guint64 files;
    struct statx top;
} Unit;

/* Looks at all of NAME in PARENT. FALSE as soon as something was used after LATEST; and with an
 * error if any part cannot be seen or is a mount. WAS_MOVED leaves out the change that a rename
 * makes to its top. */
gboolean units_survey(int parent, const char *name, gint64 latest, gboolean was_moved, Unit *unit,
                      GError **error);
