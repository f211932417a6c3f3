/* Writing an archive's directories, files and links below one directory, and nowhere else. */
#pragma once

#include <archive.h>
#include <archive_entry.h>
#include <glib.h>

typedef struct archive ArchiveReader;
typedef struct archive ArchiveWriter;
typedef struct archive_entry ArchiveEntry;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ArchiveReader, archive_read_free)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ArchiveWriter, archive_write_free)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ArchiveEntry, archive_entry_free)

typedef enum {
    UNPACK_FRESH,   /* into a directory that nobody uses yet */
    UNPACK_PUBLISH, /* the same, for all to read and none to change */
    UNPACK_MISSING, /* among files in use, which stay; each new one appears whole */
    UNPACK_REPLACE, /* the same, but it replaces files */
} UnpackMode;

typedef struct {
    UnpackMode mode;
    gboolean is_zip; /* or 7z */
    guint strip;     /* leading parts of each path that are left out */
    guint64 room;    /* the bytes that it may take; 0 for any number */

    guint64 files; /* written */
    guint64 bytes;
    guint64 kept; /* entries that something was in the way of */
} Unpacking;

/* A reader of tar, or with ANY_FORMAT of zip, 7z and compressed ones too, yet to be opened. */
ArchiveReader *unpack_reader_new(gboolean any_format);

/* Sets *ENTRY, to NULL at the end. A tar's names come as they are, in any encoding. */
gboolean unpack_next(ArchiveReader *reader, gboolean is_zip, ArchiveEntry **entry, GError **error);

/* Among files in use, entries keep their group or lose its rights, and root keeps their owner.
 * Directories are always open to their owner. Devices, pipes and set-id bits are left out. */
gboolean unpack_archive(ArchiveReader *reader, int directory, Unpacking *unpacking, GError **error);
