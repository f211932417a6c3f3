/* This module chooses the booking in which an app starts. */
#pragma once

#include "lib/base/json_objects.h"
#include "lib/state/instance.h"

/* An app goes into a booking by itself only if that has this many seconds left. */
#define APP_BOOKING_LEAST_SECONDS 600

typedef struct {
    const char *name;      /* of the booking that is wanted, whether it fits or not; or "" */
    const char *partition; /* "" for those that a job's time chooses */
    const char *gpu_type;  /* "" for any */
    gint64 gpus;
    gint64 until; /* the earliest end that will do */
} AppNeeds;

/* Returns active_bookings_of() for the caller and ACCOUNTS, or NULL if Slurm does not answer. */
json_t *app_booking_list(const Instance *instance, const Site *site, const GPtrArray *accounts);

/* Returns the first of BOOKINGS that has what the app NEEDS, or NULL. An
 * app without GPUs fits none, since it would take the cores that go with the booked ones. */
const json_t *app_booking_find(const json_t *bookings, const AppNeeds *needs);
