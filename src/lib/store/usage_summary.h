/* This module works out what `tarn report` takes from the store. The caller holds a transaction. */
#pragma once

#include "lib/store/charges.h"

/* Sums up the time between the arguments "from" and "until". The argument "projects", if there is
 * one, lists the present names of the only projects to cover. The viewer is not looked at.
 *
 * Returns "recorded" as charges_answer_totals() does, the "edges" of the periods, and those parts
 * of the report that docs/reference/reports.md describes which need neither the site nor the
 * history. The periods leave out the time before the cluster's first day, and what is yet to come.
 */
ChargesRequest usage_summary_answer;
