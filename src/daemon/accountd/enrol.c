#include "daemon/accountd/enrol.h"

#include "daemon/accountd/mail_compose.h"
#include "daemon/accountd/secrets.h"
#include "lib/base/reader.h"
#include "lib/users/names_and_ids.h"
#include "lib/users/ssh_keys.h"
#include "lib/users/unix_accounts.h"

#include <grp.h>
#include <pwd.h>
#include <string.h>
#include <sys/stat.h>

#define TOKEN_LENGTH 24
#define INVITATION_DAYS 60

gint64 enrol_next_id(AccountdCall *call, gboolean for_group)
{
    const json_t *counter =
        store_row(call->store, "SELECT value FROM counters WHERE name = 'next_id'");
    gint64 id = MAX(object_number(counter, "value"), NAMES_FIRST_ID);
    while (for_group ? getgrgid(id) != NULL : getpwuid(id) != NULL)
        id = names_id_after(id);
    store_run(call->store, "UPDATE counters SET value = ? WHERE name = 'next_id'",
              NUMBER(names_id_after(id)));
    return id;
}

static gboolean stat_home(const AccountdCall *call, const char *name, struct stat *status)
{
    g_autofree char *home = g_build_filename(site_find_area(call->site, "home")->path, name, NULL);
    return lstat(home, status) == 0;
}

gint64 enrol_lost_id(AccountdCall *call, const char *name)
{
    struct stat status;
    if (names_user_objection(name) || !stat_home(call, name, &status))
        return 0;
    if (getpwnam(name) || !names_id_is_own(status.st_uid) || getpwuid(status.st_uid))
        return 0;
    if (store_row(call->store, "SELECT 1 FROM people WHERE uid = ? OR name = ?",
                  NUMBER(status.st_uid), TEXT(name)))
        return 0;
    return status.st_uid;
}

const char *enrol_objection(AccountdCall *call, const char *name)
{
    if (names_user_objection(name))
        return names_user_objection(name);
    if (store_row(call->store, "SELECT 1 FROM people WHERE name = ? COLLATE NOCASE", TEXT(name)))
        return "a user has it";
    if (getpwnam(name))
        return READER_ENDING("the head has such an account; ",
                             "'tarn adopt' makes that a user of the cluster",
                             "an administrator must first adopt it on the head");
    struct stat status;
    return stat_home(call, name, &status) ? "somebody's home directory has it" : NULL;
}

char *enrol_choose_name(AccountdCall *call, const char *preferred, const char *full_name,
                        const char *email)
{
    g_autofree char *lower = g_ascii_strdown(preferred, -1);
    if (!enrol_objection(call, lower))
        return g_steal_pointer(&lower);
    char *base = names_propose(full_name, email);
    guint number = GPOINTER_TO_UINT(g_hash_table_lookup(call->suffixes, base));
    char *name = NULL;
    do {
        g_free(name);
        number++;
        name = number > 1 ? g_strdup_printf("%s%u", base, number) : g_strdup(base);
    } while (enrol_objection(call, name));
    g_hash_table_insert(call->suffixes, base, GUINT_TO_POINTER(number));
    return name;
}

const json_t *enrol_managed(AccountdCall *call, const char *name, const char *email,
                            const char *full_name)
{
    gint64 uid = enrol_lost_id(call, name);
    if (!uid)
        uid = enrol_next_id(call, FALSE);
    call_change(call, "made the account %s (uid %u) for %s", name, (guint)uid, email);
    return store_row(
        call->store,
        "INSERT INTO people (name, uid, email, full_name) VALUES (?, ?, ?, ?) RETURNING *",
        TEXT(name), NUMBER(uid), TEXT(email), TEXT(full_name));
}

const json_t *enrol_existing(AccountdCall *call, const char *name)
{
    if (!accounts_name_is_valid(name))
        return NULL;
    const struct passwd *account = getpwnam(name);
    if (!account || !g_str_equal(account->pw_name, name) ||
        !accounts_id_is_foreign(account->pw_uid))
        return NULL;
    g_autofree char *full_name = g_strndup(account->pw_gecos, strcspn(account->pw_gecos, ","));
    call_change(call, "took in the existing account %s", name);
    return store_row(call->store, "INSERT INTO people (name, full_name) VALUES (?, ?) RETURNING *",
                     TEXT(name), TEXT(text_is_line(full_name, CALL_NAME_MAX) ? full_name : ""));
}

const json_t *enrol_find_by_email(AccountdCall *call, const char *email)
{
    return store_row(call->store, "SELECT * FROM people WHERE email = ?", TEXT(email));
}

gboolean enrol_in_project(AccountdCall *call, const char *user, const char *project)
{
    gboolean is_new =
        store_run(call->store, "INSERT OR IGNORE INTO memberships (project, person) VALUES (?, ?)",
                  TEXT(project), TEXT(user));
    if (!is_new)
        return FALSE;
    call_change(call, "added %s to %s", user, project);
    if (store_run(call->store,
                  "UPDATE people SET is_disabled = 0, is_ended = 0 WHERE name = ? AND is_ended AND"
                  " ends ISNULL",
                  TEXT(user))) {
        call_change(call, "enabled %s, whose account had ended with a course", user);
        words_add(call->notes, "the account %s had ended with a course, and is open again", user);
    }
    return TRUE;
}

gboolean enrol_keys(AccountdCall *call, const json_t *person, const char *text, GError **error)
{
    const char *name = object_text(person, "name");
    if (!object_number(person, "uid"))
        return error_fail(error,
                          "tarn did not make the account %s, so it keeps no keys for it; they go "
                          "in ~%s/.ssh/authorized_keys",
                          name, name);
    g_autoptr(json_t) keys = ssh_keys_parse(text, error);
    if (!keys)
        return FALSE;
    for (size_t i = 0; i < json_array_size(keys); i++) {
        const json_t *key = json_array_get(keys, i);
        const char *fingerprint = object_text(key, "fingerprint");
        if (store_run(call->store, "INSERT OR IGNORE INTO keys VALUES (?, ?, ?, ?)", TEXT(name),
                      TEXT(fingerprint), TEXT(object_text(key, "key")),
                      TEXT(object_text(key, "comment"))))
            call_change(call, "gave %s the key %s", name, fingerprint);
    }
    store_run(call->store, "UPDATE people SET is_claimed = 1 WHERE name = ?", TEXT(name));
    const json_t *all = store_rows(call->store, "SELECT 1 FROM keys WHERE person = ?", TEXT(name));
    if (json_array_size(all) > SSH_KEYS_MAX)
        return error_fail(error, "a person can have at most %d keys; remove some first",
                          SSH_KEYS_MAX);
    return TRUE;
}

char *enrol_make_token(AccountdCall *call, const char *email, const char *full_name, gint64 seconds)
{
    char *token = secrets_make(TOKEN_LENGTH);
    g_autofree char *hash = secrets_digest(token);
    store_run(call->store,
              "INSERT INTO applicants (email, full_name, token_hash, expires) VALUES (?, ?, ?, ?)",
              TEXT(email), TEXT(full_name), TEXT(hash), NUMBER(call->now + seconds));
    return token;
}

void enrol_welcome(AccountdCall *call, const json_t *person, const char *project)
{
    const char *name = object_text(person, "name");
    const char *email = object_text(person, "email");
    gboolean needs_key =
        store_row(call->store, "SELECT 1 FROM people WHERE name = ? AND uid AND NOT is_claimed",
                  TEXT(name)) != NULL;
    g_autofree char *token = NULL;
    if (needs_key)
        token = enrol_make_token(call, email, "", INVITATION_DAYS * CALL_DAY);
    g_autofree char *ssh = mail_compose_ssh_command(call, name);
    const char *template = call->site->sign_up ? "welcome-token" : "welcome-keyless";
    mail_compose_write(call, email, needs_key ? template : "welcome",
                       WORDS("USER", name, "PROJECT", project, "SSH", ssh, "TOKEN",
                             token ? token : "", "DAYS", G_STRINGIFY(INVITATION_DAYS)));
}
