/* What render_files() is made of. Private to this folder. */
#pragma once

#include "render/render.h"

/* Takes TEXT. */
RenderedFile *parts_add(GPtrArray *files, const char *path, int mode, char *text);

/* Adds " KEY=VALUE" to a line of a Slurm configuration file. Slurm has no escapes, so a value that
 * could end its word or line is a fault in the loader, and aborts. */
void parts_setting(GString *line, const char *key, const char *format, ...) G_GNUC_PRINTF(3, 4);

void parts_slurm(GPtrArray *files, const Site *site, const Target *target);
void parts_policy(GPtrArray *files, const Site *site, const Target *target);
void parts_modules(GPtrArray *files, const Site *site, const Target *target);
void parts_services(GPtrArray *files, const Target *target);
void parts_portal(GPtrArray *files, const Site *site, const Target *target);
void parts_proxy(GPtrArray *files, const Target *target);

/* Appends the lines of slurm.conf and gres.conf that describe the nodes. */
void parts_nodes(GString *slurm_conf, GString *gres_conf, const Site *site, const Target *target);
void parts_partitions(GString *slurm_conf, const Site *site);

/* The name of the QOS that holds PARTITION's limits, or NULL. */
char *parts_partition_qos(const Site *site, const Partition *partition);

gboolean parts_shares_gpus(const Site *site);

/* The megabytes that jobs may reserve on a node of GROUP. MEMBER is NULL until it has joined. */
guint parts_local_disk(const NodeGroup *group, const Member *member, const Target *target);

/* From each Node that has joined to its Member. */
GHashTable *parts_members(const Site *site, const Target *target);

/* What --constraint can ask of NODE, as words. */
GPtrArray *parts_features(const Node *node, const Member *member, const Target *target);
