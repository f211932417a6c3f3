#include "feature/why/dependencies.h"

#include "lib/base/reader.h"
#include "lib/base/words.h"

#include <string.h>

#define SHOWN_MAX 20

static const char *describe_event(const char *type)
{
    static const char *const events[][2] = {
        {"after", "start"},
        {"afterok", "complete"},
        {"afternotok", "fail"},
        {"aftercorr", "complete its task of the same number"},
    };
    for (guint i = 0; i < G_N_ELEMENTS(events); i++)
        if (g_str_equal(events[i][0], type))
            return events[i][1];
    return "end";
}

static void explain_one(const char *opening, const char *item, json_t *findings)
{
    g_autofree char *type = g_strndup(item, strcspn(item, ":("));
    const char *rest = item + strlen(type);
    if (*rest != ':') {
        explanation_add(findings, "dependency", "%s for your earlier jobs of the same name to end.",
                        opening);
        return;
    }
    /* A whole array is written 12_*. */
    g_autofree char *job = g_strndup(rest + 1, strspn(rest + 1, "0123456789_"));
    if (g_str_has_suffix(job, "_"))
        job[strlen(job) - 1] = '\0';
    explanation_add(findings, "dependency", "%s for job %s to %s.", opening, job,
                    describe_event(type));
    json_object_set_new(json_array_get(findings, json_array_size(findings) - 1), "job",
                        json_string(job));
}

void dependencies_explain(const char *list, json_t *findings)
{
    if (!reader_is_in_portal()) {
        explanation_add(findings, "dependency", "It waits for its dependency: %s.", list);
        return;
    }
    g_autoptr(GPtrArray) items = words_split(list, ",?");
    const char *further = strchr(list, '?') ? "Or it waits" : "It also waits";
    for (guint i = 0; i < MIN(items->len, SHOWN_MAX); i++)
        explain_one(i ? further : "It waits", items->pdata[i], findings);
    if (items->len > SHOWN_MAX)
        explanation_add(findings, "dependency", "%s for %u more.", further, items->len - SHOWN_MAX);
}
