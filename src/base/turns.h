/* Lets only so many threads do a thing at once. The others wait. */
#pragma once

#include <glib.h>

/* A static one needs only "free" set, to the number of threads. */
typedef struct {
    guint free;
    GMutex lock;
    GCond freed;
} Turns;

/* Holds a turn until it is freed, as by g_autoptr. */
typedef Turns Turn;

Turn *turns_take(Turns *turns);
void turns_give_back(Turn *turn);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Turn, turns_give_back)
