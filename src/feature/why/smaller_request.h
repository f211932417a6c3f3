/* This module suggests a smaller request with which a pending job could start now. Backfill starts
 * any job that fits in the free resources, and that ends before they are needed. */
#pragma once

#include "feature/why/explanation.h"

/* NODES comes from job_fit_room(). A job that starts now must end by WINDOW, which may be
 * G_MAXINT64. IS_BOOKED says that part of the partition is booked now. */
void smaller_request_suggest(const WhyContext *context, const json_t *job, const json_t *nodes,
                             gint64 window, gboolean is_booked, json_t *findings);
