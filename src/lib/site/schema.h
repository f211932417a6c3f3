/* This module gives the readers each site key's default, range and choices. Those are written only
 * in share/site.schema.json, from which scripts/site-table generates a table at build time.
 *
 * To add a key, describe it in the schema, read it in its section_*.c file, and regenerate
 * docs/reference/site-file.md with scripts/site-reference. tests/unit/site.c checks that the two
 * agree. */
#pragma once

#include <glib.h>

typedef enum {
    SCHEMA_OTHER, /* text, a list or a map */
    SCHEMA_COUNT,
    SCHEMA_SIZE, /* in bytes */
    SCHEMA_TIME, /* in seconds */
    SCHEMA_FLAG,
    SCHEMA_CHOICE,
} SchemaKind;

typedef struct {
    /* This is the path of the map that holds the key, such as "backup.keep". It is "" at the top of
     * the file, and "*" stands for a name that the site chooses, as in "nodes.*.gpus". */
    const char *section;
    const char *name;
    SchemaKind kind;
    guint64 minimum;
    guint64 maximum;            /* for text, the most characters */
    gboolean has_default;       /* FALSE also where the reader computes one from other keys */
    guint64 default_number;     /* an amount, a flag or a choice's index; 0 if there is none */
    const char *default_text;   /* NULL if there is none */
    const char *const *choices; /* in the schema's order, with a NULL after the last */
} SchemaKey;

/* The generated table is sorted by section, and then by name. */
extern const SchemaKey schema_keys[];
extern const gsize schema_key_count;

/* Returns the key NAME of SECTION. Asking for a key that the schema lacks is a bug, and aborts. */
const SchemaKey *schema_key(const char *section, const char *name);
