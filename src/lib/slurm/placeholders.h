/* This module has Slurm's commands for keeping jobs off single GPUs. A placeholder is an allocation
 * of root's with one core and one GPU or slice. It runs no process and has no time limit. ENV is
 * the environment that reaches the controller. */
#pragma once

#include "lib/base/json_objects.h"
#include "lib/slurm/hidden_jobs.h"

/* A NodeJob is a job, with what it has of one node's GPUs. */
typedef struct {
    char *number;
    char *id; /* as squeue shows it */
    gboolean is_placeholder;
    gboolean is_running; /* or suspended, but not ending */
    gboolean may_requeue;
    /* These are words such as "gpu:3", "mig:0" and "shard:3". The number is the resource's place
     * among those of its name on the node. A shard has the number of its GPU. Slurm gives none once
     * the job is ending. */
    GPtrArray *units;
} NodeJob;

/* Returns an array that owns its elements, which are of type NodeJob. */
GPtrArray *placeholders_new_jobs(void);

/* Returns the units in DETAIL, as words. That is Slurm's list of the resources that a job has on a
 * node or that a node has in use, such as "gpu:h100:2(IDX:0,3),shard:1(0/4,1/4)". It may be NULL.
 */
GPtrArray *placeholders_read_units(const char *detail);

/* Runs ARGV, which is squeue with --json, and returns its array of jobs. Only the JSON has a job's
 * GPUs in a form that its owner cannot forge with the job's name. */
json_t *placeholders_ask_records(char **env, const char *const *argv, GError **error);

/* Adds a running job that has the units in DETAIL. */
NodeJob *placeholders_add_job(GPtrArray *jobs, const char *number, const char *detail);

/* Returns an array of NodeJob, with the jobs that have not left NODE, placeholders included. */
GPtrArray *placeholders_list_jobs(char **env, const char *node, GError **error);

/* Returns an array of NodeJob, with the jobs that failed on NODE in the last minutes. */
GPtrArray *placeholders_list_failed_jobs(char **env, const char *node, GError **error);

/* Returns the number of NODE's cores that no job has, or 0 if the controller does not say. */
guint placeholders_count_free_cores(char **env, const char *node);

/* Reserves NODE for placeholders, for a few minutes at most. Running jobs go on. */
gboolean placeholders_reserve(char **env, const char *node, GError **error);

/* Starts a placeholder with GRES, such as "gpu:h100:1", in NODE's reservation. */
gboolean placeholders_start(char **env, const char *node, const char *gres, GError **error);

/* Takes the placeholder NUMBER out of its reservation, so that it outlasts that. */
gboolean placeholders_keep(char **env, const char *number, GError **error);

/* Ends NODE's reservation, if it has one, and cancels the placeholders that are still in it. */
void placeholders_end_reservation(char **env, const char *node);

/* Puts JOB, which runs or has failed, back in the queue. If it does not allow that, it is ended. */
void placeholders_evict(char **env, const NodeJob *job);
