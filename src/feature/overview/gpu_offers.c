#include "feature/overview/gpu_offers.h"

#include "feature/booking/active_bookings.h"
#include "feature/gpus/closed_gpus.h"
#include "feature/overview/forecast.h"
#include "feature/overview/gpu_rows.h"
#include "feature/overview/user_room.h"
#include "lib/base/duration.h"
#include "lib/base/size.h"
#include "lib/slurm/reservations.h"

#include <string.h>

#define MINUTE ((gint64)DURATION_MINUTE)
#define HOUR ((gint64)DURATION_HOUR)
/* The user needs some time to type the command, so an offer ends this long before a booking or a
 * waiting job's plan. */
#define MARGIN (2 * MINUTE)

typedef struct {
    const GpuFacts *facts;
    const Forecast *forecast;
    json_t *by_node;
    json_t *offers;
    char *obstacle;
    const char *type;
} Search;

typedef struct {
    gint64 count, seconds;
} Size;

static gint64 count_unused_on(const json_t *gpu, const UserRequest *request)
{
    if (request->is_slice)
        return gpu_rows_count_slices(gpu, request->type, "free");
    if (json_object_get(gpu, "slices") ||
        g_strcmp0(json_string_value(json_object_get(gpu, "type")), request->type) != 0)
        return 0;
    gboolean is_free = gpu_rows_state_is(gpu, "free");
    if (!request->defaults.is_share)
        return is_free;
    const json_t *shares = json_object_get(gpu, "shares");
    return is_free || gpu_rows_state_is(gpu, "shared")
               ? object_number(shares, "total") - object_number(shares, "used")
               : 0;
}

/* Returns how many of REQUEST's GPUs the node has room for during the next SECONDS. */
static gint64 count_room(const Search *search, const Timeline *timeline, const UserRequest *request,
                         gint64 seconds)
{
    const JobDefaults *defaults = &request->defaults;
    /* The GPUs' rows have the free shares exactly. A timeline counts fewer where some of a node's
     * GPUs are not shareable, but only it knows of bookings. */
    gboolean counts_shares = defaults->is_share && timeline->bookings->len;
    const TimelineRequest each = {request->partition,
                                  {!request->is_slice && !defaults->is_share, counts_shares,
                                   defaults->cores, (gint64)(defaults->memory / SIZE_MIB)},
                                  site_shares_cores(search->facts->site, request->partition),
                                  FALSE,
                                  seconds + MARGIN,
                                  FORECAST_UNKNOWN};
    gint64 now = search->facts->now;
    if (timeline_skip_blocks(timeline, &each, now) != now)
        return 0;
    return timeline_count_room(timeline, &each, now);
}

/* Returns the longest time limit, of at least LEAST seconds, with which COUNT GPUs would start. */
static gint64 find_longest(const Search *search, const Timeline *timeline, const UserRoom *room,
                           gint64 count, gint64 least)
{
    gint64 most = user_room_seconds(room, count) / MINUTE;
    if (count_room(search, timeline, room->request, most * MINUTE) >= count)
        return most * MINUTE;
    gint64 fits = least / MINUTE;
    while (fits + 1 < most) {
        gint64 middle = (fits + most) / 2;
        if (count_room(search, timeline, room->request, middle * MINUTE) >= count)
            fits = middle;
        else
            most = middle;
    }
    gint64 step = fits * MINUTE >= 3 * HOUR ? HOUR : 5 * MINUTE;
    return MAX(fits * MINUTE / step * step, least);
}

static char *write_options(const UserRequest *request, Size size)
{
    const Partition *partition = request->partition;
    GString *text = g_string_new(NULL);
    if (!request->is_default_project)
        g_string_append_printf(text, "--account=%s ", request->project);
    gboolean is_implied =
        partition->is_default || partition->kind == PARTITION_BY_TIME ||
        (partition->owner && g_str_has_prefix(partition->name, SITE_OWNED_PREFIX));
    if (partition->kind == PARTITION_PREEMPTIBLE)
        g_string_append(text, "--qos=" SITE_PREEMPTIBLE " ");
    else if (!is_implied)
        g_string_append_printf(text, "--partition=%s ", partition->name);
    g_autofree char *time = duration_format_slurm(size.seconds);
    gboolean names_type = request->type && !request->defaults.is_share;
    g_string_append_printf(text, "--gpus=%s%s%u --time=%s", names_type ? request->type : "",
                           names_type ? ":" : "", (guint)size.count,
                           time + (g_str_has_prefix(time, "0-") ? 2 : 0));
    return g_string_free(text, FALSE);
}

/* Returns TRUE if the offer A makes B needless. A share is less than a whole GPU, and a job that
 * can be preempted is less than one that cannot. */
static gboolean covers(const json_t *a, const json_t *b)
{
    gboolean is_lesser = object_flag(b, "preemptible") && !object_flag(a, "preemptible");
    if (!json_equal(json_object_get(a, "type"), json_object_get(b, "type")) ||
        (object_flag(a, "preemptible") && !object_flag(b, "preemptible")) ||
        (g_str_equal(object_text(a, "kind"), "share") &&
         !g_str_equal(object_text(b, "kind"), "share")))
        return FALSE;
    return object_number(a, "count") >= object_number(b, "count") &&
           (is_lesser || object_number(a, "seconds") >= object_number(b, "seconds"));
}

static void add_offer(const Search *search, const UserRequest *request, Size size)
{
    const char *kind = request->defaults.is_share ? "share" : "gpu";
    g_autofree char *options = write_options(request, size);
    g_autoptr(json_t) offer = json_pack(
        "{ss? ss sI sI sb ss}", "type", request->type, "kind", request->is_slice ? "slice" : kind,
        "count", size.count, "seconds", size.seconds, "preemptible",
        request->partition->kind == PARTITION_PREEMPTIBLE, "options", options);
    for (size_t i = 0; i < json_array_size(search->offers); i++)
        if (covers(json_array_get(search->offers, i), offer))
            return;
    for (size_t i = json_array_size(search->offers); i-- > 0;)
        if (covers(offer, json_array_get(search->offers, i)))
            json_array_remove(search->offers, i);
    json_array_append(search->offers, offer);
}

static void mark_available(const json_t *gpus, const UserRequest *request)
{
    for (size_t i = 0; i < json_array_size(gpus); i++)
        if (count_unused_on(json_array_get(gpus, i), request) > 0 &&
            !*object_text(json_array_get(gpus, i), "reason"))
            json_object_set_new(json_array_get(gpus, i), "available", json_true());
}

/* Returns how many of REQUEST's GPUs a job of SECONDS could have on the node, whoever asks. */
static gint64 count_on_node(const Search *search, const Timeline *timeline,
                            const UserRequest *request, gint64 seconds)
{
    const json_t *gpus = json_object_get(search->by_node, object_text(timeline->node, "name"));
    gint64 unused = 0;
    for (size_t i = 0; i < json_array_size(gpus); i++)
        unused += count_unused_on(json_array_get(gpus, i), request);
    if (!unused || object_lists(timeline->node, "closed", request->partition->name))
        return 0;
    gint64 count = MIN(unused, count_room(search, timeline, request, seconds));
    if (request->is_slice || request->defaults.is_share)
        return MIN(count, 1);
    gint64 pool = forecast_pool_left(search->forecast, request->partition);
    if (request->partition->whole_nodes)
        return count && unused <= pool ? unused : 0;
    return MIN(count, pool);
}

static void keep_best(Size size, Size *largest, Size *longest)
{
    if (size.count > largest->count ||
        (size.count == largest->count && size.seconds > largest->seconds))
        *largest = size;
    if (size.seconds > longest->seconds ||
        (size.seconds == longest->seconds && size.count > longest->count))
        *longest = size;
}

static void search_type(Search *search, const UserRequest *request)
{
    const Site *site = search->facts->site;
    const GPtrArray *nodes = site_partition_nodes(site, request->partition);
    gint64 least = user_room_least_seconds(site, request->partition);
    g_autoptr(UserRoom) room = NULL;
    Size largest = {0};
    Size longest = {0};
    for (guint i = 0; i < nodes->len; i++) {
        const char *name = ((const Node *)nodes->pdata[i])->name;
        const Timeline *timeline = forecast_timeline(search->forecast, name);
        gint64 free = timeline ? count_on_node(search, timeline, request, least) : 0;
        if (!free)
            continue;
        if (!room)
            room = user_room_new(request);
        gint64 count =
            user_room_count(room, free, least, search->obstacle ? NULL : &search->obstacle);
        if (!count || (request->partition->whole_nodes && count < free))
            continue;
        mark_available(json_object_get(search->by_node, name), request);
        Size all = {count, find_longest(search, timeline, room, count, least)};
        keep_best(all, &largest, &longest);
        if (!request->partition->whole_nodes)
            keep_best((Size){1, find_longest(search, timeline, room, 1, least)}, &largest,
                      &longest);
    }
    if (!largest.count)
        return;
    add_offer(search, request, largest);
    add_offer(search, request, longest);
}

/* A slice's type is that of its GPU, an underscore and its profile. */
static gboolean is_wanted(const char *wanted, const UserRequest *request)
{
    if (!wanted)
        return TRUE;
    size_t length = strlen(wanted);
    const char *type = request->type;
    return type && g_ascii_strncasecmp(type, wanted, length) == 0 &&
           (!type[length] || (request->is_slice && type + length == strrchr(type, '_')));
}

static void search_partition(Search *search, UserRequest request)
{
    const Site *site = search->facts->site;
    const GPtrArray *nodes = site_partition_nodes(site, request.partition);
    g_autoptr(GPtrArray) types = site_gpu_types(nodes);
    g_autoptr(GPtrArray) slices = site_slice_types(nodes);
    /* The NULL after the types stands for the GPUs that have none. */
    for (guint i = 0; i <= types->len + slices->len; i++) {
        request.is_slice = i > types->len;
        request.type = request.is_slice ? words_of(slices)[i - types->len - 1] : words_of(types)[i];
        request.defaults = site_job_defaults_of(site, request.partition, request.type);
        if (is_wanted(search->type, &request))
            search_type(search, &request);
    }
}

static void search_projects(Search *search, const GpuAsker *asker)
{
    const Site *site = search->facts->site;
    for (size_t i = 0; i < json_array_size(asker->accounts); i++) {
        const json_t *account = json_array_get(asker->accounts, i);
        UserRequest request = {.site = site,
                               .rules = asker->rules,
                               .started = json_object_get(search->facts->queue, "started"),
                               .user = asker->name,
                               .project = object_text(account, "account"),
                               .is_default_project = i == 0,
                               .minutes = json_object_get(account, "minutes")};
        for (guint j = 0; j < site->partitions->len; j++) {
            request.partition = site->partitions->pdata[j];
            const GPtrArray *admitted = request.partition->accounts;
            if (!admitted->len || words_contain(admitted, request.project))
                search_partition(search, request);
        }
    }
    if (!json_array_size(asker->accounts))
        search->obstacle = g_strdup("you are in no project that may run jobs");
}

static json_t *list_bookings(const GpuFacts *facts, const GpuAsker *asker)
{
    g_autoptr(GPtrArray) projects = words_new();
    for (size_t i = 0; i < json_array_size(asker->accounts); i++)
        words_add(projects, "%s", object_text(json_array_get(asker->accounts, i), "account"));
    g_autoptr(json_t) all = active_bookings_list(facts->site, facts->reservations, facts->now);
    return active_bookings_of(all, asker->name, projects);
}

static json_t *list_booked_jobs(const GpuFacts *facts)
{
    const json_t *started = json_object_get(facts->queue, "started");
    json_t *booked = json_object();
    for (guint i = 0; i < facts->reservations->len; i++) {
        const Reservation *each = facts->reservations->pdata[i];
        for (size_t j = 0; reservation_is_partial(each) && j < json_array_size(started); j++) {
            const json_t *job = json_array_get(started, j);
            if (g_str_equal(object_text(job, "reservation"), each->name))
                json_object_set_new(booked, object_text(job, "id"), json_true());
        }
    }
    return booked;
}

/* Adds the planned jobs to JOBS, and returns their hosts as the forecast takes them. */
static json_t *add_plans(const GpuFacts *facts, json_t *jobs)
{
    const json_t *planned = json_object_get(facts->queue, "planned");
    json_t *plans = json_object();
    for (size_t i = 0; i < json_array_size(planned); i++) {
        json_t *job = json_array_get(planned, i);
        g_autofree char *number = g_strdup_printf("%u", (guint)object_number(job, "number"));
        json_object_set(plans, number, json_object_get(job, "hosts"));
        json_array_append(jobs, job);
    }
    return plans;
}

json_t *gpu_offers_find(const GpuFacts *facts, const GpuAsker *asker, json_t *by_node)
{
    for (void *at = json_object_iter(by_node); at; at = json_object_iter_next(by_node, at))
        for (size_t i = 0; i < json_array_size(json_object_iter_value(at)); i++)
            json_object_set_new(json_array_get(json_object_iter_value(at), i), "available",
                                json_false());
    g_autoptr(json_t) out = closed_gpus_list(facts->machine);
    for (size_t i = 0; i < json_array_size(facts->nodes); i++)
        closed_gpus_subtract(json_array_get(facts->nodes, i), out);
    g_autoptr(json_t) jobs = json_copy(json_object_get(facts->queue, "started"));
    g_autoptr(json_t) plans = add_plans(facts, jobs);
    g_autoptr(json_t) booked = list_booked_jobs(facts);
    g_autoptr(GPtrArray) closed = words_new();
    const ForecastInput input = {facts->site,
                                 facts->nodes,
                                 jobs,
                                 plans,
                                 facts->reservations,
                                 closed,
                                 facts->now,
                                 booked,
                                 facts->machine->platform->has_other_users};
    g_autoptr(Forecast) forecast = forecast_new(&input);
    Search search = {facts, forecast, by_node, json_array(), NULL, asker->type};
    search_projects(&search, asker);
    g_autofree char *obstacle = search.obstacle;
    return json_pack("{so ss? so ss?}", "offers", search.offers, "obstacle", obstacle, "bookings",
                     list_bookings(facts, asker), "type", asker->type);
}
