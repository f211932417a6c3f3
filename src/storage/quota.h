/* Putting each holding's limits in force, and recording what holds. */
#pragma once

#include "base/faults.h"
#include "storage/estate.h"
#include "storage/volume.h"

Volume *quota_open_volume(const StorageArea *area, const Target *target);

/* Sets the limits that differ from the record or, with AFRESH, all. A directory that it sees for
 * the first time is also closed to others, or gets its project's default ACL. */
gboolean quota_apply(const Estate *estate, gboolean afresh, GPtrArray *notes, GError **error);

/* Where limits go by project ids, gives files theirs: in holdings that are new or, with ALL, in
 * every one. It takes as long as a walk. */
gboolean quota_repair(const Estate *estate, gboolean all, GPtrArray *notes, GError **error);

/* By each holding's key: the "volume" that limits it, if one does, and its "id" there. */
json_t *quota_load_ledger(const Target *target, GError **error);

/* By the name of each area that has limits: "enforced", the "terms", and perhaps a "fault" and its
 * "remedy". Anyone on the head may ask. */
json_t *quota_load_summary(const Target *target);
