/* This file explains arrays and heterogeneous jobs, by summing up what became of their tasks. */
#include "feature/why/array_state.h"

#include "lib/base/reader.h"
#include "lib/base/text.h"
#include "lib/base/words.h"
#include "lib/slurm/arrays.h"

#include <string.h>

#define OUTPUTS_MAX 300
#define ERRORS_MAX 10
#define TASKS_SHOWN 60 /* characters */

/* Returns the indices of TASKS, which are in order, as a list such as "1-3,7". */
static const char *list_tasks(const json_t *tasks)
{
    GString *text = g_string_new(NULL);
    gint64 last = -2;
    for (size_t i = 0; i < json_array_size(tasks) && text->len < TASKS_SHOWN; i++) {
        const char *index = strpbrk(object_text(json_array_get(tasks, i), "id"), "_+");
        const char *next = strpbrk(object_text(json_array_get(tasks, i + 1), "id"), "_+");
        if (index && index[1] == '[') {
            g_string_append_printf(text, "%s%.*s", text->len ? "," : "",
                                   (int)MIN(strcspn(index + 2, "%]"), TASKS_SHOWN), index + 2);
            last = -2;
            continue;
        }
        gint64 number = index ? text_number(index + 1) : 0;
        gboolean goes_on = next && text_number(next + 1) == number + 1;
        if (number != last + 1 || !goes_on)
            g_string_append_printf(text, "%s%s",
                                   number == last + 1 ? "-"
                                   : text->len        ? ","
                                                      : "",
                                   index ? index + 1 : "");
        last = number;
    }
    return explanation_keep(
        g_string_free(g_string_append(text, text->len < TASKS_SHOWN ? "" : ",..."), FALSE));
}

static gint64 count_tasks(const json_t *tasks)
{
    gint64 count = 0;
    for (size_t i = 0; i < json_array_size(tasks); i++)
        count += arrays_count_tasks(object_text(json_array_get(tasks, i), "id"));
    return count;
}

/* Returns the state of each task, or range of tasks, by its id. The state comes from the controller
 * for tasks that have not ended, and from the accounting database for the others. */
static json_t *find_states(const JobRecords *known)
{
    json_t *states = json_object();
    gboolean has_range = FALSE;
    const char *id = NULL;
    json_t *attempts = NULL;
    json_object_foreach (known->tasks, id, attempts) {
        json_t *state = json_object_get(explanation_last_of(attempts), "state");
        if (g_str_equal(json_string_value(state), "PENDING"))
            continue;
        json_object_set(states, id, state);
        has_range = has_range || strchr(id, '[');
    }
    for (size_t i = 0; i < json_array_size(known->live); i++) {
        const json_t *task = json_array_get(known->live, i);
        id = object_text(task, "id");
        gboolean is_recorded = json_object_get(states, id) || has_range;
        if (explanation_is_active(task) || !is_recorded)
            json_object_set(states, id, json_object_get(task, "state"));
    }
    return states;
}

json_t *array_state_count_states(const JobRecords *known)
{
    g_autoptr(json_t) states = find_states(known);
    json_t *counts = json_object();
    const char *id = NULL;
    json_t *state = NULL;
    json_object_foreach (states, id, state)
        arrays_tally(counts, json_string_value(state), arrays_count_tasks(id));
    return counts;
}

static void classify(json_t *classes, const char *title, json_t *task, const char *text)
{
    if (!json_object_get(classes, title))
        json_object_set_new(classes, title, json_pack("{ss s[]}", "text", text, "tasks"));
    json_array_append(json_object_get(json_object_get(classes, title), "tasks"), task);
}

/* Returns the text of the first of CAUSES. The next one follows if it adds what the output shows.
 */
static const char *summarise(const json_t *causes)
{
    const json_t *first = json_array_get(causes, 0);
    const json_t *next = json_array_get(causes, 1);
    if (!text_matches(object_text(next, "kind"), "^(last-error|last-line|task)\\z") &&
        !(json_object_get(next, "signature") && !json_object_get(first, "signature")))
        return object_text(first, "text");
    return explanation_keep(
        g_strconcat(object_text(first, "text"), " ", object_text(next, "text"), NULL));
}

/* Returns what the last error among CAUSES has in common with others of its kind: the name of its
 * exception, or else its words without numbers, paths and quotations. */
static char *sort_of_error(const json_t *causes)
{
    const json_t *error = json_array_get(causes, 1);
    const char *quoted = strstr(object_text(error, "text"), " is: ");
    if (!quoted || !g_str_equal(object_text(json_array_get(causes, 0), "kind"), "exit") ||
        !g_str_equal(object_text(error, "kind"), "last-error"))
        return g_strdup("");
    g_autoptr(GRegex) particulars =
        g_regex_new("\\w(?:Error|Exception)\\K:.*|'[^']*'|\"[^\"]*\"|(?<=: )\\S+(?=: "
                    ")|\\S*[\\d/._]\\S*(?<!Error:|Error)(?!\\S)|\\s",
                    0, 0, NULL);
    return g_regex_replace_literal(particulars, quoted + strlen(" is: "), -1, 0, "", 0, NULL);
}

/* Sorts into CLASSES either the tasks that COMPLETED or those that did not. Only OUTPUTS_MAX output
 * files are read, so the caller classifies the failed tasks first. */
static void classify_ended(const JobRecords *known, const GPtrArray *ids, const json_t *states,
                           gboolean completed, guint *outputs, json_t *classes)
{
    for (const char *const *id = words_of(ids); *id; id++) {
        const json_t *attempts = json_object_get(known->tasks, *id);
        json_t *last = json_array_get(attempts, json_array_size(attempts) - 1);
        const char *state = object_text(last, "state");
        if (!g_str_equal(object_text(states, *id), state) || g_str_equal(state, "PENDING") ||
            completed != g_str_equal(state, "COMPLETED"))
            continue;
        g_autoptr(json_t) causes = json_array();
        if (!explanation_is_active(last)) {
            gboolean is_own = explanation_is_own(last);
            if (is_own)
                ++*outputs;
            ending_explain(&known->context, last, is_own && *outputs <= OUTPUTS_MAX, causes);
        }
        const json_t *cause = json_array_get(causes, 0);
        g_autofree char *sort = sort_of_error(causes);
        g_autofree char *title = g_strdup_printf("%s %s%s %d%s", state, object_text(cause, "kind"),
                                                 object_text(cause, "signature"),
                                                 (int)object_number(last, "code"), sort);
        /* Further kinds of error share one line. */
        if (json_object_size(classes) >= ERRORS_MAX && !json_object_get(classes, title))
            title[strlen(title) - strlen(sort)] = '\0';
        classify(classes, title, last, summarise(causes));
        json_object_set(json_object_get(classes, title), "kind", json_object_get(cause, "kind"));
        explanation_forget();
    }
}

void array_explain(const JobRecords *known, json_t *findings)
{
    g_autoptr(json_t) classes = json_object();
    g_autoptr(GPtrArray) ids = words_new();
    for (void *at = json_object_iter(known->tasks); at;
         at = json_object_iter_next(known->tasks, at))
        words_add(ids, "%s", json_object_iter_key(at));
    words_sort(ids);
    guint outputs = 0;
    g_autoptr(json_t) states = find_states(known);
    classify_ended(known, ids, states, FALSE, &outputs, classes);
    classify_ended(known, ids, states, TRUE, &outputs, classes);
    const json_t *waiting = NULL;
    for (size_t i = 0; i < json_array_size(known->live); i++) {
        json_t *task = json_array_get(known->live, i);
        const char *id = object_text(task, "id");
        const char *state = object_text(states, id);
        const json_t *last = explanation_last_of(json_object_get(known->tasks, id));
        gboolean waits = g_str_equal(state, "PENDING");
        g_autofree char *title = g_strconcat(state, "  0", NULL);
        if (waits || (*state && !g_str_equal(state, object_text(last, "state"))))
            classify(classes, title, task, "");
        if (waits && !waiting)
            waiting = task;
    }
    const char *any = ids->len ? ids->pdata[0] : object_text(json_array_get(known->live, 0), "id");
    const char *noun = strchr(any, '+') ? "part" : "task";
    explanation_add(findings, "state",
                    READER_ENDING("Job %s is %s. ", "'tarn why %s%cN' explains one %s.",
                                  "Each part of it has a page of its own."),
                    known->job, *noun == 't' ? "an array" : "heterogeneous", known->job,
                    *noun == 't' ? '_' : '+', noun);
    const char *title = NULL;
    json_t *class = NULL;
    const json_t *longest = NULL;
    json_object_foreach (classes, title, class) {
        const json_t *tasks = json_object_get(class, "tasks");
        const char *kind = object_text(class, "kind");
        const char *state = explanation_keep(g_strndup(title, strcspn(title, " ")));
        explanation_add(findings, *kind ? kind : "tasks", "%" G_GINT64_FORMAT " %s%s %s (%s)%s%s",
                        count_tasks(tasks), noun, words_plural(count_tasks(tasks)),
                        explanation_state(state), list_tasks(tasks), *kind ? ". The first: " : ".",
                        object_text(class, "text"));
        for (size_t i = 0;
             g_str_has_prefix(title, "COMPLETED") && !*kind && i < json_array_size(tasks); i++)
            if (!longest || explanation_elapsed(&known->context, json_array_get(tasks, i)) >
                                explanation_elapsed(&known->context, longest))
                longest = json_array_get(tasks, i);
    }
    if (outputs > OUTPUTS_MAX)
        explanation_add(findings, "note", "Only the outputs of %d were read.", OUTPUTS_MAX);
    if (waiting)
        pending_reasons_explain(&known->context, waiting, findings);
    if (*noun == 't' && g_str_has_prefix(object_text(waiting, "reason"), "JobHeld"))
        explanation_add(findings, "note",
                        READER_TEXT("To let all of its tasks run: scontrol release %s",
                                    "Releasing job %s lets all of its tasks run."),
                        known->job);
    if (!longest || *noun != 't')
        return;
    /* The advice must suit every task, so it is based on the most that any task used. */
    g_autoptr(json_t) largest = json_copy((json_t *)longest);
    for (const char *const *id = words_of(ids); *id; id++) {
        const json_t *last = explanation_last_of(json_object_get(known->tasks, *id));
        object_append(largest, "all_tasks", json_incref((json_t *)last));
        for (const char *const *key = WORDS("peak", "cpu_seconds"); *key; key++)
            if (json_number_value(json_object_get(last, *key)) >
                json_number_value(json_object_get(largest, *key)))
                json_object_set(largest, *key, json_object_get(last, *key));
    }
    json_object_set_new(largest, "went_wrong", json_boolean(json_object_size(classes) > 1));
    explanation_add(findings, "use",
                    "The longest that completed took %s of its %s. The figures below are the most "
                    "that any task used.",
                    explanation_duration(explanation_elapsed(&known->context, longest)),
                    explanation_duration(object_number(longest, "limit")));
    resource_advice_explain(&known->context, largest, findings);
}
