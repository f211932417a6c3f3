/* Renaming a project in the store. Its gid stays, and its old name is kept in former_names.
 * Private to this folder. */
#pragma once

#include "gate/gate.h"

/* The row of the project that is called NAME now or was before a rename, or NULL. */
const json_t *project_rename_find(Gate *gate, const char *name);

/* Gives PROJECT the valid name NAME, and mails its members. Fails, and writes nothing, if another
 * project has or had that name, or if a directory with that name is in the way. */
gboolean project_rename(Gate *gate, const json_t *project, const char *name, GError **error);
