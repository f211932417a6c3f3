/* This module adds measured figures to the slots of every resolution. It is private to this folder.
 */
#pragma once

#include "lib/history/history_file.h"
#include "lib/history/metrics.h"

typedef struct {
    const char *kind;
    const char *node;
    const char *name;
    const char *type;
    gboolean is_stand_in;
} PointSubject;

/* Records that SUBJECT had FIGURES from FROM to UNTIL. A figure that is absent, negative or
 * absurdly large is unknown. Returns TRUE if there was anything to record. */
gboolean points_add(History *history, const PointSubject *subject, const json_t *figures,
                    gint64 from, gint64 until);

/* Records the FIGURES of a GPU's sample for the row USE of job_gpus, whose job had the GPU at UNTIL
 * and since BEGAN. */
void points_add_to_use(History *history, gint64 use, gint64 began, const json_t *figures,
                       gint64 from, gint64 until);

/* Lists the slots from FROM to UNTIL, once they have points. Returns TRUE if any is new. */
gboolean points_list_slots(History *history, gint64 from, gint64 until);
