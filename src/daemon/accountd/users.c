/* These verbs keep people's accounts and keys. */
#include "daemon/accountd/account_ends.h"
#include "daemon/accountd/applicants.h"
#include "daemon/accountd/enrol.h"
#include "daemon/accountd/handover_queue.h"
#include "daemon/accountd/lookup.h"
#include "daemon/accountd/verbs.h"
#include "lib/base/reader.h"
#include "lib/base/system_files.h"
#include "lib/base/text.h"
#include "lib/users/login_shells.h"

#include <pwd.h>

#define SELECT_USERS                                                                               \
    "SELECT name AS user, email, full_name AS name, uid, uid IS NOT NULL AS is_managed, "          \
    "coalesce(shell, iif(uid, 'bash', NULL)) AS shell, "                                           \
    "is_disabled, is_ended, is_retired, coalesce(day, nullif(ends, 'never')) AS "                  \
    "ends, " HANDOVER_QUEUE_FILES ","                                                              \
    " totp_step IS NOT NULL AS is_totp, (SELECT count(*) FROM keys WHERE person = people.name) "   \
    "AS keys,"                                                                                     \
    " (SELECT json_group_array(project) FROM memberships JOIN projects ON projects.name = project" \
    "  WHERE person = people.name AND state = 'open') AS json_projects FROM people"                \
    " LEFT JOIN last_days ON last_days.person = people.name "

typedef struct {
    const char *user;
    const char *email;
    const char *name;
    const char *key;
    const char *project;
    const char *ends;
} UserAddArgs;

const RpcField user_add_fields[] = {RPC_OPTIONAL(UserAddArgs, user),
                                    RPC_OPTIONAL(UserAddArgs, email),
                                    RPC_OPTIONAL(UserAddArgs, name),
                                    RPC_OPTIONAL(UserAddArgs, key),
                                    RPC_OPTIONAL(UserAddArgs, project),
                                    RPC_OPTIONAL(UserAddArgs, ends),
                                    RPC_END(UserAddArgs)};

typedef struct {
    const char *user;
    const char *email;
    const char *name;
    const char *ends;
    const char *shell;
} UserSetArgs;

const RpcField user_set_fields[] = {
    RPC_OPTIONAL(UserSetArgs, user),  RPC_OPTIONAL(UserSetArgs, email),
    RPC_OPTIONAL(UserSetArgs, name),  RPC_OPTIONAL(UserSetArgs, ends),
    RPC_OPTIONAL(UserSetArgs, shell), RPC_END(UserSetArgs)};

/* An adopted user who has chosen no shell has that of the head's /etc/passwd. A directory server is
 * not asked, since it may be slow. */
static json_t *add_local_shell(const AccountdCall *call, json_t *row)
{
    const char *name = object_text(row, "user");
    if (*object_text(row, "shell") ||
        !adopted_user_list_find(call->instance->machine->people, name))
        return row;
    const struct passwd *account = getpwnam(name);
    g_autofree char *shell = account ? g_path_get_basename(account->pw_shell) : NULL;
    json_object_set_new(row, "shell", json_pack("s?", shell));
    return row;
}

static gboolean reply_with_user(AccountdCall *call, const char *name)
{
    json_t *row = store_row(call->store, SELECT_USERS "WHERE people.name = ?", TEXT(name));
    return call_set_result(call, add_local_shell(call, row));
}

static gboolean check_email_free(AccountdCall *call, const char *email, const char *user,
                                 GError **error)
{
    const json_t *holder = enrol_find_by_email(call, email);
    if (!holder || g_str_equal(object_text(holder, "name"), user))
        return TRUE;
    return error_fail(error, "%s is the address of the user %s; one address has one account", email,
                      object_text(holder, "name"));
}

/* Sets USER's address and full name, where they are given. */
static gboolean update(AccountdCall *call, const char *user, const char *typed_email,
                       const char *full_name, GError **error)
{
    g_autofree char *email = NULL;
    if (call_is_given(typed_email)) {
        email = call_read_email(typed_email, error);
        if (!email)
            return FALSE;
        if (!check_email_free(call, email, user, error))
            return FALSE;
    }
    if (!call_check_line("name", full_name, error))
        return FALSE;
    if (email) {
        if (store_run(call->store,
                      "UPDATE people SET email = ?1 WHERE name = ?2 AND email IS NOT ?1",
                      TEXT(email), TEXT(user)))
            call_audit(call, "set the address of %s to %s", user, email);
    }
    if (!call_is_given(full_name))
        return TRUE;
    if (store_run(call->store,
                  "UPDATE people SET full_name = ?1 WHERE name = ?2 AND full_name != ?1",
                  TEXT(full_name), TEXT(user)))
        call_audit(call, "set the name of %s to %s", user, full_name);
    return TRUE;
}

/* Adding the same person again is no error. */
static const json_t *find_or_make(AccountdCall *call, const char *email, GError **error)
{
    const UserAddArgs *args = call->args;
    const char *given = args->user;
    const json_t *person = lookup_person(call, given, call->site->existing_accounts ? error : NULL);
    if (person && *object_text(person, "email") &&
        !g_str_equal(object_text(person, "email"), email)) {
        error_fail(
            error,
            READER_ENDING("there is a user %s already, with another address. Choose another name",
                          ", or change that with 'tarn user set'", ""),
            given);
        return NULL;
    }
    if (person || *error)
        return person;
    g_autofree char *name = g_ascii_strdown(given, -1);
    const char *objection = enrol_lost_id(call, name) ? NULL : enrol_objection(call, name);
    if (objection) {
        error_fail(error, "'%s' cannot be a user name: %s", text_quotable(given, CALL_NAME_MAX),
                   objection);
        return NULL;
    }
    if (!check_email_free(call, email, name, error))
        return NULL;
    person = enrol_managed(call, name, email, "");
    applicants_take_over(call, person, 0);
    return person;
}

/* Only a newcomer joins the site's first project by default. Which one is first can change, and
 * repeating the command must not open another project to somebody. */
static gboolean join_project(AccountdCall *call, const char *user, gboolean is_newcomer,
                             GError **error)
{
    const UserAddArgs *args = call->args;
    if (!call_is_given(args->project) && !is_newcomer) {
        words_add(call->said,
                  READER_ENDING("%s is a user of the cluster already; ",
                                "--project adds them to a project.",
                                "add them to a project on its page."),
                  user);
        return TRUE;
    }
    const Project *first = call->site->projects->pdata[0];
    const json_t *project =
        lookup_project(call, call_is_given(args->project) ? args->project : first->name, error);
    if (!project)
        return FALSE;
    if (!lookup_check_open(project, error))
        return FALSE;
    const char *name = object_text(project, "name");
    if (enrol_in_project(call, user, name))
        enrol_welcome(call, lookup_person(call, user, NULL), name);
    words_add(call->said, "%s is a user of the cluster, in the project %s.", user, name);
    return TRUE;
}

gboolean users_add(AccountdCall *call, GError **error)
{
    const UserAddArgs *args = call->args;
    gboolean is_newcomer = !store_row(
        call->store, "SELECT 1 FROM people WHERE name IN (?1, lower(?1))", TEXT(args->user));
    g_autofree char *email = call_read_email(args->email, error);
    if (!email)
        return FALSE;
    const json_t *person = find_or_make(call, email, error);
    const char *name = object_text(person, "name");
    if (!person)
        return FALSE;
    if (!update(call, name, args->email, args->name, error))
        return FALSE;
    if (call_is_given(args->key) && !enrol_keys(call, person, args->key, error))
        return FALSE;
    if (!join_project(call, name, is_newcomer, error))
        return FALSE;
    if (*args->ends && !account_ends_set(call, name, args->ends, error))
        return FALSE;
    if (!*args->ends && object_flag(lookup_person(call, name, NULL), "disabled"))
        words_add(call->notes,
                  READER_ENDING("the account is disabled; ", "'tarn user enable %s' opens it",
                                "it can be enabled under People"),
                  name);
    return reply_with_user(call, name);
}

gboolean users_list(AccountdCall *call, G_GNUC_UNUSED GError **error)
{
    json_t *rows =
        store_rows(call->store, SELECT_USERS "WHERE ? OR people.name = ? ORDER BY people.name",
                   NUMBER(call->is_administrator), TEXT(call->caller));
    for (size_t i = 0; i < json_array_size(rows); i++)
        add_local_shell(call, json_array_get(rows, i));
    return call_set_result(call, rows);
}

/* Fails unless tarn may set the shell of USER, whose account it did not make. */
static gboolean check_adopted(const AccountdCall *call, const char *user, GError **error)
{
    if (!adopted_user_list_find(call->instance->machine->people, user))
        return error_fail(error,
                          "the account %s is a directory server's, so its shell is set there, as "
                          "loginShell. Modules work in bash, zsh and fish alike",
                          user);
    const struct passwd *account = getpwnam(user);
    if (account && login_shells_is_restricted(account->pw_shell))
        return error_of_kind(
            error, TARN_ERROR_DENIED,
            "%s has the restricted shell %s, which only root can change, with chsh", user,
            account->pw_shell);
    return TRUE;
}

static gboolean set_shell(AccountdCall *call, const json_t *person, const char *typed,
                          GError **error)
{
    const char *user = object_text(person, "name");
    const char *shell = login_shells_parse(typed);
    if (!shell)
        return error_fail(error,
                          "'%s' is not a shell that people can choose; name bash, zsh or fish",
                          text_quotable(typed, CALL_NAME_MAX));
    gboolean is_managed = object_number(person, "uid") != 0;
    if (!is_managed && !check_adopted(call, user, error))
        return FALSE;
    if (store_run(call->store, "UPDATE people SET shell = ?1 WHERE name = ?2 AND shell IS NOT ?1",
                  TEXT(shell), TEXT(user)))
        call_change(call, "set the shell of %s to %s", user, shell);
    words_add(call->said, "The shell of %s is %s from the next login on.", user, shell);
    g_autofree char *program = system_files_program(shell);
    if (!program)
        words_add(
            call->notes,
            "%s is not installed yet. Each machine installs it within minutes, and gives bash "
            "until then",
            shell);
    return TRUE;
}

gboolean users_set(AccountdCall *call, GError **error)
{
    const UserSetArgs *args = call->args;
    const json_t *person = lookup_permitted_person(call, args->user, error);
    if (!person)
        return FALSE;
    /* Nobody has confirmed the new address, and class lists find people by it. */
    if (call_is_given(args->email) && !call->is_administrator)
        return error_of_kind(error, TARN_ERROR_DENIED,
                             READER_ENDING("only an administrator can change an address; ",
                                           "ask with 'tarn request new help'",
                                           "ask for that on the page Requests"));
    if (call_is_given(args->ends) && !call->is_administrator)
        return error_of_kind(error, TARN_ERROR_DENIED,
                             READER_ENDING("only an administrator can change a last day; ",
                                           "ask with 'tarn request new help'",
                                           "ask for that on the page Requests"));
    if (call_is_given(args->ends) && !*args->user)
        return error_fail(error, "--ends needs the name of the account, also for your own");
    call->tells_portal = TRUE;
    if (!call_is_given(args->shell))
        words_add(call->said, "Changed %s.", object_text(person, "name"));
    if (!update(call, object_text(person, "name"), args->email, args->name, error))
        return FALSE;
    if (call_is_given(args->ends) &&
        !account_ends_set(call, object_text(person, "name"), args->ends, error))
        return FALSE;
    if (call_is_given(args->shell) && !set_shell(call, person, args->shell, error))
        return FALSE;
    return reply_with_user(call, object_text(person, "name"));
}

typedef struct {
    const char *user;
} UserArgs;

const RpcField user_fields[] = {RPC_REQUIRED(UserArgs, user), RPC_END(UserArgs)};

gboolean users_disable(AccountdCall *call, GError **error)
{
    const UserArgs *args = call->args;
    const json_t *person = lookup_person(call, args->user, error);
    const char *name = object_text(person, "name");
    if (!person)
        return FALSE;
    if (g_str_equal(name, call->caller))
        return error_fail(error, "nobody can disable their own account");
    account_ends_disable(call, name);
    call_change(call, "disabled %s", name);
    words_add(call->said, "%s is disabled: their logins and jobs have ended, and their files stay.",
              name);
    return reply_with_user(call, name);
}

/* Archived directories come back. Those that were given away are made anew. */
static gboolean end_retirement(AccountdCall *call, const char *name, GError **error)
{
    const json_t *latest = handover_queue_latest(call, name);
    if (*object_text(latest, "folder"))
        words_add(call->notes, "the files of %s stay with %s", name,
                  object_text(latest, "recipient"));
    if (!store_row(call->store, "SELECT 1 FROM memberships WHERE person = ?", TEXT(name)))
        words_add(call->notes,
                  READER_ENDING("%1$s is in no project; ",
                                "'tarn project add NAME %1$s' gives them one",
                                "add them to one on its page"),
                  name);
    return handover_queue_add(call, (NewHandover){.kind = "restore", .holder = name}, error);
}

gboolean users_enable(AccountdCall *call, GError **error)
{
    const UserArgs *args = call->args;
    const json_t *person = lookup_person(call, args->user, error);
    const char *name = object_text(person, "name");
    if (!person)
        return FALSE;
    if (store_row(call->store,
                  "SELECT 1 FROM people WHERE name = ? AND ends < date('now', 'localtime')",
                  TEXT(name)))
        return error_fail(
            error,
            READER_ENDING("the last day of %1$s was %2$s; ",
                          "first run 'tarn user set %1$s --ends DAY', or '--ends never'",
                          "first give the account a later last day, or none"),
            name, object_text(person, "ends"));
    if (object_flag(person, "retired") && !end_retirement(call, name, error))
        return FALSE;
    store_run(call->store,
              "UPDATE people SET is_disabled = 0, is_ended = 0, is_retired = 0 WHERE name = ?",
              TEXT(name));
    call_change(call, "enabled %s", name);
    words_add(call->said, "%s can log in and run jobs again.", name);
    return reply_with_user(call, name);
}

/* Without a user, a verb about keys is for the caller's own. */
typedef struct {
    const char *user;
    const char *key;
    const char *which;
} KeyArgs;

const RpcField key_list_fields[] = {RPC_OPTIONAL(KeyArgs, user), RPC_END(KeyArgs)};
const RpcField key_add_fields[] = {RPC_OPTIONAL(KeyArgs, user), RPC_OPTIONAL(KeyArgs, key),
                                   RPC_END(KeyArgs)};
const RpcField key_remove_fields[] = {RPC_OPTIONAL(KeyArgs, user), RPC_OPTIONAL(KeyArgs, which),
                                      RPC_END(KeyArgs)};

gboolean users_list_keys(AccountdCall *call, GError **error)
{
    const KeyArgs *args = call->args;
    const json_t *person = lookup_permitted_person(call, args->user, error);
    if (!person)
        return FALSE;
    return call_set_result(
        call,
        store_rows(call->store,
                   "SELECT fingerprint, substr(key, 1, instr(key, ' ') - 1) AS type, comment, key"
                   " FROM keys WHERE person = ? ORDER BY rowid",
                   TEXT(object_text(person, "name"))));
}

static gboolean report_keys(AccountdCall *call, const json_t *person, GError **error)
{
    if (!users_list_keys(call, error))
        return FALSE;
    guint count = json_array_size(call->result);
    words_add(call->said, "%s has %u key%s now.", object_text(person, "name"), count,
              words_plural(count));
    return TRUE;
}

gboolean users_add_keys(AccountdCall *call, GError **error)
{
    const KeyArgs *args = call->args;
    const json_t *person = lookup_permitted_person(call, args->user, error);
    if (!person)
        return FALSE;
    if (!enrol_keys(call, person, args->key, error))
        return FALSE;
    return report_keys(call, person, error);
}

gboolean users_remove_key(AccountdCall *call, GError **error)
{
    const KeyArgs *args = call->args;
    const json_t *person = lookup_permitted_person(call, args->user, error);
    if (!person)
        return FALSE;
    const json_t *gone =
        store_rows(call->store,
                   "DELETE FROM keys WHERE person = ?1 AND ?2 IN (fingerprint, substr(fingerprint, "
                   "8), nullif(comment, ''))"
                   " RETURNING fingerprint",
                   TEXT(object_text(person, "name")), TEXT(args->which));
    if (json_array_size(gone) != 1)
        return error_fail(
            error, READER_ENDING("%s", "; give a fingerprint from 'tarn user key list'", ""),
            json_array_size(gone) ? "several keys have that comment" : "there is no such key");
    call_change(call, "took the key %s from %s",
                object_text(json_array_get(gone, 0), "fingerprint"), object_text(person, "name"));
    return report_keys(call, person, error);
}
