#include "lib/base/table.h"

#include <string.h>

#define GAP 2
/* The last column is cut to this width before another one is left out. */
#define LAST_WIDTH_LEAST 12
#define SHRUNK_WIDTH 8

static guint sum_widths(const guint *widths, guint count)
{
    guint sum = 0;
    for (guint i = 0; i + 1 < count; i++)
        sum += widths[i] ? widths[i] + GAP : 0;
    return widths[count - 1] ? sum + MIN(widths[count - 1], LAST_WIDTH_LEAST) : MAX(sum, GAP) - GAP;
}

/* A column that is left out gets the width 0. */
static void leave_out(guint room, const TableColumn *columns, guint count, guint *widths)
{
    while (sum_widths(widths, count) > room) {
        guint least = count;
        for (guint i = 0; i < count; i++)
            if (widths[i] && columns[i].rank != TABLE_SHRINKS &&
                columns[i].rank > (least < count ? columns[least].rank : 0))
                least = i;
        if (least == count)
            return;
        widths[least] = 0;
    }
}

static void choose_widths(const Terminal *terminal, const TableColumn *columns, guint count,
                          const GPtrArray *cells, guint *widths)
{
    for (guint i = 0; i < cells->len; i++)
        widths[i % count] = MAX(widths[i % count], terminal_width(cells->pdata[i]));
    for (guint i = 0; i < count; i++)
        widths[i] = widths[i] || !cells->len ? MAX(widths[i], strlen(columns[i].title)) : 0;
    if (!terminal->columns)
        return;
    g_autofree guint *full = g_memdup2(widths, count * sizeof *widths);
    for (guint i = 0; i < count; i++)
        if (columns[i].rank == TABLE_SHRINKS)
            widths[i] = MIN(widths[i], SHRUNK_WIDTH);
    leave_out(terminal->columns, columns, count, widths);
    /* The last column has the first claim on the room that is left. */
    guint taken =
        sum_widths(widths, count) + MAX(widths[count - 1], LAST_WIDTH_LEAST) - LAST_WIDTH_LEAST;
    for (guint i = 0; i < count && taken < terminal->columns; i++) {
        guint more = widths[i] ? MIN(full[i] - widths[i], terminal->columns - taken) : 0;
        widths[i] += more;
        taken += more;
    }
}

static char *join_row(const Terminal *terminal, const TableColumn *columns, guint count,
                      const guint *widths, const char *const *row)
{
    g_autoptr(GString) line = g_string_new(NULL);
    for (guint i = 0; i < count; i++) {
        if (!widths[i])
            continue;
        g_autoptr(GString) cell = g_string_new(NULL);
        terminal_append_cut(cell, row[i], widths[i]);
        int room = (int)(widths[i] - terminal_width(cell->str));
        g_string_append_printf(line, "%*s%s%*s", columns[i].is_right ? room : 0, "", cell->str,
                               GAP + (columns[i].is_right ? 0 : room), "");
    }
    GString *cut = g_string_new(NULL);
    terminal_append_cut(cut, g_strchomp(line->str),
                        terminal->columns ? terminal->columns : G_MAXUINT);
    return g_string_free(cut, FALSE);
}

void table_append(const Terminal *terminal, GString *out, const TableColumn *columns, guint count,
                  const GPtrArray *cells)
{
    g_autofree guint *widths = g_new0(guint, count);
    g_autofree const char **titles = g_new(const char *, count);
    choose_widths(terminal, columns, count, cells, widths);
    for (guint i = 0; i < count; i++)
        titles[i] = columns[i].title;
    g_autofree char *header = join_row(terminal, columns, count, widths, titles);
    terminal_paint(terminal, out, COLOUR_BOLD, header);
    g_string_append_c(out, '\n');
    for (guint first = 0; first + count <= cells->len; first += count) {
        g_autofree char *line =
            join_row(terminal, columns, count, widths, (const char *const *)cells->pdata + first);
        g_string_append_printf(out, "%s\n", line);
    }
}

int table_column_width(const json_t *rows, const char *key, int least)
{
    int width = least;
    for (size_t i = 0; i < json_array_size(rows); i++)
        width = MAX(width, (int)json_string_length(json_object_get(json_array_get(rows, i), key)));
    return width;
}
