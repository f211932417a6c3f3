/* A Target as stored in machine.json. */
#pragma once

#include "render/target.h"

gboolean record_save(const char *path, const Target *target, GError **error);
Target *record_load(const char *path, GError **error);

/* The part that every machine of a cluster has alike: its members and its people. */
void record_put_roster(json_t *object, const Target *target);
void record_take_roster(const json_t *object, Target *target);
