#include "feature/history/sampler.h"

#include "feature/disk_reserve/state_disk.h"
#include "feature/history/cluster_sample.h"
#include "feature/history/gpu_events.h"
#include "feature/history/gpu_jobs.h"
#include "feature/history/gpu_sample.h"
#include "feature/history/host_sample.h"
#include "feature/history/spool.h"
#include "feature/history/stand_in_gpus.h"
#include "lib/base/words.h"
#include "lib/history/timing.h"

#include <math.h>
#include <unistd.h>

#define STATE_FILE STATE_SAMPLES "/sampler.json"
#define FORMAT 1
#define LOCK_TIMEOUT 120
/* A sample stands for the time since the one before, unless that is longer ago than this. */
#define GAP_SECONDS (5 * HISTORY_SAMPLE_PAUSE)
#define CLOCK_JITTER 2
/* Deliveries also fail while the head starts or is upgraded. That is no problem below this many. */
#define WAITING_TOLERATED 20

/* A file that a power cut has damaged is as good as none. */
static json_t *load_state(const Instance *instance)
{
    g_autofree char *path = instance_path(instance, STATE_FILE);
    json_t *state = files_load_json(path, FORMAT, NULL);
    return state ? state : json_pack("{si}", "format", FORMAT);
}

static gboolean save_state(const Instance *instance, const json_t *state, GError **error)
{
    g_autofree char *path = instance_path(instance, STATE_FILE);
    g_autofree char *text = json_dumps(state, JSON_COMPACT);
    return files_write(path, text, 0600, error);
}

/* Lengths come from the clock that never jumps. Where the other agrees, it is used instead, so that
 * each sample begins exactly where the last one ended. */
static void begin_round(Round *round, const Moment *now)
{
    json_t *state = round->state;
    round->at = now->at;
    round->uptime = now->uptime;
    round->is_first = !json_object_get(state, "boot");
    round->is_new_boot = !g_str_equal(object_text(state, "boot"), now->boot);
    double elapsed = now->uptime - json_number_value(json_object_get(state, "uptime"));
    round->elapsed = round->is_new_boot || elapsed < 0 || elapsed > GAP_SECONDS ? 0 : elapsed;
    gint64 seconds = now->at - object_number(state, "at");
    if (seconds < 0 || fabs((double)seconds - round->elapsed) > CLOCK_JITTER)
        seconds = llround(round->elapsed);
    json_object_set_new(round->sample, "at", json_integer(now->at));
    json_object_set_new(round->sample, "seconds", json_integer(seconds));
    json_object_update_new(state,
                           json_pack("{ss sI sf sI}", "boot", now->boot, "boots",
                                     (json_int_t)object_number(state, "boots") + round->is_new_boot,
                                     "uptime", now->uptime, "at", (json_int_t)now->at));
    if (round->is_new_boot && !round->is_first)
        object_append(round->sample, "events",
                      json_pack("{sI ss ss}", "at", (json_int_t)(now->at - llround(now->uptime)),
                                "kind", "boot", "text", "the machine has booted"));
}

static void sample_node(const Round *round, GPtrArray *ended)
{
    gpu_sample_take(round);
    gpu_jobs_add(round, ended);
    if (!json_object_get(round->sample, "gpus"))
        return;
    gpu_events_add_xids(round);
    if (!round->instance->machine->platform->has_real_hardware)
        stand_in_gpus_steer(round);
    gpu_sample_follow_counters(round);
    gpu_events_add_changes(round);
}

static gboolean take_sample(const Instance *instance, json_t *state, GPtrArray *notes,
                            GError **error)
{
    g_autoptr(json_t) sample = json_object();
    g_autoptr(GPtrArray) ended = words_new();
    Round round = {.instance = instance, .sample = sample, .state = state, .notes = notes};
    Moment now = spool_now();
    begin_round(&round, &now);
    host_sample_take(&round, "");
    if (instance->machine->node)
        sample_node(&round, ended);
    if (instance->machine->is_head)
        cluster_sample_take(&round);
    if (!spool_add(instance, state, sample, &now, error))
        return FALSE;
    if (!save_state(instance, state, error))
        return FALSE;
    for (const char *const *path = words_of(ended); *path; path++)
        unlink(*path);
    return TRUE;
}

static gboolean is_delivery_due(const Instance *instance, const json_t *state)
{
    const Machine *machine = instance->machine;
    return machine->is_head || spool_count_waiting(state) * HISTORY_SAMPLE_PAUSE >=
                                   history_delivery_pause(machine->members->len);
}

static char *describe_problem(const json_t *state)
{
    if (!*object_text(state, "failure") || spool_count_waiting(state) <= WAITING_TOLERATED)
        return NULL;
    return g_strdup_printf("this machine's samples do not reach the history: %s",
                           object_text(state, "failure"));
}

static gboolean deliver(const Instance *instance, json_t *state, GPtrArray *notes, GError **error)
{
    g_autoptr(GError) failure = NULL;
    spool_deliver(instance, state, &failure);
    json_object_set_new(state, "failure", object_from_bytes(failure ? failure->message : ""));
    char *problem = describe_problem(state);
    if (problem)
        g_ptr_array_add(notes, problem);
    return save_state(instance, state, error);
}

void sampler_round(const Instance *instance, GPtrArray *notes)
{
    /* Each sample is a file, and would take from the reserve that keeps the head's services going.
     */
    if (instance->machine->is_head && state_disk_is_full(instance)) {
        words_add(notes, "the disk is full, so no samples are taken");
        return;
    }
    g_autoptr(GError) error = NULL;
    g_autofree char *directory = instance_path(instance, STATE_SAMPLES);
    files_autoclose int lock = files_lock(directory, LOCK_TIMEOUT, &error);
    g_autoptr(json_t) state = load_state(instance);
    if (lock >= 0 && take_sample(instance, state, notes, &error) &&
        is_delivery_due(instance, state))
        deliver(instance, state, notes, &error);
    if (error)
        words_add(notes, "samples are not kept: %s", error->message);
}

char *sampler_find_problem(const Instance *instance)
{
    g_autoptr(json_t) state = load_state(instance);
    return describe_problem(state);
}
