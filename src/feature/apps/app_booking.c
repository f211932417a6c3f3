#include "feature/apps/app_booking.h"

#include "feature/booking/active_bookings.h"
#include "lib/base/clock.h"
#include "lib/slurm/reservations.h"

#define TIMEOUT 5

json_t *app_booking_list(const Instance *instance, const Site *site, const GPtrArray *accounts)
{
    g_auto(GStrv) env = instance_plain_environment(instance);
    g_autoptr(GPtrArray) reservations = reservations_list_within(env, TIMEOUT, NULL);
    if (!reservations)
        return NULL;
    g_autoptr(json_t) all = active_bookings_list(site, reservations, clock_now());
    return active_bookings_of(all, g_get_user_name(), accounts);
}

static gboolean fits(const json_t *booking, const AppNeeds *needs)
{
    if (*needs->name)
        return g_str_equal(object_text(booking, "name"), needs->name);
    return needs->gpus && needs->gpus <= object_number(booking, "gpus") &&
           needs->until <= object_number(booking, "end") &&
           object_lists(booking, "partitions", needs->partition) &&
           (!*needs->gpu_type || object_lists(booking, "gpu_types", needs->gpu_type));
}

const json_t *app_booking_find(const json_t *bookings, const AppNeeds *needs)
{
    for (size_t i = 0; i < json_array_size(bookings); i++)
        if (fits(json_array_get(bookings, i), needs))
            return json_array_get(bookings, i);
    return NULL;
}
