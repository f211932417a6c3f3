/* This module says in the portal why sbatch has refused a job. sbatch's own words are for a
 * terminal, so it takes them from the check, which gives each cause apart from its remedy. */
#pragma once

#include "feature/submit/submit.h"

/* For a job whose options and script come from a form, so that no remedy about them is of use.
 * REQUEST's argv starts with sbatch. ERROR is that of submit_once(), and may stay as it is. */
void refusal_explain_form(const Instance *instance, const SubmitRequest *request, GError **error);

/* For a script that the user has written. FINDINGS is the JSON of `tarn check`. */
void refusal_explain_script(const json_t *findings, GError **error);
