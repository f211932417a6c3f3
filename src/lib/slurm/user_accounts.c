#include "lib/slurm/user_accounts.h"

#include "lib/base/text.h"
#include "lib/base/words.h"
#include "lib/slurm/slurm_command.h"

#include <string.h>

#define TIMEOUT 8

/* Returns the word after KEY, such as " Account=", in LINE. */
static char *read_value(const char *line, const char *key)
{
    const char *found = strstr(line, key);
    const char *value = found ? found + strlen(key) : "";
    return g_strndup(value, strcspn(value, " "));
}

/* Returns the use in an ITEM such as "gres/gpu=600(25)". */
static gint64 read_use(const char *item)
{
    const char *open = item ? strchr(item, '(') : NULL;
    return open ? slurm_command_amount(open + 1) : 0;
}

/* Lowers MINUTES to what the association in LINE has left. A resource without a limit has "N". */
static void take_limits(json_t *minutes, const char *line)
{
    g_autofree char *limits = read_value(line, " GrpTRESMins=");
    g_autofree char *running = read_value(line, " GrpTRESRunMins=");
    g_autoptr(GPtrArray) items = words_split(limits, ",");
    for (const char *const *item = words_of(items); *item; item++) {
        const char *limit = strchr(*item, '=');
        if (!limit || !g_ascii_isdigit(limit[1]))
            continue;
        g_autofree char *name = g_strndup(*item, limit - *item);
        g_autofree char *key = g_strconcat(",", name, "=", NULL);
        gint64 left = text_number(limit + 1) - read_use(limit) - read_use(strstr(running, key));
        if (!json_object_get(minutes, name) || left < object_number(minutes, name))
            json_object_set_new(minutes, name, json_integer(MAX(left, 0)));
    }
}

static gboolean is_closed(const char *line)
{
    return strstr(line, " MaxSubmitJobs=0") || strstr(line, " GrpSubmitJobs=0(");
}

json_t *user_accounts_parse(const char *printed, const char *user)
{
    g_autoptr(GPtrArray) lines = words_split(printed, "\n");
    g_autoptr(GHashTable) of_accounts =
        g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autoptr(GPtrArray) own = g_ptr_array_new();
    for (guint i = 0; i < lines->len; i++) {
        char *line = lines->pdata[i];
        if (!g_str_has_prefix(line, "ClusterName="))
            continue;
        g_autofree char *name = read_value(line, " UserName=");
        name[strcspn(name, "(")] = '\0';
        if (!*name)
            g_hash_table_insert(of_accounts, read_value(line, " Account="), line);
        else if (g_ascii_strcasecmp(name, user) == 0)
            g_ptr_array_insert(own, strstr(line, " DefAssoc=Yes") ? 0 : -1, line);
    }
    json_t *accounts = json_array();
    for (guint i = 0; i < own->len; i++) {
        g_autofree char *account = read_value(own->pdata[i], " Account=");
        const char *parent = g_hash_table_lookup(of_accounts, account);
        if (is_closed(own->pdata[i]) || (parent && is_closed(parent)))
            continue;
        json_t *minutes = json_object();
        take_limits(minutes, own->pdata[i]);
        take_limits(minutes, parent ? parent : "");
        json_array_append_new(accounts, json_pack("{so so}", "account", object_from_bytes(account),
                                                  "minutes", minutes));
    }
    return accounts;
}

json_t *user_accounts_list(char **env, const char *user, GError **error)
{
    g_autofree char *users = g_strconcat("users=", user, NULL);
    g_autofree char *printed = slurm_command_text(
        env, WORDS("scontrol", "--oneliner", "show", "assoc_mgr", users, "flags=assoc"), TIMEOUT,
        error);
    return printed ? user_accounts_parse(printed, user) : NULL;
}
