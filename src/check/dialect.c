/* What works in bash, and not in a script that asks for sh. syntax.c finds what sh cannot even
 * read. */
#include "base/text.h"
#include "base/words.h"
#include "check/rules.h"
#include "check/syntax.h"

#include <string.h>

#define KIND "shell"
#define REMEDY "start the script with #!/bin/bash"

static gboolean sets_pipefail(const Command *command)
{
    return command_is(command, "set") && words_contain(command->words, "pipefail") &&
           !syntax_plain_shell_takes("set -o pipefail");
}

void rules_check_dialect(Check *check, const Body *body)
{
    /* A script that asks which shell it has may change to another. */
    if (!syntax_is_plain(check) || strstr(check->script->text, "BASH_VERSION"))
        return;
    gboolean may_have_modules = check->script->is_login;
    for (guint i = 0; i < body->commands->len; i++) {
        const Command *command = body->commands->pdata[i];
        const char *name = command_word(command, 0);
        Severity severity = MAX(command_severity(command), SEVERITY_WARNING);
        if (g_str_equal(name, "${"))
            remarks_add(check->remarks, severity, KIND, command->line,
                        "%s is bash's syntax, and sh stops at it with 'Bad substitution'\n" REMEDY,
                        command_word(command, 1));
        else if (g_str_equal(name, "&>"))
            remarks_add(
                check->remarks, SEVERITY_WARNING, KIND, command->line,
                "&> is bash's syntax: sh puts the command in the background, and the job may "
                "end before it\n" REMEDY);
        else if (text_matches(name,
                              "^(source|declare|typeset|let|shopt|pushd|popd|mapfile|readarray|"
                              "\\[\\[|\\(\\()\\z") &&
                 command->line)
            remarks_add(check->remarks, *name == '(' ? SEVERITY_WARNING : severity, KIND,
                        command->line, "%s belongs to bash, and sh does not have it\n" REMEDY,
                        name);
        else if (sets_pipefail(command))
            remarks_add(check->remarks,
                        command->reach == REACH_SURE && check->scene->is_live ? SEVERITY_ERROR
                                                                              : SEVERITY_WARNING,
                        KIND, command->line,
                        "pipefail belongs to bash, and sh stops at it\n" REMEDY);
        else if (command_is(command, "module|ml") && !may_have_modules)
            remarks_add(check->remarks, command_severity(command), KIND, command->line,
                        "a script for sh does not inherit %s, which is a function of bash\n" REMEDY,
                        name);
        may_have_modules = may_have_modules || command_is(command, "\\.|eval|module|ml");
    }
}
