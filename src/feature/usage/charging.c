#include "feature/usage/charging.h"

#include "feature/database/database.h"
#include "feature/storage/storage_context.h"
#include "lib/base/clock.h"
#include "lib/base/duration.h"
#include "lib/base/error.h"
#include "lib/rpc/client.h"
#include "lib/site/gpu_rates.h"
#include "lib/slurm/job_usage.h"
#include "lib/store/usage_summary.h"

#define DAY ((gint64)DURATION_DAY)
#define RUNS_PER_CALL 5000
#define JOBS_PER_QUERY 10000
#define LOCK_TIMEOUT 3600

/* A record can reach Slurm's database late, so each reading overlaps the last by this much. The
 * first reading of a day goes back further. A history that is short is always read whole. */
#define OVERLAP (10 * (gint64)DURATION_MINUTE)
#define DAILY_OVERLAP (7 * DAY)
#define SHORT_HISTORY 1000

/* Has accountd answer VERB, or calls ANSWER on a personal cluster's own store. Takes ownership of
 * ARGS. */
static json_t *ask_store(const Instance *instance, const char *verb, ChargesRequest *answer,
                         json_t *args, GError **error)
{
    if (instance->machine->platform->has_root_daemons)
        return rpc_accountd(instance, verb, args, error);
    g_autoptr(json_t) owned = args;
    g_autofree char *path = instance_path(instance, STATE_OWN_STORE);
    g_autoptr(Store) store = store_open(path, error);
    if (!store)
        return NULL;
    store_begin(store, answer == charges_answer_record);
    g_autoptr(json_t) result = answer(store, args, NULL);
    if (!store_commit(store, error))
        return NULL;
    return g_steal_pointer(&result);
}

static gboolean record(const Instance *instance, json_t *args, GError **error)
{
    g_autoptr(json_t) reply =
        ask_store(instance, "usage record", charges_answer_record, args, error);
    return reply != NULL;
}

static json_t *sharing_of(const Site *site)
{
    json_t *sharing = json_object();
    for (guint i = 0; i < site->partitions->len; i++) {
        const Partition *partition = site->partitions->pdata[i];
        if (partition_is_shared(partition))
            json_object_set_new(sharing, partition->name,
                                json_integer((json_int_t)partition->jobs_per_gpu.value));
    }
    return sharing;
}

static json_t *hardware_of(const Site *site)
{
    json_t *gpus = json_object();
    json_int_t cores = 0;
    for (guint i = 0; i < site->groups->len; i++) {
        const NodeGroup *group = site->groups->pdata[i];
        cores += (json_int_t)group->cores * group->hosts->len;
        for (guint j = 0; j < group->gpu_sets->len; j++) {
            const GpuSet *set = group->gpu_sets->pdata[j];
            const char *type = set->type ? set->type : "";
            json_int_t more = (json_int_t)set->count * group->hosts->len;
            json_object_set_new(gpus, type, json_integer(object_number(gpus, type) + more));
        }
    }
    return json_pack("{sI so}", "cores", cores, "gpus", gpus);
}

gboolean charging_set_rates(const Instance *instance, const Site *site, GError **error)
{
    /* At the first start there is no saved site, and the first reading records the rates. */
    g_autoptr(Site) saved = instance_load_site(instance, NULL);
    if (!saved)
        return TRUE;
    g_autoptr(json_t) before = sharing_of(saved);
    g_autoptr(json_t) after = sharing_of(site);
    g_autoptr(json_t) old_rates = gpu_rates_to_json(saved);
    g_autoptr(json_t) new_rates = gpu_rates_to_json(site);
    g_autoptr(json_t) old_hardware = hardware_of(saved);
    g_autoptr(json_t) new_hardware = hardware_of(site);
    if (json_equal(old_hardware, new_hardware) && !json_object_size(before) &&
        !json_object_size(after) && !json_object_size(old_rates) && !json_object_size(new_rates))
        return TRUE;
    return record(instance,
                  json_pack("{sO sO sO sO sO sO}", "first_sharing", before, "sharing", after,
                            "first_rates", old_rates, "rates", new_rates, "former_hardware",
                            old_hardware, "hardware", new_hardware),
                  error);
}

typedef struct {
    const Instance *instance;
    json_t *sharing;
    json_t *rates;
    json_t *hardware;
    json_t *runs; /* those that are yet to be sent */
} Reading;

/* UNTIL is 0 for all but the last batch of a span. */
static gboolean send_runs(const Reading *reading, gint64 until, GError **error)
{
    gboolean is_sent =
        record(reading->instance,
               json_pack("{sO sO sO sO sI}", "first_sharing", reading->sharing, "first_rates",
                         reading->rates, "hardware", reading->hardware, "runs", reading->runs,
                         "until", (json_int_t)until),
               error);
    json_array_clear(reading->runs);
    return is_sent;
}

static gboolean take_run(json_t *run, gpointer data, GError **error)
{
    const Reading *reading = data;
    json_array_append(reading->runs, run);
    if (json_array_size(reading->runs) < RUNS_PER_CALL)
        return TRUE;
    return send_runs(reading, 0, error);
}

static gint64 choose_start(const json_t *status, gint64 now)
{
    gint64 until = object_number(status, "until");
    if (!until || object_number(status, "rows") < SHORT_HISTORY)
        return 0;
    return MIN(until, now) - (until / DAY == now / DAY ? OVERLAP : DAILY_OVERLAP);
}

/* slurmdbd holds a whole answer in memory, and keeps that memory. So a long history is read in
 * spans, in each of which a limited number of jobs ended. A reading that is cut short goes on from
 * there. */
static gboolean read_spans(Reading *reading, const Site *site, Period all, GError **error)
{
    g_auto(GStrv) env = instance_plain_environment(reading->instance);
    if (!job_usage_probe(env, error))
        return FALSE;
    Period span = {.end = all.start};
    do {
        span.start = span.end;
        span.end = 0;
        if (all.end - span.start > 2 * OVERLAP)
            span.end = database_nth_job_end(reading->instance, site, span.start, JOBS_PER_QUERY);
        if (span.end <= span.start || span.end > all.end)
            span.end = all.end;
        if (!job_usage_read(env, site, span, take_run, reading, error))
            return FALSE;
        if (!send_runs(reading, span.end, error))
            return FALSE;
    } while (span.end < all.end);
    return TRUE;
}

static gboolean update(const Instance *instance, GError **error)
{
    g_autoptr(Site) site = instance_load_site(instance, error);
    if (!site)
        return FALSE;
    g_autoptr(json_t) status = ask_store(instance, "usage status", charges_answer_status,
                                         json_pack("{si}", "most", SHORT_HISTORY), error);
    if (!status)
        return FALSE;
    gint64 now = clock_now();
    g_autoptr(json_t) sharing = sharing_of(site);
    g_autoptr(json_t) runs = json_array();
    g_autoptr(json_t) rates = gpu_rates_to_json(site);
    g_autoptr(json_t) hardware = hardware_of(site);
    Reading reading = {instance, sharing, rates, hardware, runs};
    return read_spans(&reading, site, (Period){choose_start(status, now), now}, error);
}

gboolean charging_update(const Instance *instance, GError **error)
{
    if (!instance->machine->platform->has_root_daemons)
        return update(instance, error);
    /* The monitor and users take turns, so that an older reading never replaces a newer one. */
    files_autoclose int lock =
        storage_context_lock(instance->machine, "usage", LOCK_TIMEOUT, error);
    if (lock < 0)
        return FALSE;
    return update(instance, error);
}

gboolean charging_request_update(const Instance *instance, GError **error)
{
    if (!instance->machine->platform->has_root_daemons)
        return charging_update(instance, error);
    g_autoptr(json_t) reply = rpc_storaged(instance, "usage", NULL, error);
    return reply != NULL;
}

json_t *charging_totals(const Instance *instance, gint64 from, gint64 until, json_t *starts,
                        GError **error)
{
    return ask_store(instance, "usage totals", charges_answer_totals,
                     json_pack("{sI sI sO}", "from", (json_int_t)from, "until", (json_int_t)until,
                               "starts", starts),
                     error);
}

json_t *charging_summary(const Instance *instance, json_t *args, GError **error)
{
    return ask_store(instance, "report figures", usage_summary_answer, args, error);
}

json_t *charging_sum_spans(const Instance *instance, json_t *spans, GError **error)
{
    g_autoptr(json_t) totals =
        ask_store(instance, "usage totals", charges_answer_totals,
                  json_pack("{si si sO}", "from", 0, "until", 0, "spans", spans), error);
    if (!totals)
        return NULL;
    json_t *sums = json_object_get(totals, "sums");
    if (json_array_size(sums) == json_array_size(spans))
        return sums ? json_incref(sums) : json_array();
    error_fail(error, "the store did not say how many GPU hours are used");
    return NULL;
}
