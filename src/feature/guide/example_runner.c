#include "feature/guide/example_runner.h"

#include "feature/guide/example_jobs.h"
#include "feature/guide/example_needs.h"
#include "feature/guide/example_shell.h"
#include "feature/guide/figures.h"
#include "feature/guide/guide.h"
#include "feature/guide/placeholders.h"
#include "lib/base/duration.h"
#include "lib/base/privilege.h"
#include "lib/base/text.h"
#include "lib/base/wait.h"
#include "lib/base/words.h"

#include <string.h>
#include <sys/stat.h>

/* These commands look at a job that is under way, so they are repeated until they show the page's
 * text. */
#define POLLS                                                                                      \
    "^(squeue|sacct|sstat|sinfo|jobinfo|sq|seff|tail|cat|ls|tarn (why|gpus|sq|seff|app "           \
    "list|transfer list))\\b"
/* These commands run at once. Before any other command, a reader would wait for their jobs to
 * end. */
#define IS_PROMPT                                                                                  \
    "^(\\w+=\\$\\()?(squeue|sq|sstat|sinfo|sprio|sbatch|scancel|scontrol|tail|ssh|srun .*--jobid|" \
    "tarn (why|sq|gpus|app|serve|request))\\b"
#define POLL_PAUSE_MICROSECONDS 300000
/* Once the jobs have ended, their files and records still take a moment to show. */
#define SETTLE_SECONDS 15
#define EXCERPT 4000

/* A PageRun is the state of running one page's examples. */
typedef struct {
    const ExampleRunner *runner;
    const json_t *page;
    ExampleShell *shell;
    ExampleJobs *example_jobs;
    Placeholders placeholders;
    json_t *results;
    /* maps each number or file that was never made to the result that explains why */
    json_t *lost;
} PageRun;

static json_t *add_result(PageRun *run, guint line, const char *text)
{
    g_autofree char *first = g_strndup(text, strcspn(text, "\n"));
    json_t *result = json_pack("{ss ss si ss ss}", "page", object_text(run->page, "name"), "file",
                               object_text(run->page, "origin"), "line", line, "state", "passed",
                               "example", first);
    json_array_append_new(run->results, result);
    return result;
}

/* Sets the STATE of RESULT, and takes ownership of REASON. Always returns FALSE. */
static gboolean set_state(json_t *result, const char *state, json_t *reason)
{
    json_object_update_new(result, json_pack("{ss so}", "state", state, "reason", reason));
    return FALSE;
}

static gboolean fail(json_t *result, json_t *reason, const char *printed)
{
    glong length = g_utf8_strlen(printed, -1);
    g_autofree char *end = g_utf8_substring(printed, MAX(length - EXCERPT, 0), length);
    json_object_set_new(result, "printed", json_string(end));
    return set_state(result, "failed", reason);
}

static json_t *find_result(const PageRun *run, gint64 line)
{
    json_t *found = NULL;
    for (size_t i = 0; i < json_array_size(run->results); i++)
        if (object_number(json_array_get(run->results, i), "line") <= line)
            found = json_array_get(run->results, i);
    return found;
}

static void point_at(const PageRun *run, json_t *result, gint64 line)
{
    g_auto(GStrv) lines = g_strsplit(object_text(run->page, "text"), "\n", -1);
    const char *text = g_strchug(lines[MIN(line, g_strv_length(lines)) - 1]);
    json_object_update_new(result, json_pack("{sI ss}", "line", (json_int_t)line, "example",
                                             text + fence_prompt(text, NULL)));
}

static void await_jobs(PageRun *run)
{
    g_autoptr(json_t) faults = example_jobs_await(run->example_jobs, run->runner->timeout);
    for (size_t i = 0; i < json_array_size(faults); i++) {
        json_t *fault = json_array_get(faults, i);
        json_t *result = find_result(run, object_number(fault, "line"));
        if (json_object_get(result, "reason"))
            continue;
        g_autofree char *command =
            g_strdup_printf("tarn why %s; tail -n 20 slurm-%s{,_*}.out 2>/dev/null",
                            object_text(fault, "job"), object_text(fault, "job"));
        g_auto(Outcome) report = example_shell_run(run->shell, command, "");
        if (object_number(fault, "line") != object_number(result, "line"))
            point_at(run, result, object_number(fault, "line"));
        fail(result, json_incref(json_object_get(fault, "reason")), report.printed);
    }
}

/* Returns FALSE, and sets RESULT, if COMMAND names a file or number that an earlier example failed
 * to make. Such a number would belong to some other job. */
static gboolean check_prerequisites(const PageRun *run, const char *command, json_t *result)
{
    const char *word = NULL;
    json_t *cause = NULL;
    json_object_foreach (run->lost, word, cause) {
        g_autofree char *exact = g_regex_escape_string(word, -1);
        g_autofree char *pattern = g_strdup_printf("(?<![A-Za-z0-9])%s(?![A-Za-z0-9])", exact);
        if (!g_regex_match_simple(pattern, command, 0, 0))
            continue;
        if (g_str_equal(object_text(cause, "state"), "skipped"))
            return set_state(result, "skipped", json_incref(json_object_get(cause, "reason")));
        return set_state(
            result, "blocked",
            json_sprintf("it follows from line %d", (int)object_number(cause, "line")));
    }
    return TRUE;
}

static gboolean is_as_expected(PageRun *run, const Outcome *outcome, const Fence *fence,
                               const char *shown)
{
    if (outcome->status == EXAMPLE_SHELL_TOO_LATE || (outcome->status && !fence->fails))
        return FALSE;
    if (!*shown)
        return TRUE;
    return placeholders_agrees(&run->placeholders, shown, outcome->printed);
}

static Outcome type_command(PageRun *run, const Fence *fence, const json_t *step,
                            gboolean *is_right)
{
    const char *given = object_text(step, "command");
    g_autofree char *command = placeholders_type(&run->placeholders, given);
    g_autofree char *input = placeholders_type(&run->placeholders, object_text(step, "input"));
    gboolean is_prompt = text_matches(given, IS_PROMPT);
    if (!is_prompt)
        await_jobs(run);
    Outcome outcome = {.status = EXAMPLE_SHELL_TOO_LATE, .printed = g_strdup("")};
    Wait settling = wait_begin(SETTLE_SECONDS);
    for (Wait wait = wait_begin(run->runner->timeout); wait_again(&wait) && wait_again(&settling);
         g_usleep(POLL_PAUSE_MICROSECONDS)) {
        outcome_clear(&outcome);
        outcome = example_shell_run(run->shell, command, input);
        gboolean has_jobs = example_jobs_notice(run->example_jobs, object_number(step, "line"),
                                                fence->fails, outcome.printed);
        *is_right = is_as_expected(run, &outcome, fence, object_text(step, "shown"));
        if (*is_right || fence->kind != FENCE_SESSION || !text_matches(given, POLLS))
            break;
        if (has_jobs)
            settling = wait_begin(SETTLE_SECONDS);
    }
    return outcome;
}

static gboolean take_step(PageRun *run, const Fence *fence, const json_t *step, json_t *result)
{
    const char *command = object_text(step, "command");
    if (!check_prerequisites(run, command, result))
        return FALSE;
    gboolean is_right = FALSE;
    g_auto(Outcome) outcome = type_command(run, fence, step, &is_right);
    /* A job of an earlier step may have failed meanwhile. */
    if (is_right || json_object_get(result, "reason"))
        return !json_object_get(result, "reason");
    g_auto(GStrv) lines = g_strsplit(command, "\n", -1);
    point_at(run, result,
             object_number(step, "line") + MIN(outcome.line, g_strv_length(lines) - 1));
    if (outcome.status == EXAMPLE_SHELL_TOO_LATE)
        return fail(result,
                    json_sprintf("it had not ended after %u s; --timeout gives it longer",
                                 run->runner->timeout),
                    outcome.printed);
    if (outcome.status && !fence->fails)
        return fail(result, json_sprintf("it failed, with status %d", outcome.status),
                    outcome.printed);
    json_object_set(result, "shown", json_object_get(step, "shown"));
    return fail(result, json_string("it printed something else"), outcome.printed);
}

static json_t *step_of(guint line, const char *command)
{
    return json_pack("{si ss}", "line", line, "command", command);
}

static gboolean save(PageRun *run, const char *name, const char *text, json_t *result)
{
    g_autofree char *quoted = g_shell_quote(name + (g_str_has_prefix(name, "~/") ? 2 : 0));
    const char *start = g_str_has_prefix(name, "~/") ? "~/" : "";
    g_autofree char *command =
        g_strdup_printf("install -D -m %s /dev/stdin -- %s%s",
                        g_str_has_prefix(text, "#!") ? "755" : "644", start, quoted);
    g_autofree char *typed =
        placeholders_type(&(Placeholders){.user = run->placeholders.user}, text);
    g_auto(Outcome) outcome = example_shell_run(run->shell, command, typed);
    if (outcome.status)
        return fail(result, json_string("it cannot be saved"), outcome.printed);
    return TRUE;
}

/* Runs `tarn check` on a job script. For a script that will not be run, findings that depend on its
 * needs are silenced. */
static gboolean check_script(PageRun *run, const Fence *fence, gboolean is_run, json_t *result)
{
    g_autofree char *text =
        g_strconcat(fence->text, is_run ? "" : "# tarn: ignore-file module network path\n", NULL);
    g_autofree char *typed =
        placeholders_type(&(Placeholders){.user = run->placeholders.user}, text);
    g_auto(Outcome) outcome = example_shell_run(run->shell, "tarn check --json -", typed);
    g_autoptr(json_t) findings =
        json_loads(strchrnul(outcome.printed, '['), JSON_DISABLE_EOF_CHECK, NULL);
    for (size_t i = 0; !fence->fails && i < json_array_size(findings); i++) {
        const json_t *finding = json_array_get(findings, i);
        if (!g_str_equal(object_text(finding, "severity"), "error"))
            continue;
        json_object_set_new(result, "line",
                            json_integer(fence->line + MAX(object_number(finding, "line"), 1) - 1));
        return set_state(result, "failed",
                         json_sprintf("%s; %s", object_text(finding, "message"),
                                      object_text(finding, "remedy")));
    }
    if (!findings)
        return fail(result, json_string("'tarn check' failed"), outcome.printed);
    return TRUE;
}

/* Saves the file in FENCE. If it is a job script that no later example names, this also submits
 * it. */
static void try_file(PageRun *run, const Fence *fence, gboolean is_used, json_t *result)
{
    g_autofree char *name =
        fence->title ? g_strdup(fence->title) : g_strdup_printf("example-%u.sh", fence->line);
    if (!save(run, name, fence->text, result))
        return;
    if (fence->kind != FENCE_JOB || is_used)
        return;
    g_autofree char *quoted = g_shell_quote(name);
    g_autofree char *command = g_strconcat("sbatch ", quoted, NULL);
    g_autoptr(json_t) step = step_of(fence->line, command);
    take_step(run, fence, step, result);
}

static void record_lost_numbers(PageRun *run, const json_t *step, json_t *result)
{
    g_autoptr(GPtrArray) news = placeholders_news(object_text(step, "shown"));
    for (const char *const *number = words_of(news); *number; number++) {
        if (!json_object_get(result, "reason"))
            json_object_del(run->lost, *number);
        else if (!json_object_get(run->placeholders.numbers, *number) ||
                 !strstr(object_text(step, "command"), *number))
            json_object_set(run->lost, *number, result);
    }
}

static void try_session(PageRun *run, const Fence *fence, json_t *result)
{
    g_autoptr(json_t) steps = fence_steps(fence, run->runner->site);
    for (size_t i = 0; i < json_array_size(steps); i++) {
        const json_t *step = json_array_get(steps, i);
        if (!json_object_get(result, "reason") && object_flag(step, "away"))
            set_state(result, "skipped", json_string("it is typed on the reader's own computer"));
        if (!json_object_get(result, "reason"))
            take_step(run, fence, step, result);
        record_lost_numbers(run, step, result);
    }
}

/* LATER is the text of the examples that follow. */
static void try_fence(PageRun *run, const Fence *fence, const char *later)
{
    gboolean is_file = fence->kind == FENCE_JOB || (fence->title && fence->kind != FENCE_SESSION);
    gsize prompt = fence->kind == FENCE_SESSION ? fence_prompt(fence->text, NULL) : 0;
    json_t *result =
        add_result(run, fence->line, is_file && fence->title ? fence->title : fence->text + prompt);
    const char *unknown = example_needs_find_unknown(fence);
    g_autofree char *lack =
        example_needs_find_lack(fence, run->runner->site, run->runner->instance->machine);
    gboolean goes_on = !unknown;
    if (unknown)
        set_state(
            result, "failed",
            json_sprintf("'needs=%s' means nothing; name gpu, module:NAME or a host", unknown));
    if (goes_on && fence->kind == FENCE_JOB)
        goes_on = check_script(run, fence, !lack, result);
    if (goes_on && lack)
        goes_on = set_state(result, "skipped", json_string(lack));
    if (fence->kind == FENCE_SESSION) {
        try_session(run, fence, result);
    } else if (goes_on && is_file) {
        try_file(run, fence, fence->title && strstr(later, fence->title), result);
    } else if (goes_on) {
        g_autoptr(json_t) step = step_of(fence->line, fence->text);
        take_step(run, fence, step, result);
    }
    if (is_file && fence->title && json_object_get(result, "reason"))
        json_object_set(run->lost, fence->title, result);
    else if (is_file && fence->title)
        json_object_del(run->lost, fence->title);
}

static GPtrArray *list_examples(const json_t *page)
{
    g_autoptr(cmark_node) root = markdown_parse(object_text(page, "text"));
    g_autoptr(GPtrArray) codes = markdown_find(root, "code_block");
    GPtrArray *fences = g_ptr_array_new_with_free_func((GDestroyNotify)fence_free);
    for (guint i = 0; i < codes->len; i++) {
        g_autoptr(Fence) fence = fence_read(codes->pdata[i]);
        if (fence->kind != FENCE_TEXT || fence->title)
            g_ptr_array_add(fences, g_steal_pointer(&fence));
    }
    return fences;
}

static void check_figures(PageRun *run)
{
    const json_t *figures = json_object_get(run->page, "figures");
    for (size_t i = 0; i < json_array_size(figures) && !wait_is_interrupted(); i++) {
        const json_t *figure = json_array_get(figures, i);
        g_autofree char *about = figures_describe(figure);
        json_t *result = add_result(run, object_number(figure, "line"), about);
        json_object_set(result, "figure", json_object_get(figure, "text"));
        json_object_update_new(result, figures_check(run->shell, figure));
    }
}

static json_t *run_page(gpointer data, GError **error)
{
    PageRun *run = data;
    const ExampleRunner *runner = run->runner;
    umask(022);
    g_autoptr(GPtrArray) fences = list_examples(run->page);
    g_autoptr(ExampleShell) shell =
        example_shell_open(runner->instance, runner->site, runner->timeout, error);
    if (!shell)
        return NULL;
    g_autoptr(ExampleJobs) example_jobs =
        example_jobs_new(runner->instance, example_shell_mark(shell));
    g_autoptr(json_t) numbers = json_object();
    g_autoptr(json_t) lost = json_object();
    *run = (PageRun){
        runner,       run->page, shell, example_jobs, {runner->site, runner->user, numbers},
        json_array(), lost};
    g_autoptr(GString) texts = g_string_new(NULL);
    for (guint i = 0; i < fences->len; i++)
        g_string_append(texts, ((const Fence *)fences->pdata[i])->text);
    const char *later = texts->str;
    for (guint i = 0; i < fences->len && !wait_is_interrupted(); i++) {
        const Fence *fence = fences->pdata[i];
        later += strlen(fence->text);
        try_fence(run, fence, later);
    }
    await_jobs(run);
    check_figures(run);
    wait_settle_interrupt(error);
    if (*error)
        g_clear_pointer(&run->results, json_decref);
    return run->results;
}

json_t *example_runner_run(const ExampleRunner *runner, const json_t *page, GError **error)
{
    g_autoptr(GPtrArray) fences = list_examples(page);
    PageRun run = {.runner = runner, .page = page};
    if (fences->len || json_array_size(json_object_get(page, "figures")))
        run.results = privilege_call(runner->uid, run_page, &run, 30 * DURATION_DAY, error);
    else
        run.results = json_array();
    if (!run.results)
        return NULL;
    g_autoptr(json_t) broken = guide_check_links(runner->book, page);
    for (size_t i = 0; i < json_array_size(broken); i++) {
        json_t *link = json_array_get(broken, i);
        set_state(add_result(&run, object_number(link, "line"), "a link"), "failed",
                  json_incref(json_object_get(link, "message")));
    }
    return run.results;
}
