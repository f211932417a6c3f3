/* Knows a newcomer by the token that was mailed to them. Private to this folder. */
#pragma once

#include "daemon/accountd/call.h"

/* Returns the row of applicants that TOKEN belongs to. */
const json_t *register_find_applicant(AccountdCall *call, const char *token, GError **error);
