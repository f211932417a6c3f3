#include "feature/report/html_parts.h"

#include <math.h>

const char *page_keep(const Page *page, char *text)
{
    g_ptr_array_add(page->strings, text);
    return text;
}

const char *page_say(const Page *page, Wording *wording, const json_t *entry, const char *key)
{
    return page_keep(page, wording(wording_value(entry, key)));
}

void page_add(const Page *page, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *markup = g_markup_vprintf_escaped(format, arguments);
    va_end(arguments);
    g_string_append(page->html, markup);
}

void page_open_section(const Page *page, const char *title, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    page_add(page, "<section>\n<h2>%s</h2>\n<p class=\"lead\">%s</p>\n", title, text);
}

void page_close_section(const Page *page)
{
    g_string_append(page->html, "</section>\n");
}

void page_open_table(const Page *page, const char *const *titles)
{
    g_string_append(page->html, "<div class=\"table\" tabindex=\"0\"><table>\n<thead><tr>");
    for (; *titles; titles++) {
        if (**titles == '<')
            page_add(page, "<th scope=\"col\" class=\"text\">%s</th>", *titles + 1);
        else if (**titles)
            page_add(page, "<th scope=\"col\">%s</th>", *titles);
    }
    g_string_append(page->html, "</tr></thead>\n<tbody>\n");
}

void page_close_table(const Page *page)
{
    g_string_append(page->html, "</tbody></table></div>\n");
}

void page_open_row(const Page *page, const char *name, const char *detail)
{
    page_add(page, "<tr><th scope=\"row\" class=\"text\"><bdi>%s</bdi>", name);
    if (*detail)
        page_add(page, " <small><bdi>%s</bdi></small>", detail);
    g_string_append(page->html, "</th>");
}

void page_close_row(const Page *page)
{
    g_string_append(page->html, "</tr>\n");
}

void page_cell(const Page *page, const char *text)
{
    if (g_str_equal(text, "unknown"))
        g_string_append(page->html, "<td class=\"unknown\">unknown</td>");
    else
        page_add(page, "<td>%s</td>", text);
}

void page_figure(const Page *page, Wording *wording, const json_t *entry, const char *key)
{
    page_cell(page, page_say(page, wording, entry, key));
}

void page_share(const Page *page, double part, double whole, double full)
{
    double percent = wording_share(part, whole);
    if (isnan(percent)) {
        page_cell(page, "–");
        return;
    }
    page_add(page,
             "<td class=\"share\"><span>%s</span><svg aria-hidden=\"true\">"
             "<rect class=\"main\" width=\"%.1f%%\" height=\"100%%\"/></svg></td>",
             page_keep(page, wording_percent(percent)),
             part <= full && full > 0 ? 100 * part / full : 0);
}

void page_cost(const Page *page, const json_t *entry)
{
    const char *currency = object_text(entry, "currency");
    page_cell(page, *currency
                        ? page_keep(page, wording_money(wording_value(entry, "cost"), currency))
                        : "–");
}
