/* This module composes a site's user guide, as a "book": {name, logo, pages, files}. Each page has
 * a name, a title, its Markdown as "text", its "origin" for messages, and whether it is the site's
 * "own". tarn's pages also have the "figures" of figures.h, and further words for the search as
 * "keywords", by the title of each section. "files" has the pictures by name, in base64. */
#pragma once

#include "lib/base/json_objects.h"
#include "lib/state/instance.h"

/* Composes the guide from the FACTS of guide_facts_gather() and the SITE_PAGES of site_pages.h. */
json_t *guide_compose(const json_t *facts, const json_t *site_pages, GError **error);

/* Returns the guide for SITE_FILE, whose cluster need not run anywhere. */
json_t *guide_of_file(const char *site_file, GError **error);

/* Returns the site in force, with a personal cluster's hardware as it really is. */
Site *guide_site(const Instance *instance, GError **error);

/* Returns what other machines need from the head for their guide: the site's own pages under
 * "annex", and the portal's address under "portal". */
json_t *guide_extras(const Instance *instance, const Site *site, GError **error);

/* Returns TRUE if some partition admits only certain projects, so that readers get different
 * examples. */
gboolean guide_depends_on_reader(const Site *site);

/* Returns the running cluster's guide. Its examples use only what the user READER may use, or what
 * anyone may if READER is NULL. If the head cannot be reached, NOTES says that the site's own pages
 * are missing. */
json_t *guide_of_cluster(const Instance *instance, const Site *site, const char *reader,
                         GPtrArray *notes, GError **error);

const json_t *guide_find(const json_t *book, const char *name);

/* Returns an array of {line, message} for PAGE's links that lead nowhere in BOOK. */
json_t *guide_check_links(const json_t *book, const json_t *page);
