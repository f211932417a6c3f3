/* The apps that a cluster has: tarn's own, and the files in the software trees' "apps". */
#pragma once

#include "base/object.h"
#include "cluster/instance.h"

/* As app_parse() gives it, with its "name". */
json_t *shelf_find(const Site *site, const Target *target, const char *name, GError **error);

/* An array of {title, partitions, apps}. An app lacks "run", and has what an administrator must do
 * first as "missing". */
json_t *shelf_menus(const Site *site, const Target *target);

/* The name is the file's, without its ending. The first gives it. */
char *shelf_add(const Site *site, const Target *target, const char *path, GError **error);
gboolean shelf_remove(const Site *site, const Target *target, const char *name, GError **error);
