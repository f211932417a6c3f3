/* This module parses and renders Markdown with tables, through cmark-gfm. Only one thread may use
 * it at a time. */
#pragma once

#include "lib/base/json_objects.h"

#include <cmark-gfm.h>

G_DEFINE_AUTOPTR_CLEANUP_FUNC(cmark_node, cmark_node_free)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(cmark_iter, cmark_iter_free)

/* Parses TEXT. Raw HTML stays plain text, and comments and front matter are dropped. Lines keep
 * their numbers. */
cmark_node *markdown_parse(const char *text);

/* Parses TEXT, and starts it with the heading TITLE unless it starts with a heading. */
cmark_node *markdown_parse_titled(const char *text, const char *title);

char *markdown_to_html(cmark_node *root);
char *markdown_to_markdown(cmark_node *root);

/* Returns, in order, the nodes below ROOT whose type cmark calls TYPE, such as "heading" or
 * "table". */
GPtrArray *markdown_find(cmark_node *root, const char *type);

/* Returns the text of NODE, on one line and without markup. */
char *markdown_words(cmark_node *node);

/* Returns the line on which NODE's block starts. */
guint markdown_line(cmark_node *node);

/* Returns an array of {title, anchor, text}, with an entry for each heading that markdown_find()
 * finds. */
json_t *markdown_sections(cmark_node *root);

/* If URL links to a file of the guide, returns that file's name, or "" for the same page. Returns
 * NULL for any other link. *ANCHOR points at the "#" in URL, or at its end. */
char *markdown_target(const char *url, const char **anchor);
