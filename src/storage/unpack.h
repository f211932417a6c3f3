/* Writing an archive's directories, files, FIFOs and links below one directory, and nowhere else.
 * They keep their modes, dates, holes, ACLs and extended attributes. */
#pragma once

#include "storage/losses.h"

#include <archive.h>
#include <archive_entry.h>

typedef struct archive ArchiveReader;
typedef struct archive ArchiveWriter;
typedef struct archive_entry ArchiveEntry;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ArchiveReader, archive_read_free)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ArchiveWriter, archive_write_free)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ArchiveEntry, archive_entry_free)

/* The fault is in the archive, and not where it is unpacked. */
#define UNPACK_ERROR g_quark_from_static_string("tarn-unpack")
#define UNPACK_ERROR_DAMAGED 0

/* Entries with the same value of this attribute are hard links to one file. Each has all the data,
 * so that it can be restored when the others are not. */
#define UNPACK_LINK_GROUP "tarn.link-group"

typedef enum {
    UNPACK_FRESH,   /* into a directory that nobody uses yet */
    UNPACK_PUBLISH, /* the same, for all to read and none to change, so without modes and ACLs */
    UNPACK_MISSING, /* among files in use, which stay; each new one appears whole */
    UNPACK_REPLACE, /* the same, but it replaces files */
} UnpackMode;

typedef struct {
    UnpackMode mode;
    gboolean is_zip;     /* or 7z */
    gboolean is_foreign; /* tarn did not make it, so its owners and groups mean nothing here */
    gboolean
        makes_holes; /* of blocks of zeros, for an archive that does not say where holes were */
    guint strip;     /* leading parts of each path that are left out */
    guint above;     /* entries of up to this many parts only lead to what is wanted */
    guint64 room;    /* the bytes that it may take; 0 for any number */
    /* If not NULL, a packer puts here the path of each file that it could not read to its end,
     * before it sends that end. Such a file is left out. */
    GAsyncQueue *damaged;

    guint64 files; /* written */
    guint64 directories;
    guint64 bytes;
    guint64 kept; /* entries that something was in the way of */
    Losses losses;
} Unpacking;

void unpacking_clear(Unpacking *unpacking);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Unpacking, unpacking_clear)

/* A reader of tar, yet to be opened. */
ArchiveReader *unpack_reader_new(void);

/* Sets ERROR to UNPACK_ERROR_DAMAGED with READER's reason, and returns FALSE. */
gboolean unpack_fail(ArchiveReader *reader, GError **error);

/* Sets *ENTRY, to NULL at the end. A tar's names come as they are, in any encoding. */
gboolean unpack_next(ArchiveReader *reader, gboolean is_zip, ArchiveEntry **entry, GError **error);

/* What cannot be kept goes into UNPACKING's losses, which the caller must report. Among files in
 * use that includes a file that cannot be written; elsewhere that ends the unpacking. */
gboolean unpack_archive(ArchiveReader *reader, int directory, Unpacking *unpacking, GError **error);
