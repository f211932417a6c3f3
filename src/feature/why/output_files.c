#include "feature/why/output_files.h"

#include "lib/base/reader.h"
#include "lib/base/text.h"
#include "lib/base/words.h"

#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define TAIL_BYTES (256 << 10)
/* The clock of a file server may differ from the head's, and a job that Slurm ends has time to
 * write after its recorded end. */
#define CLOCK_SLACK 60
#define OWN_END_SLACK 5

const char *output_first_host(const json_t *attempt)
{
    const char *hosts = object_text(attempt, "hosts");
    gsize length = strcspn(hosts, "[,");
    const char *range = hosts[length] == '[' ? hosts + length + 1 : "";
    return explanation_keep(
        g_strdup_printf("%.*s%.*s", (int)length, hosts, (int)strspn(range, "0123456789"), range));
}

/* Returns what %LETTER stands for in a file name pattern, or NULL for a letter that Slurm leaves as
 * it is. */
static const char *value_of(const json_t *attempt, char letter)
{
    const char *id = object_text(attempt, "id");
    const char *task = strchr(id, '_');
    const char *number =
        explanation_keep(g_strdup_printf("%u", (guint)object_number(attempt, "number")));
    const char *const values[][2] = {
        {"%", "%"},
        {"A", task ? explanation_keep(g_strndup(id, task - id)) : number},
        {"a", task ? task + 1 : "4294967294"},
        {"J", number},
        {"j", number},
        {"N", output_first_host(attempt)},
        {"n", "0"},
        {"s", "batch"},
        {"t", "0"},
        {"u", object_text(attempt, "user")},
        {"x", object_text(attempt, "name")},
    };
    for (guint i = 0; i < G_N_ELEMENTS(values); i++)
        if (*values[i][0] == letter)
            return values[i][1];
    return NULL;
}

static const char *pattern_of(const json_t *attempt, const char *stream)
{
    const char *pattern = object_text(attempt, stream);
    pattern = *pattern ? pattern : object_text(attempt, "output");
    return *pattern                                  ? pattern
           : strchr(object_text(attempt, "id"), '_') ? "slurm-%A_%a.out"
                                                     : "slurm-%j.out";
}

char *output_path(const json_t *attempt, const char *stream)
{
    const char *pattern = pattern_of(attempt, stream);
    gboolean is_literal = strchr(pattern, '\\') != NULL;
    if (!object_flag(attempt, "is_batch"))
        return NULL;
    GString *path = g_string_new(*pattern == '/' ? "" : object_text(attempt, "directory"));
    g_string_append(path, *pattern == '/' ? "" : "/");
    for (const char *c = pattern; *c; c++) {
        gsize digits = strspn(c + 1, "0123456789");
        const char *value = *c == '%' && !is_literal ? value_of(attempt, c[1 + digits]) : NULL;
        gsize width = value && strchr("AaJjnt", c[1 + digits])
                          ? MIN(g_ascii_strtoull(c + 1, NULL, 10), 10)
                          : 0;
        for (; value && width > strlen(value); width--)
            g_string_append_c(path, '0');
        g_string_append_len(path, value ? value : c, value ? -1 : *c != '\\');
        c += value ? 1 + digits : 0;
    }
    return g_string_free(path, FALSE);
}

gboolean output_files_are_own(const json_t *attempt)
{
    const char *pattern = pattern_of(attempt, "error");
    gboolean is_task = strchr(object_text(attempt, "id"), '_') != NULL;
    return text_matches(pattern, "%\\d*[jJ]") ||
           (text_matches(pattern, "%\\d*A") && (!is_task || text_matches(pattern, "%\\d*a")));
}

/* Returns TRUE if another job has probably written to the file with STATUS since ATTEMPT ended. */
static gboolean is_reused(const json_t *attempt, const struct stat *status)
{
    gboolean ended_itself = text_matches(object_text(attempt, "state"), "^(COMPLETED|FAILED)\\z");
    gint64 end = object_number(attempt, "end");
    return end && !output_files_are_own(attempt) &&
           status->st_mtime > end + (ended_itself ? OWN_END_SLACK : CLOCK_SLACK);
}

/* Appends the end of the file PATH to TEXT, unless ATTEMPT cannot have written that. Returns FALSE
 * if the file cannot be opened. */
static gboolean read_tail(const json_t *attempt, const char *path, GString *text, json_t *notes)
{
    files_autoclose int fd = open(path, O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
    struct stat status;
    if (fd < 0 || fstat(fd, &status) < 0)
        return FALSE;
    if (!S_ISREG(status.st_mode) || status.st_mtime < object_number(attempt, "start") - CLOCK_SLACK)
        return TRUE;
    if (is_reused(attempt, &status)) {
        explanation_add(notes, "note",
                        "%s has been written to since the job ended, so it was not read. With %%j "
                        "in --output, each job has a file of its own.",
                        path);
        return TRUE;
    }
    g_autofree char *bytes = g_malloc(TAIL_BYTES);
    ssize_t count = pread(fd, bytes, TAIL_BYTES, MAX(status.st_size - TAIL_BYTES, 0));
    if (count > 0)
        g_string_append_c(g_string_append_len(text, bytes, count), '\n');
    return TRUE;
}

GString *output_files_read(const WhyContext *context, const json_t *attempt, json_t *causes,
                           json_t *notes)
{
    g_autofree char *output = output_path(attempt, "output");
    g_autofree char *errors = output_path(attempt, "error");
    GString *text = g_string_new(NULL);
    gboolean failed_at_once = g_str_equal(object_text(attempt, "state"), "FAILED") &&
                              explanation_elapsed(context, attempt) < 5;
    for (const char *const *path = WORDS(output, g_strcmp0(output, errors) ? errors : NULL); *path;
         path++) {
        g_autofree char *directory = g_path_get_dirname(*path);
        if (!read_tail(attempt, *path, text, notes) && failed_at_once)
            explanation_add(
                causes, "output",
                "There is no %s. A job fails at once if Slurm cannot write its output: %s.", *path,
                access(directory, F_OK) < 0 ? "Slurm could not make that directory"
                : access(directory, W_OK) < 0
                    ? "you cannot write in that directory"
                    : READER_TEXT("see whether 'tarn quota' shows a full quota",
                                  "see whether the page Storage shows a full quota"));
    }
    return text;
}
