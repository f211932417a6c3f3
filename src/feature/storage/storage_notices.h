/* This module tells owners about their storage: by mail through accountd, and with a line at each
 * login. */
#pragma once

#include "feature/storage/storage_context.h"
#include "lib/state/instance.h"

/* A notice may end in one of these. The portal has a link in its place. */
#define STORAGE_NOTICES_SEE_QUOTA "; see 'tarn quota'."
#define STORAGE_NOTICES_SEE_PURGE "; see 'tarn purge list'."
#define STORAGE_NOTICES_SEE_JOBS "; see 'tarn resubmit'."
#define STORAGE_NOTICES_SEE_WHY "; 'tarn why JOB' gives the reason."

/* Warns the owners who are near their limits. ROWS come from disk_usage_measure(). Each owner gets
 * one mail, and gets another only after their usage has fallen. */
gboolean storage_notices_of_usage(const Instance *instance, const StorageContext *storage,
                                  const json_t *rows, GError **error);

/* Returns UNITS, which come from purge_tree(), as the lines of a mail. */
char *storage_notices_list_units(const OwnedDir *owned_dir, const json_t *units);

/* Mails the owner of OWNED_DIR that UNITS were moved to the trash. */
gboolean storage_notices_of_trash(const Instance *instance, const OwnedDir *owned_dir,
                                  const json_t *units, GError **error);

/* Adds LINE to the notices of each user who shares the owned directory NAME. LINES maps each user
 * to their text. */
void storage_notices_add_line(json_t *lines, const StorageContext *storage, const char *name,
                              gboolean is_project, const char *line);

/* Returns the notices for USER as [{kind, text}], with one element for each line, and without
 * the endings above. */
json_t *storage_notices_read(const Site *site, const char *user);

/* Replaces all earlier notices of that KIND with LINES. The lines must hold no secret. */
void storage_notices_post(const StorageContext *storage, const char *kind, json_t *lines);
