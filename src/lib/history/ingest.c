#include "lib/history/ingest.h"

#include "lib/base/error.h"
#include "lib/base/text.h"
#include "lib/base/words.h"
#include "lib/history/outages.h"
#include "lib/history/points.h"
#include "lib/history/records.h"
#include "lib/rpc/arguments.h"

#define NAME_MAX_LENGTH 255
/* A smaller difference between the clocks may be only the time that the call took. */
#define SKEW_IGNORED 20

typedef struct {
    const char *node;
    RpcArray samples;
    gint64 sent;
    const char *spool;
    gint64 after;
    gint64 oldest;
} Delivery;

static const RpcField delivery_fields[] = {RPC_REQUIRED(Delivery, node),
                                           RPC_REQUIRED(Delivery, samples),
                                           RPC_OPTIONAL(Delivery, sent),
                                           RPC_OPTIONAL(Delivery, spool),
                                           RPC_OPTIONAL(Delivery, after),
                                           RPC_OPTIONAL(Delivery, oldest),
                                           RPC_END(Delivery)};

typedef struct {
    History *history;
    const Delivery *delivery;
    gint64 skew; /* from the machine's clock to the head's */
    gboolean has_new_slot;
    /* These are of the sample that is being stored. */
    json_t *sample;
    gint64 from, at;
    gboolean has_points;
} Ingest;

/* Returns the time under KEY by the head's clock, or 0 if it is none. */
static gint64 time_of(const Ingest *ingest, const json_t *object, const char *key)
{
    gint64 time = object_number(object, key);
    if (time <= 0 || time > HISTORY_TIME_MAX)
        return 0;
    gint64 shift =
        CLAMP(object_number(ingest->sample, "shift"), -HISTORY_TIME_MAX, HISTORY_TIME_MAX);
    return CLAMP(time + shift + ingest->skew, 0, HISTORY_TIME_MAX);
}

static void add_figures(Ingest *ingest, PointSubject subject, const json_t *figures)
{
    subject.is_stand_in =
        g_str_has_prefix(subject.kind, "gpu") && object_flag(ingest->sample, "stand_in");
    ingest->has_points |= points_add(ingest->history, &subject, figures, ingest->from, ingest->at);
}

/* A spool's samples come in order, so its last is the latest even if the clock was set back. */
static void set_latest(const Ingest *ingest, const char *kind, const char *name,
                       const json_t *figures)
{
    g_autofree char *text = json_dumps(figures, JSON_COMPACT);
    store_run(ingest->history->store,
              "INSERT INTO latest VALUES (?1, ?2, ?3, ?4) ON CONFLICT DO UPDATE SET (at, sample) = "
              "(?3, ?4) WHERE ?5 OR ?3 >= at",
              TEXT(kind), TEXT(name), NUMBER(ingest->at), TEXT(text),
              NUMBER(*ingest->delivery->spool != '\0'));
}

static void increase(json_t *sums, const char *key, double amount)
{
    json_object_set_new(sums, key,
                        json_real(json_number_value(json_object_get(sums, key)) + amount));
}

/* A report reads these sums, and so does not depend on the number of GPUs. */
static void add_types(Ingest *ingest, const json_t *gpus)
{
    double seconds = (double)(ingest->at - ingest->from);
    g_autoptr(json_t) types = json_object();
    for (size_t i = 0; i < json_array_size(gpus); i++) {
        const json_t *gpu = json_array_get(gpus, i);
        const json_t *power = json_object_get(gpu, "power");
        const json_t *busy = json_object_get(gpu, "busy");
        json_t *sums = object_child(types, object_text(gpu, "type"));
        increase(sums, "gpu_seconds", seconds);
        increase(sums, "powered", json_is_number(power) ? seconds : 0);
        increase(sums, "energy", json_number_value(power) * seconds);
        increase(sums, "rated", json_is_number(busy) ? seconds : 0);
        increase(sums, "busy_seconds", json_number_value(busy) * seconds / 100);
    }
    const char *type = NULL;
    json_t *sums = NULL;
    json_object_foreach (types, type, sums)
        add_figures(ingest, (PointSubject){"gpu_type", "", type, type, FALSE}, sums);
}

static void name_running_jobs(const json_t *gpus, const json_t *jobs)
{
    for (size_t i = 0; i < json_array_size(gpus); i++) {
        json_t *gpu = json_array_get(gpus, i);
        for (size_t j = 0; j < json_array_size(jobs); j++) {
            const json_t *job = json_array_get(jobs, j);
            if (object_flag(job, "running") &&
                object_number(job, "gpu") == object_number(gpu, "index"))
                object_append(gpu, "jobs", json_integer(object_number(job, "job")));
        }
    }
}

static void add_machine(Ingest *ingest)
{
    const char *node = ingest->delivery->node;
    add_figures(ingest, (PointSubject){"node", node, "", "", FALSE}, ingest->sample);
    const json_t *gpus = json_object_get(ingest->sample, "gpus");
    for (size_t i = 0; i < json_array_size(gpus); i++) {
        const json_t *gpu = json_array_get(gpus, i);
        g_autofree char *index = g_strdup_printf("%u", (guint)object_number(gpu, "index"));
        add_figures(ingest, (PointSubject){"gpu", node, index, object_text(gpu, "type"), FALSE},
                    gpu);
    }
    add_types(ingest, gpus);
    const char *path = NULL;
    json_t *disk = NULL;
    json_object_foreach (json_object_get(ingest->sample, "disks"), path, disk)
        add_figures(ingest, (PointSubject){"disk", node, path, "", FALSE}, disk);
    name_running_jobs(gpus, json_object_get(ingest->sample, "jobs"));
    g_autoptr(json_t) own = json_copy(ingest->sample);
    for (const char *const *key = WORDS("at", "seconds", "serial", "shift", "areas", "cluster",
                                        "events", "jobs", "out", "outages");
         *key; key++)
        json_object_del(own, *key);
    if (json_object_size(own))
        set_latest(ingest, "node", node, own);
}

static void add_cluster(Ingest *ingest)
{
    const char *name = NULL;
    json_t *area = NULL;
    json_object_foreach (json_object_get(ingest->sample, "areas"), name, area) {
        add_figures(ingest, (PointSubject){"area", "", name, "", FALSE}, area);
        set_latest(ingest, "area", name, area);
    }
    const json_t *cluster = json_object_get(ingest->sample, "cluster");
    if (json_is_object(cluster)) {
        add_figures(ingest, (PointSubject){"cluster", "", "", "", FALSE}, cluster);
        set_latest(ingest, "cluster", "", cluster);
    }
    const json_t *out = json_object_get(ingest->sample, "out");
    if (json_is_array(out))
        outages_follow(ingest->history, out, ingest->from, ingest->at);
    const json_t *ended = json_object_get(ingest->sample, "outages");
    for (size_t i = 0; i < json_array_size(ended); i++) {
        const json_t *outage = json_array_get(ended, i);
        outages_add_ended(ingest->history, outage, time_of(ingest, outage, "from"),
                          time_of(ingest, outage, "until"));
    }
}

static void add_events(const Ingest *ingest)
{
    const json_t *events = json_object_get(ingest->sample, "events");
    for (size_t i = 0; i < json_array_size(events); i++) {
        const json_t *event = json_array_get(events, i);
        gint64 at = time_of(ingest, event, "at");
        records_add_event(ingest->history, at ? at : ingest->at, ingest->delivery->node, event,
                          object_text(event, "kind"), object_text(event, "text"));
    }
}

static const json_t *find_gpu(const json_t *sample, gint64 index)
{
    const json_t *gpus = json_object_get(sample, "gpus");
    for (size_t i = 0; i < json_array_size(gpus); i++)
        if (object_number(json_array_get(gpus, i), "index") == index)
            return json_array_get(gpus, i);
    return NULL;
}

/* Readings are those of the sample's moment, so they are a job's only if it ran then. */
static void add_job(const Ingest *ingest, const json_t *job)
{
    gint64 until = time_of(ingest, job, "until");
    gboolean is_running = object_flag(job, "running");
    store_run(
        ingest->history->store,
        "INSERT INTO job_gpus VALUES (NULL, ?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9, 0) ON CONFLICT DO "
        "UPDATE SET (ended, running, shared) = (max(began, ?6), ?7, shared OR ?8)",
        NUMBER(object_number(job, "job")), TEXT(ingest->delivery->node),
        NUMBER(object_number(job, "gpu")), NUMBER(object_number(job, "from")),
        NUMBER(MIN(time_of(ingest, job, "from"), until)), NUMBER(until), NUMBER(is_running),
        NUMBER(object_flag(job, "shared")), TEXT(object_text(job, "user")));
    if (!is_running)
        return;
    /* RETURNING would make each statement of a long delivery slower than the one before. */
    const json_t *use = store_row(
        ingest->history->store,
        "SELECT id, began, sampled FROM job_gpus WHERE (job, node, gpu, attempt) = (?, ?, ?, ?)",
        NUMBER(object_number(job, "job")), TEXT(ingest->delivery->node),
        NUMBER(object_number(job, "gpu")), NUMBER(object_number(job, "from")));
    if (object_number(use, "sampled") == ingest->at)
        return;
    gint64 id = object_number(use, "id");
    points_add_to_use(ingest->history, id, object_number(use, "began"),
                      find_gpu(ingest->sample, object_number(job, "gpu")), ingest->from,
                      ingest->at);
    store_run(ingest->history->store, "UPDATE job_gpus SET sampled = ? WHERE id = ?",
              NUMBER(ingest->at), NUMBER(id));
}

static void add_jobs(const Ingest *ingest)
{
    const json_t *jobs = json_object_get(ingest->sample, "jobs");
    for (size_t i = 0; i < json_array_size(jobs); i++)
        add_job(ingest, json_array_get(jobs, i));
}

/* Makes SAMPLE the one to store. Returns FALSE if its times cannot be right. */
static gboolean choose_sample(Ingest *ingest, json_t *sample)
{
    gint64 seconds = object_number(sample, "seconds");
    ingest->sample = sample;
    ingest->has_points = FALSE;
    ingest->at = time_of(ingest, sample, "at");
    if (!ingest->at || seconds < 0 || seconds > ingest->at)
        return FALSE;
    ingest->from = ingest->at - seconds;
    return !ingest->delivery->sent || ingest->at <= ingest->history->now + 2 * SKEW_IGNORED;
}

/* Stores the samples that follow the serial number *LAST, and moves that on. A spool cannot correct
 * a bad sample, so that is dropped and holds no others up. */
static gboolean add_samples(Ingest *ingest, gint64 *last, GError **error)
{
    const json_t *samples = ingest->delivery->samples.items;
    gboolean is_spooled = *ingest->delivery->spool != '\0';
    for (size_t i = 0; i < json_array_size(samples); i++) {
        json_t *sample = json_array_get(samples, i);
        if (is_spooled && object_number(sample, "serial") <= *last)
            continue;
        *last = object_number(sample, "serial");
        gboolean is_sound = choose_sample(ingest, sample);
        if (!is_sound && !is_spooled)
            return error_of_kind(error, TARN_ERROR_INVALID,
                                 "sample %zu needs 'at' and 'seconds', as whole seconds", i + 1);
        if (!is_sound)
            continue;
        add_machine(ingest);
        add_cluster(ingest);
        if (ingest->has_points)
            ingest->has_new_slot |= points_list_slots(ingest->history, ingest->from, ingest->at);
        add_events(ingest);
        add_jobs(ingest);
    }
    return TRUE;
}

static gboolean check_delivery(const Delivery *delivery, GError **error)
{
    if (!*delivery->node || !text_is_line(delivery->node, NAME_MAX_LENGTH))
        return error_of_kind(error, TARN_ERROR_INVALID, "'node' must be a machine's name");
    if (delivery->sent < 0 || delivery->sent > HISTORY_TIME_MAX)
        return error_of_kind(error, TARN_ERROR_INVALID, "'sent' must be seconds since 1970");
    return TRUE;
}

json_t *ingest_delivery(History *history, const json_t *json, GError **error)
{
    g_autofree Delivery *delivery = rpc_unpack(json, delivery_fields, error);
    if (!delivery || !check_delivery(delivery, error))
        return NULL;
    Ingest ingest = {.history = history, .delivery = delivery};
    if (delivery->sent && ABS(history->now - delivery->sent) > SKEW_IGNORED)
        ingest.skew = history->now - delivery->sent;
    gint64 last = object_number(
        store_row(history->store, "SELECT serial FROM spools WHERE id = ?", TEXT(delivery->spool)),
        "serial");
    gboolean has_missed_some = last < delivery->after && delivery->oldest <= delivery->after;
    if (!has_missed_some && !add_samples(&ingest, &last, error))
        return NULL;
    if (*delivery->spool)
        store_run(history->store, "REPLACE INTO spools VALUES (?, ?)", TEXT(delivery->spool),
                  NUMBER(last));
    if (ingest.has_new_slot)
        history_file_expire(history);
    return json_pack("{sI}", "serial", (json_int_t)last);
}
