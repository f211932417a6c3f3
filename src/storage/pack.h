/* Reading a tree into one tar stream. */
#pragma once

#include "storage/unpack.h"

typedef struct {
    int parent;
    const char *name; /* of the top, in PARENT */
    const char *as;   /* its name in the archive */
    /* Its absolute path, or NULL. With it, a relative link that leads out of the tree is made
     * absolute, so that it leads to the same place from a copy. */
    const char *origin;
    guint64 outward; /* counts those */
} Packing;

/* A writer of GNU's tar format, which takes names as bytes; yet to be opened. */
ArchiveWriter *pack_writer_new(void);

/* Takes directories, files and symbolic links. Each hard link is a file of its own. */
gboolean pack_tree(Packing *packing, int fd, GError **error);

/* Packs and unpacks at once. */
gboolean pack_copy(Packing *packing, int directory, Unpacking *unpacking, GError **error);
