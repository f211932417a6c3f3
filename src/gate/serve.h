/* The gate holds the rules for people, projects and requests, and alone writes the store. It has no
 * privilege. One process serves each call, on standard input and output. */
#pragma once

#include "cluster/instance.h"

/* On the head. Then sends the mail that is due. */
void serve_call(const Instance *instance);

/* On another machine: passes the call to the head, with the caller's name. */
void serve_relay(const Instance *instance);
