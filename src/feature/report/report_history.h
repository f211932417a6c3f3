/* This module adds to a report what the history knows: energy, time out of service and storage. It
 * is private to this folder. */
#pragma once

#include "lib/base/json_objects.h"
#include "lib/state/instance.h"

/* REPORT has the results of usage_summary_answer(). What cannot be read stays unknown, and a note
 * says why. A report on some projects gets the energy of their jobs, and no list of outages, since
 * the reason for one may name somebody's job. */
void report_history_add(const Instance *instance, const ReportPolicy *policy, json_t *report);
