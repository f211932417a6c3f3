#include "feature/history/history_command.h"

#include "feature/history/history.h"
#include "lib/base/error.h"

#include <stdio.h>

static gboolean has_more_input(void)
{
    int next = getchar();
    while (next != EOF && g_ascii_isspace(next))
        next = getchar();
    return ungetc(next, stdin) != EOF;
}

static gboolean print_answer(const Instance *instance, const char *request, json_t *args,
                             GError **error)
{
    g_autoptr(json_t) answer = history_ask(instance, request, args, error);
    if (!answer)
        return FALSE;
    json_dumpf(answer, stdout, JSON_COMPACT);
    putchar('\n');
    return TRUE;
}

gboolean history_command_run(const Instance *instance, const char *request, GError **error)
{
    if (!has_more_input())
        return print_answer(instance, request, NULL, error);
    do {
        json_error_t problem;
        json_t *args = json_loadf(stdin, JSON_DISABLE_EOF_CHECK, &problem);
        if (!args)
            return error_fail(error, "standard input is not JSON: %s", problem.text);
        if (!print_answer(instance, request, args, error))
            return FALSE;
    } while (has_more_input());
    return TRUE;
}
