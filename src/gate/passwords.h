/* Private to this folder. */
#pragma once

#include "gate/gate.h"

/* What to store of the argument "password", if that is good enough for the holder of EMAIL. */
char *passwords_hash(const Gate *gate, const char *email, GError **error);

void passwords_store(Gate *gate, const char *user, const char *hash);
