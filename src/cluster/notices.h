/* Telling holders about their storage: by mail, through the gate, and with a line at each login. */
#pragma once

#include "cluster/instance.h"
#include "storage/estate.h"

/* ROWS are from usage_measure(). Each holder gets one mail, and another only after a fall. */
gboolean notices_of_usage(const Instance *instance, const Estate *estate, const json_t *rows,
                          GError **error);

/* UNITS, from purge_tree(), as the lines of a mail. */
char *notices_list_units(const Holding *holding, const json_t *units);

/* Mails HOLDING's holder that UNITS were moved to the trash. */
gboolean notices_of_trash(const Instance *instance, const Holding *holding, const json_t *units,
                          GError **error);

/* Adds LINE to what each who shares the holding NAME is to read. LINES holds text by user. */
void notices_add_line(json_t *lines, const Estate *estate, const char *name, gboolean is_project,
                      const char *line);

/* What USER is to read: [{kind, text}], a line each. */
json_t *notices_read(const Site *site, const char *user);

/* Puts LINES in place of all earlier ones of that KIND. They must tell no secret. */
void notices_post(const Estate *estate, const char *kind, json_t *lines);
