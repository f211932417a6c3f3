#include "cluster/logs.h"

#include "base/run.h"
#include "base/words.h"
#include "render/render.h"

#include <errno.h>
#include <unistd.h>

GPtrArray *logs_names(const Instance *instance)
{
    GPtrArray *names = words_new();
    for (Service service = 0; service < SERVICE_COUNT; service++)
        if (service_runs_on(service, instance->target))
            words_add(names, "%s", service_name(service));
    if (instance->target->node)
        words_extend(names, WORDS("steps", "meter"));
    if (service_runs_on(SERVICE_DESK, instance->target))
        words_add(names, LOGS_CHORES);
    return names;
}

char *logs_path(const Instance *instance, const char *name)
{
    return g_build_filename(instance->dir, "log", name, "current", NULL);
}

char *logs_tail(const Instance *instance, const char *name, guint lines, GError **error)
{
    g_autofree char *path = logs_path(instance, name);
    if (access(path, F_OK) < 0 && errno == ENOENT)
        return g_strdup("");
    g_autofree char *count = g_strdup_printf("--lines=%u", lines);
    g_autofree char *text = NULL;
    if (!run_to_end(&(Run){.argv = WORDS("tail", count, path)}, &text, error))
        return NULL;
    return g_utf8_make_valid(text, -1);
}
