/* This module is `tarn-monitor history REQUEST`, by which tests and benchmarks fill and read a
 * history. */
#pragma once

#include "lib/state/instance.h"

/* Sends REQUEST once for each JSON object on standard input, or once without arguments if there is
 * none. It prints each answer on a line. */
gboolean history_command_run(const Instance *instance, const char *request, GError **error);
