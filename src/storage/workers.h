/* Doing work on people's and projects' directories with their own rights. The cost of one call does
 * not grow with the number of users. */
#pragma once

#include "base/privilege.h"
#include "storage/estate.h"

typedef struct Workers Workers;

/* CENSUS must outlast the result. */
Workers *workers_new(const json_t *census);
void workers_free(Workers *workers);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Workers, workers_free)

/* The names of those who share HOLDING: its person, or its project's members. A new array. */
json_t *workers_sharing(const Workers *workers, const Holding *holding);

/* Who does the work in HOLDING. A project's directory is root's, so its leader stands for it, or
 * else a member. NULL if it has nobody. */
const char *workers_choose(const Workers *workers, const Holding *holding);

/* The name of the person with UID, or NULL. */
const char *workers_name_of(const Workers *workers, uid_t uid);

/* As privilege_call(), for the person NAME. */
json_t *workers_call(const Workers *workers, const char *name, PrivilegeWork *work, gpointer data,
                     guint timeout, GError **error);
