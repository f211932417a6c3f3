/* This module reads the latest samples, the events and the jobs' GPUs. feature/history/history.h
 * describes the results, which the caller owns. It is private to this folder. */
#pragma once

#include "lib/history/history_file.h"

#define RECORDS_TEXT_MAX 400

/* Returns the index under OBJECT's key "gpu", or -1. */
int records_gpu_of(const json_t *object);

/* Adds an event of the GPU that ABOUT names, or else of NODE itself. */
void records_add_event(History *history, gint64 at, const char *node, const json_t *about,
                       const char *kind, const char *text);

json_t *records_latest(History *history);

/* NODE is "" for all. */
json_t *records_events(History *history, const char *node, gint64 from, gint64 until);
json_t *records_jobs(History *history, const char *node, gint64 from, gint64 until);

json_t *records_gpus_of_job(History *history, gint64 job);
