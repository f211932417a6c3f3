/* This file explains how an attempt of a job ended, and what went wrong in it. */
#include "feature/why/endpoint_jobs.h"
#include "feature/why/explanation.h"
#include "feature/why/output_causes.h"
#include "feature/why/output_files.h"
#include "feature/why/time_limit.h"
#include "lib/base/reader.h"
#include "lib/base/size.h"
#include "lib/rpc/client.h"
#include "lib/site/domains.h"
#include "lib/slurm/control.h"

#include <pwd.h>
#include <signal.h>
#include <string.h>

#define HOSTS_SHOWN 3

/* Returns advice to ask for NEEDED bytes of memory, if a node of the job's partition has that
 * much. OPTION gets what asks for it, or else stays. */
static const char *advise_memory(const WhyContext *context, const json_t *attempt, gint64 needed,
                                 const char **option)
{
    const Partition *partition = explanation_partition(context->site, attempt);
    const GPtrArray *nodes =
        partition ? site_partition_nodes(context->site, partition) : context->site->nodes;
    gint64 most = 0;
    for (guint i = 0; i < nodes->len; i++)
        most = MAX(most, (gint64)site_job_memory(((const Node *)nodes->pdata[i])->group));
    if (needed + (gint64)SIZE_GIB < most) {
        const char *size = explanation_memory_option(needed);
        *option = explanation_keep(g_strconcat("--mem=", size, NULL));
        return explanation_keep(
            g_strdup_printf(READER_ENDING("Ask for more, such as ", "--mem=%s.", "%sB."), size));
    }
    return explanation_keep(
        g_strdup_printf(READER_ENDING("A node here has %s",
                                      ", which --mem=0 asks for; beyond that, split the work.",
                                      "; beyond that, split the work."),
                        explanation_size(most)));
}

static void explain_memory(const WhyContext *context, const json_t *attempt, json_t *findings)
{
    gint64 nodes = MAX(object_number(attempt, "nodes"), 1);
    gint64 asked = object_number(attempt, "megabytes") * (gint64)SIZE_MIB / nodes;
    gint64 peak = object_number(attempt, "peak");
    /* Slurm samples memory every few seconds, and may miss the last rise. */
    const char *seen = peak >= asked * 9 / 10
                           ? explanation_size(peak)
                           : explanation_keep(g_strdup_printf(
                                 "at least that (%s was last measured)", explanation_size(peak)));
    const char *option = NULL;
    explanation_add(
        findings, "memory",
        "It ran out of memory: it asked for %s%s, and its peak was %s. %s Files in /dev/shm "
        "count as memory too.",
        explanation_size(asked), nodes > 1 ? " on each node" : "", seen,
        advise_memory(context, attempt, MAX(2 * asked, peak * 5 / 4), &option));
    explanation_offer_options(findings, option);
}

static void explain_node(const WhyContext *context, const json_t *attempt, gboolean asks,
                         json_t *findings)
{
    const char *hosts = object_text(attempt, "hosts");
    g_autoptr(GPtrArray) nodes = NULL;
    if (asks)
        nodes = slurm_list_nodes(context->env, hosts, NULL);
    const char *reason = "";
    for (guint i = 0; nodes && i < nodes->len; i++) {
        const SlurmNode *node = nodes->pdata[i];
        if (*node->reason)
            reason = explanation_keep(
                g_strdup_printf(" (%s is now %s: %s)", node->name, node->state, node->reason));
    }
    explanation_add(
        findings, "node",
        "A node failed under it, on %s%s. That is no fault of the job, which can run again.", hosts,
        reason);
}

static void explain_cancel(const json_t *attempt, json_t *findings)
{
    gint64 by = object_number(attempt, "by");
    const struct passwd *account = by < 0 ? NULL : getpwuid((uid_t)by);
    gboolean ran_before = object_flag(attempt, "ran_before");
    const char *when = object_number(attempt, "start") || ran_before ? "" : " before it started";
    if (by >= 0)
        explanation_add(findings, "cancelled", "It was cancelled%s by %s%s.", when,
                        account ? account->pw_name
                                : explanation_keep(g_strdup_printf("uid %u", (guint)by)),
                        by == object_number(attempt, "uid") ? ", its owner" : ", an administrator");
    else if (!object_number(attempt, "start") && ran_before)
        explanation_add(findings, "cancelled",
                        "It was cancelled while it waited to run again. Slurm's accounting does "
                        "not say by whom.");
    else if (!object_number(attempt, "start"))
        explanation_add(findings, "dependency",
                        READER_ENDING("Slurm cancelled it before it started. It does so when a job "
                                      "that this one depends on does not end as ",
                                      "--dependency asks.", "this one needs."));
    else
        explanation_add(findings, "cancelled", "Slurm cancelled it.");
}

/* Returns TRUE if somebody cancelled a batch job after its warning of preemption. Jobs of srun and
 * salloc may end as CANCELLED by themselves. */
static gboolean is_cancelled_batch(const json_t *attempt)
{
    return object_flag(attempt, "is_batch") &&
           g_str_equal(object_text(attempt, "state"), "CANCELLED");
}

static void explain_preemption(const WhyContext *context, const json_t *attempt, json_t *findings)
{
    const char *sequel = "It was put back in the queue.";
    if (!object_flag(attempt, "is_batch"))
        sequel = "Only a batch job is put back in the queue, so start it again yourself.";
    else if (!object_flag(attempt, "is_requeued"))
        sequel = explanation_keep(g_strdup_printf(
            READER_ENDING("It was not put back in the queue",
                          ", as happens with --no-requeue. To run it again: tarn resubmit %s", "."),
            object_text(attempt, "id")));
    gint64 warning = (gint64)context->site->preempt_warning.value;
    explanation_add(findings, "preempted", "It was preempted: another job needed its place%s. %s",
                    warning ? explanation_keep(g_strdup_printf(", and it had %s to save its work",
                                                               explanation_duration(warning)))
                            : "",
                    sequel);
}

static void explain_failed_gpu(const json_t *attempt, json_t *findings)
{
    const char *sequel = "It was put back in the queue.";
    if (endpoint_jobs_has(attempt))
        sequel = "There is no need to submit it again.";
    else if (!object_flag(attempt, "is_batch"))
        sequel = "Start it again yourself.";
    else if (!object_flag(attempt, "is_requeued") &&
             !g_str_equal(object_text(attempt, "state"), "REQUEUED"))
        sequel = explanation_keep(g_strdup_printf(
            READER_TEXT("To run it again: tarn resubmit %s", "You can submit it again."),
            object_text(attempt, "id")));
    explanation_add(findings, "gpu", "%s. The job had that GPU, and is not at fault. %s",
                    object_text(attempt, "failed_gpu"), sequel);
}

static void explain_state(const WhyContext *context, const json_t *attempt, gboolean asks,
                          const OutputReport *report, json_t *findings)
{
    const char *state = object_text(attempt, "state");
    if (object_flag(attempt, "is_revoked"))
        explanation_add(
            findings, "left-project",
            "Its owner left a project whose directories it was using, so the processes that "
            "used them were ended.");
    if (*object_text(attempt, "failed_gpu"))
        explain_failed_gpu(attempt, findings);
    else if (object_flag(attempt, "is_preempted") && !is_cancelled_batch(attempt))
        explain_preemption(context, attempt, findings);
    else if (g_str_equal(state, "TIMEOUT"))
        time_limit_explain(context, attempt, report, findings);
    else if (g_str_equal(state, "NODE_FAIL") || g_str_equal(state, "BOOT_FAIL"))
        explain_node(context, attempt, asks, findings);
    else if (g_str_equal(state, "CANCELLED") && !json_array_size(findings))
        explain_cancel(attempt, findings);
    else if (g_str_equal(state, "REQUEUED"))
        explanation_add(findings, "requeued", "It was put back in the queue.");
    else if (g_str_equal(state, "DEADLINE"))
        explanation_add(
            findings, "deadline",
            READER_ENDING("It could not end before ", "its --deadline.", "its deadline."));
}

static void explain_meter(const WhyContext *context, const json_t *attempt, json_t *findings)
{
    g_autoptr(json_t) gpus = explanation_gpus(context, attempt);
    const char *option = NULL;
    if (object_number(gpus, "held"))
        explanation_add(
            findings, "memory",
            READER_ENDING("It ran out of memory. This node's GPU has none of its own, so what a "
                          "job allocates there counts ",
                          "against --mem: it asked for %s, and its peak was %s, of which %s on the "
                          "GPU. tarn ended it before the node could freeze. %s",
                          "as the job's memory: it asked for %s, and its peak was %s, of which %s "
                          "on the GPU. tarn ended it before the node could freeze. %s"),
            explanation_size(object_number(gpus, "allowed")),
            explanation_size(object_number(gpus, "held")),
            explanation_size(object_number(gpus, "peak")),
            advise_memory(
                context, attempt,
                MAX(object_number(gpus, "held") * 5 / 4, 2 * object_number(gpus, "allowed")),
                &option));
    else if (object_number(gpus, "ended_idle"))
        explanation_add(
            findings, "idle",
            "It was ended since its GPUs had been idle for %s, which this cluster does not "
            "allow. Do work that needs no GPU in a job without one.",
            explanation_duration(object_number(gpus, "ended_idle")));
    explanation_offer_options(findings, option);
}

static void explain_refusals(const WhyContext *context, const json_t *attempt, json_t *findings)
{
    g_autofree char *number = g_strdup_printf("%u", (guint)object_number(attempt, "number"));
    const json_t *rows = json_object_get(context->refusals, number);
    for (size_t i = 0; i < MIN(json_array_size(rows), HOSTS_SHOWN); i++) {
        const json_t *row = json_array_get(rows, i);
        guint port = object_number(row, "port");
        g_autofree char *place = domains_rule_for(object_text(row, "host"), port);
        explanation_add(findings, "network",
                        READER_ENDING("It was blocked from reaching %1$s.",
                                      " Ask for that with: tarn net request %1$s --reason TEXT",
                                      ""),
                        place);
        explanation_offer(findings, "domain");
    }
}

/* Reports quotas that are full now, since a job whose home is full cannot even write a message
 * about it. */
static void explain_quota(const WhyContext *context, json_t *findings)
{
    static json_t *reply;
    if (!reply && context->instance->machine->platform->has_storage_areas)
        reply = rpc_storaged(context->instance, "quota", NULL, NULL);
    const json_t *rows = json_object_get(reply, "rows");
    for (size_t i = 0; i < json_array_size(rows); i++) {
        if (object_number(json_array_get(rows, i), "percent") < 98)
            continue;
        explanation_add(findings, "quota",
                        READER_ENDING("The quota of %1$s is full now.",
                                      " See what takes it with: tarn quota scan %1$s", ""),
                        object_text(json_array_get(rows, i), "path"));
        explanation_offer(findings, "storage");
    }
}

static void explain_exit(const json_t *attempt, json_t *findings)
{
    int number = (int)object_number(attempt, "signal");
    int code = (int)object_number(attempt, "code");
    g_autofree char *path = output_path(attempt, "error");
    const char *where =
        path ? explanation_keep(g_strdup_printf(" Its messages are in %s.", path)) : "";
    if (number)
        explanation_add(findings, "signal", "It was ended by signal %d (%s).%s", number,
                        g_strsignal(number), where);
    else if (code > 128 && code - 128 <= SIGSYS)
        explanation_add(
            findings, "exit",
            "Its last command failed, with status %d, which stands for signal %d (%s).%s", code,
            code - 128, g_strsignal(code - 128), where);
    else
        explanation_add(findings, "exit", "Its last command failed, with status %d.%s", code,
                        where);
}

void ending_explain(const WhyContext *context, const json_t *attempt, gboolean reads_output,
                    json_t *findings)
{
    const char *stop = object_text(attempt, "stopped_by_hook");
    if (*stop) {
        explanation_add(findings, "hook",
                        READER_ENDING("One of this cluster's own scripts, which run before each "
                                      "job, stopped it. %s%s If that does not say what to change, ",
                                      "ask with 'tarn request new help'.", "ask for help."),
                        stop, g_str_has_suffix(stop, ".") ? "" : ".");
        explanation_offer(findings, "help");
        return;
    }
    const char *state = object_text(attempt, "state");
    gboolean has_failed = g_str_equal(state, "FAILED");
    g_auto(OutputReport) report = output_report_new();
    if (reads_output && object_number(attempt, "start"))
        output_explain(context, attempt, &report);
    g_autoptr(json_t) own = json_array();
    explain_meter(context, attempt, own);
    /* Without cgroups, only the job's output shows that it ran out of memory. */
    if (!json_array_size(own) &&
        (object_flag(attempt, "is_out_of_memory") || g_str_equal(state, "OUT_OF_MEMORY") ||
         (report.memory_signature && !context->instance->machine->cgroups &&
          !g_str_equal(state, "COMPLETED"))))
        explain_memory(context, attempt, own);
    gboolean lacked_memory = g_str_equal(object_text(json_array_get(own, 0), "kind"), "memory");
    if (lacked_memory && report.memory_signature)
        json_object_set_new(json_array_get(own, 0), "signature",
                            json_string(report.memory_signature));
    explain_state(context, attempt, reads_output, &report, own);
    explain_refusals(context, attempt, own);
    json_array_extend(own, report.causes);
    if (has_failed && !json_array_size(own))
        explain_exit(attempt, own);
    /* Whatever follows when the kernel kills a process is no second fault. */
    if (!lacked_memory)
        json_array_extend(own, report.errors);
    if (has_failed && reads_output)
        explain_quota(context, own);
    if (json_array_size(own))
        json_array_extend(own, report.notes);
    json_array_extend(findings, own);
}
