/* How an attempt ended, and what went wrong in it. */
#include "base/size.h"
#include "base/words.h"
#include "cluster/deskcall.h"
#include "site/domains.h"
#include "slurm/control.h"
#include "why/story.h"

#include <pwd.h>
#include <string.h>

#define HOSTS_SHOWN 3

/* Twice what it had, if a node of its partition has that. */
static const char *advise_memory(const Inquiry *inquiry, const json_t *attempt, gint64 needed)
{
    const Partition *partition = story_partition(inquiry->site, attempt);
    const GPtrArray *nodes =
        partition ? site_partition_nodes(inquiry->site, partition) : inquiry->site->nodes;
    gint64 most = 0;
    for (guint i = 0; i < nodes->len; i++)
        most = MAX(most, (gint64)site_job_memory(((const Node *)nodes->pdata[i])->group));
    if (needed + (gint64)SIZE_GIB < most)
        return story_keep(
            g_strdup_printf("Ask for more, such as --mem=%s.", story_memory_option(needed)));
    return story_keep(
        g_strdup_printf("A node here has %s, which --mem=0 asks for; beyond that, split the work.",
                        story_size(most)));
}

static void explain_memory(const Inquiry *inquiry, const json_t *attempt, json_t *findings)
{
    gint64 nodes = MAX(object_number(attempt, "nodes"), 1);
    gint64 asked = object_number(attempt, "megabytes") * (gint64)SIZE_MIB / nodes;
    gint64 peak = object_number(attempt, "peak");
    /* Slurm looks every few seconds, and may miss the last rise. */
    const char *seen =
        peak >= asked * 9 / 10
            ? story_size(peak)
            : story_keep(g_strdup_printf("at least that (%s was last measured)", story_size(peak)));
    story_add(findings, "memory",
              "It ran out of memory: it asked for %s%s, and its peak was %s. %s Files in /dev/shm "
              "count as memory too.",
              story_size(asked), nodes > 1 ? " on each node" : "", seen,
              advise_memory(inquiry, attempt, MAX(2 * asked, peak * 5 / 4)));
}

static void explain_timeout(const Inquiry *inquiry, const json_t *attempt, json_t *findings)
{
    const Partition *own = story_partition(inquiry->site, attempt);
    gint64 limit = object_number(attempt, "limit");
    gint64 most = own ? (gint64)own->max_time.value : G_MAXINT32;
    for (guint i = 0; own && own->kind == PARTITION_BY_TIME && i < inquiry->site->partitions->len;
         i++) {
        const Partition *other = inquiry->site->partitions->pdata[i];
        if (other->kind == PARTITION_BY_TIME || other->is_default)
            most = MAX(most, (gint64)other->max_time.value);
    }
    if (limit >= most)
        story_add(findings, "timeout",
                  "It reached its time limit of %s, the most that %s allows. Save checkpoints, "
                  "and go on in another job.",
                  story_duration(limit), object_text(attempt, "partition"));
    else
        story_add(findings, "timeout",
                  "It reached its time limit of %s. Ask for more, such as --time=%s, or save "
                  "checkpoints.",
                  story_duration(limit),
                  2 * limit + 3600 < most ? story_time_option(2 * limit)
                                          : story_clock(MIN(2 * limit, most)));
}

static void explain_node(const Inquiry *inquiry, const json_t *attempt, gboolean asks,
                         json_t *findings)
{
    const char *hosts = object_text(attempt, "hosts");
    g_autoptr(GPtrArray) nodes = asks ? slurm_list_nodes(inquiry->env, hosts, NULL) : NULL;
    const char *reason = "";
    for (guint i = 0; nodes && i < nodes->len; i++) {
        const SlurmNode *node = nodes->pdata[i];
        if (*node->reason)
            reason = story_keep(
                g_strdup_printf(" (%s is now %s: %s)", node->name, node->state, node->reason));
    }
    story_add(findings, "node",
              "A node failed under it, on %s%s. That is no fault of the job, which can run again.",
              hosts, reason);
}

static void explain_cancel(const json_t *attempt, json_t *findings)
{
    gint64 by = object_number(attempt, "by");
    const struct passwd *account = by < 0 ? NULL : getpwuid((uid_t)by);
    const char *when = object_number(attempt, "start") ? "" : " before it started";
    if (by >= 0)
        story_add(findings, "cancelled", "It was cancelled%s by %s%s.", when,
                  account ? account->pw_name : story_keep(g_strdup_printf("uid %u", (guint)by)),
                  by == object_number(attempt, "uid") ? ", its owner" : ", an administrator");
    else if (!object_number(attempt, "start"))
        story_add(findings, "dependency",
                  "Slurm cancelled it before it started. It does so when a job that this "
                  "one depends on does not end as --dependency asks.");
    else
        story_add(findings, "cancelled", "Slurm cancelled it.");
}

/* Somebody cancelled it after the warning. Jobs of srun and salloc may end so by themselves. */
static gboolean is_cancelled_batch(const json_t *attempt)
{
    return object_flag(attempt, "is_batch") &&
           g_str_equal(object_text(attempt, "state"), "CANCELLED");
}

static void explain_preemption(const Inquiry *inquiry, const json_t *attempt, json_t *findings)
{
    const char *sequel = "It was put back in the queue.";
    if (!object_flag(attempt, "is_batch"))
        sequel = "Only a batch job is put back in the queue, so start it again yourself.";
    else if (!object_flag(attempt, "is_requeued"))
        sequel = story_keep(g_strdup_printf(
            "It was not put back in the queue, as happens with --no-requeue. To run it again: "
            "tarn resubmit %s",
            object_text(attempt, "id")));
    gint64 warning = (gint64)inquiry->site->preempt_warning.value;
    story_add(findings, "preempted", "It was preempted: another job needed its place%s. %s",
              warning ? story_keep(g_strdup_printf(", and it had %s to save its work",
                                                   story_duration(warning)))
                      : "",
              sequel);
}

static void explain_state(const Inquiry *inquiry, const json_t *attempt, gboolean asks,
                          json_t *findings)
{
    const char *state = object_text(attempt, "state");
    if (object_flag(attempt, "is_revoked"))
        story_add(findings, "left-project",
                  "Its owner left a project whose directories it was using, so the processes that "
                  "used them were ended.");
    if (object_flag(attempt, "is_preempted") && !is_cancelled_batch(attempt))
        explain_preemption(inquiry, attempt, findings);
    else if (g_str_equal(state, "TIMEOUT"))
        explain_timeout(inquiry, attempt, findings);
    else if (g_str_equal(state, "NODE_FAIL") || g_str_equal(state, "BOOT_FAIL"))
        explain_node(inquiry, attempt, asks, findings);
    else if (g_str_equal(state, "CANCELLED") && !json_array_size(findings))
        explain_cancel(attempt, findings);
    else if (g_str_equal(state, "REQUEUED"))
        story_add(findings, "requeued", "It was put back in the queue.");
    else if (g_str_equal(state, "DEADLINE"))
        story_add(findings, "deadline", "It could not end before its --deadline.");
}

static void explain_meter(const Inquiry *inquiry, const json_t *attempt, json_t *findings)
{
    g_autoptr(json_t) gpus = story_gpus(inquiry, attempt);
    if (object_number(gpus, "held"))
        story_add(findings, "memory",
                  "It ran out of memory. This node's GPU has none of its own, so what a job "
                  "allocates there counts "
                  "against --mem: it asked for %s, and its peak was %s, of which %s on the GPU. "
                  "tarn ended it before "
                  "the node could freeze. %s",
                  story_size(object_number(gpus, "allowed")),
                  story_size(object_number(gpus, "held")), story_size(object_number(gpus, "peak")),
                  advise_memory(inquiry, attempt,
                                MAX(object_number(gpus, "held") * 5 / 4,
                                    2 * object_number(gpus, "allowed"))));
    else if (object_number(gpus, "ended_idle"))
        story_add(findings, "idle",
                  "It was ended since its GPUs had been idle for %s, which this cluster does not "
                  "allow. Do work that needs no GPU in a job without one.",
                  story_duration(object_number(gpus, "ended_idle")));
}

static void explain_refusals(const Inquiry *inquiry, const json_t *attempt, json_t *findings)
{
    g_autofree char *number = g_strdup_printf("%u", (guint)object_number(attempt, "number"));
    const json_t *rows = json_object_get(inquiry->refusals, number);
    for (size_t i = 0; i < MIN(json_array_size(rows), HOSTS_SHOWN); i++) {
        const json_t *row = json_array_get(rows, i);
        guint port = object_number(row, "port");
        g_autofree char *place = domains_rule_for(object_text(row, "host"), port);
        story_add(findings, "network",
                  "It was blocked from reaching %1$s. Ask for that with: tarn net request %1$s "
                  "--reason TEXT",
                  place);
    }
}

/* A job whose home is full cannot even say so. */
static void explain_quota(const Inquiry *inquiry, json_t *findings)
{
    static json_t *reply;
    if (!reply && !inquiry->instance->target->owner)
        reply = deskcall(inquiry->instance, "quota", NULL, NULL);
    const json_t *rows = json_object_get(reply, "rows");
    for (size_t i = 0; i < json_array_size(rows); i++)
        if (object_number(json_array_get(rows, i), "percent") >= 98)
            story_add(findings, "quota",
                      "The quota of %1$s is full now. See what takes it with: tarn quota scan %1$s",
                      object_text(json_array_get(rows, i), "path"));
}

static void explain_exit(const json_t *attempt, json_t *findings)
{
    int number = (int)object_number(attempt, "signal");
    g_autofree char *path = output_path(attempt, "error");
    const char *where = path ? story_keep(g_strdup_printf(" Its messages are in %s.", path)) : "";
    if (number)
        story_add(findings, "signal", "It was ended by signal %d (%s).%s", number,
                  g_strsignal(number), where);
    else
        story_add(findings, "exit", "Its last command failed, with status %d.%s",
                  (int)object_number(attempt, "code"), where);
}

void ending_explain(const Inquiry *inquiry, const json_t *attempt, gboolean reads_output,
                    json_t *findings)
{
    g_autoptr(json_t) own = json_array();
    g_autoptr(json_t) shown = json_array();
    gboolean has_failed = g_str_equal(object_text(attempt, "state"), "FAILED");
    explain_refusals(inquiry, attempt, shown);
    size_t refusals = json_array_size(shown);
    if (reads_output && object_number(attempt, "start"))
        output_explain(inquiry, attempt, shown);
    /* Without control groups, only the output tells. */
    gboolean is_told = g_str_equal(object_text(json_array_get(shown, refusals), "kind"), "memory");
    if (is_told)
        json_array_remove(shown, refusals);
    explain_meter(inquiry, attempt, own);
    if (!json_array_size(own) && (object_flag(attempt, "is_out_of_memory") ||
                                  g_str_equal(object_text(attempt, "state"), "OUT_OF_MEMORY") ||
                                  (is_told && !inquiry->instance->target->cgroups &&
                                   !g_str_equal(object_text(attempt, "state"), "COMPLETED"))))
        explain_memory(inquiry, attempt, own);
    explain_state(inquiry, attempt, reads_output, own);
    json_array_extend(own, shown);
    if (has_failed && !json_array_size(own))
        explain_exit(attempt, own);
    if (has_failed && reads_output)
        explain_quota(inquiry, own);
    json_array_extend(findings, own);
}
