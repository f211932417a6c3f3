/* Puts messages in the outbox. Private to this folder. */
#pragma once

#include "daemon/accountd/call.h"

/* Fills share/mail/NAME.txt, whose first line is the subject, with PAIRS, @CLUSTER@, @REGISTER@,
 * @PORTAL@ and, unless PAIRS has it, @LINK@. Does nothing if TO is empty. */
void mail_compose_write(AccountdCall *call, const char *to, const char *name,
                        const char *const *pairs);

/* Writes to the site's administrators and its webhook or, if it has neither, to root. */
void mail_compose_to_administrators(AccountdCall *call, const char *name, const char *const *pairs);

/* Returns the ssh command with which USER reaches the cluster. */
char *mail_compose_ssh_command(const AccountdCall *call, const char *user);

/* Returns what a newcomer types before "start", "confirm" or "join". */
char *mail_compose_register_command(const AccountdCall *call);
