#include "lib/base/terminal.h"

#include "lib/base/text.h"
#include "lib/base/words.h"

#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

#define RESET "\033[0m"
#define COLUMNS_LEAST 20
#define COLUMNS_MOST 1000
#define INDENT "    "

static gboolean locale_has_unicode(void)
{
    for (const char *const *name = WORDS("LC_ALL", "LC_CTYPE", "LANG"); *name; name++) {
        const char *value = g_getenv(*name);
        if (value && *value)
            return strcasestr(value, "UTF-8") || strcasestr(value, "UTF8");
    }
    return FALSE;
}

Terminal terminal_detect(void)
{
    struct winsize size = {0};
    gboolean is_terminal =
        ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) == 0 && g_strcmp0(g_getenv("TERM"), "dumb") != 0;
    const char *given = g_getenv("COLUMNS");
    gint64 columns = size.ws_col ? size.ws_col : text_number(given ? given : "");
    const char *no_colour = g_getenv("NO_COLOR");
    return (Terminal){is_terminal, columns > 0 ? CLAMP(columns, COLUMNS_LEAST, COLUMNS_MOST) : 0,
                      size.ws_row, is_terminal && !(no_colour && *no_colour), locale_has_unicode()};
}

void terminal_paint(const Terminal *terminal, GString *out, Colour colour, const char *text)
{
    static const int codes[] = {[COLOUR_BOLD] = 1,   [COLOUR_DIM] = 2,     [COLOUR_RED] = 31,
                                [COLOUR_GREEN] = 32, [COLOUR_YELLOW] = 33, [COLOUR_CYAN] = 36};
    if (terminal->has_colour && colour != COLOUR_NONE && *text)
        g_string_append_printf(out, "\033[%dm%s" RESET, codes[colour], text);
    else
        g_string_append(out, text);
}

/* Returns what follows the character or the change of colour at TEXT, and adds its columns to
 * *WIDTH. */
static const char *step(const char *text, guint *width)
{
    if (*text == '\033' && strchr(text, 'm'))
        return strchr(text, 'm') + 1;
    gunichar each = g_utf8_get_char(text);
    if (each < 0x80)
        *width += 1;
    else if (!g_unichar_iszerowidth(each))
        *width += g_unichar_iswide(each) ? 2 : 1;
    return g_utf8_next_char(text);
}

guint terminal_width(const char *text)
{
    guint width = 0;
    while (*text)
        text = step(text, &width);
    return width;
}

void terminal_append_cut(GString *out, const char *text, guint width)
{
    if (terminal_width(text) <= width) {
        g_string_append(out, text);
        return;
    }
    const char *end = text;
    guint used = 0;
    for (const char *next = step(end, &used); used < width; next = step(end, &used))
        end = next;
    g_string_append_len(out, text, end - text);
    g_string_append(out, strchr(text, '\033') ? RESET "+" : "+");
}

void terminal_append_wrapped(const Terminal *terminal, GString *out, const char *text)
{
    g_auto(GStrv) words = g_strsplit(text, " ", -1);
    guint used = 0;
    for (char **word = words; *word; word++) {
        guint width = terminal_width(*word);
        if (terminal->columns && used > strlen(INDENT) && used + 1 + width > terminal->columns) {
            g_string_append(out, "\n" INDENT);
            used = strlen(INDENT);
        } else if (word != words) {
            g_string_append_c(out, ' ');
            used++;
        }
        g_string_append(out, *word);
        used += width;
    }
    g_string_append_c(out, '\n');
}
