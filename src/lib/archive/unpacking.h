/* This header declares the options and the results of unpacking one archive. */
#pragma once

#include "lib/archive/copy_losses.h"

#include <sys/types.h>

typedef enum {
    UNPACK_FRESH, /* Nobody uses the directory yet. */
    /* Nobody uses the directory yet, and the result is for all to read and none to change, so modes
     * and ACLs are not kept. */
    UNPACK_PUBLISH,
    /* The directory has files in use, which stay. Each new file appears complete. */
    UNPACK_MISSING,
    /* The directory has files in use, which are replaced. Each new file appears complete. */
    UNPACK_REPLACE,
} UnpackMode;

typedef struct {
    UnpackMode mode;
    gboolean is_zip; /* The archive is a zip or a 7z. */
    /* tarn did not make the archive, so its owners and groups mean nothing here. */
    gboolean is_foreign;
    /* Blocks of zeros become holes, for an archive that does not say where holes were. */
    gboolean makes_holes;
    guint strip;  /* This many leading parts of each path are left out. */
    guint above;  /* Entries of up to this many parts only lead to what is wanted. */
    guint64 room; /* The bytes that the files may take; 0 for no limit. */
    /* If not NULL, a packer puts here the path of each file that it could not read to its end,
     * before it sends that end. Such a file is left out. */
    GAsyncQueue *damaged;
    /* If not 0, this is the mode of a new directory here. Entries then get the modes of new files,
     * and of their own keep only whether they are executable or private. */
    mode_t directory_mode;
    /* If not NULL, this is called often, and ends the unpacking by returning FALSE. */
    gboolean (*goes_on)(gpointer data);
    gpointer goes_on_data;

    /* The remaining fields are results. */
    guint64 files; /* The files that were written. */
    guint64 directories;
    guint64 bytes;
    guint64 kept; /* The entries that were skipped since something was in their way. */
    CopyLosses losses;
} Unpacking;
