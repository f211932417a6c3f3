#include "feature/check/check.h"

#include "feature/check/admission.h"
#include "feature/check/directives.h"
#include "feature/check/job_paths.h"
#include "feature/check/option_values.h"
#include "feature/check/rules.h"
#include "feature/check/syntax.h"
#include "lib/base/error.h"

#include <string.h>
#include <unistd.h>

static void check_body(Check *check, const json_t *tree, const GPtrArray *requests)
{
    const JobRequest *first = requests->pdata[0];
    g_autofree char *directory = job_paths_directory(first);
    g_autoptr(Body) body = body_read(check, tree, directory);
    if (check->is_in_container) {
        rules_check_inside_container(check, body, first);
    } else {
        rules_check_bashisms(check, body);
        rules_check_modules(check, body, first);
        rules_check_conda(check, body, first);
        rules_check_files(check, body, first);
        rules_check_programs(check, body, first);
        rules_check_steps(check, body, requests);
        rules_check_container_steps(check, body, first);
    }
    rules_check_downloads(check, body);
    rules_check_unsaved_results(check, body);
    rules_check_unstarted_tasks(check, body, requests);
    rules_check_visible_devices(check, body, requests);
    rules_check_script_directory(check, body);
}

/* A refused request has no list of nodes. If all of the site's nodes have one architecture, this
 * assumes that architecture for REQUEST. */
static void assume_nodes(const Site *site, JobRequest *request)
{
    const char *first = ((const NodeGroup *)site->groups->pdata[0])->architecture;
    for (guint i = 1; i < site->groups->len; i++)
        if (!g_str_equal(((const NodeGroup *)site->groups->pdata[i])->architecture, first))
            return;
    if (!request->nodes)
        request->nodes = json_pack("[{ss}]", "features", first);
}

static void check_commands(Check *check, const json_t *tree, const GPtrArray *requests, guint end)
{
    const Script *script = check->script;
    const char *after =
        end ? script->text + ((const char *)script->lines->pdata[end - 1] - script->split) : "";
    g_autoptr(GHashTable) comments =
        tree && strstr(after, "#SBATCH") ? syntax_comments(tree) : NULL;
    directives_find_ignored(check, requests, end, comments);
    if (tree)
        check_body(check, tree, requests);
}

GPtrArray *check_script(CheckContext *check_context, const CheckInput *submission)
{
    GPtrArray *findings = check_findings_new();
    g_autoptr(Script) script =
        script_new(submission->bytes, submission->length, check_context, findings);
    if (!script)
        return findings;
    Parser parser = syntax_start(script, submission->tree_cache);
    Check check = {check_context, script, findings, FALSE};
    guint end = 0;
    g_autoptr(GPtrArray) requests =
        directives_read(&check, submission->args, submission->env, &end);
    if (submission->are_args_typed)
        directives_check_typed(&check, submission->args);
    g_autoptr(Filter) filter = job_filter_new(check_context);
    for (guint i = 0; i < requests->len; i++) {
        ((JobRequest *)requests->pdata[i])->part = requests->len > 1 ? i + 1 : 0;
        admission_check(&check, filter, requests->pdata[i]);
        if (requests->len > 1 && request_text(requests->pdata[i], "array"))
            request_blame(&check, requests->pdata[i], request_get(requests->pdata[i], "array"),
                          SEVERITY_ERROR, "request",
                          "a heterogeneous job cannot be an array\nsubmit it once for each index");
        if (i == 0)
            job_paths_check(&check, requests->pdata[i], submission->name);
        rules_check_container_request(&check, requests->pdata[i], submission->env);
        request_warn_of_misreadings(&check, requests->pdata[i]);
    }
    check.is_in_container = rules_runs_in_container(requests->pdata[0], submission->env);
    if (check.is_in_container)
        g_ptr_array_remove(findings, script->missing_interpreter);
    assume_nodes(check_context->site, requests->pdata[0]);
    g_autoptr(json_t) tree = syntax_finish(&check, &parser);
    check_commands(&check, tree, requests, end);
    check_findings_finish(findings, script->lines);
    if (submission->precedes_exit) {
        tree = NULL;
        filter = NULL;
    }
    return findings;
}

GPtrArray *check_options(CheckContext *check_context, const json_t *options)
{
    GPtrArray *findings = check_findings_new();
    Check check = {check_context, NULL, findings, FALSE};
    g_autoptr(JobRequest) request = request_new(NULL, 1);
    request->is_srun = g_str_equal(object_text(options, "command"), "srun");
    const char *name = NULL;
    json_t *given = NULL;
    json_object_foreach ((json_t *)options, name, given) {
        const Option *option = options_named(OPTIONS_SBATCH, name);
        const char *value = json_string_value(given);
        g_autofree char *advice =
            option && value ? values_check(option, value, check_context) : NULL;
        if (option && value && !advice)
            request_put(request, (Setting){.option = option, .value = (char *)value});
        request->is_flawed = request->is_flawed || advice;
    }
    g_autoptr(Filter) filter = job_filter_new(check_context);
    admission_check(&check, filter, request);
    rules_check_container_request(&check, request, NULL);
    if (request->is_srun)
        rules_check_container_command(&check, options);
    if (g_str_equal(object_text(options, "command"), "sbatch"))
        job_paths_check(&check, request, "sbatch");
    return findings;
}

GBytes *check_read(int fd, const char *name, GError **error)
{
    if (fd < 0) {
        error_errno(error, "cannot read %s", name);
        return NULL;
    }
    g_autofree char *bytes = g_malloc(SCRIPT_MAX_BYTES + 1);
    gsize length = 0;
    for (ssize_t count = 1; count && length <= SCRIPT_MAX_BYTES; length += count) {
        count = read(fd, bytes + length, SCRIPT_MAX_BYTES + 1 - length);
        if (count < 0) {
            error_errno(error, "cannot read %s", name);
            return NULL;
        }
    }
    return g_bytes_new_take(g_steal_pointer(&bytes), length);
}
