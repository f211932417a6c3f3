#include "feature/why/own_limits.h"

#include "feature/limits/free_room.h"
#include "feature/limits/limit_table.h"
#include "feature/limits/standing.h"
#include "lib/base/reader.h"
#include "lib/base/text.h"
#include "lib/slurm/job_holdings.h"

#define LIMIT_REASONS                                                                              \
    "^(Assoc(Grp(GRES|License|CpuLimit|MemLimit|JobsLimit)|MaxWall\\w+)|Max(GRES|License)"         \
    "PerAccount|"                                                                                  \
    "QOSMax(GRES|License|Cpu|Memory|Jobs)PerUser(Limit)?)$"

static const json_t *find_job(const json_t *jobs, gint64 number)
{
    for (size_t i = 0; i < json_array_size(jobs); i++)
        if (text_number(object_text(json_array_get(jobs, i), "number")) == number)
            return json_array_get(jobs, i);
    return NULL;
}

static const char *describe_holder(const Bound *bound, const json_t *job)
{
    if (bound->rule)
        return explanation_keep(limit_rule_describe_holder(bound->rule));
    if (bound->scope == SCOPE_PROJECT)
        return explanation_keep(g_strconcat("the project ", object_text(job, "account"), NULL));
    return object_text(job, "user");
}

static void explain_bound(const Bound *bound, const json_t *job, const json_t *jobs,
                          json_t *findings)
{
    const LimitRule *rule = bound->rule;
    double held = bound_held(bound, object_text(job, "user"), object_text(job, "account"), jobs);
    double taken = bound_taken_by(bound, job);
    g_autofree char *limit = limit_describe_amount(bound->resource, bound->type, bound->amount);
    g_autofree char *in_use = standing_format_amount(bound->resource, held);
    g_autofree char *asked = standing_format_amount(bound->resource, taken);
    g_autoptr(GString) text = g_string_new(NULL);
    g_string_printf(text, "The limit for %s is %s", describe_holder(bound, job), limit);
    if (rule && rule->until)
        g_string_append_printf(text, ", until %s", explanation_moment(rule->until));
    if (taken > (double)bound->amount)
        g_string_append_printf(text, ". This job asks for %s, so it cannot start under that limit.",
                               asked);
    else
        g_string_append_printf(text, ". Running jobs hold %s, and this job asks for %s.", in_use,
                               asked);
    explanation_add(findings, "limit", "%s %s", text->str,
                    rule && rule->is_by_leader ? "A leader of the project has set it."
                                               : READER_TEXT("'tarn limit request' asks for more.",
                                                             "You can ask for more."));
    explanation_offer(findings, rule && rule->is_by_leader ? NULL : "limits");
}

static gboolean has_own_bound(const GArray *bounds)
{
    for (guint i = 0; i < bounds->len; i++)
        if (g_array_index(bounds, Bound, i).rule || *g_array_index(bounds, Bound, i).type)
            return TRUE;
    return FALSE;
}

gboolean own_limits_explain(const WhyContext *context, const json_t *job, gboolean *is_within,
                            json_t *findings)
{
    const char *reason = object_text(job, "reason");
    if (!text_matches(reason, LIMIT_REASONS))
        return FALSE;
    g_autoptr(GPtrArray) rules = limit_table_load_rules(context->instance->machine);
    g_autoptr(GArray) bounds =
        bounds_of(context->site, rules, object_text(job, "user"), object_text(job, "account"));
    if (!has_own_bound(bounds) && !g_str_has_prefix(reason, "Assoc"))
        return FALSE;
    g_autoptr(json_t) jobs = job_holdings_list(context->env, NULL);
    const json_t *own = find_job(jobs, object_number(job, "number"));
    const Bound *bound = own ? bounds_find_exceeded(bounds, own, jobs) : NULL;
    if (bound)
        explain_bound(bound, own, jobs, findings);
    /* A partition may have a limit on running jobs too. */
    *is_within = own && !bound && !g_str_equal(reason, "QOSMaxJobsPerUserLimit");
    return bound != NULL;
}

static char *list_free_types(json_t *room, const GPtrArray *nodes, const GArray *bounds)
{
    g_autoptr(GPtrArray) types = words_new();
    for (guint i = 0; i < nodes->len; i++) {
        const Node *node = nodes->pdata[i];
        json_t *free = json_object_get(json_object_get(room, node->name), "types");
        for (guint j = 0;
             bounds_cap_a_type_of(bounds, node->group) && j < node->group->gpu_sets->len; j++) {
            const char *type = ((const GpuSet *)node->group->gpu_sets->pdata[j])->type;
            if (type && object_number(free, type) > 0 && !words_contain(types, type))
                words_add(types, "%s", type);
        }
    }
    return words_join(types, ", ");
}

void own_limits_explain_kept_off(const WhyContext *context, const json_t *job, json_t *findings)
{
    const Partition *partition = explanation_partition(context->site, job);
    if (!partition || partition->kind == PARTITION_PREEMPTIBLE || !object_number(job, "gpus") ||
        json_object_size(json_object_get(job, "types")))
        return;
    g_autoptr(GPtrArray) rules = limit_table_load_rules(context->instance->machine);
    g_autoptr(GArray) bounds =
        bounds_of(context->site, rules, object_text(job, "user"), object_text(job, "account"));
    if (!has_own_bound(bounds))
        return;
    g_autoptr(json_t) jobs = job_holdings_list(context->env, NULL);
    if (!object_flag(find_job(jobs, object_number(job, "number")), "kept_off"))
        return;
    g_autoptr(json_t) room = free_room_read(context->env, context->site);
    g_autofree char *types =
        list_free_types(room, site_partition_nodes(context->site, partition), bounds);
    if (*types)
        explanation_add(
            findings, "type",
            "It names no type of GPU, so it is kept off the nodes on which a type has a "
            "limit of its own. A job that names its type can use them, and these have free GPUs "
            "there: %s.",
            types);
}

void own_limits_explain_owned(const WhyContext *context, const json_t *job, json_t *findings)
{
    const Site *site = context->site;
    const Partition *partition = explanation_partition(site, job);
    if (!partition || partition->kind == PARTITION_PREEMPTIBLE || !site_has_owners(site))
        return;
    if (partition->owner) {
        explanation_add(findings, "owned",
                        "It waits for the nodes of %s. Any job that has borrowed them gets %s to "
                        "save its work, "
                        "and then gives way.",
                        partition->owner,
                        explanation_duration((gint64)site->preempt_warning.value));
        return;
    }
    if (*object_text(job, "named_hosts") || *object_text(job, "reservation") ||
        object_number(job, "shards"))
        return;
    g_autoptr(json_t) room = free_room_read(context->env, site);
    const Node *node = free_room_find_loan(room, site, job, object_number(job, "limit"));
    if (!node)
        return;
    explanation_add(findings, "borrow",
                    READER_TEXT("Submitted with --qos=preemptible, it could start now on %s. It "
                                "would be requeued when the project %s needs that node.",
                                "As a preemptible job, it could start now on %s. It would be "
                                "requeued when the project %s needs that node."),
                    node->name, node->group->owner);
    explanation_offer_options(findings, "--qos=preemptible");
}
