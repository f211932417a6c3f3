/* `tarn register` takes a newcomer through sign-up, locally or over ssh. */
#include "cli/project_search.h"
#include "lib/base/words.h"

#include <string.h>

/* Adds to ARGS what sshd says about the newcomer: where they come from, and which key they have
 * proved to hold. */
static gboolean add_ssh_identity(json_t *args, G_GNUC_UNUSED GError **error)
{
    const char *connection = g_getenv("SSH_CONNECTION");
    const char *file = g_getenv("SSH_USER_AUTH");
    g_autofree char *proof = file ? files_peek(file) : NULL;
    if (connection)
        json_object_set_new(args, "origin", json_stringn(connection, strcspn(connection, " ")));
    if (proof && g_str_has_prefix(proof, "publickey "))
        json_object_set_new(args, "key", json_string(proof + strlen("publickey ")));
    return TRUE;
}

/* Runs the command that a newcomer gave to `ssh signup@CLUSTER`. A newcomer has no account, so they
 * may name no file and no state directory. */
static int serve_newcomer(void)
{
    static const AccountdCommand verbs[] = {
        {.verb = "register start",
         .options = {{.name = "name", .type = ACCOUNTD_TEXT, .is_required = TRUE},
                     {.name = "email", .type = ACCOUNTD_TEXT, .is_required = TRUE}},
         .prepare = add_ssh_identity},
        {.verb = "register confirm", .arguments = {{.key = "token"}}, .prepare = add_ssh_identity},
        {.verb = "register join",
         .arguments = {{.key = "token"}},
         .options = {{.name = "project", .type = ACCOUNTD_TEXT, .is_required = TRUE},
                     {.name = "code", .type = ACCOUNTD_TEXT},
                     {.name = "reason", .type = ACCOUNTD_TEXT}},
         .prepare = add_ssh_identity},
        {.verb = "register status", .arguments = {{.key = "token"}}},
        {.verb = "register reply",
         .arguments = {{.key = "token"}},
         .options = {{.name = "text", .type = ACCOUNTD_TEXT, .is_required = TRUE},
                     {.name = "request", .type = ACCOUNTD_TEXT}}},
        PROJECT_SEARCH_COMMAND("register search"),
        {0},
    };
    const char *typed = g_getenv("SSH_ORIGINAL_COMMAND");
    if (!typed)
        return cli_help("register");
    g_autofree char *line = g_strconcat("register ", typed, NULL);
    g_auto(GStrv) words = NULL;
    /* ssh drops the quotes around a name such as O'Neill. */
    if (!g_shell_parse_argv(line, NULL, &words, NULL))
        words = (GStrv)g_ptr_array_free(words_split(line, " "), FALSE);
    g_autoptr(GPtrArray) argv = words_new();
    for (char **word = words; *word; word++) {
        if (g_str_has_prefix(*word, "--state"))
            return cli_usage("register", "there is no --state here");
        if (g_str_has_prefix(*word, "--verbose"))
            return cli_usage("register", "there is no --verbose here");
        /* ssh also drops the quotes around a name or reason of several words. */
        if (argv->len > 2 && **word != '-' &&
            g_strv_contains(WORDS("--name", "--reason", "--text"), argv->pdata[argv->len - 2])) {
            g_autofree char *start = g_ptr_array_steal_index(argv, argv->len - 1);
            words_add(argv, "%s %s", start, *word);
        } else {
            words_add(argv, "%s", *word);
        }
    }
    g_autofree char **scratch = g_memdup2(words_of(argv), (argv->len + 1) * sizeof(char *));
    return project_search_run(verbs, scratch);
}

int cmd_register(char **argv)
{
    static const AccountdCommand verbs[] = {
        {.verb = "register start",
         .options = {{.name = "name", .type = ACCOUNTD_TEXT, .is_required = TRUE},
                     {.name = "email", .type = ACCOUNTD_TEXT, .is_required = TRUE}}},
        {.verb = "register confirm",
         .arguments = {{.key = "token"}},
         .options = {{.name = "key", .type = ACCOUNTD_TEXT}}},
        {.verb = "register join",
         .arguments = {{.key = "token"}},
         .options = {{.name = "project", .type = ACCOUNTD_TEXT, .is_required = TRUE},
                     {.name = "code", .type = ACCOUNTD_TEXT},
                     {.name = "reason", .type = ACCOUNTD_TEXT}}},
        {.verb = "register status", .arguments = {{.key = "token"}}},
        {.verb = "register reply",
         .arguments = {{.key = "token"}},
         .options = {{.name = "text", .type = ACCOUNTD_TEXT, .is_required = TRUE},
                     {.name = "request", .type = ACCOUNTD_TEXT}}},
        PROJECT_SEARCH_COMMAND("register search"),
        {0},
    };
    return g_strcmp0(argv[1], "--ssh") == 0 ? serve_newcomer() : project_search_run(verbs, argv);
}
