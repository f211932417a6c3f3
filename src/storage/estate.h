/* The head's view of the shared areas: who holds which directory, and what tarn records of them. */
#pragma once

#include "people/census.h"
#include "render/target.h"

#define ESTATE_FORMAT 1
#define ESTATE_PUBLIC "storage"
#define ESTATE_PRIVATE ESTATE_PUBLIC "/private"

typedef struct {
    const Site *site;
    const Target *target;
    const json_t *census;
} Estate;

/* One person's or project's directory in one area. */
typedef struct {
    const StorageArea *area;
    const char *name;
    const json_t *holder; /* in the census */
    char *key; /* AREA/NAME, with the holder's first name, so that a rename keeps its records */
    char *path;
    uid_t uid;
    gid_t gid;
    guint64 bytes; /* its limits; 0 for none */
    guint64 files;
} Holding;

/* An array of Holding: all in AREA or, if USER is not NULL, theirs and their projects'. It is empty
 * while the area is not mounted. The directories need not exist. */
GPtrArray *estate_holdings(const Estate *estate, const StorageArea *area, const char *user);

gboolean holding_is_personal(const Holding *holding);

/* The record NAME in the directory PLACE, which is one of the two above: an empty object if there
 * is none. */
json_t *estate_load(const Target *target, const char *place, const char *name, GError **error);
gboolean estate_save(const Target *target, const char *place, const char *name, json_t *record,
                     GError **error);

/* Takes the lock NAME, waiting up to TIMEOUT seconds. Returns the descriptor that holds it, or -1.
 */
int estate_lock(const Target *target, const char *name, guint timeout, GError **error);
