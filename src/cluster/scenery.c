#include "cluster/scenery.h"

#include "cluster/gatecall.h"

static json_t *ask_gate(gpointer instance, const char *verb)
{
    return gatecall(instance, verb, NULL, NULL);
}

Scene scenery_of(const Instance *instance, const Site *site)
{
    return (Scene){.site = site,
                   .target = instance->target,
                   .is_live = TRUE,
                   .env = instance_plain_environment(instance),
                   .ask_gate = instance->target->owner ? NULL : ask_gate,
                   .data = (gpointer)instance};
}
