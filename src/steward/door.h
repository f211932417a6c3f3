/* Root's part in a login over ssh: whose keys count, who may enter, and where they land. */
#pragma once

#include "cluster/instance.h"

/* Prints USER's keys for sshd: none for an account that tarn did not make, or for a sudoer. */
void door_print_keys(const Instance *instance, const char *user);

/* For PAM's STAGE, "auth", "account" or "session". Speaks with cmd/pam.c, which has the protocol.
 */
void door_answer(const Instance *instance, const char *stage);
