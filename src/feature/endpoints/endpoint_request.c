#include "feature/endpoints/endpoint_request.h"

#include "feature/check/directives.h"
#include "feature/check/sbatch_options.h"
#include "feature/endpoints/endpoint_presets.h"
#include "lib/base/duration.h"
#include "lib/base/error.h"
#include "lib/base/reader.h"
#include "lib/base/text.h"
#include "lib/base/words.h"

#include <string.h>

#define DIRECTIVE "#SBATCH"
#define SCRIPT_MAX (4 << 20)
#define SHOWN_MAX 200
#define IDLE_MAX (30 * DURATION_DAY)

#define refuse(error, ...) error_of_kind(error, TARN_ERROR_USAGE, __VA_ARGS__)

static const struct {
    const char *name;
    const char *reason;
} refused_options[] = {
    {"array", "an endpoint is one job; start one endpoint for each model"},
    {"wrap", "put the command after '--' instead"},
    {"test-only", "an endpoint needs a job that runs"},
    {"clusters", "an endpoint runs on this cluster"},
};

/* Returns how many of WORDS belong to one of tarn's own options, which is 0 if the first is none.
 */
static guint count_own_words(const char *const *words)
{
    if (text_matches(words[0],
                     "^(--(json|wait|verbose|help)|-h|--(idle|preset|model|state)=.*)\\z"))
        return 1;
    if (text_matches(words[0], "^--(idle|preset|model|state)\\z"))
        return words[1] ? 2 : 1;
    return 0;
}

static gboolean add_option(GPtrArray *options, const char *name, const char *value, GError **error)
{
    for (guint i = 0; i < G_N_ELEMENTS(refused_options); i++)
        if (g_str_equal(name, refused_options[i].name))
            return refuse(error, "leave out --%s: %s", name, refused_options[i].reason);
    if (g_str_equal(name, "nodes") && !text_matches(value, "^1(-1)?\\z"))
        return refuse(error, "leave out --nodes: an endpoint runs on one node, in a network of "
                             "its own that other nodes cannot reach");
    /* These change only what sbatch itself prints, or when it returns. */
    if (!g_strv_contains(WORDS("parsable", "quiet", "wait"), name))
        words_add(options, "--%s%s%s", name, value ? "=" : "", value ? value : "");
    return TRUE;
}

static gboolean refuse_option(const OptionReader *reader, OptionRead read, GError **error)
{
    if (read == READ_LACKS_VALUE)
        return refuse(error, "--%s needs a value", reader->option->name);
    if (read == READ_SPARE_VALUE)
        return refuse(error, "--%s takes no value", reader->option->name);
    g_autofree char *explanation = g_strdelimit(options_explain_unknown(reader), "\n", ' ');
    return refuse(error, "%s The server's own options go after '--' and its command", explanation);
}

gboolean endpoint_request_sort(const char *const *words, GPtrArray *own,
                               EndpointDefinition *definition, GError **error)
{
    g_autoptr(GPtrArray) options = words_new();
    for (; *words && !g_str_equal(*words, "--"); words++)
        words_add(options, "%s", *words);
    words_extend(definition->command, *words ? words + 1 : words);
    gboolean has_name = FALSE;
    OptionReader reader = {OPTIONS_SBATCH, words_of(options), .next = 0};
    while (reader.letters || reader.words[reader.next]) {
        guint count = reader.letters ? 0 : count_own_words(reader.words + reader.next);
        for (guint i = 0; i < count; i++)
            words_add(own, "%s", reader.words[reader.next++]);
        if (count)
            continue;
        OptionRead read = options_read(&reader);
        if (read == READ_OTHER && has_name)
            return refuse(error, "'%s' is no option; put '--' before the command",
                          text_quotable(reader.words[reader.at], SHOWN_MAX));
        if (read == READ_OTHER) {
            has_name = TRUE;
            words_add(own, "%s", reader.words[reader.at]);
        } else if (read != READ_OPTION) {
            return refuse_option(&reader, read, error);
        } else if (!add_option(definition->sbatch->arguments, reader.option->name, reader.value,
                               error)) {
            return FALSE;
        }
    }
    return TRUE;
}

/* Without quotes, the caller's shell has replaced $PORT with nothing. */
static gboolean has_lost_port(const GPtrArray *command)
{
    g_autofree char *line = words_join(command, " ");
    return text_matches(line, "(^|\\s)--port=?(\\s*\\z|\\s+-)");
}

static gboolean check_command(const GPtrArray *command, GError **error)
{
    if (!command->len)
        return refuse(error, READER_ENDING("give the server's command ",
                                           "after '--', or a --preset", "or choose a preset"));
    if (g_str_has_prefix(command->pdata[0], "-"))
        return refuse(
            error, READER_ENDING("the command ",
                                 "after '--' must start with a program, unless there is a --preset",
                                 "must start with a program"));
    if (text_matches(command->pdata[0], "^(\\S*/)?srun(\\s|\\z)"))
        return refuse(error,
                      READER_ENDING("leave out srun",
                                    ", and give its options before '--': the server must run in "
                                    "the endpoint's own network, and srun would start it outside",
                                    ": the server must run in the endpoint's own network, and srun "
                                    "would start it outside"));
    if (has_lost_port(command))
        return refuse(error, "--port has no value, since your shell has replaced $PORT with "
                             "nothing; write it in single quotes, as '$PORT'");
    return TRUE;
}

/* sbatch has no way to ask for no GPU, so --gpus=0 is taken out. */
static void choose_gpus(GPtrArray *options, gboolean wants_one)
{
    for (guint i = options->len; i-- > 0;) {
        wants_one &= !text_matches(options->pdata[i], "^--(gpus(-per-\\w+)?|gres|tres-per-task)=");
        if (g_str_equal(options->pdata[i], "--gpus=0"))
            g_ptr_array_remove_index(options, i);
    }
    if (wants_one)
        words_add(options, "--gpus=1");
}

static char *expand_home(const char *path)
{
    if (g_str_has_prefix(path, "~/"))
        return g_strconcat(g_get_home_dir(), path + 1, NULL);
    return g_strdup(path);
}

static gboolean set_preset(EndpointDefinition *definition, const char *name, const char *model,
                           GError **error)
{
    const EndpointPreset *preset = endpoint_preset_find(name, error);
    if (!preset)
        return FALSE;
    if (!model || !*model || *model == '-')
        return refuse(error,
                      READER_ENDING("%s needs a ", "--model, which is %s", "model, which is %s"),
                      preset->title, preset->model);
    g_free(definition->preset);
    g_free(definition->model);
    definition->preset = g_strdup(preset->name);
    definition->model = expand_home(model);
    return TRUE;
}

/* Returns the words of the #SBATCH lines in the script that COMMAND runs, if it runs one. */
static GPtrArray *read_directives(const GPtrArray *command)
{
    GPtrArray *words = words_new();
    const char *const *argv = words_of(command);
    if (argv[0] && argv[1] && text_matches(argv[0], "(^|/)(ba|z)?sh\\z"))
        argv++;
    g_autofree char *text = NULL;
    if (*argv && g_file_test(*argv, G_FILE_TEST_IS_REGULAR))
        text = text_read(*argv, SCRIPT_MAX, NULL);
    g_autoptr(GPtrArray) lines = words_split(text, "\n");
    for (const char *const *line = words_of(lines); *line && text_matches(*line, "^\\s*(#|\\z)");
         line++) {
        g_autoptr(GPtrArray) more =
            g_str_has_prefix(*line, DIRECTIVE) ? directives_split(*line + strlen(DIRECTIVE)) : NULL;
        if (more)
            words_extend(words, words_of(more));
    }
    return words;
}

/* As for sbatch, the command line's options replace the script's. */
static gboolean take_directives(EndpointDefinition *definition, GError **error)
{
    g_autoptr(GPtrArray) words = read_directives(definition->command);
    g_autoptr(GPtrArray) given = definition->sbatch->arguments;
    definition->sbatch->arguments = words_new();
    OptionReader reader = {OPTIONS_SBATCH, words_of(words), .next = 0};
    for (OptionRead read; (read = options_read(&reader)) != READ_END;) {
        if (read == READ_OPTION &&
            add_option(definition->sbatch->arguments, reader.option->name, reader.value, error))
            continue;
        if (read != READ_OPTION)
            g_set_error(error, TARN_ERROR, TARN_ERROR_USAGE, "sbatch would refuse '%s'",
                        text_quotable(reader.words[reader.at], SHOWN_MAX));
        g_prefix_error(error, "in the script's " DIRECTIVE " lines: ");
        return FALSE;
    }
    endpoint_request_merge(definition, words_of(given));
    return TRUE;
}

gboolean endpoint_request_complete(EndpointDefinition *definition, const char *preset,
                                   const char *model, gboolean has_gpus, GError **error)
{
    if (preset) {
        choose_gpus(definition->sbatch->arguments, has_gpus);
        return set_preset(definition, preset, model, error);
    }
    if (model)
        return refuse(
            error,
            READER_TEXT("--model goes with a --preset; a command's own options go after '--'",
                        "a model goes with a preset"));
    return check_command(definition->command, error) && take_directives(definition, error);
}

gboolean endpoint_request_amend(EndpointDefinition *definition, const EndpointDefinition *given,
                                const char *model, GError **error)
{
    if (!*definition->preset && (model || given->command->len))
        return refuse(error, "this endpoint has no preset, so give its whole command after '--'");
    g_autofree char *preset = g_strdup(definition->preset);
    if (model && !set_preset(definition, preset, model, error))
        return FALSE;
    if (given->command->len)
        g_ptr_array_set_size(definition->command, 0);
    words_extend(definition->command, words_of(given->command));
    endpoint_request_merge(definition, words_of(given->sbatch->arguments));
    return TRUE;
}

gboolean endpoint_request_idle(const char *text, guint64 *seconds, GError **error)
{
    *seconds = 0;
    if (g_ascii_strcasecmp(text, "never") == 0)
        return TRUE;
    if (!duration_parse(text, seconds, error)) {
        g_prefix_error(error, READER_TEXT("--idle '%s' ", "the idle time '%s' "),
                       text_quotable(text, SHOWN_MAX));
        error_recode(error, TARN_ERROR_USAGE);
        return FALSE;
    }
    if (!*seconds || *seconds > IDLE_MAX)
        return refuse(error, READER_TEXT("--idle takes from 1s to 30d, or 'never'",
                                         "the idle time must be from 1s to 30d, or 'never'"));
    return TRUE;
}

void endpoint_request_merge(EndpointDefinition *definition, const char *const *options)
{
    GPtrArray *own = definition->sbatch->arguments;
    for (const char *const *option = options; *option; option++) {
        gsize length = strcspn(*option, "=");
        for (guint i = own->len; i-- > 0;)
            if (strcspn(own->pdata[i], "=") == length &&
                strncmp(own->pdata[i], *option, length) == 0)
                g_ptr_array_remove_index(own, i);
    }
    words_extend(own, options);
    choose_gpus(own, FALSE);
}
