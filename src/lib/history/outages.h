/* This module records when nodes and GPUs were out of service. It is private to this folder. */
#pragma once

#include "lib/history/history_file.h"

/* Records that OUT was all that was out of service from FROM to UNTIL, with an event for each
 * change. OUT is [{node, gpu, kind, reason, counted, gpus: {TYPE: COUNT}}]. "kind" is that of the
 * event, and "counted" is as in the table. */
void outages_follow(History *history, const json_t *out, gint64 from, gint64 until);

/* Records a past OUTAGE, which is {node, gpu, reason, gpus}. */
void outages_add_ended(History *history, const json_t *outage, gint64 from, gint64 until);

/* Returns what history_outages() does. NODE is "" for all. */
json_t *outages_list(History *history, const char *node, gint64 from, gint64 until);
