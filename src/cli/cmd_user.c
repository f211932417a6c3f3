/* `tarn user` manages users, their keys and their second factors. */
#include "cli/accountd_command.h"
#include "cli/handover_wait.h"

static void print_leavers(const json_t *rows)
{
    if (json_array_size(rows))
        accountd_command_print_table(rows, "user projects give_to");
}

int cmd_user(char **argv)
{
    static const AccountdCommand verbs[] = {
        {.verb = "user add",
         .arguments = {{.key = "user"}},
         .options = {{.name = "email", .type = ACCOUNTD_TEXT, .is_required = TRUE},
                     {.name = "key", .type = ACCOUNTD_TEXT},
                     {.name = "project", .type = ACCOUNTD_TEXT},
                     {.name = "ends", .type = ACCOUNTD_TEXT},
                     {.name = "name", .type = ACCOUNTD_TEXT}}},
        {.verb = "user list",
         .columns = "user uid name email projects keys shell disabled ends files"},
        {.verb = "user set",
         .arguments = {{.key = "user", .is_optional = TRUE}},
         .options = {{.name = "email", .type = ACCOUNTD_TEXT},
                     {.name = "ends", .type = ACCOUNTD_TEXT},
                     {.name = "shell", .type = ACCOUNTD_TEXT},
                     {.name = "name", .type = ACCOUNTD_TEXT}}},
        {.verb = "user disable", .arguments = {{.key = "user"}}},
        {.verb = "user enable", .arguments = {{.key = "user"}}},
        {.verb = "user retire",
         .arguments = {{.key = "users", .is_optional = TRUE, .is_list = TRUE}},
         .options = {{.name = "give-to", .type = ACCOUNTD_TEXT},
                     {.name = "archive", .type = ACCOUNTD_FLAG},
                     {.name = "course", .type = ACCOUNTD_TEXT},
                     {.name = "make-leader", .type = ACCOUNTD_FLAG},
                     {.name = "dry-run", .type = ACCOUNTD_FLAG}},
         .finish = handover_wait,
         .print = print_leavers},
        {.verb = "user handovers", .columns = "id kind holder recipient state detail"},
        {.verb = "user key list",
         .options = {{.name = "user", .type = ACCOUNTD_TEXT}},
         .columns = "fingerprint type comment"},
        {.verb = "user key add",
         .arguments = {{.key = "key"}},
         .options = {{.name = "user", .type = ACCOUNTD_TEXT}}},
        {.verb = "user key remove",
         .arguments = {{.key = "which"}},
         .options = {{.name = "user", .type = ACCOUNTD_TEXT}}},
        {.verb = "user totp reset",
         .arguments = {{.key = "user", .is_optional = TRUE}},
         .options = {{.name = "code", .type = ACCOUNTD_TEXT}}},
        {0},
    };
    return accountd_command_run(verbs, argv);
}
