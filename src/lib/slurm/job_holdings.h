/* This module lists what each job holds or waits for, as limits count it, and moves waiting jobs
 * from one set of limits to another. ENV is the environment that reaches Slurm. */
#pragma once

#include "lib/base/json_objects.h"

/* Returns an array with an object for each job that waits or runs, in the order of their priority:
 *
 *   number, user, account, partition, qos, reason, waits, and the keys of queue_add_resources()
 *   excluded, required  the host lists that its owner gave
 *   kept_off  whether the job filter has excluded the nodes of a capped type
 *   tasks     those of an array that wait together
 *   minutes   its time limit
 *   types     how many it has of each type of GPU or slice or, while it waits, names
 *   parts     its GPUs and slices, in SITE_GPU_PARTS
 *   licenses  an object with the count of each
 *   home      the partition of its project's own nodes, if it may move to "overflow" */
json_t *job_holdings_list(char **env, GError **error);

/* Adds "types", "parts" and the keys of queue_add_resources() to JOB, from such a LIST. */
void job_holdings_add_resources(json_t *job, const char *list);

/* Gives the waiting jobs with NUMBERS, which are words, the SETTINGS that `scontrol update` takes.
 * It leaves those alone that have started. */
void job_holdings_update(char **env, const GPtrArray *numbers, const char *const *settings);

/* Returns the setting that gives JOB its own licenses, and those of tarn's that the flags name. */
char *job_holdings_licenses(const json_t *job, gboolean counts_project, gboolean counts_member);

/* Adds JOB's own lists of nodes to SETTINGS, if it asks for GPUs of no type. Given those and a QOS,
 * the job filter decides anew which nodes the job is kept off. */
void job_holdings_add_node_lists(GPtrArray *settings, const json_t *job);
