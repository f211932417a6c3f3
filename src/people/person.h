/* A person with an account on every machine of the cluster. */
#pragma once

#include "base/faults.h"
#include "site/site.h"

#include <sys/types.h>

typedef struct {
    char *name;
    uid_t uid;
    char *group; /* the primary one */
    gid_t gid;
    char *project;
} Person;

/* An array that owns its elements of type Person. */
GPtrArray *person_list_new(void);

/* The person starts with a group of their own name and id. */
Person *person_list_add(GPtrArray *people, const char *name, uid_t uid, const char *project);
void person_set_group(Person *person, const char *group, gid_t gid);
const Person *person_list_find(const GPtrArray *people, const char *name);

json_t *person_list_to_json(const GPtrArray *people);
void person_list_from_json(const json_t *array, GPtrArray *people);

/* Makes PEOPLE resolve on this machine, through records under /run/userdb. Leaves out those whose
 * name or id a local account has. Safe to repeat. */
gboolean person_list_publish(const GPtrArray *people, const Site *site, GError **error);
void person_list_withdraw(const GPtrArray *people);

/* Adds a fault for each local user or group that has a person's name and not their id, or their id
 * and not their name. */
void person_list_find_clashes(const GPtrArray *people, GPtrArray *faults);

/* Makes PERSON's directory in AREA, unless it is there. */
gboolean person_make_directory(const Person *person, const StorageArea *area, GError **error);
