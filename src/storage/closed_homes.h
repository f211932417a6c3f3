/* The people's directories that were open to other users until tarn closed them. Their earlier
 * modes are recorded, so that `tarn down` can give them back. */
#pragma once

#include "storage/estate.h"

/* Calls homes_guard(), and records the change if that closes HOLDING. */
gboolean closed_homes_guard(const Target *target, const Holding *holding, GPtrArray *notes);

/* Gives each its earlier mode, unless its owner has chosen another since. */
void closed_homes_reopen(const Target *target, GPtrArray *notes);

/* Closes those again, once the cluster is back. */
void closed_homes_close_again(const Target *target, GPtrArray *notes);

/* The paths, as words, that the next start would close. SEEN has the keys of the holdings that
 * were guarded before. */
GPtrArray *closed_homes_preview(const Site *site, const Target *target, const json_t *seen);
