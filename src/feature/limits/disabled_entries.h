/* This module tells people of the entries of their scrontab that a change has disabled. */
#pragma once

#include "lib/state/instance.h"

#include <jansson.h>

/* DISABLED is what crontabs_renew() has filled in. A failure is only logged, since the entries stay
 * disabled and no later round would find them again. */
void disabled_entries_mail(const Instance *instance, json_t *disabled);
