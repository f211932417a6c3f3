#include "lib/base/csv_cells.h"

#include <csv.h>
#include <string.h>

void csv_cells_append(GString *text, const json_t *value)
{
    if (json_is_number(value))
        g_string_append_printf(text, "%.15g", json_number_value(value));
    if (json_string_length(value)) {
        const char *plain = json_string_value(value);
        char first = plain[strspn(plain, " ")];
        g_autofree char *cell =
            g_strconcat(first && strchr("=+-@\t\r\n", first) ? "'" : "", plain, NULL);
        g_autofree char *quoted = g_malloc0(2 * strlen(cell) + 3);
        csv_write(quoted, 2 * strlen(cell) + 2, cell, strlen(cell));
        g_string_append(text, strpbrk(cell, ",;\"\t\r\n") ? quoted : cell);
    }
    g_string_append_c(text, ',');
}

void csv_cells_end_row(GString *text)
{
    text->str[text->len - 1] = '\n';
}
