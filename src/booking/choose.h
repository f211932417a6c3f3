/* Choosing the nodes that hold a number of GPUs.
 *
 * Slurm 22.05 cannot reserve a GPU, and reserving cores would leave the GPUs beside them to anyone
 * with a free core. So a booking is made of whole nodes, on every release. */
#pragma once

#include "booking/calendar.h"
#include "site/site.h"

typedef struct {
    guint gpus;
    const char *type;    /* NULL for any */
    const char *nodes;   /* a host list to choose from; NULL for all */
    const char *project; /* NULL if the booking is for users */
    Period period;
} Wish;

/* A set of ReservationNode that work and are not booked, of which none could be spared. It avoids
 * nodes whose jobs run into the period. */
GHashTable *choose_nodes(const Calendar *calendar, const Site *site, const Wish *wish,
                         GError **error);

/* The partition in which PROJECT's jobs reach NODE: best one that takes jobs which name none, then
 * one that is open to all. NULL if there is none. PROJECT is NULL for any project. */
const Partition *choose_partition(const Site *site, const ReservationNode *node,
                                  const char *project);
