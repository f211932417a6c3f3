/* This module says what the site has set Slurm's PrivateData to hide. What tarn shows with more
 * rights than its caller has must hide the same. */
#pragma once

#include "lib/site/site.h"

/* WHAT is "job", "node" or "event". Slurm looks for these words anywhere in the value. */
gboolean site_hides(const Site *site, const char *what);
