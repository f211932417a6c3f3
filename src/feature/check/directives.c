#include "feature/check/directives.h"

#include "feature/check/option_values.h"
#include "lib/base/text.h"
#include "lib/base/words.h"

#include <string.h>

#define KIND "directive"

/* These are the directives of one part of a heterogeneous job, or of the whole of a plain job. */
typedef struct {
    GPtrArray *words;
    GArray *lines; /* the number of each word's line */
    guint first_line;
    gboolean is_flawed;
} Directives;

static void directives_free(gpointer data)
{
    Directives *directives = data;
    g_ptr_array_unref(directives->words);
    g_array_unref(directives->lines);
    g_free(directives);
}

static Directives *add_part(GPtrArray *parts, guint line)
{
    Directives *part = g_new(Directives, 1);
    *part = (Directives){words_new(), g_array_new(FALSE, FALSE, sizeof(guint)), line, FALSE};
    g_ptr_array_add(parts, part);
    return part;
}

static gsize separator_length(const char *text)
{
    for (const char *const *word = WORDS("hetjob", "packjob"); *word; word++) {
        gsize length = strlen(*word);
        if (g_ascii_strncasecmp(text, *word, length) == 0 &&
            (!text[length] || g_ascii_isspace(text[length])))
            return length;
    }
    return 0;
}

static const char *skip_blanks(const char *text)
{
    return text + strspn(text, " \t\r\f\v");
}

/* An empty word, or a word that starts a comment, ends the line. */
GPtrArray *directives_split(const char *text)
{
    g_autoptr(GPtrArray) words = words_new();
    for (gboolean goes_on = TRUE; goes_on;) {
        g_autoptr(GString) word = g_string_new(NULL);
        char quote = 0;
        text = skip_blanks(text);
        goes_on = !separator_length(text);
        for (; goes_on && *text && (quote || (skip_blanks(text) == text && *text != '#')); text++) {
            if (*text == '\\' && text[1])
                g_string_append_c(word, *++text);
            else if (*text == quote || (!quote && (*text == '"' || *text == '\'')))
                quote = quote ? 0 : *text;
            else if (*text != '\\')
                g_string_append_c(word, *text);
        }
        if (quote)
            return NULL;
        goes_on = word->len > 0;
        if (goes_on)
            words_add(words, "%s", word->str);
    }
    return g_steal_pointer(&words);
}

static void add_directive(Check *check, Directives *part, const char *text, guint line)
{
    g_autoptr(GPtrArray) words = directives_split(text);
    part->first_line = part->first_line ? part->first_line : line;
    for (guint i = 0; words && i < words->len; i++) {
        words_add(part->words, "%s", words_of(words)[i]);
        g_array_append_val(part->lines, line);
    }
    if (!words)
        check_findings_add(
            check->findings, SEVERITY_ERROR, KIND, line,
            "a quote is left open, so sbatch refuses the script\nclose it, or put # before "
            "a remark");
    part->is_flawed = part->is_flawed || !words;
}

/* Returns an array with the Directives of each part. *END gets the line of the first command, and
 * *FOREIGN gets the first #PBS or #BSUB line. */
static GPtrArray *gather(Check *check, guint *end, guint *foreign)
{
    GPtrArray *parts = g_ptr_array_new_with_free_func(directives_free);
    Directives *part = add_part(parts, 0);
    const GPtrArray *lines = check->script->lines;
    for (guint number = 1; number <= lines->len && !*end; number++) {
        const char *line = lines->pdata[number - 1];
        gboolean is_old = g_str_has_prefix(line, "#SLURM");
        if (!*foreign && (g_str_has_prefix(line, "#PBS") || g_str_has_prefix(line, "#BSUB")))
            *foreign = number;
        if (!is_old && !g_str_has_prefix(line, "#SBATCH")) {
            *end = *skip_blanks(line) && *skip_blanks(line) != '#' ? number : 0;
            continue;
        }
        if (is_old)
            check_findings_add(
                check->findings, SEVERITY_WARNING, KIND, number,
                "sbatch reads a line that starts with #SLURM as a directive, and complains\n"
                "write #SBATCH, or put a blank after the # of a comment");
        const char *text = skip_blanks(line + strlen(is_old ? "#SLURM" : "#SBATCH"));
        if (separator_length(text) && parts->len == DIRECTIVES_PARTS_MAX) {
            check_findings_add(check->findings, SEVERITY_ERROR, KIND, number,
                               "a job may have at most %d parts\nsubmit several",
                               DIRECTIVES_PARTS_MAX);
            break;
        }
        if (separator_length(text))
            part = add_part(parts, number);
        add_directive(check, part, text + separator_length(text), number);
    }
    return parts;
}

/* Returns the long option that WORD would be with a second dash, or NULL. */
static const Option *find_with_one_dash(const char *word)
{
    g_autofree char *name = g_strndup(word + 1, strcspn(word + 1, "="));
    return word[0] == '-' && word[1] != '-' ? options_named(OPTIONS_SBATCH, name) : NULL;
}

static char *explain_stray(const OptionReader *reader, gboolean follows_option)
{
    const char *word = reader->words[reader->at];
    const char *before = follows_option ? reader->words[reader->at - 1] : "";
    g_autofree char *name = g_strndup(word, strcspn(word, "="));
    char *lookalike = values_find_lookalike(word);
    if (!lookalike)
        lookalike = values_find_lookalike(before);
    if (lookalike)
        return lookalike;
    const char *remedy = "put quotes around a value that has blanks, or # before a remark";
    if (g_str_has_suffix(before, "=") || g_str_equal(before, "=") || *word == '=')
        remedy = "take out the blanks around =";
    else if (g_str_has_suffix(before, ","))
        remedy = "take out the blank after the comma";
    else if (text_matches(word, "(?i)^[kmgt]b?\\z"))
        remedy = "take out the blank before the unit";
    else if (options_named(OPTIONS_SBATCH, name) || g_str_equal(word, "-") || reader->has_ended)
        remedy = "start an option with two dashes and no blank, as in --time";
    else if (*word == ':' && !word[1])
        remedy = "separate the parts of a job with the line #SBATCH hetjob";
    else if (!follows_option)
        remedy = "start the option with --, or write ## to make the line a comment";
    return g_strdup_printf("sbatch takes '%.80s' for an option of its own, and refuses it\n%s",
                           word, remedy);
}

static char *explain_fault(const OptionReader *reader, OptionRead read, gboolean follows_option)
{
    const char *word = reader->words[reader->at];
    char *lookalike = read == READ_UNKNOWN ? values_find_lookalike(word) : NULL;
    if (read == READ_OTHER)
        return explain_stray(reader, follows_option);
    if (read == READ_UNKNOWN)
        return lookalike ? lookalike : options_explain_unknown(reader);
    return g_strdup_printf(read == READ_LACKS_VALUE ? "--%1$s has no value\nwrite --%1$s=VALUE"
                                                    : "--%1$s takes no value\nwrite --%1$s alone",
                           reader->option->name);
}

/* Returns a message if sbatch reads the current option differently from how it was meant, or
 * NULL. */
static char *explain_misreading(const OptionReader *reader, gboolean is_split)
{
    const char *word = reader->words[reader->at];
    const Option *meant = find_with_one_dash(word);
    if (meant)
        return g_strdup_printf("with one dash, sbatch reads %.80s as -%c\nwrite --%s", word,
                               word[1], meant->name);
    if (is_split && *reader->value == '-')
        return g_strdup_printf(
            "--%1$s has no value, so sbatch takes '%2$.80s' from a later line for "
            "it\nwrite --%1$s=VALUE, or remove the line",
            reader->option->name, reader->value);
    return NULL;
}

static void read_directives(Check *check, JobRequest *request, const Directives *part)
{
    OptionReader reader = {OPTIONS_SBATCH, words_of(part->words), .next = 0};
    const guint *lines = (const guint *)(gconstpointer)part->lines->data;
    for (OptionRead read;
         (read = options_read(&reader)) != READ_END && check->findings->len < CHECK_FINDINGS_MAX;) {
        guint line = lines[reader.at];
        const char *value = reader.value ? reader.value : "";
        g_autofree char *advice =
            read == READ_OPTION ? values_check(reader.option, value, check->check_context) : NULL;
        g_autofree char *fault =
            read == READ_OPTION
                ? explain_misreading(&reader, reader.value && lines[reader.next - 1] != line)
                : explain_fault(&reader, read, reader.at && lines[reader.at - 1] == line);
        gboolean is_refused = read != READ_OPTION || advice;
        if (fault)
            check_findings_add(check->findings, is_refused ? SEVERITY_ERROR : SEVERITY_WARNING,
                               KIND, line, "%s", fault);
        if (!(fault && is_refused) && !reader.option->is_early)
            request_set(check, request,
                        (Setting){reader.option, (char *)value, line, NULL, !!fault});
        guint next = reader.next;
        while (is_refused && next < part->words->len && lines[next] == line)
            next++;
        if (is_refused)
            options_skip_to(&reader, next);
        request->is_flawed = request->is_flawed || is_refused;
    }
}

static void read_variables(Check *check, JobRequest *request, char **env)
{
    for (const Option *option = options_all(); option->name; option++) {
        for (const char *const *name = option->variables; *name; name++) {
            const char *value = g_environ_getenv(env, *name);
            gboolean is_off = value && *value && option->takes == '-' &&
                              !text_matches(value, "(?i)^(yes|[-+]?0*[1-9]\\d*)\\z");
            if (is_off)
                request_unset(request, option->name);
            else if (value)
                request_set(check, request, (Setting){option, (char *)value, 0, *name, FALSE});
        }
    }
}

/* Reads the command-line options of one part, which sbatch has already accepted. Returns the words
 * after a ":", or NULL if there is no ":". */
static const char *const *read_arguments(Check *check, JobRequest *request, const char *const *args)
{
    OptionReader reader = {OPTIONS_SBATCH, args, .next = 0};
    OptionRead read = READ_END;
    while ((read = options_read(&reader)) == READ_OPTION)
        request_set(check, request,
                    (Setting){.option = reader.option,
                              .value = (char *)(reader.value ? reader.value : "")});
    return read == READ_OTHER && g_str_equal(args[reader.at], ":") ? args + reader.next : NULL;
}

GPtrArray *directives_read(Check *check, const char *const *args, char **env, guint *end)
{
    guint foreign = 0;
    g_autoptr(GPtrArray) parts = gather(check, end, &foreign);
    GPtrArray *requests = g_ptr_array_new_with_free_func(request_free);
    JobRequest *request = NULL;
    for (guint i = 0, count = parts->len; i < MIN(count, DIRECTIVES_PARTS_MAX); i++) {
        const Directives *part = i < parts->len ? parts->pdata[i] : NULL;
        request = request_new(request, part ? part->first_line : 1);
        g_ptr_array_add(requests, request);
        if (part)
            read_directives(check, request, part);
        read_variables(check, request, env);
        const char *const *rest = read_arguments(check, request, args);
        args = rest ? rest : args;
        count = MAX(count, rest ? i + 2 : 0);
        gboolean is_translated = foreign && !request_get(request, "ignore-pbs");
        if (is_translated)
            check_findings_add(
                check->findings, SEVERITY_WARNING, KIND, foreign,
                "sbatch also obeys some #PBS and #BSUB lines, so this request is not checked\n"
                "write them as #SBATCH lines, or add #SBATCH --ignore-pbs");
        request->is_flawed = request->is_flawed || is_translated || (part && part->is_flawed);
        for (const char *const *name = WORDS("partition", "account", "output", "error");
             is_translated && *name; name++)
            request_unset(request, *name);
    }
    return requests;
}

/* Warns of each directive that one of GIVEN replaces. */
static void warn_of_overrides(Check *check, const JobRequest *given)
{
    g_autoptr(GPtrArray) ignored = check_findings_new();
    Check quiet = {check->check_context, check->script, ignored, FALSE};
    guint end = 0;
    g_autoptr(GPtrArray) requests = directives_read(&quiet, WORDS(NULL), NULL, &end);
    g_autoptr(GList) names = g_hash_table_get_keys(given->settings);
    for (const GList *name = names; name; name = name->next) {
        const Setting *own = request_get(requests->pdata[0], name->data);
        const Setting *other = request_get(given, name->data);
        /* Another --array is how some of an array's tasks are run again. */
        if (own && !g_str_equal(own->value, other->value) &&
            !g_str_equal(other->option->name, "array"))
            check_findings_add(check->findings, SEVERITY_WARNING, "ignored", own->line,
                               "the option --%s=%.80s replaces this line's %.80s\nremove one of "
                               "the two",
                               other->option->name, other->value, own->value);
    }
}

void directives_check_typed(Check *check, const char *const *args)
{
    g_autoptr(JobRequest) given = request_new(NULL, 1);
    OptionReader reader = {OPTIONS_SBATCH, args, .next = 0};
    OptionRead read = READ_END;
    while ((read = options_read(&reader)) == READ_OPTION)
        request_put(given, (Setting){.option = reader.option,
                                     .value = (char *)(reader.value ? reader.value : "")});
    warn_of_overrides(check, given);
    if (read == READ_END || g_str_equal(args[reader.at], ":"))
        return;
    g_autofree char *fault = explain_fault(&reader, read, reader.at > 0);
    check_findings_add(check->findings, SEVERITY_ERROR, KIND, 1, "in the options, %s", fault);
}
