/* This file explains what a pending job waits for, and what smaller request would start sooner. */
#include "feature/blocked_jobs/blocked_jobs.h"
#include "feature/usage/balances.h"
#include "feature/why/dependencies.h"
#include "feature/why/explanation.h"
#include "feature/why/held_caps.h"
#include "feature/why/job_fit.h"
#include "feature/why/missing_gpus.h"
#include "feature/why/own_limits.h"
#include "feature/why/recurring_windows.h"
#include "feature/why/smaller_request.h"
#include "lib/base/hostlist.h"
#include "lib/base/reader.h"
#include "lib/base/text.h"
#include "lib/base/words.h"
#include "lib/slurm/control.h"
#include "lib/slurm/job_queue.h"
#include "lib/slurm/reservations.h"
#include "lib/slurm/typed_resources.h"

#include <string.h>

#define NAMES_SHOWN 4

/* This is what is known about one pending job and the queue around it. */
typedef struct {
    const WhyContext *context;
    const json_t *job;
    const Partition *partition; /* may be NULL */
    GHashTable *hosts;          /* the names of the partition's nodes that can run it */
    json_t *queue;
    json_t *held; /* from held_caps_count() */
    /* the time by which a job that starts now must end, so as not to delay another */
    gint64 window;
    json_t *findings;
    gboolean is_booked; /* part of the partition is booked now */
    gboolean fits_all;  /* every node of the partition can run it */
} PendingJob;

static gboolean has_any(const PendingJob *pending, const char *hosts)
{
    g_autoptr(GPtrArray) names = words_new();
    hostlist_expand(hosts, SITE_MAX_NODES, names, NULL);
    for (const char *const *name = words_of(names); *name; name++)
        if (g_hash_table_contains(pending->hosts, *name))
            return TRUE;
    return FALSE;
}

static gboolean shares_nodes(const PendingJob *pending, const Partition *other)
{
    const GPtrArray *nodes = other ? site_partition_nodes(pending->context->site, other) : NULL;
    for (guint i = 0; nodes && i < nodes->len; i++)
        if (g_hash_table_contains(pending->hosts, ((const Node *)nodes->pdata[i])->name))
            return TRUE;
    return FALSE;
}

/* Formats COUNTS, which are by user name, as in "ann (2), bob (1)". */
static const char *list_users(json_t *counts)
{
    GString *text = g_string_new(NULL);
    const char *name = NULL;
    json_t *count = NULL;
    guint shown = 0;
    json_object_foreach (counts, name, count)
        if (shown++ < NAMES_SHOWN)
            g_string_append_printf(text, "%s%s (%u)", text->len ? ", " : "", name,
                                   (guint)json_integer_value(count));
    if (shown > NAMES_SHOWN)
        g_string_append_printf(text, " and %u more", shown - NAMES_SHOWN);
    return explanation_keep(g_string_free(text, FALSE));
}

static guint count_in(json_t *counts, const json_t *job)
{
    const char *user = object_text(job, "user");
    json_object_set_new(counts, user, json_integer(object_number(counts, user) + 1));
    return 1;
}

/* Returns TRUE if JOB waits only for its turn. */
static gboolean waits_for_turn(const PendingJob *pending, const json_t *job)
{
    return held_caps_is_within(pending->context->site, pending->held, job) ||
           text_matches(object_text(job, "reason"),
                        "^(Priority|Resources|None|Nodes required|ReqNodeNotAvail)");
}

static gboolean is_ahead(const PendingJob *pending, const json_t *other)
{
    gint64 lead = object_number(other, "priority") - object_number(pending->job, "priority");
    return g_str_equal(object_text(other, "state"), "PENDING") && waits_for_turn(pending, other) &&
           (lead > 0 ||
            (!lead && object_number(other, "number") < object_number(pending->job, "number")));
}

static void explain_others(PendingJob *pending)
{
    g_autoptr(json_t) waiting = json_object();
    g_autoptr(json_t) running = json_object();
    g_autoptr(GHashTable) rivals = g_hash_table_new(NULL, NULL);
    const Site *site = pending->context->site;
    for (guint i = 0; i < site->partitions->len; i++)
        if (shares_nodes(pending, site->partitions->pdata[i]))
            g_hash_table_add(rivals, site->partitions->pdata[i]);
    guint ahead = 0;
    guint holders = 0;
    gint64 first_end = G_MAXINT64;
    for (size_t i = 0; i < json_array_size(pending->queue); i++) {
        const json_t *other = json_array_get(pending->queue, i);
        if (is_ahead(pending, other) &&
            g_hash_table_contains(rivals, explanation_partition(site, other))) {
            ahead += count_in(waiting, other);
            if (object_number(other, "start"))
                pending->window = MIN(pending->window, object_number(other, "start"));
        } else if (*object_text(other, "hosts") && has_any(pending, object_text(other, "hosts"))) {
            holders += count_in(running, other);
            first_end = MIN(first_end, object_number(other, "end"));
        }
    }
    if (ahead)
        explanation_add(pending->findings, "priority",
                        "%u job%s ahead of it, by fair share and age: %s.", ahead,
                        ahead == 1 ? " is" : "s are", list_users(waiting));
    else
        explanation_add(pending->findings, "resources",
                        "It is first in line, and waits for resources to come free.");
    if (holders)
        explanation_add(
            pending->findings, "resources", "%u job%s on its nodes: %s. The first ends by %s.%s",
            holders, holders == 1 ? " runs" : "s run", list_users(running),
            explanation_moment(first_end),
            object_number(pending->job, "gpus")
                ? READER_ENDING(" ",
                                "'tarn gpus' shows who has each GPU, and what could start now.", "")
                : "");
    if (holders && object_number(pending->job, "gpus"))
        explanation_offer(pending->findings, "gpus");
    /* Until the scheduler has planned those ahead, any job's end may be their start. */
    if (ahead && pending->window == G_MAXINT64)
        pending->window = first_end;
}

static gboolean is_holder(const Reservation *booking, const json_t *job)
{
    g_autoptr(GPtrArray) users = words_split(booking->users, ",");
    g_autoptr(GPtrArray) accounts = words_split(booking->accounts, ",");
    return !booking->is_maintenance && (words_contain(users, object_text(job, "user")) ||
                                        words_contain(accounts, object_text(job, "account")));
}

/* If the job has a booking of single GPUs and asks for more than the whole booking, says so and
 * returns TRUE. */
static gboolean explain_too_large(const PendingJob *pending)
{
    const char *name = object_text(pending->job, "reservation");
    if (!*name)
        return FALSE;
    g_autoptr(GPtrArray) list = reservations_list(pending->context->env, NULL);
    for (guint i = 0; list && i < list->len; i++) {
        const Reservation *own = list->pdata[i];
        if (!g_str_equal(own->name, name) || !own->gpus || own->has_lost_cores)
            continue;
        gboolean is_gpus = object_number(pending->job, "gpus") > own->gpus;
        guint asked = (guint)object_number(pending->job, is_gpus ? "gpus" : "cores");
        guint booked = is_gpus ? own->gpus : own->cores;
        if (asked <= booked)
            continue;
        explanation_add(pending->findings, "booking",
                        READER_ENDING("It asks for %u %s, and its booking has %u, so it cannot "
                                      "start in it. Submit it with less, or ",
                                      "without --reservation.", "outside the booking."),
                        asked, is_gpus ? "GPUs" : "cores", booked);
        return TRUE;
    }
    return FALSE;
}

/* Describes the bookings that overlap the job. Returns TRUE if a booking of whole nodes is in its
 * way. */
static gboolean explain_bookings(PendingJob *pending)
{
    g_autoptr(GPtrArray) list = reservations_list(pending->context->env, NULL);
    gint64 now = pending->context->now;
    gboolean is_blocked = FALSE;
    for (guint i = 0; list && i < list->len; i++) {
        const Reservation *each = list->pdata[i];
        if (g_str_equal(each->name, object_text(pending->job, "reservation")) ||
            !has_any(pending, each->nodes))
            continue;
        pending->window = MIN(pending->window, each->start);
        pending->is_booked |= each->start <= now;
        if (is_blocked || each->start >= now + object_number(pending->job, "limit"))
            continue;
        /* A partial booking may not be all that is in the way. */
        is_blocked = !reservation_is_partial(each);
        g_autofree char *what = reservation_is_partial(each)
                                    ? g_strdup_printf("%u GPU%s and %u core%s of %s", each->gpus,
                                                      words_plural(each->gpus), each->cores,
                                                      words_plural(each->cores), each->nodes)
                                    : g_strdup(each->nodes);
        gboolean holds = is_holder(each, pending->job);
        explanation_add(pending->findings, each->is_maintenance ? "maintenance" : "booking",
                        "%s %s from %s until %s%s.%s%s",
                        each->is_maintenance ? "There is maintenance of"
                        : holds              ? "Its owner holds a booking of"
                                             : "Others have booked",
                        what, explanation_moment(each->start), explanation_moment(each->end),
                        each->start > now ? ", and its time limit runs into that" : "",
                        holds ? READER_TEXT(" To use it, submit with --reservation=",
                                            " To use it, the job must name the booking ")
                              : "",
                        holds ? each->name : "");
    }
    return is_blocked;
}

static void explain_nodes(const PendingJob *pending)
{
    g_autoptr(GPtrArray) nodes = slurm_list_nodes(pending->context->env, NULL, NULL);
    const SlurmNode *example = NULL;
    guint working = 0;
    for (guint i = 0; nodes && i < nodes->len; i++) {
        const SlurmNode *node = nodes->pdata[i];
        if (g_hash_table_contains(pending->hosts, node->name) && slurm_node_takes_jobs(node))
            working++;
        else if (g_hash_table_contains(pending->hosts, node->name) && !example)
            example = node;
    }
    if (example && (working < object_number(pending->job, "nodes") || !working ||
                    g_str_has_prefix(object_text(pending->job, "reason"), "ReqNodeNotAvail, Un")))
        explanation_add(
            pending->findings, "nodes", "Only %u of %s %u nodes%s take jobs; %s is %s: %s.",
            working, pending->fits_all ? "its partition's" : "the",
            g_hash_table_size(pending->hosts), pending->fits_all ? "" : " that can run it",
            example->name, example->state, example->reason);
}

static void explain_hours(const PendingJob *pending)
{
    g_autofree char *text =
        balances_explain_wait(pending->context->instance, object_text(pending->job, "user"),
                              object_text(pending->job, "account"));
    explanation_add(pending->findings, "budget", "%s", text);
    explanation_offer(pending->findings, "hours");
}

/* If one of the site's limits holds the job back, says so and returns TRUE. */
static gboolean explain_limit(const PendingJob *pending, const char *reason)
{
    const Site *site = pending->context->site;
    const json_t *job = pending->job;
    if (g_str_equal(reason, "QOSMaxJobsPerUserLimit") && pending->partition)
        explanation_add(pending->findings, "limit",
                        "A user may run %u job%s at once in %s. It starts when one of %s's ends.",
                        (guint)pending->partition->max_running_per_user.value,
                        words_plural(pending->partition->max_running_per_user.value),
                        pending->partition->name, object_text(job, "user"));
    else if (text_matches(reason, "^QOSGrp(GRES|License)$") && site->kept_gpus.value)
        explanation_add(
            pending->findings, "limit",
            READER_ENDING("Long jobs hold all the GPUs that they may: %u are kept for short ones. ",
                          "With --time=%s or less it could use those.",
                          "With a time limit of %s or less it could use those."),
            (guint)site->kept_gpus.value,
            (reader_is_in_portal() ? explanation_duration
                                   : explanation_clock)((gint64)site->kept_time.value));
    else if (text_matches(reason, "^AssocGrp(GRES|License)Minutes$"))
        explain_hours(pending);
    else
        return held_caps_explain(site, pending->held, job, pending->findings);
    return TRUE;
}

/* If REASON has nothing to do with what other jobs use, explains it and returns TRUE. In the texts,
 * @ stands for the job's id. */
static gboolean explain_own(const PendingJob *pending, const char *reason)
{
    /* A row has the reasons, the finding's kind and text, and what the portal offers. */
    const char *const texts[][4] = {
        {"^JobHeldUser", "held",
         READER_ENDING("It is held.", " To let it run: scontrol release @", ""), "release"},
        {"^JobHeldAdmin", "held",
         READER_ENDING("An administrator holds it", "; ask with 'tarn request new help'.", "."),
         "help"},
        {"(?i)requeued.(held|in.held|in.special)|^JobHoldMaxRequeue", "held",
         READER_ENDING("It could not start or was requeued, and is held.",
                       " To try again: scontrol release @", ""),
         "release"},
        {"^BeginTime", "begin",
         READER_ENDING("It waits for ", "its --begin time, or for the pause after a requeue.",
                       "the time at which it may begin, or for the pause after a requeue.")},
        {"^DependencyNever", "dependency",
         READER_ENDING("It depends on a job that did not end as needed, so it never starts",
                       ": scancel @", ". Cancel it.")},
        {"^JobArrayTaskLimit", "limit",
         READER_ENDING("As many of its array's tasks run as ", "the % in --array allows.",
                       "it allows at once.")},
        {"^Reservation", "booking", "It waits for its reservation to begin, or for room in it."},
        {"^Partition(Down|Inactive)", "nodes",
         "Its partition starts no jobs now, as during maintenance."},
        {"^(BadConstraints|PartitionConfig|Partition.*Limit)", "request",
         READER_ENDING("No node can run it as it is. ",
                       "'tarn check' on its script says why; then: scancel @",
                       "Cancel it. Resubmit checks its script, and says why.")},
        {"^(Invalid(Account|QOS)|AccountNotAllowed)", "request",
         READER_ENDING("Its project no longer lets it run", ": scancel @", ". Cancel it.")},
    };
    if (g_str_equal(reason, "Dependency")) {
        dependencies_explain(object_text(pending->job, "dependency"), pending->findings);
        return TRUE;
    }
    for (guint i = 0; i < G_N_ELEMENTS(texts); i++) {
        if (!text_matches(reason, texts[i][0]))
            continue;
        g_autoptr(GString) text = g_string_new(texts[i][2]);
        g_string_replace(text, "@", object_text(pending->job, "id"), 0);
        explanation_add(pending->findings, texts[i][1], "%s", text->str);
        explanation_offer(pending->findings, texts[i][3]);
        return TRUE;
    }
    return FALSE;
}

/* If the site, as it is now, could never start the job, says so and returns TRUE. */
static gboolean explain_infeasible(const PendingJob *pending, const char *reason)
{
    if (!text_matches(
            reason,
            "^(BadConstraints|Partition(Config|.*Limit)|AccountNotAllowed|QOS|MaxGRES|MaxLicense)"))
        return FALSE;
    const WhyContext *context = pending->context;
    g_autofree char *number =
        g_strdup_printf("%" G_GINT64_FORMAT, object_number(pending->job, "number"));
    g_autofree char *objection =
        blocked_jobs_explain(context->env, context->site, context->instance->machine, number);
    if (objection)
        explanation_add(pending->findings, "request",
                        READER_ENDING("The cluster, as it is now, can never start it: %s. ",
                                      "Change it with 'scontrol update', or cancel it: scancel %s",
                                      "Cancel it, and submit one that asks for less."),
                        objection, object_text(pending->job, "id"));
    return objection != NULL;
}

/* Explains the wait of a job that waits only for its turn. */
static void explain_turn(PendingJob *pending, const char *reason)
{
    size_t before = json_array_size(pending->findings);
    explain_nodes(pending);
    gboolean is_blocked = explain_bookings(pending);
    if ((!is_blocked && json_array_size(pending->findings) == before) ||
        !g_str_has_prefix(reason, "ReqNodeNotAvail"))
        explain_others(pending);
}

/* Explains the wait of a job that something other than its turn holds back. */
static void explain_reason(const PendingJob *pending, const char *reason)
{
    if (explain_own(pending, reason))
        return;
    if (explain_limit(pending, reason))
        return;
    explanation_add(pending->findings, "other",
                    READER_TEXT("Slurm's reason is %s; 'man squeue' lists what each means.",
                                "Slurm holds it back for a reason that the portal cannot explain."),
                    reason);
}

static void explain_start(const PendingJob *pending, gboolean has_turn)
{
    gint64 start = object_number(pending->job, "start");
    gint64 now = pending->context->now;
    /* A held job has no priority. If it was requeued, Slurm still shows the end of its pause. */
    gboolean is_held = !object_number(pending->job, "priority");
    if (start > now && !is_held)
        explanation_add(pending->findings, "start", "It is expected to start by %s, in %s%s.",
                        explanation_moment(start), explanation_duration(start - now),
                        has_turn ? ", and sooner if jobs end early" : "");
    else if (has_turn)
        explanation_add(pending->findings, "start", "Slurm has no expected start for it yet.");
}

/* STATES comes from typed_resources_of_nodes(). */
static void explain_wait(PendingJob *pending, const json_t *states)
{
    const json_t *job = pending->job;
    const char *reason = object_text(job, "reason");
    gboolean is_within = FALSE;
    gboolean is_explained =
        own_limits_explain(pending->context, job, &is_within, pending->findings);
    if (is_explained || (!is_within && !waits_for_turn(pending, job))) {
        if (!is_explained)
            explain_reason(pending, reason);
        explain_start(pending, FALSE);
        if (text_matches(reason, "^(Assoc|QOS|Max)(?!.*(Minutes|Wall))") &&
            !(pending->partition && pending->partition->owner))
            own_limits_explain_owned(pending->context, job, pending->findings);
        return;
    }
    g_autoptr(json_t) all = queue_list_room(pending->context->env, object_text(job, "partition"));
    g_autoptr(json_t) room = job_fit_room(job, all, pending->hosts, states);
    explain_turn(pending, reason);
    job_fit_explain(pending->context->site, job, room, pending->findings);
    explain_start(pending, TRUE);
    /* No one option makes a request for several types smaller. */
    if (json_object_size(json_object_get(job, "types")) < 2)
        smaller_request_suggest(pending->context, job, room, pending->window, pending->is_booked,
                                pending->findings);
    own_limits_explain_kept_off(pending->context, job, pending->findings);
    own_limits_explain_owned(pending->context, job, pending->findings);
}

void pending_reasons_explain(const WhyContext *context, const json_t *listed, json_t *findings)
{
    g_autoptr(json_t) queue = queue_list(context->env, NULL, NULL);
    g_autoptr(json_t) needs = typed_resources_of_jobs(context->env);
    g_autoptr(json_t) states = typed_resources_of_nodes(context->env);
    g_autoptr(json_t) job = json_deep_copy(listed);
    job_fit_add_needs(job, needs);
    for (size_t i = 0; i < json_array_size(queue); i++)
        job_fit_add_needs(json_array_get(queue, i), needs);
    g_autoptr(json_t) held = held_caps_count(queue);
    const Partition *partition = explanation_partition(context->site, job);
    const GPtrArray *all =
        partition ? site_partition_nodes(context->site, partition) : context->site->nodes;
    g_autoptr(GPtrArray) nodes = job_fit_nodes(job, all, states);
    g_autoptr(GHashTable) hosts = g_hash_table_new(g_str_hash, g_str_equal);
    for (guint i = 0; i < nodes->len; i++)
        g_hash_table_add(hosts, (gpointer)((const Node *)nodes->pdata[i])->name);
    PendingJob pending = {.context = context,
                          .job = job,
                          .partition = partition,
                          .hosts = hosts,
                          .queue = queue,
                          .held = held,
                          .window = G_MAXINT64,
                          .findings = findings,
                          .fits_all = nodes->len == all->len};
    if (explain_infeasible(&pending, object_text(job, "reason")))
        return;
    if (missing_gpus_explain(context, job, nodes, findings))
        return;
    if (explain_too_large(&pending))
        return;
    if (waits_for_turn(&pending, job) && recurring_windows_explain(context, job, hosts, findings))
        return;
    explain_wait(&pending, states);
}
