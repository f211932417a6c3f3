#include "feature/guide/markdown.h"

#include "feature/guide/site_pages.h"
#include "lib/base/text.h"
#include "lib/base/words.h"

#include <cmark-gfm-core-extensions.h>
#include <string.h>

GPtrArray *markdown_find(cmark_node *root, const char *type)
{
    GPtrArray *found = g_ptr_array_new();
    g_autoptr(cmark_iter) iter = cmark_iter_new(root);
    for (cmark_event_type event; (event = cmark_iter_next(iter)) != CMARK_EVENT_DONE;)
        if (event == CMARK_EVENT_ENTER &&
            g_str_equal(cmark_node_get_type_string(cmark_iter_get_node(iter)), type))
            g_ptr_array_add(found, cmark_iter_get_node(iter));
    return found;
}

/* Turns the raw HTML nodes of TYPE into plain text, and drops HTML comments. */
static void escape_raw_html(cmark_node *root, const char *type)
{
    g_autoptr(GPtrArray) found = markdown_find(root, type);
    for (guint i = 0; i < found->len; i++) {
        g_autoptr(cmark_node) html = found->pdata[i];
        const char *literal = cmark_node_get_literal(html);
        if (text_matches(literal, "(?s)^\\s*<!--((?!-->).)*+-->\\s*\\z"))
            continue;
        g_autofree char *line = g_strchomp(g_strdelimit(g_strdup(literal), "\n", ' '));
        cmark_node *text = cmark_node_new(CMARK_NODE_TEXT);
        cmark_node_set_literal(text, line);
        cmark_node *block = cmark_node_get_type(html) == CMARK_NODE_HTML_BLOCK
                                ? cmark_node_new(CMARK_NODE_PARAGRAPH)
                                : NULL;
        if (block)
            cmark_node_append_child(block, text);
        cmark_node_insert_before(html, block ? block : text);
    }
}

/* Replaces the front matter of other site generators by empty lines, and its title by a heading. */
static char *without_front_matter(const char *text)
{
    const char *end = text_matches(text, "^---\n[\\w-]+:") ? strstr(text, "\n---\n") : NULL;
    if (!end)
        return g_strdup(text);
    g_autofree char *matter = g_strndup(text, end - text);
    const char *rest = end + strlen("\n---");
    g_autoptr(GRegex) key =
        g_regex_new("^title: *[\"']?(.*?)[\"']? *$", G_REGEX_MULTILINE, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    gboolean has_title = g_regex_match(key, matter, 0, &match);
    g_autofree char *title = NULL;
    if (has_title && !text_matches(rest, "^\\s*# "))
        title = g_match_info_fetch(match, 1);
    GString *result = g_string_new(title ? "# " : "");
    g_string_append(result, title ? title : "");
    for (const char *at = text; at < rest; at++)
        if (*at == '\n')
            g_string_append_c(result, '\n');
    return g_string_free(g_string_append(result, rest), FALSE);
}

cmark_node *markdown_parse(const char *text)
{
    g_autofree char *body = without_front_matter(text);
    cmark_gfm_core_extensions_ensure_registered();
    cmark_parser *parser = cmark_parser_new(CMARK_OPT_DEFAULT);
    cmark_parser_attach_syntax_extension(parser, cmark_find_syntax_extension("table"));
    cmark_parser_attach_syntax_extension(parser, cmark_find_syntax_extension("autolink"));
    cmark_parser_feed(parser, body, strlen(body));
    cmark_node *root = cmark_parser_finish(parser);
    cmark_parser_free(parser);
    escape_raw_html(root, "html_block");
    escape_raw_html(root, "html_inline");
    return root;
}

cmark_node *markdown_parse_titled(const char *text, const char *title)
{
    cmark_node *root = markdown_parse(text);
    if (cmark_node_get_type(cmark_node_first_child(root)) != CMARK_NODE_HEADING) {
        cmark_node *words = cmark_node_new(CMARK_NODE_TEXT);
        cmark_node_set_literal(words, title);
        cmark_node_prepend_child(root, cmark_node_new(CMARK_NODE_HEADING));
        cmark_node_append_child(cmark_node_first_child(root), words);
    }
    return root;
}

char *markdown_to_html(cmark_node *root)
{
    return cmark_render_html(root, CMARK_OPT_DEFAULT, NULL);
}

char *markdown_to_markdown(cmark_node *root)
{
    return cmark_render_commonmark(root, CMARK_OPT_DEFAULT, 0);
}

char *markdown_words(cmark_node *node)
{
    g_autoptr(GString) text = g_string_new(NULL);
    g_autoptr(cmark_iter) iter = cmark_iter_new(node);
    while (cmark_iter_next(iter) != CMARK_EVENT_DONE) {
        cmark_node *inner = cmark_iter_get_node(iter);
        cmark_node_type type = cmark_node_get_type(inner);
        const char *literal = cmark_node_get_literal(inner);
        g_string_append(text, literal ? literal : "");
        if ((type & CMARK_NODE_TYPE_MASK) == CMARK_NODE_TYPE_BLOCK ||
            type == CMARK_NODE_SOFTBREAK || type == CMARK_NODE_LINEBREAK)
            g_string_append_c(text, ' ');
    }
    g_autoptr(GPtrArray) words = words_split(text->str, " \t\n");
    g_autofree char *line = words_join(words, " ");
    return text_excerpt(line, G_MAXUINT);
}

guint markdown_line(cmark_node *node)
{
    while (node && !cmark_node_get_start_line(node))
        node = cmark_node_parent(node);
    return cmark_node_get_start_line(node);
}

/* Makes an anchor as GitHub does, so that links work in the Markdown too. */
static char *anchor_of(const char *title, GHashTable *counts)
{
    g_autofree char *lower = g_utf8_strdown(title, -1);
    g_autoptr(GRegex) odd = g_regex_new("[^\\w -]", 0, 0, NULL);
    char *anchor = g_strdelimit(g_regex_replace_literal(odd, lower, -1, 0, "", 0, NULL), " ", '-');
    guint seen = GPOINTER_TO_UINT(g_hash_table_lookup(counts, anchor));
    char *result = g_strdup_printf(seen ? "%s-%u" : "%s", anchor, seen);
    g_hash_table_replace(counts, anchor, GUINT_TO_POINTER(seen + 1));
    return result;
}

json_t *markdown_sections(cmark_node *root)
{
    g_autoptr(GHashTable) counts = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autoptr(GPtrArray) headings = markdown_find(root, "heading");
    json_t *sections = json_array();
    for (guint i = 0; i < headings->len; i++) {
        g_autofree char *title = markdown_words(headings->pdata[i]);
        g_autofree char *anchor = anchor_of(title, counts);
        g_autoptr(GPtrArray) parts = words_new();
        for (cmark_node *block = cmark_node_next(headings->pdata[i]);
             block && cmark_node_get_type(block) != CMARK_NODE_HEADING;
             block = cmark_node_next(block))
            g_ptr_array_add(parts, markdown_words(block));
        g_autofree char *text = words_join(parts, " ");
        json_array_append_new(
            sections, json_pack("{ss ss ss}", "title", title, "anchor", anchor, "text", text));
    }
    return sections;
}

char *markdown_target(const char *url, const char **anchor)
{
    *anchor = strchrnul(url, '#');
    const char *start = url + (g_str_has_prefix(url, "./") ? 2 : 0);
    g_autofree char *file = g_uri_unescape_segment(start, *anchor, NULL);
    return file && !text_matches(file, "^/|^[A-Za-z][\\w+.-]*:") ? site_pages_name(file) : NULL;
}
