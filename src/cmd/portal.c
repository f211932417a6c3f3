#include "base/error.h"
#include "base/words.h"
#include "cluster/deskcall.h"
#include "cmd/ask.h"

#include <stdio.h>

/* Root must know that the link is the user's own wish; see usher_start_session(). A personal
 * cluster has no desk. */
static gboolean vouch(json_t *args, GError **error)
{
    g_autoptr(Instance) instance = cli_open_instance(error);
    if (instance && !instance->target->owner)
        json_decref(deskcall(instance, "admit", json_incref(args), NULL));
    else if (instance && !instance->target->portal_port)
        error_fail(
            error,
            "this cluster has no portal; 'tarn up' says why, unless the site file turns it off");
    return !*error;
}

static void print_url(const json_t *result)
{
    puts(object_text(result, "url"));
}

int cmd_portal(char **argv)
{
    static const AskVerb verbs[] = {
        {"portal url", "", "user=", NULL, vouch, print_url},
        {"portal token add", "name?", "days=", NULL, NULL, NULL},
        {"portal token list", "", "", "id name created expires", NULL, NULL},
        {"portal token remove", "id", "", NULL, NULL, NULL},
        {0},
    };
    return ask_run(verbs, argv);
}
