/* This module reads the directories of one restic snapshot, with everything that restic stores
 * about their entries. Reading a directory takes a call of restic, about half a second, so each
 * directory is read only once. */
#pragma once

#include "feature/backup/restic.h"
#include "lib/archive/unpack.h"

typedef struct {
    const Restic *restic;
    const char *id;
    const char *tree;        /* The id of the snapshot's top directory. */
    GHashTable *directories; /* The directories that were read, by path. */
} Snapshot;

/* DESCRIPTION comes from restic_snapshots(), and must outlive the result. */
Snapshot *snapshot_new(const Restic *restic, const json_t *description);
void snapshot_free(Snapshot *snapshot);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Snapshot, snapshot_free)

/* These functions return a directory's table of nodes by name, and one node. The snapshot owns the
 * results. PATH starts below the top, which is "". They follow no link, and return NULL without an
 * error for a path that does not exist. */
GHashTable *snapshot_directory(Snapshot *snapshot, const char *path, GError **error);
const json_t *snapshot_node(Snapshot *snapshot, const char *path, GError **error);

/* Returns TRUE if snapshot_node() of PATH needs no call of restic. */
gboolean snapshot_has_read(const Snapshot *snapshot, const char *path);

/* Returns an archive entry for NODE, or NULL if NODE is malformed. */
ArchiveEntry *snapshot_entry(const json_t *node, const char *path);

/* Returns when NODE was last written. */
struct timespec snapshot_date(const json_t *node);

/* Returns {name, kind, size, modified} for the first MOST of a directory's NODES, by name. The name
 * is percent-encoded, and the kind is folder, file or other. */
json_t *snapshot_describe_nodes(GHashTable *nodes, guint most);
