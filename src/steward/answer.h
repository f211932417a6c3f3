/* Root's answers to the other machines. sshd has checked the caller's key, and the command that
 * goes with the key says who that is. */
#pragma once

#include "cluster/instance.h"

typedef struct {
    const char *role; /* "guest", "member" or "head" */
    const char *name; /* of a guest, its invitation's id */
    const char *address;
} Caller;

/* Reads one request from standard input, and prints the reply. */
void answer_request(const Instance *instance, const Caller *caller);
