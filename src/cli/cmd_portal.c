/* `tarn portal` prints sign-in links for the portal, and keeps tokens for its API. */
#include "cli/accountd_command.h"
#include "lib/base/error.h"
#include "lib/rpc/client.h"

#include <stdio.h>

/* Tells storaged that the user has asked for this link, which root must know; see
 * session_launcher_start_session(). A personal cluster has no storaged. */
static gboolean announce_sign_in(json_t *args, GError **error)
{
    g_autoptr(Instance) instance = cli_open_instance(error);
    if (!instance)
        return FALSE;
    if (instance->machine->platform->has_root_daemons)
        json_decref(rpc_storaged(instance, "allow session", json_incref(args), NULL));
    else if (!instance->machine->portal_port)
        return error_fail(
            error,
            "this cluster has no portal; 'tarn up' says why, unless the site file turns it off");
    return TRUE;
}

static void print_url(const json_t *result)
{
    puts(object_text(result, "url"));
}

int cmd_portal(char **argv)
{
    static const AccountdCommand verbs[] = {
        {.verb = "portal url",
         .options = {{.name = "user", .type = ACCOUNTD_TEXT}},
         .prepare = announce_sign_in,
         .print = print_url,
         .allows_personal = TRUE},
        {.verb = "portal token add",
         .arguments = {{.key = "name", .is_optional = TRUE}},
         .options = {{.name = "days", .type = ACCOUNTD_TEXT},
                     {.name = "metrics", .type = ACCOUNTD_FLAG}},
         .allows_personal = TRUE},
        {.verb = "portal token list",
         .columns = "id name scope created expires",
         .allows_personal = TRUE},
        {.verb = "portal token remove", .arguments = {{.key = "id"}}, .allows_personal = TRUE},
        {0},
    };
    return accountd_command_run(verbs, argv);
}
