/* Keeps the record of how many GPUs and cores the site has had. The caller holds a transaction. */
#pragma once

#include "lib/store/store.h"

/* Notes that the site has HARDWARE, which is {cores, gpus: {TYPE: COUNT}} or NULL, from SINCE on.
 */
void capacity_record(Store *store, const json_t *hardware, gint64 since);

/* Returns when the record begins, or 0 if it is empty. */
gint64 capacity_recorded_since(Store *store);

/* Returns the hardware at MOMENT, which the store owns. Before the record begins, that is its first
 * entry. */
json_t *capacity_at(Store *store, gint64 moment);

/* Returns the core and GPU hours that there were from FROM to UNTIL, in the form of hardware. */
json_t *capacity_hours(Store *store, gint64 from, gint64 until);
