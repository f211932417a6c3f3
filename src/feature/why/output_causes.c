/* A signature's match is a cause only if the program did not merely warn or go on, and if no
 * unrelated error follows it. An error that is followed by another is still named, as an earlier
 * one. */
#include "feature/why/output_causes.h"

#include "feature/why/job_facts.h"
#include "feature/why/larger_gpus.h"
#include "feature/why/output_files.h"
#include "feature/why/output_text.h"
#include "feature/why/signatures.h"
#include "lib/base/text.h"

#include <string.h>

/* An output ends in a failure if at most this many lines follow that. */
#define CLOSING_LINES 6
/* A match on a line that is no error is a cause only within this many lines of the end. */
#define RECENT_LINES 100

typedef struct {
    const Signature *signature;
    char *advice; /* with the pattern's groups filled in */
    int line;
    guint offset;
} Match;

typedef struct {
    const WhyContext *context;
    const json_t *attempt;
    OutputText *output;
    const char *source; /* what to call the output */
    GArray *matches;    /* of Match, at most one of each kind */
} Search;

OutputReport output_report_new(void)
{
    return (OutputReport){.causes = json_array(), .errors = json_array(), .notes = json_array()};
}

void output_report_clear(OutputReport *report)
{
    json_decref(report->causes);
    json_decref(report->errors);
    json_decref(report->notes);
}

static void match_clear(gpointer match)
{
    g_free(((Match *)match)->advice);
}

static gboolean is_eligible(const Search *search, const Signature *signature, int number)
{
    const OutputText *output = search->output;
    const OutputLine *line = output_text_line(output, number);
    if (number < output->first || line->marks & (LINE_HARMLESS | LINE_CLAIMED))
        return FALSE;
    if (number >= output->end && !signature->lasts)
        return FALSE;
    /* A traceback quotes the source, in which a message may stand that was never printed. */
    if (number && output_text_line(output, number - 1)->marks & LINE_FRAME &&
        !(line->marks & LINE_EXCEPTION))
        return FALSE;
    return !signature->unless || !g_regex_match_full(signature->unless, output->text + line->offset,
                                                     line->length, 0, 0, NULL, NULL);
}

/* Returns SIGNATURE's last match, whose line is -1 if there is none. Adds the number of each
 * matching line to LINES. */
static Match find_last(const Search *search, const Signature *signature, GArray *lines)
{
    Match last = {signature, .line = -1};
    for (guint i = 0; i < signature->patterns->len; i++) {
        g_autoptr(GMatchInfo) info = NULL;
        for (g_regex_match(signature->patterns->pdata[i], search->output->text, 0, &info);
             g_match_info_matches(info); g_match_info_next(info, NULL)) {
            int offset = 0;
            g_match_info_fetch_pos(info, 0, &offset, NULL);
            int line = output_text_line_at(search->output, offset);
            if (!is_eligible(search, signature, line))
                continue;
            g_autofree char *path = signature->names_own_file ? g_match_info_fetch(info, 1) : NULL;
            if (path && !job_facts_has_file(search->context, search->attempt, path))
                continue;
            g_array_append_val(lines, line);
            if (line <= last.line)
                continue;
            g_free(last.advice);
            last = (Match){signature, g_match_info_expand_references(info, signature->advice, NULL),
                           line, offset};
        }
    }
    return last;
}

static gboolean suits_job(const Search *search, const Signature *signature)
{
    if (signature->condition &&
        !job_facts_hold(search->context, search->attempt, signature->condition))
        return FALSE;
    return !signature->script ||
           g_regex_match(signature->script, job_facts_script(search->context, search->attempt), 0,
                         NULL);
}

static gboolean has_kind(const GArray *matches, const char *kind)
{
    for (guint i = 0; i < matches->len; i++)
        if (g_str_equal(g_array_index(matches, Match, i).signature->kind, kind))
            return TRUE;
    return FALSE;
}

/* Each line is explained by the first signature that matches it. A symptom's lines become echoes.
 */
static void find_matches(const Search *search, gboolean has_completed)
{
    const GPtrArray *signatures = signatures_all();
    for (guint i = 0; i < signatures->len; i++) {
        const Signature *signature = signatures->pdata[i];
        if (has_completed && !signature->if_completed)
            continue;
        /* Files are looked for only in a job that the signature can apply to. */
        if (signature->names_own_file &&
            !(strstr(search->output->text, "No such file") && suits_job(search, signature)))
            continue;
        g_autoptr(GArray) lines = g_array_new(FALSE, FALSE, sizeof(int));
        Match match = find_last(search, signature, lines);
        gboolean counts = match.line >= 0 && suits_job(search, signature);
        for (guint j = 0; counts && j < lines->len; j++)
            output_text_line(search->output, g_array_index(lines, int, j))->marks |=
                LINE_CLAIMED | (signature->is_symptom ? LINE_ECHO : 0);
        if (counts && !has_kind(search->matches, signature->kind))
            g_array_append_val(search->matches, match);
        else
            match_clear(&match);
    }
}

static void add_match(const Search *search, const Match *match, gboolean is_earlier,
                      json_t *findings)
{
    /* The groups of a pattern bring the job's own words into the advice. */
    g_autofree char *safe = g_str_equal(match->advice, match->signature->advice)
                                ? g_strdup(match->advice)
                                : output_text_hide_secrets(match->advice);
    g_autoptr(GString) advice = g_string_new(safe);
    const WhyContext *context = search->context;
    const json_t *attempt = search->attempt;
    if (strstr(advice->str, "@LARGER_GPUS@"))
        g_string_replace(advice, "@LARGER_GPUS@",
                         larger_gpus_advise(context, attempt, output_first_host(attempt)), 1);
    if (strstr(advice->str, "@VISIBLE_DEVICES@"))
        g_string_replace(advice, "@VISIBLE_DEVICES@", job_facts_visible_devices(context, attempt),
                         1);
    g_autofree char *quoted = output_text_quote(search->output, match->offset);
    if (is_earlier) {
        explanation_add(findings, "earlier-error",
                        "An earlier error, which may not be the cause, is: %s", quoted);
        if (output_text_line(search->output, match->line)->marks & LINE_UNCAUGHT)
            explanation_add(findings, "earlier-error", "At that point: %s", advice->str);
        return;
    }
    if (g_str_has_suffix(match->signature->advice, ": \\1"))
        explanation_add(findings, match->signature->kind, "%s", advice->str);
    else
        explanation_add(findings, match->signature->kind, "%s Its %s says: %s", advice->str,
                        search->source, quoted);
    json_object_set_new(json_array_get(findings, json_array_size(findings) - 1), "signature",
                        json_string(match->signature->name));
    explanation_offer(findings, match->signature->next);
}

/* Returns TRUE if the job printed an error after MATCH that does not follow from it. */
static gboolean is_superseded(const OutputText *output, const Match *match)
{
    if (!(output_text_line(output, match->line)->marks & LINE_FAILURE) &&
        output_text_count_after(output, match->line) > RECENT_LINES)
        return TRUE;
    return output_text_find_last(output, LINE_FAILURE, LINE_ECHO | LINE_CHAINED) > match->line;
}

/* Adds the last error, or else the last line, unless one of the matches up to the line EXPLAINED
 * accounts for it. */
static void add_last_error(const Search *search, int explained, gboolean must_show,
                           json_t *findings)
{
    const OutputText *output = search->output;
    if (explained >= 0 &&
        output_text_find_last(output, LINE_FAILURE, LINE_ECHO | LINE_CHAINED) <= explained)
        return;
    int line = output_text_last_error(output);
    if (line < 0 && must_show)
        line = output_text_find_last(output, LINE_FAILURE, 0);
    if (line >= 0) {
        g_autofree char *quoted = output_text_quote(output, output_text_line(output, line)->offset);
        g_autofree char *place = output_text_place(output, line);
        explanation_add(findings, "last-error", "The last error in its %s%s%s%s is: %s",
                        search->source, place ? " (" : "", place ? place : "", place ? ")" : "",
                        quoted);
    }
    /* An error from long before the end may have nothing to do with the end. */
    if (!must_show || (line >= 0 && output_text_count_after(output, line) <= CLOSING_LINES))
        return;
    line = output_text_last_words(output);
    if (line < 0)
        return;
    g_autofree char *quoted = output_text_quote(output, output_text_line(output, line)->offset);
    explanation_add(findings, "last-line", "Its %s ends with: %s", search->source, quoted);
}

static void add_lost_task(const Search *search, OutputReport *report)
{
    int line = output_text_find_last(search->output, LINE_TASK_EXIT, 0);
    if (line < 0 || object_flag(search->attempt, "has_gone_on"))
        return;
    const char *label = "srun: error: ";
    g_autofree char *quoted =
        output_text_quote(search->output, output_text_line(search->output, line)->offset);
    const char *task = strstr(quoted, label);
    report->has_lost_task = TRUE;
    output_text_line(search->output, line)->marks |= LINE_ECHO;
    explanation_add(report->causes, "task",
                    "A task died (%s). The other tasks of a step run on, and may wait for it for "
                    "ever. With srun --kill-on-bad-exit, the step ends at once.",
                    task ? task + strlen(label) : quoted);
}

/* Returns TRUE if the output stops at an exception that nothing caught. */
static gboolean ends_in_traceback(const OutputText *output)
{
    int line = output_text_find_last(output, LINE_UNCAUGHT, LINE_HARMLESS);
    return line >= 0 && output_text_count_after(output, line) <= CLOSING_LINES;
}

/* A program may print the traceback of an exception that it has caught, and go on. Returns TRUE if
 * the words after the last traceback may be its own, since the script does not print them. */
static gboolean may_have_caught(const Search *search)
{
    const OutputText *output = search->output;
    int line = output_text_find_last(output, LINE_UNCAUGHT, LINE_HARMLESS);
    guint count = output_text_count_after(output, line);
    if (!count || output_text_line(output, line)->marks & LINE_CLAIMED)
        return FALSE;
    while (output_text_count_after(output, line) == count)
        line++;
    const OutputLine *next = output_text_line(output, line);
    g_autofree char *words = g_strndup(output->text + next->offset, next->length);
    return !job_facts_script_prints(search->context, search->attempt, words);
}

static void add_traceback(const Search *search, json_t *findings)
{
    const OutputText *output = search->output;
    int line = output_text_find_last(output, LINE_UNCAUGHT, LINE_HARMLESS);
    g_autofree char *quoted = output_text_quote(output, output_text_line(output, line)->offset);
    explanation_add(findings, EXPLANATION_TRACEBACK,
                    "Its %s goes on after a traceback, so the program may have handled this: %s",
                    search->source, quoted);
}

/* Adds the matches that are causes, and returns the last of their lines, or -1. */
static int add_causes(const Search *search, gboolean has_completed, OutputReport *report,
                      json_t *earlier)
{
    int explained = -1;
    for (guint i = 0; i < search->matches->len; i++) {
        const Match *match = &g_array_index(search->matches, Match, i);
        const Signature *signature = match->signature;
        if (g_str_equal(signature->kind, "memory")) {
            report->memory_signature = signature->name;
        } else if (signature->is_symptom || (has_completed && !signature->if_completed)) {
            continue;
        } else if (signature->lasts || has_completed || !is_superseded(search->output, match)) {
            add_match(search, match, FALSE, report->causes);
            explained = MAX(explained, match->line);
        } else if (output_text_line(search->output, match->line)->marks & LINE_FAILURE) {
            add_match(search, match, TRUE, earlier);
        }
    }
    return explained;
}

/* Adds the first of the symptoms that no unrelated error follows. */
static gboolean add_symptom(const Search *search, json_t *findings)
{
    for (guint i = 0; i < search->matches->len; i++) {
        const Match *match = &g_array_index(search->matches, Match, i);
        if (match->signature->is_symptom && !is_superseded(search->output, match)) {
            add_match(search, match, FALSE, findings);
            return TRUE;
        }
    }
    return FALSE;
}

static void report_on(const Search *search, OutputReport *report)
{
    const OutputText *output = search->output;
    const char *state = object_text(search->attempt, "state");
    gboolean has_failed = g_str_equal(state, "FAILED");
    gboolean has_timed_out = g_str_equal(state, "TIMEOUT");
    gboolean has_crashed = ends_in_traceback(output);
    gboolean has_completed = g_str_equal(state, "COMPLETED") && !has_crashed;
    if (has_timed_out || explanation_is_active(search->attempt))
        add_lost_task(search, report);
    find_matches(search, has_completed);
    gboolean has_gone_on =
        has_crashed && g_str_equal(state, "COMPLETED") && may_have_caught(search);
    has_completed = has_completed || has_gone_on;
    g_autoptr(json_t) earlier = json_array();
    int explained = add_causes(search, has_completed, report, earlier);
    if (has_gone_on)
        add_traceback(search, report->errors);
    if (has_completed)
        return;
    gboolean has_symptom = explained < 0 && add_symptom(search, report->causes);
    int last = output_text_find_last(output, LINE_FAILURE | LINE_CLAIMED, 0);
    report->ends_in_failure =
        has_crashed || has_symptom ||
        (explained >= 0 && explained == last && !output_text_count_after(output, last));
    /* A job that Slurm or a person ended may have printed errors that did it no harm. */
    if (has_failed || report->has_lost_task || report->ends_in_failure) {
        add_last_error(search, explained, has_failed && !has_symptom, report->errors);
        json_array_extend(report->errors, earlier);
    }
}

void output_explain(const WhyContext *context, const json_t *attempt, OutputReport *report)
{
    g_autoptr(GString) bytes = output_files_read(context, attempt, report->causes, report->notes);
    if (!bytes->len)
        return;
    gboolean is_stopped = !text_matches(object_text(attempt, "state"),
                                        "^(COMPLETED|FAILED|OUT_OF_MEMORY|RUNNING)\\z");
    g_autoptr(OutputText) output =
        output_text_new(bytes->str, bytes->len, object_flag(attempt, "ran_before"), is_stopped);
    g_autoptr(GArray) matches = g_array_new(FALSE, FALSE, sizeof(Match));
    g_array_set_clear_func(matches, match_clear);
    const char *source =
        output_files_are_own(attempt) ? "output" : "output file, which may hold other jobs' too,";
    report_on(&(Search){context, attempt, output, source, matches}, report);
}
