/* This module forwards calls to accountd, storaged or tarn's own commands, which see the user as
 * their caller. */
#include "daemon/session/session_parts.h"
#include "lib/base/words.h"
#include "lib/rpc/client.h"
#include "lib/users/class_roster.h"

#include <string.h>

#define LONG_TIMEOUT 3000

json_t *forward_to_accountd(HttpCall *call, GError **error)
{
    return rpc_accountd_reply(session_instance(call)->dir, call->route->detail,
                              json_incref(call->args), error);
}

json_t *forward_roster(HttpCall *call, GError **error)
{
    json_t *roster = class_roster_parse((const char *)call->body->data, call->body->len,
                                        "the roster", http_arg(call, "sheet"), error);
    if (!roster)
        return NULL;
    json_object_update_new(call->args, roster);
    return forward_to_accountd(call, error);
}

/* Runs ARGV, and returns its output as {said: [text]}. */
static json_t *run_for_text(const HttpCall *call, const char *const *argv, GError **error)
{
    g_autofree char *printed = NULL;
    UserCommand command = {.argv = argv, .timeout = LONG_TIMEOUT, .output = &printed};
    if (!user_command_run(session_instance(call), &command, error))
        return NULL;
    return json_pack("{s[o]}", "said", object_from_bytes(g_strchomp(printed)));
}

/* Runs COMMAND, and returns the JSON that it prints as {result}. */
static json_t *run_for_result(const HttpCall *call, const UserCommand *command, GError **error)
{
    json_t *result = user_command_ask(session_instance(call), command, error);
    if (!result)
        return NULL;
    return json_pack("{so}", "result", result);
}

json_t *forward_to_tarn(HttpCall *call, GError **error)
{
    g_autoptr(GPtrArray) argv = words_split(call->route->detail, " ");
    if (words_contain(argv, "--json"))
        return run_for_result(call, &(UserCommand){.argv = words_of(argv), .timeout = LONG_TIMEOUT},
                              error);
    char *path = api_paths_of(call, "path", error);
    if (!path)
        return NULL;
    g_ptr_array_add(argv, path);
    return run_for_text(call, words_of(argv), error);
}

static void add_options(GPtrArray *argv, const HttpCall *call, const char *const *names)
{
    for (; *names; names++)
        if (*http_arg(call, *names))
            words_add(argv, "--%s=%s", *names, http_arg(call, *names));
}

/* Serves `tarn usage` and `tarn report`. What is not JSON is a download with the route's name. */
json_t *forward_usage(HttpCall *call, GError **error)
{
    g_autoptr(GPtrArray) argv = words_split(call->route->detail, " ");
    add_options(argv, call, WORDS("project", "user", "from", "until"));
    g_autofree char *text = NULL;
    UserCommand command = {.argv = words_of(argv), .timeout = LONG_TIMEOUT, .output = &text};
    if (words_contain(argv, "--json"))
        return user_command_ask(session_instance(call), &command, error);
    if (user_command_run(session_instance(call), &command, error)) {
        const char *type =
            words_contain(argv, "--csv") ? "text/csv; charset=utf-8" : "text/html; charset=utf-8";
        http_send(call, 200, type, text, strlen(text));
        http_attach(call, strrchr(call->route->pattern, '/') + 1);
    }
    return NULL;
}

json_t *forward_restore(HttpCall *call, GError **error)
{
    g_autoptr(GPtrArray) argv = words_split("tarn restore", " ");
    add_options(argv, call, WORDS("at"));
    g_autofree char *path = api_paths_of(call, "path", error);
    if (!path)
        return NULL;
    if (*http_query(call, "to")) {
        g_autofree char *to = api_paths_resolve(http_query(call, "to"));
        words_add(argv, "--to=%s", to);
    }
    words_extend(argv,
                 WORDS(path, json_object_get(call->args, "overwrite") ? "--overwrite" : NULL));
    return run_for_text(call, words_of(argv), error);
}

json_t *forward_backups(HttpCall *call, GError **error)
{
    g_autoptr(GPtrArray) argv = words_split("tarn restore --list --json", " ");
    add_options(argv, call, WORDS("at"));
    g_ptr_array_add(argv, api_paths_resolve(http_query(call, "path")));
    return user_command_ask(session_instance(call),
                            &(UserCommand){.argv = words_of(argv), .timeout = LONG_TIMEOUT}, error);
}

json_t *forward_share(HttpCall *call, GError **error)
{
    g_autofree char *path = api_paths_of(call, "path", error);
    if (!path)
        return NULL;
    g_autoptr(GPtrArray) argv = words_split(call->route->detail, " ");
    if (object_flag(call->args, "write"))
        words_add(argv, "--write");
    words_extend(argv, WORDS("--", path, http_arg(call, "user")));
    return run_for_text(call, words_of(argv), error);
}

json_t *forward_quota(HttpCall *call, GError **error)
{
    if (!session_instance(call)->machine->platform->has_storage_areas)
        return json_pack("{s[]}", "result");
    return run_for_result(call, &(UserCommand){.argv = WORDS("tarn", "quota", "--json")}, error);
}

json_t *forward_nodes(HttpCall *call, GError **error)
{
    const Instance *instance = session_instance(call);
    gboolean resumes = g_str_equal(call->route->detail, "resume");
    g_autofree char *reason = g_strconcat(
        "--reason=", *http_arg(call, "reason") ? http_arg(call, "reason") : "drained by its owner",
        NULL);
    if (!instance->machine->platform->has_root_daemons)
        return run_for_text(
            call,
            resumes ? WORDS("tarn", "node", "resume", "--", http_arg(call, "nodes"))
                    : WORDS("tarn", "node", "drain", reason, "--", http_arg(call, "nodes")),
            error);
    json_object_set_new(call->args, "resume", json_boolean(resumes));
    return rpc_storaged(instance, "nodes", json_incref(call->args), error);
}
