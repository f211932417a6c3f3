#include "lib/slurm/gres_numbers.h"

#include "lib/base/hostlist.h"
#include "lib/base/json_objects.h"
#include "lib/base/words.h"

#include <string.h>

#define NODES_MAX 100000

/* Returns the value after KEY, which ends with "=", among SETTINGS, or "". */
static const char *value_of(const GPtrArray *settings, const char *key)
{
    for (const char *const *setting = words_of(settings); *setting; setting++)
        if (g_str_has_prefix(*setting, key))
            return *setting + strlen(key);
    return "";
}

static gboolean is_for(const GPtrArray *settings, const char *node)
{
    g_autoptr(GPtrArray) nodes = words_new();
    hostlist_expand(value_of(settings, "NodeName="), NODES_MAX, nodes, NULL);
    return words_contain(nodes, node);
}

json_t *gres_numbers_by_type(const char *conf, const char *node, const char *name)
{
    json_t *by_type = json_object();
    g_autoptr(GPtrArray) lines = words_split(conf, "\n");
    for (const char *const *line = words_of(lines); *line; line++) {
        g_autoptr(GPtrArray) settings = words_split(*line, " ");
        if (!g_str_equal(value_of(settings, "Name="), name) || !is_for(settings, node))
            continue;
        const char *file = value_of(settings, "File=");
        object_append(by_type, value_of(settings, "Type="),
                      object_from_bytes(*file ? file : value_of(settings, "MultipleFiles=")));
    }
    return by_type;
}

GPtrArray *gres_numbers_files(const char *conf, const char *node, const char *name)
{
    g_autoptr(json_t) by_type = gres_numbers_by_type(conf, node, name);
    GPtrArray *files = words_new();
    const char *type = NULL;
    json_t *own = NULL;
    json_object_foreach (by_type, type, own)
        object_to_words(own, files);
    return files;
}
