/* This module reads the GPUs' sensors and counters once, for the history. */
#pragma once

#include "lib/base/json_objects.h"

/* Returns an array with an object for each GPU that answers, or none if the driver does not work.
 * It has index, minor, uuid, bus_id and product, and whichever figures and readings of
 * lib/history/metrics.h the GPU gives by itself. A sick driver can hang this call for good, so only
 * tarn-gpu-probe makes it. */
json_t *gpu_readings_ask_driver(void);

/* Returns FALSE if asking would load a driver that has been unloaded, or wake a GPU that sleeps. */
gboolean gpu_readings_may_ask(void);
