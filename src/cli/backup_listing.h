/* This module prints what a directory had in a backup, for `tarn restore --list DIR`. */
#pragma once

#include "lib/base/json_objects.h"

/* LISTING is the head's answer about DIRECTORY. Each entry gets its "path", percent-encoded, its
 * name as people read it, and whether it "exists" now. */
void backup_listing_print(json_t *listing, const char *directory, gboolean as_json);
