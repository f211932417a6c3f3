#include "feature/overview/user_partitions.h"

#include "feature/overview/forecast.h"
#include "lib/base/words.h"

static gboolean is_open(const json_t *answer)
{
    return json_is_null(json_object_get(answer, "obstacle"));
}

/* Returns NULL if the partition is only for longer jobs than the user may have. */
static json_t *describe(const UserRequest *request)
{
    g_autoptr(UserRoom) room = user_room_new(request);
    gint64 least = user_room_least_seconds(request->site, request->partition);
    gint64 seconds = user_room_seconds(room, 1);
    /* A user's limit on time may be less than a short job's. */
    if (least <= FORECAST_SHORT_JOB && seconds)
        least = MIN(least, seconds);
    g_autofree char *obstacle = NULL;
    if (!user_room_count(room, 1, least, &obstacle) && !obstacle)
        return NULL;
    return json_pack("{ss ss sI ss?}", "name", request->partition->name, "project",
                     request->project, "max_seconds", seconds, "obstacle", obstacle);
}

/* Replaces *BEST with a better answer for any type of GPU or slice in REQUEST's partition. */
static void try_types(UserRequest request, json_t **best)
{
    const GPtrArray *nodes = site_partition_nodes(request.site, request.partition);
    g_autoptr(GPtrArray) types = site_gpu_types(nodes);
    guint whole = types->len;
    g_autoptr(GPtrArray) slices = site_slice_types(nodes);
    words_extend(types, words_of(slices));
    for (guint i = 0; i < MAX(types->len, 1) && !is_open(*best); i++) {
        request.type = words_of(types)[i];
        request.is_slice = request.type && i >= whole;
        request.defaults = site_job_defaults_of(request.site, request.partition, request.type);
        g_autoptr(json_t) answer = describe(&request);
        if (*best && !is_open(answer))
            continue;
        json_decref(*best);
        *best = g_steal_pointer(&answer);
    }
}

json_t *user_partitions_list(UserRequest asker, const json_t *accounts)
{
    json_t *list = json_array();
    for (guint i = 0; i < asker.site->partitions->len; i++) {
        asker.partition = asker.site->partitions->pdata[i];
        json_t *best = NULL;
        for (size_t j = 0; j < json_array_size(accounts); j++) {
            asker.project = object_text(json_array_get(accounts, j), "account");
            asker.minutes = json_object_get(json_array_get(accounts, j), "minutes");
            const GPtrArray *admitted = asker.partition->accounts;
            if (!admitted->len || words_contain(admitted, asker.project))
                try_types(asker, &best);
        }
        if (best)
            json_array_append_new(list, best);
    }
    return list;
}
