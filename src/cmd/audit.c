#include "cmd/ask.h"

int cmd_audit(char **argv)
{
    static const AskVerb verbs[] = {
        {"audit", "about?", "lines=", "at actor action detail", NULL, NULL}, {0}};
    return ask_run(verbs, argv);
}
