/* The desk: root's answers to users about their own storage. See cluster/deskcall.h. */
#pragma once

#include "cluster/instance.h"

#include <jansson.h>

/* Answers the process at the other end of standard input. */
void desk_serve(const Instance *instance);

/* Answers a REQUEST that another machine has passed on, "for" a user of its. */
json_t *desk_answer_relayed(const Instance *instance, const json_t *request, GError **error);
