#include "daemon/accountd/limit_store.h"

#include "daemon/accountd/mail_compose.h"
#include "feature/limits/bounds.h"
#include "lib/base/datetime.h"
#include "lib/base/reader.h"

#define IS_RULE                                                                                    \
    "user = ?1 AND project = ?2 AND is_each_member = ?3 AND is_by_leader = ?4 AND resource = ?5 "  \
    "AND type = ?6"
#define RULE_KEY(rule)                                                                             \
    TEXT((rule)->user), TEXT((rule)->project), NUMBER((rule)->is_each_member),                     \
        NUMBER((rule)->is_by_leader), TEXT(limit_resource_names[(rule)->resource]),                \
        TEXT((rule)->type)

static GPtrArray *read_rules(const json_t *rows)
{
    GPtrArray *rules = limit_rules_new();
    for (size_t i = 0; i < json_array_size(rows); i++)
        limit_rules_add(rules, json_array_get(rows, i));
    return rules;
}

GPtrArray *limit_store_load(AccountdCall *call)
{
    return read_rules(store_rows(call->store, "SELECT * FROM limits_in_force"));
}

GPtrArray *limit_store_load_all(AccountdCall *call)
{
    return read_rules(store_rows(call->store, "SELECT * FROM limits"));
}

static char *describe_amount(const LimitRule *rule)
{
    g_autofree char *amount = limit_describe_amount(rule->resource, rule->type, rule->amount);
    return g_strconcat(amount, *rule->per ? " a " : "", rule->per, NULL);
}

char *limit_store_describe(const GPtrArray *rules)
{
    GString *text = g_string_new(NULL);
    for (guint i = 0; i < rules->len; i++) {
        g_autofree char *amount = describe_amount(rules->pdata[i]);
        if (i)
            g_string_append(text, i + 1 == rules->len ? " and " : ", ");
        g_string_append(text, amount);
    }
    const LimitRule *first = rules->pdata[0];
    g_autofree char *holder = limit_rule_describe_holder(first);
    g_autofree char *end = first->until ? datetime_format(first->until) : NULL;
    g_string_append_printf(text, " for %s%s%s", holder, end ? ", until " : "", end ? end : "");
    return g_string_free(text, FALSE);
}

/* The mail goes to the rule's user or, if it has none, to its project's leaders. */
static void tell(AccountdCall *call, const LimitRule *rule, const char *sentence)
{
    const json_t *people =
        store_rows(call->store,
                   "SELECT email FROM people WHERE NOT is_disabled AND name != ?3 AND (name = ?1 "
                   "OR ?1 = '' AND name IN"
                   " (SELECT person FROM memberships WHERE project = ?2 AND is_leader))",
                   TEXT(rule->user), TEXT(rule->project), TEXT(call->caller));
    for (size_t i = 0; i < json_array_size(people); i++)
        mail_compose_write(call, object_text(json_array_get(people, i), "email"), "limit",
                           WORDS("TEXT", sentence));
}

static void note_tighter_in(AccountdCall *call, const GPtrArray *all, const LimitRule *rule,
                            const char *project)
{
    g_autoptr(GArray) bounds = bounds_of(call->site, all, rule->user, project);
    for (guint i = 0; i < bounds->len; i++) {
        const Bound *bound = &g_array_index(bounds, Bound, i);
        if (bound->resource != rule->resource || bound->amount >= rule->amount ||
            (*bound->type && !g_str_equal(bound->type, rule->type)))
            continue;
        g_autofree char *amount =
            limit_describe_amount(bound->resource, bound->type, bound->amount);
        g_autofree char *holder =
            bound->rule ? limit_rule_describe_holder(bound->rule)
            : bound->scope == SCOPE_PROJECT
                ? g_strconcat("the project ", project, NULL)
                : g_strdup(*rule->user ? "each user" : "each user without a limit of their own");
        g_autofree char *note =
            g_strdup_printf("the limit of %s for %s still holds", amount, holder);
        if (!words_contain(call->notes, note))
            words_add(call->notes, "%s", note);
    }
}

/* A user's limit also takes the place of the limit for each member of their projects. */
static void note_lifted_in(AccountdCall *call, const GPtrArray *all, const LimitRule *rule,
                           const char *project)
{
    g_autoptr(GArray) usual = bounds_of(call->site, all, "", project);
    g_autoptr(GArray) own = bounds_of(call->site, all, rule->user, project);
    for (guint i = 0; i < usual->len; i++) {
        const Bound *lifted = &g_array_index(usual, Bound, i);
        if (!lifted->rule || !lifted->rule->is_each_member || lifted->resource != rule->resource ||
            !g_str_equal(lifted->type, rule->type) || lifted->amount >= rule->amount)
            continue;
        const Bound *kept = bounds_find(own, lifted->scope, lifted->resource, lifted->type);
        if (kept && kept->amount < rule->amount)
            continue;
        g_autofree char *amount = describe_amount(lifted->rule);
        words_add(call->notes,
                  "for %s, this also replaces the limit of %s for each member of %s. A limit for "
                  "them in one project would leave their other projects alone",
                  rule->user, amount, project);
    }
}

static void note_tighter(AccountdCall *call, const GPtrArray *all, const LimitRule *rule)
{
    const json_t *projects = store_rows(
        call->store,
        "SELECT name FROM projects WHERE name = ?1 OR ?1 = '' AND state = 'open' AND name IN"
        " (SELECT project FROM places WHERE person = ?2)",
        TEXT(rule->project), TEXT(rule->user));
    for (size_t i = 0; i < json_array_size(projects); i++) {
        const char *project = object_text(json_array_get(projects, i), "name");
        note_tighter_in(call, all, rule, project);
        if (!*rule->project)
            note_lifted_in(call, all, rule, project);
    }
}

/* RULE replaces those of its kind that end no later, and the others hold again after it. Hours
 * that were used go on counting. */
static void put_rule(AccountdCall *call, const LimitRule *rule)
{
    gint64 since = object_number(store_row(call->store,
                                           "SELECT min(since) AS since FROM limits WHERE " IS_RULE,
                                           RULE_KEY(rule)),
                                 "since");
    store_run(call->store,
              "DELETE FROM limits WHERE " IS_RULE " AND (?7 = 0 OR until BETWEEN 1 AND ?7)",
              RULE_KEY(rule), NUMBER(rule->until));
    g_autoptr(GPtrArray) later = read_rules(
        store_rows(call->store, "SELECT * FROM limits_in_force WHERE " IS_RULE, RULE_KEY(rule)));
    store_run(call->store,
              "INSERT INTO limits (user, project, is_each_member, is_by_leader, resource, type,"
              " per, amount, since, until) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
              RULE_KEY(rule), TEXT(rule->per), NUMBER(rule->amount),
              NUMBER(since ? since : call->now), NUMBER(rule->until));
    g_autofree char *text = later->len ? limit_store_describe(later) : NULL;
    if (text)
        words_add(call->notes, "after that, the earlier limit holds again: %s", text);
}

gboolean limit_store_put(AccountdCall *call, const GPtrArray *rules, GError **error)
{
    for (guint i = 0; i < rules->len; i++)
        put_rule(call, rules->pdata[i]);
    if (object_number(store_row(call->store, "SELECT count(*) AS count FROM limits"), "count") >
        LIMIT_RULES_MAX)
        return error_fail(error,
                          READER_ENDING("a cluster may have %d limits; remove some, or ",
                                        "use --each-member",
                                        "set one for each member of a project"),
                          LIMIT_RULES_MAX);
    g_autofree char *text = limit_store_describe(rules);
    g_autofree char *sentence = g_strdup_printf("The limit is now %s.", text);
    call_change(call, "set a limit of %s", text);
    words_add(call->said, "%s", sentence);
    tell(call, rules->pdata[0], sentence);
    g_autoptr(GPtrArray) all = limit_store_load(call);
    for (guint i = 0; i < rules->len; i++)
        note_tighter(call, all, rules->pdata[i]);
    return TRUE;
}

void limit_store_delete(AccountdCall *call, const LimitRule *rule, const char *why)
{
    store_run(call->store, "DELETE FROM limits WHERE " IS_RULE " AND until = ?7", RULE_KEY(rule),
              NUMBER(rule->until));
    g_autofree char *amount = describe_amount(rule);
    g_autofree char *holder = limit_rule_describe_holder(rule);
    g_autofree char *sentence = g_strdup_printf("The limit of %s for %s %s.", amount, holder, why);
    call_change(call, "the limit of %s for %s %s", amount, holder, why);
    words_add(call->said, "%s", sentence);
    tell(call, rule, sentence);
}

void limit_store_tick(AccountdCall *call)
{
    g_autoptr(GPtrArray) ended = read_rules(store_rows(
        call->store, "SELECT * FROM limits WHERE until BETWEEN 1 AND ?", NUMBER(call->now)));
    for (guint i = 0; i < ended->len; i++)
        limit_store_delete(call, ended->pdata[i], "has ended");
}
