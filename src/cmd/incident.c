#include "cmd/ask.h"

int cmd_incident(char **argv)
{
    static const AskVerb verbs[] = {
        {"incident new", "title", "text=", NULL, NULL, NULL},
        {"incident update", "id", "text=!", NULL, NULL, NULL},
        {"incident resolve", "id", "text=", NULL, NULL, NULL},
        {"incident list", "", "", "id began ended title", NULL, NULL},
        {0},
    };
    return ask_run(verbs, argv);
}
