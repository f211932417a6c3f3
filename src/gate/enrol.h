/* Giving people an account, keys and a place in a project. Private to this folder. */
#pragma once

#include "gate/gate.h"

/* The next id that neither tarn nor anything else on the head has given out. */
gint64 enrol_next_id(Gate *gate, gboolean for_group);

/* The id that owns the home NAME, if a restore has lost its account; else 0. */
gint64 enrol_lost_id(Gate *gate, const char *name);

/* NULL if a new account may be called NAME; or else a clause that says why not. */
const char *enrol_objection(Gate *gate, const char *name);

/* A free name: WISHED if that is fit, or else one from the person's name; with a number if need be.
 */
char *enrol_choose_name(Gate *gate, const char *wished, const char *full_name, const char *email);

/* These return the new row of people. The second gives NULL unless the head resolves NAME as a
 * person. */
const json_t *enrol_managed(Gate *gate, const char *name, const char *email, const char *full_name);
const json_t *enrol_existing(Gate *gate, const char *name);

const json_t *enrol_find_by_email(Gate *gate, const char *email);

/* TRUE if they were no member before. */
gboolean enrol_in_project(Gate *gate, const char *user, const char *project);

/* From TEXT as keys_parse() takes it. Keys that PERSON has already are passed over. */
gboolean enrol_keys(Gate *gate, const json_t *person, const char *text, GError **error);

/* A new secret with which the reader of EMAIL can go on registering. */
char *enrol_make_token(Gate *gate, const char *email, const char *full_name, gint64 seconds);

/* Mails PERSON their user name, and how to log in. One without a key is told how to give it. */
void enrol_welcome(Gate *gate, const json_t *person, const char *project);
