/* A Target as stored in machine.json. */
#pragma once

#include "render/target.h"

gboolean record_save(const char *path, const Target *target, GError **error);
Target *record_load(const char *path, GError **error);
