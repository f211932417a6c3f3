/* The files that a request names. Slurm opens them on the node before the script's first line. */
#pragma once

#include "check/request.h"

/* The job's working directory. */
char *paths_directory(const Request *request);

void paths_check(Check *check, Request *request, const char *script_name);
