/* The 'slurm' section: settings that go into slurm.conf as they are. */
#pragma once

#include "site/fields.h"

void extras_read(Site *site, const Value *value, Findings *findings);
