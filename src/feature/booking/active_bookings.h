/* This module says which bookings a user can start a job in now. */
#pragma once

#include "lib/base/json_objects.h"
#include "lib/site/site.h"

/* Returns an array with an object for each of RESERVATIONS that is a booking and has begun:
 *
 *   name, end
 *   users, accounts  its holders
 *   gpus             the most that it has on one node
 *   gpu_types        the types of GPU and slice that it has
 *   partitions       those with one of its nodes; "" stands for those that a job's time chooses */
json_t *active_bookings_list(const Site *site, const GPtrArray *reservations, gint64 now);

/* Returns those of BOOKINGS that USER holds, in person or through one of PROJECTS, which are words.
 * They have no "users", and their "accounts" are those of PROJECTS under which USER may use them.
 */
json_t *active_bookings_of(const json_t *bookings, const char *user, const GPtrArray *projects);
