/* Gives people an account, keys and a place in a project. Private to this folder. */
#pragma once

#include "daemon/accountd/call.h"

/* Returns the next id that neither tarn nor anything else on the head has given out. */
gint64 enrol_next_id(AccountdCall *call, gboolean for_group);

/* Returns the uid that owns the home directory NAME if a restore has lost its account, or else 0.
 */
gint64 enrol_lost_id(AccountdCall *call, const char *name);

/* Returns NULL if a new account may be called NAME, or else a clause that says why not. */
const char *enrol_objection(AccountdCall *call, const char *name);

/* Returns a free user name: PREFERRED if that is allowed, or else one made from the person's name,
 * with a number if need be.
 */
char *enrol_choose_name(AccountdCall *call, const char *preferred, const char *full_name,
                        const char *email);

/* These return the new row of people. enrol_existing() returns NULL unless the head resolves NAME
 * as a person. */
const json_t *enrol_managed(AccountdCall *call, const char *name, const char *email,
                            const char *full_name);
const json_t *enrol_existing(AccountdCall *call, const char *name);

const json_t *enrol_find_by_email(AccountdCall *call, const char *email);

/* Adds USER to PROJECT. Returns TRUE if USER was not a member before. An account that had
 * ended with a course opens again. */
gboolean enrol_in_project(AccountdCall *call, const char *user, const char *project);

/* Gives PERSON the keys in TEXT, which ssh_keys_parse() reads. Keys that PERSON has already are
 * skipped. */
gboolean enrol_keys(AccountdCall *call, const json_t *person, const char *text, GError **error);

/* Returns a new secret with which the reader of EMAIL can go on registering. */
char *enrol_make_token(AccountdCall *call, const char *email, const char *full_name,
                       gint64 seconds);

/* Mails PERSON their user name, and how to log in. A person without a key is told how to give it.
 */
void enrol_welcome(AccountdCall *call, const json_t *person, const char *project);
