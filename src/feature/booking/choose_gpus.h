/* This module chooses the GPUs of a booking.
 *
 * A booking gets just the GPUs that were asked for, with their share of the cores. A node whose
 * GPUs are shared can only be booked whole, since Slurm does not keep shards off a reserved GPU. A
 * node on which the holders' jobs take whole nodes can also only be booked whole, and so can one
 * with several types of GPU: Slurm keeps either the jobs that name a type off a reserved GPU or
 * those that name none, and there the job filter cannot make the one into the other. Nor can it
 * where a type has a cap, which holds only for jobs that name the type. */
#pragma once

#include "feature/booking/calendar.h"
#include "lib/site/site.h"
#include "lib/users/user_directory.h"

typedef struct {
    guint gpus;
    const char *type;    /* NULL for any */
    const char *nodes;   /* a host list to choose from; NULL for all */
    const char *project; /* NULL if the booking is for users */
    Period period;
    guint days;                    /* after which the period recurs; 0 if it does not */
    const GPtrArray *capped_types; /* words; may be NULL */
    const GPtrArray *people;       /* Person: the holders of a booking for users; may be NULL */
} BookingRequest;

/* Sets the nodes of RESERVATION, and makes it partial unless it needs all of their GPUs. The chosen
 * nodes are in service and not booked, and none of them could be left out. GPUs whose jobs run into
 * the period are avoided. */
gboolean choose_gpus(const Calendar *calendar, const Site *site, const BookingRequest *request,
                     Reservation *reservation, GError **error);

/* Returns the partition in which the jobs of all of REQUEST's holders reach NODE, or NULL if there
 * is none. It prefers the default partition, and then one that is open to all. */
const Partition *choose_partition(const Site *site, const ReservationNode *node,
                                  const BookingRequest *request);
