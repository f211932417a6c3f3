#include "lib/slurm/associations.h"

#include "lib/base/text.h"
#include "lib/base/words.h"
#include "lib/slurm/accounting.h"
#include "lib/slurm/crontabs.h"
#include "lib/slurm/job_control.h"
#include "lib/slurm/reservations.h"
#include "lib/slurm/slurm_command.h"

#include <string.h>

/* Linux takes arguments of up to 128 kB. Commands are made as long as that allows, because the
 * controller sorts all its associations anew after each one. */
#define NAMES_BYTES 120000
#define JOBS_PER_UPDATE 1000

enum {
    ACCOUNT,
    USER,
    SHARE,
    QOS,
    MAX_JOBS,
    GROUP_JOBS,
    FIELDS
};

/* Appends "BEFORE Name=USERS KEY=ACCOUNT AFTER" for each account in BATCHES, which holds arrays of
 * users. One command for many users takes a small part of the time that one for each would. */
static void append_batches(GString *commands, json_t *batches, const char *before, const char *key,
                           const char *after)
{
    const char *account = NULL;
    json_t *users = NULL;
    json_object_foreach (batches, account, users) {
        for (size_t i = 0; i < json_array_size(users);) {
            g_string_append_printf(commands, "%s Name", before);
            for (gsize start = commands->len;
                 i < json_array_size(users) && commands->len - start < NAMES_BYTES; i++)
                g_string_append_printf(commands, "%c%s", commands->len == start ? '=' : ',',
                                       json_string_value(json_array_get(users, i)));
            g_string_append_printf(commands, " %s=%s%s\n", key, account, after);
        }
    }
}

/* Returns a table of the fields of each line of LISTING. A line's key is its first KEYS fields,
 * with a '|' between them. */
static GHashTable *index_lines(const char *listing, guint fields, guint keys)
{
    GHashTable *index =
        g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)g_strfreev);
    g_autoptr(GPtrArray) lines = words_split(listing, "\n");
    for (guint i = 0; i < lines->len; i++) {
        g_auto(GStrv) line = g_strsplit(lines->pdata[i], "|", -1);
        if (g_strv_length(line) < fields)
            continue;
        char *key = g_strjoin("|", line[0], keys > 1 ? line[1] : NULL, NULL);
        g_hash_table_insert(index, key, g_steal_pointer(&line));
    }
    return index;
}

static void append_accounts(GString *commands, const json_t *wanted, GHashTable *existing)
{
    const char *qos = object_text(wanted, "qos");
    const char *name = NULL;
    json_t *share = NULL;
    json_object_foreach (json_object_get(wanted, "accounts"), name, share) {
        g_autofree char *key = g_strconcat(name, "|", NULL);
        char **has = g_hash_table_lookup(existing, key);
        if (has && text_number(has[SHARE]) == json_integer_value(share) &&
            g_str_equal(has[QOS], qos))
            continue;
        g_string_append_printf(
            commands, has ? "modify account where Name=%s set" : "add account Name=%s", name);
        g_string_append_printf(commands,
                               " Fairshare=%u QOS=%s DefaultQOS=" ACCOUNTING_BUILT_IN_QOS "\n",
                               (guint)json_integer_value(share), qos);
    }
}

typedef struct {
    json_t *first, *further, *reopened, *moved, *closed;
} Batches;

/* Adds USER to the BATCHES whose commands they need, and removes the associations that USER should
 * have from EXISTING. */
static void add_user_to_batches(const Batches *batches, const json_t *users, const char *user,
                                GHashTable *existing, GHashTable *defaults)
{
    /* Slurm keeps names in lower case. */
    g_autofree char *name = g_ascii_strdown(user, -1);
    const json_t *accounts = json_object_get(users, user);
    for (size_t i = 0; i < json_array_size(accounts); i++) {
        const char *account = json_string_value(json_array_get(accounts, i));
        g_autofree char *key = g_strjoin("|", account, name, NULL);
        char **has = g_hash_table_lookup(existing, key);
        if (!has)
            object_append(i ? batches->further : batches->first, account, json_string(user));
        else if (g_str_equal(has[MAX_JOBS], "0"))
            object_append(batches->reopened, account, json_string(user));
        g_hash_table_remove(existing, key);
    }
    char **known = g_hash_table_lookup(defaults, name);
    if (known && json_array_size(accounts) && !object_lists(users, user, known[1]))
        object_append(batches->moved, json_string_value(json_array_get(accounts, 0)),
                      json_string(user));
}

static const char *current_name(const json_t *wanted, const char *account)
{
    const char *name = object_text(json_object_get(wanted, "renames"), account);
    return *name ? name : account;
}

char *associations_commands(const json_t *wanted, const char *existing, const char *defaults,
                            json_t *unwanted)
{
    g_autoptr(GHashTable) left = index_lines(existing, FIELDS, 2);
    g_autoptr(GHashTable) default_of = index_lines(defaults, 2, 1);
    g_autoptr(GHashTable) ours = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    GString *commands = g_string_new(NULL);
    append_accounts(commands, wanted, left);
    g_autoptr(json_t) all = json_pack("[{}{}{}{}{}]");
    Batches batches = {json_array_get(all, 0), json_array_get(all, 1), json_array_get(all, 2),
                       json_array_get(all, 3), json_array_get(all, 4)};
    json_t *users = json_object_get(wanted, "users");
    const char *user = NULL;
    json_t *accounts = NULL;
    json_object_foreach (users, user, accounts) {
        g_hash_table_insert(ours, g_ascii_strdown(user, -1), (gpointer)user);
        add_user_to_batches(&batches, users, user, left, default_of);
    }
    GHashTableIter rest;
    g_hash_table_iter_init(&rest, left);
    for (char **has; g_hash_table_iter_next(&rest, NULL, (gpointer *)&has);) {
        user = g_hash_table_lookup(ours, has[USER]);
        if (!user || !json_object_get(json_object_get(wanted, "accounts"),
                                      current_name(wanted, has[ACCOUNT])))
            continue;
        object_append(unwanted, user, json_string(has[ACCOUNT]));
        if (!g_str_equal(has[GROUP_JOBS], "0"))
            object_append(batches.closed, has[ACCOUNT], json_string(user));
    }
    append_batches(commands, batches.first, "add user", "Account", "");
    append_batches(commands, batches.further, "add user", "Account", "");
    append_batches(commands, batches.reopened, "modify user where", "Account",
                   " set MaxSubmitJobs=-1 GrpSubmitJobs=-1");
    append_batches(commands, batches.moved, "modify user where", "set DefaultAccount", "");
    /* A QOS's cap on each user's queue overrides MaxSubmitJobs, which therefore only marks the
     * association as closed. GrpSubmitJobs is what refuses jobs. */
    append_batches(commands, batches.closed, "modify user where", "Account",
                   " set MaxSubmitJobs=0 GrpSubmitJobs=0");
    return g_string_free(commands, FALSE);
}

/* Cancels the jobs that may not go on, and takes the users who still have jobs under those accounts
 * out of UNWANTED. */
static gboolean end_jobs(char **env, const json_t *wanted, json_t *unwanted, json_t *outcome,
                         GError **error)
{
    g_autoptr(json_t) jobs = jobs_list_owners(env, error);
    if (!jobs)
        return FALSE;
    g_autoptr(GPtrArray) waiting = words_new();
    g_autoptr(GPtrArray) any = words_new();
    g_autoptr(GPtrArray) busy = words_new();
    for (size_t i = 0; i < json_array_size(jobs); i++) {
        const json_t *job = json_array_get(jobs, i);
        const char *id = object_text(job, "id");
        const char *user = object_text(job, "user");
        gboolean is_barred = object_flag(json_object_get(wanted, "barred"), user);
        if (!is_barred && !object_lists(unwanted, user, object_text(job, "account")))
            continue;
        words_add(busy, "%s", user);
        if (is_barred)
            words_add(any, "%s", id);
        if (is_barred || !object_flag(job, "waits"))
            continue;
        const char *account = current_name(wanted, object_text(job, "account"));
        if (object_lists(json_object_get(wanted, "users"), user, account)) {
            object_append(object_child(outcome, "to_move"), account, json_string(id));
            continue;
        }
        words_add(waiting, "%s", id);
        object_append(object_child(outcome, "cancelled"), user,
                      json_pack("{ss ss}", "id", object_text(job, "label"), "account", account));
    }
    jobs_cancel(env, waiting, TRUE);
    jobs_cancel(env, any, FALSE);
    for (guint i = 0; i < busy->len; i++)
        json_object_del(unwanted, busy->pdata[i]);
    json_object_set_new(outcome, "unfinished", json_boolean(busy->len > 0));
    return TRUE;
}

/* Deletes the UNWANTED associations. All of a user's go in one command, because Slurm does not
 * delete the default account before the others. */
static gboolean remove_all(char **env, json_t *unwanted)
{
    g_autoptr(json_t) batches = json_object();
    const char *user = NULL;
    json_t *accounts = NULL;
    json_object_foreach (unwanted, user, accounts) {
        g_autoptr(GPtrArray) names = words_new();
        object_to_words(accounts, names);
        words_sort(names);
        g_autofree char *list = words_join(names, ",");
        object_append(batches, list, json_string(user));
    }
    g_autoptr(GString) commands = g_string_new(NULL);
    append_batches(commands, batches, "delete user where", "Account", "");
    return accounting_apply(env, commands->str, NULL);
}

gboolean associations_reconcile(char **env, const json_t *wanted, json_t *outcome, GError **error)
{
    g_autofree char *existing =
        accounting_list(env, "associations",
                        "format=account,user,fairshare,qos,maxsubmitjobs,grpsubmitjobs", error);
    if (!existing)
        return FALSE;
    g_autofree char *defaults = accounting_list(env, "users", "format=user,defaultaccount", error);
    if (!defaults)
        return FALSE;
    g_autoptr(json_t) unwanted = json_object();
    g_autofree char *commands = associations_commands(wanted, existing, defaults, unwanted);
    if (!accounting_apply(env, commands, error))
        return FALSE;
    gboolean concerns_jobs =
        json_object_size(unwanted) || json_object_size(json_object_get(wanted, "barred"));
    if (concerns_jobs && !end_jobs(env, wanted, unwanted, outcome, error))
        return FALSE;
    if (!remove_all(env, unwanted))
        json_object_set_new(outcome, "unfinished", json_true());
    return TRUE;
}

/* Returns the comma-separated ACCOUNTS under their current names. With KEEPS_OLD, the list has the
 * old names too. */
static char *rename_accounts(const json_t *wanted, const char *accounts, gboolean keeps_old)
{
    g_autoptr(GPtrArray) old = words_split(accounts, ",");
    g_autoptr(GPtrArray) names = words_split(keeps_old ? accounts : "", ",");
    for (const char *const *account = words_of(old); *account; account++)
        if (!words_contain(names, current_name(wanted, *account)))
            words_add(names, "%s", current_name(wanted, *account));
    return words_join(names, ",");
}

/* scontrol fails for a job that has started meanwhile, and goes on with the others. Any that it did
 * not move keeps its old association busy, so a later round tries again. */
static void move_jobs(char **env, const json_t *numbers, const char *account, json_t *disabled)
{
    g_autofree char *what = g_strconcat("Account=", account, NULL);
    for (size_t first = 0; first < json_array_size(numbers); first += JOBS_PER_UPDATE) {
        g_autoptr(GString) which = g_string_new("JobId");
        for (size_t i = first; i < MIN(first + JOBS_PER_UPDATE, json_array_size(numbers)); i++)
            g_string_append_printf(which, "%c%s", i == first ? '=' : ',',
                                   json_string_value(json_array_get(numbers, i)));
        slurm_command_run(env, WORDS("scontrol", "update", which->str, what), 0, NULL);
    }
    g_autoptr(GPtrArray) list = words_new();
    object_to_words(numbers, list);
    crontabs_renew(env, list, disabled);
}

gboolean associations_follow_renames(char **env, const json_t *wanted, const json_t *outcome,
                                     json_t *disabled, GError **error)
{
    if (!json_object_size(json_object_get(wanted, "renames")))
        return TRUE;
    g_autoptr(GPtrArray) reservations = reservations_list(env, error);
    if (!reservations)
        return FALSE;
    /* Slurm refuses to take a reservation from a job that uses it. So it has both names while the
     * jobs move, and loses the old one in the first round in which no job needs that. */
    for (guint i = 0; i < reservations->len; i++) {
        const Reservation *each = reservations->pdata[i];
        g_autofree char *both = rename_accounts(wanted, each->accounts, TRUE);
        if (!g_str_equal(both, each->accounts) &&
            !reservations_set_accounts(env, each->name, both, error))
            return FALSE;
    }
    const char *account = NULL;
    json_t *numbers = NULL;
    json_object_foreach (json_object_get(outcome, "to_move"), account, numbers)
        move_jobs(env, numbers, account, disabled);
    for (guint i = 0; i < reservations->len; i++) {
        const Reservation *each = reservations->pdata[i];
        g_autofree char *present = rename_accounts(wanted, each->accounts, FALSE);
        if (!g_str_equal(present, each->accounts))
            reservations_set_accounts(env, each->name, present, NULL);
    }
    return TRUE;
}
