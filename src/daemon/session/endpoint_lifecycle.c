/* This module follows one endpoint, in a thread of its own. It watches the job, submits the next,
 * gives an idle one up, and reports each change to accountd. Slurm is not asked about a job whose
 * server answers. */
#include "daemon/session/endpoint_parts.h"
#include "feature/apps/tunnel.h"
#include "lib/base/clock.h"
#include "lib/base/duration.h"
#include "lib/base/text.h"
#include "lib/base/words.h"
#include "lib/rpc/client.h"
#include "lib/state/ports.h"

#include <unistd.h>

#define BRISK_PAUSE (G_TIME_SPAN_SECOND / 4)
#define PAUSE G_TIME_SPAN_SECOND
#define PROBE_SECONDS 5
#define PROBE_TIMEOUT 3
/* Slurm waits for minutes before it gives a node up, which suits a job that has work to lose. */
#define SILENT_SECONDS_MAX 60
/* However soon an endpoint counts as idle, its server has this long to fetch and load a model. */
#define STARTING_SECONDS 3600
#define SLURM_SECONDS_MAX 15
#define RETRY_SECONDS 5
#define WHY_TIMEOUT 60
#define HOST_WIDTH 64
#define DETAIL_LINES 20
#define DETAIL_WIDTH 900

typedef struct {
    Endpoint *endpoint;
    json_t *status;   /* the next one; publish() shows it to requests */
    json_t *reported; /* the last one that accountd took */
    gint64 next_report;
    gint64 next_look;
    char *phase;       /* of the job's state file, at the last look */
    guint slurm_pause; /* seconds; it grows while nothing changes */
    gboolean is_fresh; /* it has not been ready since it was started or woken */
    char *last_ending; /* why the job before this one ended, until this one is ready */
    gint64 starting_since;
    gint64 ready_since;
    gint64 answered;     /* when the present job last did, or 0 */
    gint64 unwanted_job; /* one that is still to be cancelled, or 0 */
} Lifecycle;

static gint64 after(guint seconds)
{
    return g_get_monotonic_time() + seconds * G_TIME_SPAN_SECOND;
}

static EndpointState state_of(const Lifecycle *life)
{
    return endpoint_state_named(object_text(life->status, "state"));
}

static gint64 job_of(const Lifecycle *life)
{
    return object_number(life->status, "job");
}

static void set_text(Lifecycle *life, const char *key, const char *text)
{
    json_object_set_new(life->status, key, object_from_bytes(text));
}

static void set_number(Lifecycle *life, const char *key, gint64 number)
{
    json_object_set_new(life->status, key, json_integer(number));
}

static void set_state(Lifecycle *life, EndpointState state, const char *reason)
{
    set_text(life, "state", endpoint_state_name(state));
    set_text(life, "reason", reason);
    if (!endpoint_state_has_job(state))
        set_text(life, "host", "");
    if (state != ENDPOINT_RETRYING)
        set_number(life, "retry_at", 0);
}

static void set_detail(Lifecycle *life, const char *text)
{
    g_autoptr(GPtrArray) lines = words_split(text, "\n");
    g_autoptr(GPtrArray) shown = words_new();
    for (guint i = 0; i < MIN(lines->len, DETAIL_LINES); i++)
        g_ptr_array_add(shown, text_excerpt(lines->pdata[i], DETAIL_WIDTH));
    g_autofree char *detail = words_join(shown, "\n");
    set_text(life, "detail", detail);
}

/* The caller holds the endpoint's lock. */
static void publish_locked(const Lifecycle *life)
{
    Endpoint *endpoint = life->endpoint;
    json_decref(endpoint->status);
    endpoint->status = json_copy(life->status);
    /* A lost node closes no connection. */
    if (!endpoint_state_has_job(state_of(life)))
        endpoint_relay_close(endpoint, TRUE);
}

static void publish(const Lifecycle *life)
{
    g_autoptr(GMutexLocker) held = g_mutex_locker_new(&life->endpoint->lock);
    publish_locked(life);
}

/* Returns TRUE if accountd has the present status. */
static gboolean report(Lifecycle *life)
{
    if (json_equal(life->status, life->reported))
        return TRUE;
    if (g_get_monotonic_time() < life->next_report)
        return FALSE;
    g_autoptr(json_t) done =
        rpc_accountd(life->endpoint->place.instance, "serve report", json_copy(life->status), NULL);
    if (!done) {
        life->next_report = after(RETRY_SECONDS);
        return FALSE;
    }
    json_decref(life->reported);
    life->reported = json_copy(life->status);
    return TRUE;
}

/* Takes ownership of DECISION's reason. */
static void carry_out(Lifecycle *life, EndpointDecision decision, const char *detail)
{
    set_state(life, decision.state, decision.reason);
    set_detail(life, detail);
    set_number(life, "failures", decision.failures);
    if (decision.state == ENDPOINT_RETRYING)
        set_number(life, "retry_at", clock_now() + decision.delay);
    g_free(life->last_ending);
    life->last_ending = decision.reason;
}

/* Sets the STATE of a job that is not ready yet. REASON, which may be NULL, follows the reason for
 * which there is a new job. */
static void set_progress(Lifecycle *life, EndpointState state, const char *reason)
{
    g_autofree char *both =
        g_strjoin(" ", life->last_ending ? life->last_ending : "", reason, NULL);
    set_state(life, state, g_strstrip(both));
}

static void submit(Lifecycle *life)
{
    const Endpoint *endpoint = life->endpoint;
    g_autoptr(GError) error = NULL;
    g_autoptr(EndpointDefinition) definition =
        endpoint_definition_load(endpoint->place.directory, endpoint->definition, &error);
    g_autoptr(json_t) submitted = NULL;
    if (definition)
        submitted = endpoint_job_submit(&endpoint->place, definition, job_of(life), &error);
    if (!submitted) {
        carry_out(life, endpoint_after_refusal(object_number(life->status, "failures")),
                  error->message);
        return;
    }
    if (state_of(life) == ENDPOINT_IDLE)
        g_clear_pointer(&life->last_ending, g_free);
    set_number(life, "job", text_number(object_text(submitted, "id")));
    set_progress(life, ENDPOINT_WAITING, NULL);
    life->answered = 0;
    life->next_look = after(1);
    life->slurm_pause = 0;
}

/* Returns what `tarn why` says of the job. IS_OUT_OF_MEMORY is set if it names that cause. */
static char *explain(const Lifecycle *life, gboolean *is_out_of_memory)
{
    g_autofree char *id = g_strdup_printf("%" G_GINT64_FORMAT, job_of(life));
    g_autofree char *printed = NULL;
    const Instance *instance = life->endpoint->place.instance;
    /* The endpoint's page and its mail show this text. */
    const char *const *argv = instance->machine->portal_port
                                  ? WORDS("tarn", "--in-portal", "why", "--json", id)
                                  : WORDS("tarn", "why", "--json", id);
    instance_run_program(instance, argv, WHY_TIMEOUT, &printed, NULL);
    g_autoptr(json_t) answer = json_loads(printed, 0, NULL);
    const json_t *findings = json_object_get(answer, "findings");
    GString *text = g_string_new(NULL);
    for (size_t i = 0; i < json_array_size(findings); i++) {
        const char *kind = object_text(json_array_get(findings, i), "kind");
        *is_out_of_memory |= g_str_equal(kind, "memory");
        if (!g_strv_contains(WORDS("endpoint", "use", "advice", "smaller"), kind))
            g_string_append_printf(text, "%s\n", object_text(json_array_get(findings, i), "text"));
    }
    return g_string_free(text, FALSE);
}

/* JOB is from endpoint_job_find(), and RUNNER from endpoint_job_load_state(). */
static void conclude(Lifecycle *life, const json_t *job, const json_t *runner)
{
    gint64 ready_at = object_number(runner, "ready_at");
    gint64 ended_at = object_number(runner, "ended_at");
    EndpointEnding ending = {.job_state = object_text(job, "state"),
                             .status = ended_at ? object_number(runner, "status") : -1,
                             .was_ready = ready_at != 0,
                             .ready_seconds =
                                 ready_at ? (ended_at ? ended_at : clock_now()) - ready_at : 0};
    guint failures = object_number(life->status, "failures");
    EndpointDecision decision = endpoint_after_job(&ending, failures);
    gboolean is_out_of_memory = FALSE;
    g_autofree char *why = NULL;
    if (decision.is_failure || decision.state == ENDPOINT_IDLE)
        why = explain(life, &is_out_of_memory);
    /* Where no control group confines a job, Slurm cancels it for using too much memory. */
    if (is_out_of_memory) {
        ending.job_state = "OUT_OF_MEMORY";
        g_free(decision.reason);
        decision = endpoint_after_job(&ending, failures);
    }
    carry_out(life, decision, decision.is_failure ? why : "");
    /* Slurm would keep a requeued job waiting for two minutes, and a new one can start at once. */
    if (object_flag(job, "is_requeued"))
        life->unwanted_job = job_of(life);
}

static void set_state_of_active(Lifecycle *life, const json_t *job, const json_t *runner)
{
    const char *job_state = object_text(job, "state");
    const char *waits_for = object_text(job, "reason");
    gint64 other_port = object_number(runner, "other_port");
    g_autofree char *reason = NULL;
    if (text_matches(job_state, "^(PENDING|SUSPENDED|REQUEUE_HOLD)")) {
        if (!g_str_equal(waits_for, "None"))
            reason = g_strdup_printf("Its job waits (%.60s).", waits_for);
        set_progress(life, ENDPOINT_WAITING, reason);
    } else if (g_str_equal(life->phase, "ready")) {
        set_state(life, ENDPOINT_UNKNOWN,
                  "Its job does not answer, although Slurm has it as running. Its node may have "
                  "failed.");
    } else if (g_str_equal(life->phase, "ended")) {
        set_state(life, ENDPOINT_UNKNOWN, "The server has exited, and Slurm has not yet said why.");
    } else {
        if (other_port)
            reason = g_strdup_printf("The server listens on port %d, and not yet on $PORT (%d).",
                                     (int)other_port, PORT_ENDPOINT);
        set_progress(life, ENDPOINT_STARTING, reason);
    }
}

static void become_ready(Lifecycle *life)
{
    set_state(life, ENDPOINT_READY, "");
    set_text(life, "detail", "");
    g_clear_pointer(&life->last_ending, g_free);
    if (life->is_fresh)
        life->ready_since = g_get_monotonic_time();
    life->is_fresh = FALSE;
    life->answered = g_get_monotonic_time();
    life->slurm_pause = 0;
    life->next_look = after(PROBE_SECONDS);
}

/* A job that has never answered is not lost: a firewall would cut off the next one too. */
static gboolean is_lost(const Lifecycle *life, const json_t *job)
{
    return life->answered && g_str_equal(object_text(job, "state"), "RUNNING") &&
           g_get_monotonic_time() - life->answered > SILENT_SECONDS_MAX * G_TIME_SPAN_SECOND;
}

static void abandon(Lifecycle *life)
{
    const EndpointEnding ending = {.job_state = "NODE_FAIL", .status = -1, .was_ready = TRUE};
    carry_out(life, endpoint_after_job(&ending, 0), "");
    life->unwanted_job = job_of(life);
}

/* Reading the job's state file costs little. Slurm and the node are asked when that has changed,
 * and otherwise less often. */
static void look_at_job(Lifecycle *life, gboolean is_urgent)
{
    const EndpointPlace *place = &life->endpoint->place;
    g_autoptr(json_t) runner = endpoint_job_load_state(place->directory, job_of(life));
    if (g_strcmp0(life->phase, object_text(runner, "phase")) != 0)
        life->slurm_pause = 0;
    else if (!is_urgent && g_get_monotonic_time() < life->next_look)
        return;
    g_free(life->phase);
    life->phase = g_strdup(object_text(runner, "phase"));
    g_autofree char *host = text_excerpt(object_text(runner, "node"), HOST_WIDTH);
    set_text(life, "host", host);
    g_autofree char *id = g_strdup_printf("%" G_GINT64_FORMAT, job_of(life));
    if (g_str_equal(life->phase, "ready") && tunnel_probe(place->directory, id, PROBE_TIMEOUT)) {
        become_ready(life);
        return;
    }
    g_autoptr(json_t) job = endpoint_job_find(place, job_of(life), runner != NULL);
    if (!job)
        set_state(life, ENDPOINT_UNKNOWN, "Neither the server nor Slurm answers.");
    else if (object_flag(job, "is_over"))
        conclude(life, job, runner);
    else if (is_lost(life, job))
        abandon(life);
    else
        set_state_of_active(life, job, runner);
    life->slurm_pause = MIN(life->slurm_pause + 1, SLURM_SECONDS_MAX);
    life->next_look = after(life->slurm_pause);
}

/* The state changes under the lock, so that no request begins in a job that is about to end. */
static void release_if_idle(Lifecycle *life)
{
    Endpoint *endpoint = life->endpoint;
    g_autoptr(GMutexLocker) held = g_mutex_locker_new(&endpoint->lock);
    gboolean is_starting = state_of(life) == ENDPOINT_STARTING;
    if (!is_starting || !life->starting_since)
        life->starting_since = is_starting ? g_get_monotonic_time() : 0;
    gint64 seconds =
        is_starting ? MAX(endpoint->idle_seconds, STARTING_SECONDS) : endpoint->idle_seconds;
    gint64 since = MAX(endpoint->last_request, MAX(life->ready_since, life->starting_since));
    if (!endpoint->idle_seconds || !(is_starting || state_of(life) == ENDPOINT_READY) ||
        endpoint->connections || g_get_monotonic_time() - since < seconds * G_TIME_SPAN_SECOND)
        return;
    g_autofree char *span = duration_format(seconds);
    g_autofree char *reason =
        g_strdup_printf("%s had no request for %s. The next one starts it again.",
                        is_starting ? "Its server never answered on $PORT, and it" : "It", span);
    set_state(life, ENDPOINT_IDLE, reason);
    set_number(life, "failures", 0);
    life->unwanted_job = job_of(life);
    publish_locked(life);
}

/* Returns the value of one of the endpoint's flags, and clears it. */
static gboolean take_flag(Endpoint *endpoint, gboolean *flag)
{
    g_autoptr(GMutexLocker) held = g_mutex_locker_new(&endpoint->lock);
    gboolean value = *flag;
    *flag = FALSE;
    return value;
}

static void step(Lifecycle *life)
{
    Endpoint *endpoint = life->endpoint;
    if (endpoint_state_has_job(state_of(life))) {
        take_flag(endpoint, &endpoint->is_wanted);
        look_at_job(life, take_flag(endpoint, &endpoint->is_silent));
        release_if_idle(life);
    } else if (state_of(life) == ENDPOINT_IDLE && take_flag(endpoint, &endpoint->is_wanted)) {
        life->is_fresh = TRUE;
        submit(life);
    } else if (state_of(life) == ENDPOINT_RETRYING &&
               clock_now() >= object_number(life->status, "retry_at")) {
        submit(life);
    }
}

/* accountd hears of no later state while a job is still to be cancelled. So the next supervisor
 * knows of that job if this one dies. */
static void cancel_unwanted(Lifecycle *life)
{
    while (life->unwanted_job &&
           !endpoint_job_cancel(&life->endpoint->place, life->unwanted_job, NULL))
        sleep(RETRY_SECONDS);
    life->unwanted_job = 0;
}

/* Pauses, and returns FALSE if the endpoint must stop. */
static gboolean pause_lifecycle(const Lifecycle *life, gboolean is_first)
{
    Endpoint *endpoint = life->endpoint;
    EndpointState state = state_of(life);
    gboolean is_brisk = state == ENDPOINT_WAITING || state == ENDPOINT_STARTING;
    g_autoptr(GMutexLocker) held = g_mutex_locker_new(&endpoint->lock);
    if (!is_first && !endpoint->must_stop && !endpoint->is_wanted)
        g_cond_wait_until(&endpoint->changed, &endpoint->lock,
                          g_get_monotonic_time() + (is_brisk ? BRISK_PAUSE : PAUSE));
    return !endpoint->must_stop;
}

void endpoint_lifecycle_run(Endpoint *endpoint)
{
    g_mutex_lock(&endpoint->lock);
    Lifecycle life = {endpoint, json_copy(endpoint->status), json_copy(endpoint->status),
                      .is_fresh = TRUE};
    g_mutex_unlock(&endpoint->lock);
    for (gboolean is_first = TRUE; !endpoint_state_is_final(state_of(&life)); is_first = FALSE) {
        if (pause_lifecycle(&life, is_first)) {
            step(&life);
        } else {
            life.unwanted_job = endpoint_state_has_job(state_of(&life)) ? job_of(&life) : 0;
            set_state(&life, ENDPOINT_STOPPED, "");
            set_text(&life, "detail", "");
        }
        publish(&life);
        cancel_unwanted(&life);
        report(&life);
    }
    while (!report(&life))
        sleep(RETRY_SECONDS);
    json_decref(life.status);
    json_decref(life.reported);
    g_free(life.phase);
    g_free(life.last_ending);
}
