#include "feature/usage/balances.h"

#include "lib/base/reader.h"
#include "lib/rpc/client.h"

#define TABLE STATE_ETC "/budgets.lua"
#define BALANCES STATE_RUN "/balances.json"

static double real_of(const json_t *balance, const char *key)
{
    return json_number_value(json_object_get(balance, key));
}

void balances_add(json_t *balances, const char *association, const Allowance *allowance,
                  Balance minutes)
{
    json_t *balance = json_pack("{sI sf sf}", "total", (json_int_t)allowance->period.minutes,
                                "left", minutes.left, "held", minutes.held);
    if (!allowance->rule) {
        json_object_set_new(balances, allowance->project, balance);
        return;
    }
    g_autofree char *holder = limit_rule_describe_holder(allowance->rule);
    json_object_set_new(balance, "holder", json_string(holder));
    json_object_set_new(balance, "per", json_string(allowance->rule->per));
    json_object_set_new(balance, "elsewhere", json_real(minutes.elsewhere));
    object_append(balances, association, balance);
}

/* The user directory has only names that need no escapes. */
static void append_balance(GString *table, const json_t *balance)
{
    g_string_append_printf(table, "{total = %" G_GINT64_FORMAT ", left = %.3f, held = %.3f",
                           object_number(balance, "total"), real_of(balance, "left"),
                           real_of(balance, "held"));
    if (json_object_get(balance, "holder"))
        g_string_append_printf(table, ", holder = \"%s\", per = \"%s\", elsewhere = %.3f",
                               object_text(balance, "holder"), object_text(balance, "per"),
                               real_of(balance, "elsewhere"));
    g_string_append(table, "},");
}

/* The first line has a checksum, so that the filter need not load a table that it has already.
 * The key "|" tells it that some member has a rule, so that users' names matter. */
static char *render_table(json_t *balances)
{
    g_autoptr(GString) table = g_string_new(NULL);
    const char *key = NULL;
    json_t *entry = NULL;
    gboolean has_members = FALSE;
    json_object_foreach (balances, key, entry) {
        has_members |= json_is_array(entry) && !g_str_has_suffix(key, "|");
        g_string_append_printf(table, "    [\"%s\"] = %s", key, json_is_array(entry) ? "{" : "");
        if (!json_is_array(entry))
            append_balance(table, entry);
        for (size_t i = 0; i < json_array_size(entry); i++)
            append_balance(table, json_array_get(entry, i));
        g_string_append(table, json_is_array(entry) ? "},\n" : "\n");
    }
    if (has_members)
        g_string_append(table, "    [\"|\"] = true,\n");
    g_autofree char *sum = g_compute_checksum_for_string(G_CHECKSUM_SHA1, table->str, -1);
    return g_strdup_printf("-- Written by tarn. %s\nreturn {\n%s}\n", sum, table->str);
}

gboolean balances_publish(const Instance *instance, json_t *balances, GError **error)
{
    g_autofree char *table_path = instance_path(instance, TABLE);
    g_autofree char *table = render_table(balances);
    if (!files_update(table_path, table, 0644, NULL, error))
        return FALSE;
    g_autofree char *path = instance_path(instance, BALANCES);
    g_autofree char *text = json_dumps(balances, JSON_COMPACT);
    return files_update(path, text, 0644, NULL, error);
}

json_t *balances_of_user(const Instance *instance, const char *user, const json_t *places)
{
    g_autofree char *path = instance_path(instance, BALANCES);
    g_autoptr(json_t) all = json_load_file(path, 0, NULL);
    g_autofree char *lower = g_ascii_strdown(user, -1);
    json_t *own = json_object();
    for (size_t i = 0; i < json_array_size(places); i++) {
        const char *project = object_text(json_array_get(places, i), "project");
        g_autofree char *account = g_strconcat(project, "|", NULL);
        g_autofree char *member = g_strconcat(account, lower, NULL);
        g_autoptr(json_t) of_rules = json_array();
        json_array_extend(of_rules, json_object_get(all, account));
        json_array_extend(of_rules, json_object_get(all, member));
        json_object_set(own, project, json_object_get(all, project));
        if (json_array_size(of_rules))
            json_object_set(own, account, of_rules);
    }
    return own;
}

static double free_in(const json_t *balance)
{
    return real_of(balance, "left") - real_of(balance, "held");
}

static const json_t *find_tightest(const json_t *balances, const char *project)
{
    g_autofree char *account = g_strconcat(project, "|", NULL);
    const json_t *of_rules = json_object_get(balances, account);
    const json_t *tightest = json_object_get(balances, project);
    for (size_t i = 0; i < json_array_size(of_rules); i++)
        if (!tightest || free_in(json_array_get(of_rules, i)) < free_in(tightest))
            tightest = json_array_get(of_rules, i);
    return tightest;
}

gboolean balances_find_free(const json_t *balances, const char *project, double *minutes)
{
    const json_t *balance = find_tightest(balances, project);
    *minutes = MAX(free_in(balance), 0);
    return balance != NULL;
}

char *balances_explain_wait(const Instance *instance, const char *user, const char *project)
{
    g_autoptr(json_t) balances =
        rpc_accountd(instance, "project balances", json_pack("{ss}", "user", user), NULL);
    const json_t *balance = find_tightest(balances, project);
    if (!balance)
        return g_strdup_printf(
            READER_ENDING("The GPU hours that %s may use in %s are too few for it, beside what "
                          "running jobs may still use. It needs ",
                          "less --time, or more hours.", "a shorter time limit, or more hours."),
            user, project);
    g_autofree char *figures =
        g_strdup_printf("%.2f of %.2f GPU hours are left, and running jobs may still use %.2f",
                        real_of(balance, "left") / 60, real_of(balance, "total") / 60,
                        real_of(balance, "held") / 60);
    if (!json_object_get(balance, "holder"))
        return g_strdup_printf(
            READER_ENDING("The budget of %s is too small for it: %s. Ask for ",
                          "less --time, or for more with 'tarn request new gpu-hours'.",
                          "a shorter time limit, or for more hours."),
            project, figures);
    const char *per = object_text(balance, "per");
    return g_strdup_printf(READER_ENDING("The limit for %s is too small for it%s%s: %s. Ask for ",
                                         "less --time, or for more with 'tarn limit request'.",
                                         "a shorter time limit, or for more hours."),
                           object_text(balance, "holder"), *per ? " this " : "", per, figures);
}
