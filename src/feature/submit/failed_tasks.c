#include "feature/submit/failed_tasks.h"

#include "lib/base/error.h"
#include "lib/base/text.h"
#include "lib/base/words.h"
#include "lib/slurm/portal_queries.h"

#include <string.h>

#define FAILED_STATES                                                                              \
    WORDS("FAILED", "TIMEOUT", "OUT_OF_MEMORY", "NODE_FAIL", "BOOT_FAIL", "DEADLINE", "PREEMPTED")
#define ARRAY_OPTION "--array="

/* Returns the indexes of the failed ones among TASKS, as --array takes them. TASKS are in order. */
static char *list_failed(const json_t *tasks)
{
    GString *list = g_string_new(NULL);
    gint64 previous = -2;
    gsize run_end = 0; /* where the first number of the present run ends in LIST */
    for (size_t i = 0; i < json_array_size(tasks); i++) {
        const json_t *task = json_array_get(tasks, i);
        const char *index = strchr(object_text(task, "id"), '_');
        if (!index || !g_strv_contains(FAILED_STATES, object_text(task, "state")))
            continue;
        gboolean is_range = index[1] == '[';
        index += 1 + is_range;
        if (!is_range && text_number(index) == previous + 1) {
            g_string_append_printf(g_string_truncate(list, run_end), "-%s", index);
        } else {
            g_string_append_printf(list, "%s%.*s", list->len ? "," : "", (int)strcspn(index, "%]"),
                                   index);
            run_end = list->len;
        }
        previous = is_range ? -2 : text_number(index);
    }
    return g_string_free(list, FALSE);
}

/* Removes --array from the options. Returns the limit on running tasks that it had, or else the
 * script's, such as "%4", or "". */
static char *take_throttle(Resubmission *resubmission)
{
    g_autoptr(GRegex) directive = g_regex_new("^#SBATCH.*\\s(?:--array[= ]|-a)\\s*(\\S+)",
                                              G_REGEX_MULTILINE | G_REGEX_RAW, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    g_autofree char *value = NULL;
    for (g_regex_match(directive, resubmission->script, 0, &match); g_match_info_matches(match);
         g_match_info_next(match, NULL)) {
        g_free(value);
        value = g_match_info_fetch(match, 1);
    }
    for (guint i = 0; i < resubmission->options->len; i++) {
        if (!g_str_has_prefix(resubmission->options->pdata[i], ARRAY_OPTION))
            continue;
        g_free(value);
        value = g_ptr_array_steal_index(resubmission->options, i--);
    }
    const char *throttle = value ? strchr(value, '%') : NULL;
    return throttle ? g_strndup(throttle, 1 + strspn(throttle + 1, "0123456789")) : g_strdup("");
}

gboolean failed_tasks_choose(const Instance *instance, Resubmission *resubmission, GError **error)
{
    if (strpbrk(resubmission->job, "_+"))
        return error_fail(error, "name the whole array, as %" G_GINT64_FORMAT,
                          (gint64)text_number(resubmission->job));
    g_auto(GStrv) env = instance_plain_environment(instance);
    g_autoptr(json_t) tasks = slurm_query_tasks(env, g_get_user_name(), resubmission->job, error);
    if (!tasks)
        return FALSE;
    if (!strchr(object_text(json_array_get(tasks, 0), "id"), '_'))
        return error_fail(error, "it is not an array, so it can only be submitted again whole");
    g_autofree char *list = list_failed(tasks);
    if (!*list)
        return error_fail(error, "none of its tasks has failed");
    g_autofree char *throttle = take_throttle(resubmission);
    words_add(resubmission->options, ARRAY_OPTION "%s%s", list, throttle);
    words_add(resubmission->warnings, "Only the failed tasks run, so $SLURM_ARRAY_TASK_COUNT, _MIN "
                                      "and _MAX may differ from the first time.");
    return TRUE;
}
