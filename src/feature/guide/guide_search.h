/* This module searches the guide for a question as people type it. web/guide-search.ts does the
 * same in a browser, and both take the words to ignore and the endings from
 * share/guide/search-words.json. */
#pragma once

#include "lib/base/json_objects.h"

/* Returns {name, title} of the sections that answer QUERY, the best first. The name is the page's.
 */
json_t *guide_search(const json_t *book, const char *query);
