/* Quotas that differ from the site file's, and mail about storage. Private to this folder. */
#pragma once

#include "gate/queue.h"

GateVerb storage_set_quota, storage_warn, storage_tell_of_purge;

/* For requests of the kind "quota". */
gboolean storage_read_request(Gate *gate, Asking *asking, GError **error);
gboolean storage_grant(Gate *gate, const json_t *request, GError **error);
