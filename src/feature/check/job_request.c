#include "feature/check/job_request.h"

#include "feature/check/option_values.h"
#include "lib/base/reader.h"
#include "lib/base/text.h"
#include "lib/base/words.h"

#include <string.h>

static void setting_free(gpointer data)
{
    g_free(((Setting *)data)->value);
    g_free(data);
}

void request_put(JobRequest *request, Setting setting)
{
    static const char *const aliases[][2] = {
        {"tasks-per-node", "ntasks-per-node"},
        {"ntasks-per-tres", "ntasks-per-gpu"},
        {"cluster", "clusters"},
    };
    const char *name = setting.option->name;
    for (guint i = 0; i < G_N_ELEMENTS(aliases); i++)
        name = g_str_equal(aliases[i][0], name) ? aliases[i][1] : name;
    setting.value = g_strdup(setting.value);
    g_hash_table_replace(request->settings, (gpointer)name, g_memdup2(&setting, sizeof setting));
}

JobRequest *request_new(const JobRequest *before, guint line)
{
    JobRequest *request = g_new0(JobRequest, 1);
    request->settings = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, setting_free);
    request->line = line;
    g_autoptr(GList) settings = before ? g_hash_table_get_values(before->settings) : NULL;
    for (const GList *each = settings; each; each = each->next)
        if (!((const Setting *)each->data)->option->is_for_part)
            request_put(request, *(const Setting *)each->data);
    request->is_flawed = before && before->is_flawed;
    return request;
}

void request_free(gpointer data)
{
    JobRequest *request = data;
    g_hash_table_unref(request->settings);
    json_decref(request->job);
    json_decref(request->nodes);
    g_free(request);
}

void request_set(Check *check, JobRequest *request, Setting setting)
{
    g_autofree char *advice = values_check(setting.option, setting.value, check->check_context);
    if (!advice) {
        request_put(request, setting);
        return;
    }
    request->is_flawed = TRUE;
    request_blame(check, request, &setting, SEVERITY_ERROR, "directive",
                  "--%s cannot be '%.80s'\n%s", setting.option->name, setting.value,
                  *setting.value == '='
                      ? "write --OPTION=VALUE with no blank, or -X VALUE with no ="
                      : advice);
}

void request_unset(JobRequest *request, const char *name)
{
    g_hash_table_remove(request->settings, name);
}

Setting *request_get(const JobRequest *request, const char *name)
{
    return g_hash_table_lookup(request->settings, name);
}

const char *request_text(const JobRequest *request, const char *name)
{
    const Setting *setting = request_get(request, name);
    return setting && *setting->value ? setting->value : NULL;
}

Setting *request_first(const JobRequest *request, const char *names)
{
    g_autoptr(GPtrArray) list = words_split(names, " ");
    for (const char *const *name = words_of(list); *name; name++)
        if (request_get(request, *name))
            return request_get(request, *name);
    return NULL;
}

static char *find_misreading(const Setting *setting)
{
    gboolean is_prose = g_strv_contains(WORDS("comment", "job-name"), setting->option->name);
    char *found = setting->line ? values_find_expansion(setting->value) : NULL;
    /* Quotes that were meant to hold a name together stand at its start. */
    if (!found && (!is_prose || text_matches(setting->value, "^\xe2\x80[\x98-\x9f]")))
        found = values_find_lookalike(setting->value);
    return found;
}

CheckFinding *request_blame(Check *check, const JobRequest *request, Setting *setting,
                            Severity severity, const char *kind, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    g_autofree char *text = g_strdup_vprintf(format, args);
    va_end(args);
    if (!setting)
        return check_findings_add(check->findings, severity, kind, request->line, "%s", text);
    setting->is_blamed = TRUE;
    g_autofree char *misreading = find_misreading(setting);
    int length = (int)strcspn(text, "\n");
    if (misreading)
        return check_findings_add(check->findings, severity, kind, setting->line, "%.*s: %s",
                                  length, text, misreading);
    if (setting->line || !check->script)
        return check_findings_add(check->findings, severity, kind, setting->line, "%s", text);
    return check_findings_add(check->findings, severity, kind, 1, "%.*s (--%s is from %s%s)%s",
                              length, text, setting->option->name,
                              setting->origin ? "$"
                                              : READER_TEXT("the command line", "the options"),
                              setting->origin ? setting->origin : "", text + length);
}

void request_warn_of_misreadings(Check *check, const JobRequest *request)
{
    g_autoptr(GList) settings = g_hash_table_get_values(request->settings);
    for (const GList *each = settings; each; each = each->next) {
        const Setting *setting = each->data;
        g_autofree char *misreading = find_misreading(setting);
        if (misreading && setting->line && !check_findings_cover(check->findings, setting->line) &&
            !setting->is_blamed && !g_str_equal(setting->option->name, "comment"))
            check_findings_add(check->findings, SEVERITY_WARNING, "directive", setting->line, "%s",
                               misreading);
    }
}
