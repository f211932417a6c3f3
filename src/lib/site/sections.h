/* These functions read a site file's sections, and check them against each other. They are
 * private to this folder. */
#pragma once

#include "lib/site/yaml_fields.h"

void sections_read_nodes(Site *site, const Value *value, Findings *findings);
void sections_read_head(Site *site, const Value *value, Findings *findings);

/* These need GROUP's cores and sockets. sections_read_gpu_sockets() adds those of COUNT GPUs. */
void sections_read_gpus(NodeGroup *group, Section *parent, Findings *findings);
void sections_read_fast_cores(NodeGroup *group, const Value *value, Findings *findings);
void sections_read_gpu_sockets(NodeGroup *group, guint count, const Value *value,
                               Findings *findings);

/* The first reads an entry's weight and price. Once all nodes are read, the second gives those to
 * every entry of the same type. */
void sections_read_gpu_rates(GpuSet *set, Section *section);
void sections_spread_gpu_rates(Site *site, Findings *findings);

/* Reads TEXT as an amount with its currency, which may be followed by "per" and one of UNITS, a
 * regular expression. Returns the currency, or NULL if TEXT is no such price. */
char *sections_parse_price(const char *text, const char *units, double *amount);

void sections_read_fabric(Fabric *fabric, const Value *value, Findings *findings);

/* These need the nodes. sections_select_nodes() returns an array of each Node that VALUE names,
 * by host or by group, in the order of the site file. */
GPtrArray *sections_select_nodes(const Site *site, const Value *value, Findings *findings);
void sections_read_network(Site *site, const Value *value, Findings *findings);

/* This needs the head and the nodes. */
void sections_read_login(Site *site, const Value *value, Findings *findings);

/* Reads the keys of the 'login' SECTION that are not about machines. */
void sections_read_login_policy(LoginPolicy *login, Section *section);
void sections_read_people(Site *site, const Value *value, Findings *findings);
void sections_read_mail(MailPolicy *mail, const Value *value, Findings *findings);
void sections_read_reports(ReportPolicy *reports, const Value *value, Findings *findings);
void sections_read_guide(GuidePolicy *guide, const Value *value, Findings *findings);

/* These need the nodes and the projects. */
void sections_read_scheduling(Site *site, const Value *value, Findings *findings);
void sections_read_storage(Site *site, const Value *value, Findings *findings);

/* Takes the nodes that have an owner out of the other partitions, gives each owner a partition, and
 * lets preemptible jobs borrow those nodes. It needs all other partitions. */
void sections_add_owned_partitions(Site *site, Findings *findings);

/* These need the nodes and the storage. */
void sections_read_backup(Site *site, const Value *value, Findings *findings);
void sections_read_software(Site *site, const Value *value, Findings *findings);

/* This needs the partitions. */
void sections_read_portal(Site *site, const Value *value, Findings *findings);

/* Finds what would drain a node or leave a job waiting for ever. */
void sections_check_limits(const Site *site, Findings *findings);
