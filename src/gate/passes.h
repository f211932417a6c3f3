/* The secrets that stand for somebody in the portal. Private to this folder. */
#pragma once

#include "gate/gate.h"

/* Gives the new secret. See share/store/005.sql for KIND. */
char *passes_issue(Gate *gate, const char *kind, const char *person, const char *label,
                   gint64 seconds);

/* Ends the pass in the argument "secret", and gives its row; NULL unless it was in force. */
const json_t *passes_redeem(Gate *gate, const char *kind);

/* Sets the result to {secret, seconds} of a new browser's pass. HOW is for the audit log. */
gboolean passes_sign_in(Gate *gate, const char *person, const char *how);

void passes_revoke_all(Gate *gate, const char *person);
