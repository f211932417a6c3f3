#include "feature/guide/figures.h"

#include "lib/base/duration.h"
#include "lib/base/json_objects.h"
#include "lib/base/share.h"
#include "lib/base/size.h"
#include "lib/base/text.h"
#include "lib/base/words.h"
#include "lib/slurm/control.h"

#include <string.h>

/* A size is shown with three digits, so it can be off by this much. */
#define ROUNDING 0.01
#define OWN_QUOTA "; if this user has a quota of their own, test with another --user"

typedef enum {
    UNIT_COUNT,
    UNIT_TIME,
    UNIT_SIZE
} Unit;

typedef enum {
    MATCH_EXACT,
    MATCH_ROUNDED,
    MATCH_ROUNDED_DOWN, /* a job that asks for the size shown must get it */
    MATCH_ONE_OF,       /* one of the values that were measured is exactly the one shown */
} Match;

typedef struct {
    const char *name;  /* that of its function in figures.sh */
    const char *about; /* the figure's first argument follows these words */
    Unit unit;
    Match match;
    const char *hint; /* ends the reason for a failure */
} Kind;

static const Kind KINDS[] = {
    {"node_cores", "the cores of", UNIT_COUNT, MATCH_EXACT, ""},
    {"node_gpus", "the GPUs of", UNIT_COUNT, MATCH_EXACT, ""},
    {"node_memory", "the memory for jobs on", UNIT_SIZE, MATCH_ROUNDED_DOWN, ""},
    {"max_time", "the longest job in", UNIT_TIME, MATCH_EXACT, ""},
    {"max_gpus", "the most GPUs of a job in", UNIT_COUNT, MATCH_EXACT, ""},
    {"max_nodes", "the most nodes of a job in", UNIT_COUNT, MATCH_EXACT, ""},
    {"max_running", "a user's running jobs in", UNIT_COUNT, MATCH_EXACT, ""},
    {"max_queued", "a user's jobs in the queue", UNIT_COUNT, MATCH_EXACT, ""},
    {"preempt_warning", "the warning before a preemption in", UNIT_TIME, MATCH_EXACT, ""},
    {"user_gpus", "a user's cap on GPUs", UNIT_COUNT, MATCH_EXACT, ""},
    {"user_cores", "a user's cap on cores", UNIT_COUNT, MATCH_EXACT, ""},
    {"user_memory", "a user's cap on memory", UNIT_SIZE, MATCH_ROUNDED_DOWN, ""},
    {"project_gpus", "a project's cap on GPUs", UNIT_COUNT, MATCH_ONE_OF, ""},
    {"job_time", "the default time of a job", UNIT_TIME, MATCH_EXACT, ""},
    {"job_cores", "the default cores of a job", UNIT_COUNT, MATCH_EXACT, ""},
    {"job_memory", "the default memory of a job", UNIT_SIZE, MATCH_ROUNDED_DOWN, ""},
    {"quota_bytes", "the quota in", UNIT_SIZE, MATCH_ROUNDED, OWN_QUOTA},
    {"quota_files", "the quota on files in", UNIT_COUNT, MATCH_EXACT, OWN_QUOTA},
    {"purge_after", "the time until the purge of", UNIT_TIME, MATCH_EXACT, ""},
};

static const Kind *kind_of(const json_t *figure)
{
    for (guint i = 0; i < G_N_ELEMENTS(KINDS); i++)
        if (g_str_equal(KINDS[i].name, object_text(figure, "kind")))
            return &KINDS[i];
    g_error("the guide has no figure '%s'", object_text(figure, "kind"));
}

char *figures_describe(const json_t *figure)
{
    const json_t *subject = json_array_get(json_object_get(figure, "arguments"), 0);
    return g_strjoin(" ", kind_of(figure)->about, json_string_value(subject), NULL);
}

/* Reads a value as a page or figures.sh writes it. Words without a number, such as "no limit", are
 * read as G_MAXUINT64. */
static gboolean read_value(Unit unit, const char *text, guint64 *value)
{
    *value = G_MAXUINT64;
    if (!text_matches(text, "\\d"))
        return TRUE;
    if (unit == UNIT_SIZE)
        return size_parse(text, value, NULL);
    if (unit == UNIT_TIME && !strchr(text, ':'))
        return duration_parse(text, value, NULL);
    if (unit == UNIT_TIME) {
        *value = slurm_read_limit(text);
        return *value > 0;
    }
    g_autoptr(GString) digits = g_string_new_len(text, (gssize)strcspn(text, " "));
    g_string_replace(digits, ",", "", 0);
    return g_ascii_string_to_unsigned(digits->str, 10, 0, G_MAXUINT64, value, NULL);
}

static char *format_value(Unit unit, guint64 value)
{
    if (value == G_MAXUINT64)
        return g_strdup("no limit");
    if (unit == UNIT_COUNT)
        return g_strdup_printf("%" G_GUINT64_FORMAT, value);
    return unit == UNIT_TIME ? duration_format(value) : size_round(value);
}

static gboolean agrees(Match match, guint64 stated, guint64 real)
{
    if (stated == real || match == MATCH_EXACT || match == MATCH_ONE_OF)
        return stated == real;
    double excess = (double)real / (double)stated - 1;
    return excess < ROUNDING && excess > (match == MATCH_ROUNDED ? -ROUNDING : 0);
}

static json_t *verdict(const char *state, json_t *reason)
{
    return json_pack("{ss so*}", "state", state, "reason", reason);
}

json_t *figures_judge(const json_t *figure, const char *printed)
{
    const Kind *kind = kind_of(figure);
    const char *text = object_text(figure, "text");
    guint64 stated = 0;
    if (!read_value(kind->unit, text, &stated))
        return verdict("failed", json_sprintf("the guide's '%s' cannot be read", text));
    g_autofree char *other = NULL;
    gboolean is_confirmed = FALSE;
    g_autoptr(GPtrArray) lines = words_split(printed, "\n");
    for (const char *const *line = words_of(lines); *line; line++) {
        guint64 real = 0;
        if (g_str_has_prefix(*line, "skip "))
            return verdict("skipped", json_string(*line + strlen("skip ")));
        if (!g_str_has_prefix(*line, "= "))
            continue;
        if (!read_value(kind->unit, *line + 2, &real))
            return verdict("failed", json_sprintf("the cluster's '%s' cannot be read", *line + 2));
        if (agrees(kind->match, stated, real))
            is_confirmed = TRUE;
        else if (!other)
            other = format_value(kind->unit, real);
    }
    if (is_confirmed && (!other || kind->match == MATCH_ONE_OF))
        return verdict("passed", NULL);
    if (!other)
        return verdict("failed", json_string("the cluster gave no such figure"));
    return verdict("failed", json_sprintf("the guide says '%s', but the cluster has %s%s", text,
                                          other, kind->hint));
}

json_t *figures_check(ExampleShell *shell, const json_t *figure)
{
    g_autoptr(GPtrArray) call = words_new();
    words_add(call, "%s", kind_of(figure)->name);
    object_to_words(json_object_get(figure, "arguments"), call);
    g_autofree char *line = words_quote(words_of(call));
    g_autofree char *command =
        g_strdup_printf("(\n%s\n%s\n)", share_text("guide/figures.sh"), line);
    g_auto(Outcome) outcome = example_shell_run(shell, command, "");
    if (!outcome.status)
        return figures_judge(figure, outcome.printed);
    json_t *result = verdict("failed", json_string(outcome.status == EXAMPLE_SHELL_TOO_LATE
                                                       ? "it was not measured in time; --timeout "
                                                         "gives it longer"
                                                       : "it could not be measured"));
    json_object_set_new(result, "printed", json_string(outcome.printed));
    return result;
}
