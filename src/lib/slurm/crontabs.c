#include "lib/slurm/crontabs.h"

#include "lib/base/run.h"
#include "lib/base/text.h"
#include "lib/base/words.h"
#include "lib/slurm/slurm_command.h"

#include <string.h>

#define REFUSED_LINES "job submission on lines "
#define SCHEDULE "\n   CronJob=Yes CrontabSpec=\""
#define REFUSALS_MAX 100
#define LISTED_LINE_MAX 200

char *crontabs_read(char **env, const char *user)
{
    return slurm_command_text(env, WORDS("scrontab", "-u", user, "-l"), 0, NULL);
}

char *crontabs_schedule_of(char **env, const char *id)
{
    g_autofree char *record =
        slurm_command_text(env, WORDS("scontrol", "show", "job", id), 0, NULL);
    const char *start = record ? strstr(record, SCHEDULE) : NULL;
    if (!start)
        return NULL;
    start += strlen(SCHEDULE);
    return g_strndup(start, strcspn(start, "\"\n"));
}

char *crontabs_disable_lines(const char *table, guint first, guint last)
{
    g_auto(GStrv) lines = g_strsplit(table, "\n", -1);
    for (guint number = 1; lines[number - 1] && number <= last; number++) {
        if (number < first)
            continue;
        g_autofree char *line = lines[number - 1];
        lines[number - 1] = g_strconcat("#DISABLED: ", line, NULL);
    }
    return g_strjoinv("\n", lines);
}

/* Adds the lines FIRST to LAST of TABLE to LIST. */
static void list_lines(GString *list, const char *table, guint first, guint last)
{
    g_auto(GStrv) lines = g_strsplit(table, "\n", -1);
    for (guint number = 1; lines[number - 1] && number <= last; number++) {
        g_autofree char *line = text_excerpt(lines[number - 1], LISTED_LINE_MAX);
        if (number >= first)
            g_string_append_printf(list, "  %s\n", line);
    }
}

/* scrontab stops at the first entry that is refused, and names its lines as FIRST-LAST. */
static void renew(char **env, const char *user, json_t *disabled)
{
    g_autoptr(GString) list = g_string_new(NULL);
    g_autofree char *table = crontabs_read(env, user);
    g_auto(GStrv) quiet = g_environ_setenv(g_strdupv(env), "TARN_NO_CHECK", "1", TRUE);
    for (guint i = 0; table && i < REFUSALS_MAX; i++) {
        g_autoptr(GError) error = NULL;
        Run run = {.argv = WORDS("scrontab", "-u", user, "-"), .env = quiet, .input = table};
        if (run_to_end(&run, NULL, &error)) {
            g_info("submitted the scrontab of %s anew", user);
            if (list->len)
                json_object_set_new(disabled, user, json_string(list->str));
            return;
        }
        const char *lines = strstr(error->message, REFUSED_LINES);
        if (!lines || !strchr(lines, '-')) {
            g_warning("cannot submit the scrontab of %s anew: %s", user, error->message);
            return;
        }
        guint first = (guint)text_number(lines + strlen(REFUSED_LINES));
        guint last = (guint)text_number(strchr(lines, '-') + 1);
        g_info("disabling lines %u to %u of the scrontab of %s, which are now refused", first, last,
               user);
        list_lines(list, table, first, last);
        g_autofree char *refused = table;
        table = crontabs_disable_lines(refused, first, last);
    }
}

void crontabs_renew(char **env, const GPtrArray *numbers, json_t *disabled)
{
    if (!numbers->len)
        return;
    g_autoptr(GPtrArray) rows = slurm_command_rows(
        env, WORDS("squeue", "-ah", "--Format=JobID:|,UserName:|,admin_comment:"), 0, 3, NULL);
    g_autoptr(GPtrArray) users = words_new();
    for (guint i = 0; rows && i < rows->len; i++) {
        char **field = rows->pdata[i];
        if (!strstr(field[2], CRONTABS_NOTE) || words_contain(users, field[1]) ||
            !words_contain(numbers, field[0]))
            continue;
        /* A run that has outlived its table still has the note. */
        g_autofree char *schedule = crontabs_schedule_of(env, field[0]);
        if (schedule)
            words_add(users, "%s", field[1]);
    }
    for (const char *const *user = words_of(users); *user; user++)
        renew(env, *user, disabled);
}
