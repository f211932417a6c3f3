/* This module keeps a machine's last day of samples in STATE_SAMPLES, and delivers them to the
 * head. A sample stays after its delivery, so that a head that was restored can have it again. It
 * is private to this folder.
 *
 * STATE is the sampler's, in which the spool has the keys id, serial and delivered. */
#pragma once

#include "lib/base/json_objects.h"
#include "lib/state/instance.h"

#define SPOOL_SAMPLES 2880

/* A Moment is a time on both of a machine's clocks. */
typedef struct {
    const char *boot; /* the kernel's id of this boot */
    double uptime;
    gint64 at;
} Moment;

/* Returns the present. */
Moment spool_now(void);

/* Keeps SAMPLE, which was taken at the moment WHEN, in place of the oldest. */
gboolean spool_add(const Instance *instance, json_t *state, json_t *sample, const Moment *when,
                   GError **error);

/* Returns how many samples the head does not have. */
gint64 spool_count_waiting(const json_t *state);

/* Sends the samples that the head does not have, or as many as it takes in a few seconds. */
gboolean spool_deliver(const Instance *instance, json_t *state, GError **error);
