#include "check/remarks.h"

#include "base/text.h"
#include "base/words.h"

#include <string.h>

#define SHOWN_MAX 400
#define SILENCER "tarn: ignore"

static const char *const severities[] = {"", "warning", "error"};

static void remark_free(gpointer data)
{
    Remark *remark = data;
    g_free(remark->message);
    g_free(remark->remedy);
    g_free(remark);
}

GPtrArray *remarks_new(void)
{
    return g_ptr_array_new_with_free_func(remark_free);
}

Remark *remarks_add(GPtrArray *remarks, Severity severity, const char *kind, guint line,
                    const char *format, ...)
{
    /* Errors have room of their own, so that warnings cannot hide them. */
    if (!severity || remarks->len >= (severity == SEVERITY_ERROR ? REMARKS_MAX : REMARKS_MAX / 2))
        return NULL;
    va_list args;
    va_start(args, format);
    g_autofree char *text = g_strdup_vprintf(format, args);
    va_end(args);
    char *remedy = text;
    g_autofree char *message = text_excerpt(strsep(&remedy, "\n"), SHOWN_MAX);
    for (guint i = 0; i < remarks->len; i++) {
        const Remark *other = remarks->pdata[i];
        if (other->line == line && g_str_equal(other->message, message))
            return NULL;
    }
    Remark *remark = g_new(Remark, 1);
    *remark = (Remark){MAX(line, 1),
                       severity,
                       kind,
                       g_steal_pointer(&message),
                       text_excerpt(remedy ? remedy : "", SHOWN_MAX),
                       FALSE};
    g_ptr_array_add(remarks, remark);
    return remark;
}

/* TRUE if LINE has a comment of SILENCER and SUFFIX that names KIND, or names nothing. */
static gboolean silences(const char *line, const char *suffix, const char *kind)
{
    const char *mark = strstr(line, SILENCER);
    if (!mark || !memchr(line, '#', mark - line))
        return FALSE;
    const char *rest = mark + strlen(SILENCER);
    if (!g_str_has_prefix(rest, suffix) || rest[strlen(suffix)] == '-')
        return FALSE;
    g_autofree char *list = g_strndup(rest + strlen(suffix), strcspn(rest + strlen(suffix), "#"));
    g_autoptr(GPtrArray) kinds = words_split(list, " \t,=");
    return !kinds->len || words_contain(kinds, kind);
}

static gboolean is_silenced(const Remark *remark, const GPtrArray *lines, const GPtrArray *general)
{
    for (guint i = 0; i < general->len; i++)
        if (silences(general->pdata[i], "-file", remark->kind))
            return TRUE;
    if (remark->line > lines->len)
        return FALSE;
    const char *above = remark->line > 1 ? lines->pdata[remark->line - 2] : "";
    return silences(lines->pdata[remark->line - 1], "", remark->kind) ||
           (text_matches(above, "^\\s*#\\s*tarn:") && silences(above, "", remark->kind));
}

static gint compare_lines(gconstpointer left, gconstpointer right)
{
    return (gint)(*(const Remark *const *)left)->line - (gint)(*(const Remark *const *)right)->line;
}

void remarks_finish(GPtrArray *remarks, const GPtrArray *lines)
{
    g_autoptr(GPtrArray) general = g_ptr_array_new();
    for (guint i = 0; remarks->len && i < lines->len && general->len < REMARKS_MAX; i++)
        if (strstr(lines->pdata[i], SILENCER "-file"))
            g_ptr_array_add(general, lines->pdata[i]);
    for (guint i = remarks->len; i-- > 0;)
        if (is_silenced(remarks->pdata[i], lines, general))
            g_ptr_array_remove_index(remarks, i);
    g_ptr_array_sort(remarks, compare_lines);
}

gboolean remarks_cover(const GPtrArray *remarks, guint line)
{
    for (guint i = 0; i < remarks->len; i++)
        if (((const Remark *)remarks->pdata[i])->line == line)
            return TRUE;
    return FALSE;
}

gboolean remarks_have_error(const GPtrArray *remarks)
{
    for (guint i = 0; i < remarks->len; i++)
        if (((const Remark *)remarks->pdata[i])->severity == SEVERITY_ERROR)
            return TRUE;
    return FALSE;
}

char *remark_format(const Remark *remark, const char *file)
{
    g_autofree char *name = file ? text_excerpt(file, G_MAXUINT) : NULL;
    g_autofree char *place = name ? g_strdup_printf("%s:%u", name, remark->line) : g_strdup("tarn");
    return g_strdup_printf("%s: %s: %s%s%s [%s]", place, severities[remark->severity],
                           remark->message, *remark->remedy ? "; " : "", remark->remedy,
                           remark->kind);
}

json_t *remarks_to_json(const GPtrArray *remarks, const char *file)
{
    g_autofree char *name = g_utf8_make_valid(file, -1);
    json_t *list = json_array();
    for (guint i = 0; i < remarks->len; i++) {
        const Remark *remark = remarks->pdata[i];
        json_array_append_new(
            list, json_pack("{ss si ss ss ss ss}", "file", name, "line", (int)remark->line,
                            "severity", severities[remark->severity], "kind", remark->kind,
                            "message", remark->message, "remedy", remark->remedy));
    }
    return list;
}
