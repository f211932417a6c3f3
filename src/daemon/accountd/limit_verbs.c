#include "daemon/accountd/limit_verbs.h"

#include "daemon/accountd/limit_input.h"
#include "daemon/accountd/limit_list.h"
#include "daemon/accountd/limit_store.h"
#include "daemon/accountd/lookup.h"
#include "daemon/accountd/projects.h"
#include "daemon/accountd/verbs.h"
#include "feature/limits/standing.h"
#include "lib/base/reader.h"
#include "lib/slurm/job_holdings.h"
#include "lib/store/charges.h"
#include "lib/users/budget_rule.h"

#define AMOUNT_FIELDS                                                                              \
    RPC_OPTIONAL(LimitArgs, project), RPC_OPTIONAL(LimitArgs, each_member),                        \
        RPC_OPTIONAL(LimitArgs, gpus), RPC_OPTIONAL(LimitArgs, type),                              \
        RPC_OPTIONAL(LimitArgs, cores), RPC_OPTIONAL(LimitArgs, memory),                           \
        RPC_OPTIONAL(LimitArgs, time), RPC_OPTIONAL(LimitArgs, jobs),                              \
        RPC_OPTIONAL(LimitArgs, gpu_hours), RPC_OPTIONAL(LimitArgs, per),                          \
        RPC_OPTIONAL(LimitArgs, until)

const RpcField limit_set_fields[] = {AMOUNT_FIELDS, RPC_OPTIONAL(LimitArgs, user),
                                     RPC_END(LimitArgs)};
const RpcField limit_request_fields[] = {AMOUNT_FIELDS, RPC_OPTIONAL(LimitArgs, reason),
                                         RPC_END(LimitArgs)};

static gboolean is_member(AccountdCall *call, const char *user, const char *project)
{
    return store_row(call->store, "SELECT 1 FROM places WHERE person = ? AND project = ?",
                     TEXT(user), TEXT(project)) != NULL;
}

/* A leader who names only a user means that user in the one project that the two share. */
static gboolean settle_leaders_project(AccountdCall *call, json_t *holder, GError **error)
{
    const json_t *projects = store_rows(
        call->store,
        "SELECT DISTINCT project FROM memberships WHERE person = ? AND is_leader AND project IN"
        " (SELECT project FROM places WHERE person = ?)",
        TEXT(call->caller), TEXT(object_text(holder, "user")));
    if (json_array_size(projects) > 1)
        return error_fail(error,
                          READER_ENDING("%s is in several of your projects; ",
                                        "name one with --project",
                                        "set it on the page of one of them"),
                          object_text(holder, "user"));
    if (!json_array_size(projects))
        return error_of_kind(error, TARN_ERROR_DENIED,
                             READER_ENDING("only an administrator, or a leader of one of their "
                                           "projects, can change a user's limits",
                                           "; 'tarn limit request' asks for more",
                                           "; ask for more on the page Limits"));
    json_object_set(holder, "project", json_object_get(json_array_get(projects, 0), "project"));
    return TRUE;
}

/* Returns the holder that the options name, with "by_leader", if the caller may change it. */
static json_t *read_permitted_holder(AccountdCall *call, const char *user, const char *project,
                                     gboolean each_member, GError **error)
{
    g_autoptr(json_t) holder = limit_input_read_holder(call, user, project, each_member, error);
    if (!holder || call->is_administrator)
        return g_steal_pointer(&holder);
    if (!*project && !settle_leaders_project(call, holder, error))
        return NULL;
    if (!lookup_led_project(call, object_text(holder, "project"), error))
        return NULL;
    if (!*user && !each_member) {
        error_of_kind(
            error, TARN_ERROR_DENIED,
            READER_ENDING("only an administrator can change a project's own limits; ",
                          "a leader sets its members' with --each-member or --user, and asks for "
                          "more with 'tarn limit request'",
                          "a leader sets its members', and asks for more on the page Limits"));
        return NULL;
    }
    json_object_set_new(holder, "by_leader", json_true());
    return g_steal_pointer(&holder);
}

/* Returns the most that the site and its administrators allow the holder of RULE, or -1. */
static gint64 find_ceiling(AccountdCall *call, const LimitRule *rule)
{
    g_autoptr(GPtrArray) rules = limit_store_load(call);
    for (guint i = rules->len; i-- > 0;)
        if (((const LimitRule *)rules->pdata[i])->is_by_leader)
            g_ptr_array_remove_index_fast(rules, i);
    g_autoptr(GArray) bounds = bounds_of(call->site, rules, rule->user, rule->project);
    gboolean is_of_partition =
        rule->resource == LIMIT_TIME && !bounds_find(bounds, SCOPE_USER, LIMIT_TIME, "");
    gint64 ceiling =
        is_of_partition ? bounds_site_amount(call->site, SCOPE_USER, LIMIT_TIME, "") : -1;
    const Partition *own = site_owned_partition(call->site, rule->project);
    gint64 own_gpus = own && rule->resource == LIMIT_GPUS ? site_capacity(own->nodes).gpus : 0;
    for (guint i = 0; i < bounds->len; i++) {
        const Bound *bound = &g_array_index(bounds, Bound, i);
        if (bound->resource != rule->resource ||
            (*bound->type && !g_str_equal(bound->type, rule->type)))
            continue;
        gint64 amount = bound->amount + (bound->scope == SCOPE_MEMBER ? 0 : own_gpus);
        ceiling = ceiling < 0 ? amount : MIN(ceiling, amount);
    }
    return ceiling;
}

static gboolean check_within_project(AccountdCall *call, const GPtrArray *rules, GError **error)
{
    for (guint i = 0; i < rules->len; i++) {
        const LimitRule *rule = rules->pdata[i];
        gint64 ceiling = rule->is_by_leader ? find_ceiling(call, rule) : -1;
        if (ceiling < 0 || rule->amount <= ceiling)
            continue;
        g_autofree char *most = limit_describe_amount(rule->resource, rule->type, ceiling);
        return error_of_kind(
            error, TARN_ERROR_DENIED,
            READER_ENDING("a member of %s may have %s, and a leader can only set less; ",
                          "'tarn limit request' asks an administrator for more",
                          "ask an administrator for more on the page Limits"),
            rule->project, most);
    }
    return TRUE;
}

gboolean limits_set(AccountdCall *call, GError **error)
{
    const LimitArgs *args = call->args;
    g_autoptr(json_t) holder =
        read_permitted_holder(call, args->user, args->project, args->each_member, error);
    if (!holder)
        return FALSE;
    const char *user = object_text(holder, "user");
    const char *project = object_text(holder, "project");
    if (*user && *project && !is_member(call, user, project))
        return error_fail(error, "%s is no member of %s", user, project);
    g_autoptr(GPtrArray) rules = limit_input_read_rules(call, args, holder, error);
    if (!rules)
        return FALSE;
    if (!check_within_project(call, rules, error))
        return FALSE;
    if (!limit_store_put(call, rules, error))
        return FALSE;
    return call_set_result(call, limit_list_of_holder(call, holder));
}

typedef struct {
    const char *user;
    const char *project;
    gboolean each_member;
    const char *type;
    const char *until;
    gboolean gpus, cores, memory, time, jobs, gpu_hours;
} RemoveArgs;

const RpcField limit_remove_fields[] = {
    RPC_OPTIONAL(RemoveArgs, user),        RPC_OPTIONAL(RemoveArgs, project),
    RPC_OPTIONAL(RemoveArgs, each_member), RPC_OPTIONAL(RemoveArgs, type),
    RPC_OPTIONAL(RemoveArgs, until),       RPC_OPTIONAL(RemoveArgs, gpus),
    RPC_OPTIONAL(RemoveArgs, cores),       RPC_OPTIONAL(RemoveArgs, memory),
    RPC_OPTIONAL(RemoveArgs, time),        RPC_OPTIONAL(RemoveArgs, jobs),
    RPC_OPTIONAL(RemoveArgs, gpu_hours),   RPC_END(RemoveArgs)};

static gboolean is_of_holder(const LimitRule *rule, const json_t *holder)
{
    gboolean is_project_time = rule->resource == LIMIT_TIME && !*rule->user;
    return g_str_equal(rule->user, object_text(holder, "user")) &&
           g_str_equal(rule->project, object_text(holder, "project")) &&
           (is_project_time || rule->is_each_member == object_flag(holder, "each_member"));
}

/* With no flag and no type, all of the holder's rules are meant. A type need not exist. */
static gboolean is_meant(const LimitRule *rule, const RemoveArgs *args)
{
    const gboolean flags[LIMIT_RESOURCES] = {[LIMIT_GPUS] = args->gpus || *args->type,
                                             [LIMIT_CORES] = args->cores,
                                             [LIMIT_MEMORY] = args->memory,
                                             [LIMIT_TIME] = args->time,
                                             [LIMIT_JOBS] = args->jobs,
                                             [LIMIT_GPU_HOURS] = args->gpu_hours};
    gboolean has_any = FALSE;
    for (guint i = 0; i < LIMIT_RESOURCES; i++)
        has_any |= flags[i];
    return !has_any || (flags[rule->resource] && (rule->resource != LIMIT_GPUS ||
                                                  g_ascii_strcasecmp(rule->type, args->type) == 0));
}

/* UNTIL is the end of a day, or 0 for never. A rule can end at any moment of that day. */
static gboolean ends_like(const LimitRule *rule, gint64 until)
{
    return rule->until == until || (rule->until < until && rule->until > until - CALL_DAY);
}

gboolean limits_remove(AccountdCall *call, GError **error)
{
    const RemoveArgs *args = call->args;
    g_autoptr(json_t) holder =
        read_permitted_holder(call, args->user, args->project, args->each_member, error);
    if (!holder)
        return FALSE;
    gint64 until = 0;
    if (!limit_input_read_end(call, args->until, &until, error))
        return FALSE;
    g_autoptr(GPtrArray) rules = limit_store_load_all(call);
    gboolean is_denied = FALSE;
    for (guint i = 0; i < rules->len; i++) {
        const LimitRule *rule = rules->pdata[i];
        if (!is_of_holder(rule, holder) || !is_meant(rule, args) ||
            (*args->until && !ends_like(rule, until)))
            continue;
        if (call->is_administrator || rule->is_by_leader)
            limit_store_delete(call, rule, "is removed");
        else
            is_denied = TRUE;
    }
    if (!call->changed && is_denied)
        return error_of_kind(error, TARN_ERROR_DENIED,
                             "an administrator has set that limit, so only one can remove it");
    if (!call->changed)
        return error_of_kind(error, TARN_ERROR_MISSING,
                             READER_ENDING("there is no such limit",
                                           "; 'tarn limit list' shows those that there are", ""));
    return call_set_result(call, limit_list_of_holder(call, holder));
}

gboolean limits_list(AccountdCall *call, G_GNUC_UNUSED GError **error)
{
    return call_set_result(call, limit_list_visible(call));
}

typedef struct {
    const char *user;
} ShowArgs;

const RpcField limit_show_fields[] = {RPC_OPTIONAL(ShowArgs, user), RPC_END(ShowArgs)};

static double count_minutes(const LimitRule *rule, const char *user, gpointer data)
{
    const AccountdCall *call = data;
    return charges_minutes_used(call->store, rule, user, call->now);
}

gboolean limits_show(AccountdCall *call, GError **error)
{
    const ShowArgs *args = call->args;
    const json_t *person = lookup_permitted_person(call, args->user, error);
    if (!person)
        return FALSE;
    const char *user = object_text(person, "name");
    const json_t *projects =
        store_rows(call->store,
                   "SELECT name, " PROJECTS_BUDGET " FROM projects WHERE state = 'open' AND name IN"
                   " (SELECT project FROM places WHERE person = ?) ORDER BY name",
                   TEXT(user));
    g_autoptr(GPtrArray) names = words_new();
    for (size_t i = 0; i < json_array_size(projects); i++)
        words_add(names, "%s", object_text(json_array_get(projects, i), "name"));
    g_auto(GStrv) env = instance_plain_environment(call->instance);
    g_autoptr(json_t) jobs = job_holdings_list(env, NULL);
    g_autoptr(GPtrArray) rules = limit_store_load(call);
    call->result =
        standing_list(&(StandingInput){call->site, rules, jobs, user, count_minutes, call}, names);
    for (size_t i = 0; i < json_array_size(projects); i++) {
        const json_t *rule = json_object_get(json_array_get(projects, i), "budget");
        if (json_is_object(rule))
            standing_add_budget(call->result, names->pdata[i], budget_at(rule, call->now).minutes,
                                charges_budget_used(call->store, names->pdata[i], rule, call->now));
    }
    if (!jobs)
        words_add(call->notes, "Slurm does not answer, so what is in use is not known");
    if (!names->len)
        words_add(call->notes, "%s is in no open project, and so can run no jobs", user);
    return TRUE;
}

static void note_leaders_rules(AccountdCall *call, const GPtrArray *asked)
{
    for (guint i = 0; i < asked->len; i++) {
        const LimitRule *rule = asked->pdata[i];
        const json_t *led = store_row(
            call->store,
            "SELECT project FROM limits WHERE is_by_leader AND resource = ?1 AND amount < ?2 AND"
            " user IN ('', ?3) AND project IN (SELECT project FROM places WHERE person = ?3)",
            TEXT(limit_resource_names[rule->resource]), NUMBER(rule->amount), TEXT(rule->user));
        if (led) {
            words_add(call->notes, "a leader of %s has set a lower limit there, so ask them too",
                      object_text(led, "project"));
            return;
        }
    }
}

gboolean limits_request(AccountdCall *call, GError **error)
{
    const LimitArgs *args = call->args;
    const json_t *person = lookup_permitted_person(call, "", error);
    if (!person)
        return FALSE;
    g_autoptr(json_t) holder = limit_input_read_holder(call, *args->project ? "" : call->caller,
                                                       args->project, args->each_member, error);
    if (!holder)
        return FALSE;
    const char *project = object_text(holder, "project");
    if (*project && !is_member(call, call->caller, project))
        return error_fail(error, READER_ENDING("you are in no such project",
                                               "; 'tarn project list' shows yours", ""));
    g_autoptr(GPtrArray) rules = limit_input_read_rules(call, args, holder, error);
    if (!rules)
        return FALSE;
    g_autofree char *subject = limit_store_describe(rules);
    NewRequest draft = {.kind = "limit",
                        .person = person,
                        .project = *project ? project : NULL,
                        .subject = subject,
                        .reason = args->reason};
    if (!requests_add(call, &draft, error))
        return FALSE;
    g_autoptr(json_t) rows = limit_rules_to_json(rules);
    g_autofree char *text = json_dumps(rows, JSON_COMPACT);
    store_run(call->store, "UPDATE requests SET limits = ? WHERE id = ?", TEXT(text),
              NUMBER(object_number(call->result, "id")));
    note_leaders_rules(call, rules);
    return TRUE;
}

gboolean limits_read_request(G_GNUC_UNUSED AccountdCall *call, G_GNUC_UNUSED NewRequest *draft,
                             GError **error)
{
    return error_fail(
        error, READER_TEXT("ask like this: tarn limit request --gpus 8 --until DAY --reason TEXT",
                           "say how much you need, and why"));
}

gboolean limits_grant(AccountdCall *call, const json_t *request, GError **error)
{
    const ApproveArgs *args = call->args;
    gint64 until = 0;
    if (!limit_input_read_end(call, args->until, &until, error))
        return FALSE;
    const json_t *stored =
        store_row(call->store, "SELECT limits AS json_rows FROM requests WHERE id = ?",
                  NUMBER(object_number(request, "id")));
    const json_t *rows = json_object_get(stored, "rows");
    g_autoptr(GPtrArray) rules = limit_rules_new();
    for (size_t i = 0; i < json_array_size(rows); i++) {
        json_t *row = json_array_get(rows, i);
        /* The project may have been renamed since. */
        json_object_set_new(row, "project", json_string(object_text(request, "project")));
        if (*args->until)
            json_object_set_new(row, "until", json_integer(until));
        if (object_number(row, "until") && object_number(row, "until") <= call->now)
            return error_fail(error, READER_ENDING("the end that was asked for has passed; ",
                                                   "give another with --until, or deny it",
                                                   "deny it, so that it can be asked for anew"));
        limit_rules_add(rules, row);
    }
    if (!rules->len)
        return error_fail(error, "that request names no limit");
    return limit_store_put(call, rules, error);
}
