/* The cluster as a check of a job script sees it. */
#pragma once

#include "check/scene.h"
#include "cluster/instance.h"

/* INSTANCE and SITE must outlast it. */
Scene scenery_of(const Instance *instance, const Site *site);
