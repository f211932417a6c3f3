/* A person with an account on every machine of the cluster. */
#pragma once

#include "site/site.h"

#include <sys/types.h>

typedef struct {
    char *name;
    uid_t uid; /* also the id of the person's own group */
    char *project;
} Person;

/* An array that owns its elements of type Person. */
GPtrArray *person_list_new(void);
void person_list_add(GPtrArray *people, const char *name, uid_t uid, const char *project);

/* Makes PERSON resolve on this machine, through records under /run/userdb. Safe to repeat. */
gboolean person_publish(const Person *person, const Site *site, GError **error);

/* Makes PERSON's home and scratch directories, unless they are there. Needs person_publish(). */
gboolean person_make_directories(const Person *person, const Site *site, GError **error);
