/* Putting messages in the outbox. Private to this folder. */
#pragma once

#include "gate/gate.h"

/* Fills share/mail/NAME.txt, whose first line is the subject, with PAIRS, @CLUSTER@, @REGISTER@ and
 * @PORTAL@. Does nothing if TO is empty. */
void letters_write(Gate *gate, const char *to, const char *name, const char *const *pairs);

/* To the site's administrators and its webhook or, with neither, to root. */
void letters_to_administrators(Gate *gate, const char *name, const char *const *pairs);

/* With which USER reaches the cluster. */
char *letters_ssh_command(const Gate *gate, const char *user);

/* What a newcomer types before "start", "confirm" or "join". */
char *letters_register_command(const Gate *gate);
