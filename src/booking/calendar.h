/* What is booked on a cluster, read from Slurm's reservations, which are the only record. */
#pragma once

#include "booking/when.h"
#include "slurm/reservations.h"

#include <jansson.h>

#define CALENDAR_REASON_MAX 120

typedef struct {
    GPtrArray *reservations; /* of Reservation */
    GPtrArray *nodes;        /* of ReservationNode */
    GPtrArray *jobs;         /* of ReservationJob: those that run */
    GHashTable *node_by_name;
} Calendar;

Calendar *calendar_load(char **env, GError **error);
void calendar_free(Calendar *calendar);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Calendar, calendar_free)

/* Adds to the set NODES the ReservationNode of each name in a host list from Slurm. */
void calendar_add_nodes(const Calendar *calendar, const char *list, GHashTable *nodes);

/* The set of nodes in a host list that somebody typed; of all nodes if LIST is NULL or "all". */
GHashTable *calendar_select_nodes(const Calendar *calendar, const char *list, GError **error);
char *calendar_hostlist(const Calendar *calendar, GHashTable *nodes);

/* A name that starts with STEM and the day of START, and that no booking has. */
char *calendar_free_name(const Calendar *calendar, const char *stem, gint64 start);

/* Slurm 22.05 has no place for a reason, so it follows the booking's name in the reservation's, as
 * in "maintenance-20270105:New+disks". share/slurm/windows.lua reads that too. */
char *calendar_join_name(const char *name, const char *reason);
char *calendar_name_of(const Reservation *reservation);
char *calendar_reason_of(const Reservation *reservation);

/* By the booking's name or the reservation's, in any letter case. */
const Reservation *calendar_find(const Calendar *calendar, const char *name);

/* RESERVATION, which need not exist yet, with the running jobs and other bookings in its way. */
json_t *calendar_describe(const Calendar *calendar, const Reservation *reservation);
