#include "base/turns.h"

Turn *turns_take(Turns *turns)
{
    g_mutex_lock(&turns->lock);
    while (!turns->free)
        g_cond_wait(&turns->freed, &turns->lock);
    turns->free--;
    g_mutex_unlock(&turns->lock);
    return turns;
}

void turns_give_back(Turn *turn)
{
    g_mutex_lock(&turn->lock);
    turn->free++;
    g_cond_signal(&turn->freed);
    g_mutex_unlock(&turn->lock);
}
