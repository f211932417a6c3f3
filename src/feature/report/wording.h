/* This module puts a report's figures into words. It is private to this folder. Each function
 * returns a new string of plain text. */
#pragma once

#include "lib/base/json_objects.h"

/* Returns the number under KEY, or NAN where that is unknown. */
double wording_value(const json_t *entry, const char *key);

/* Returns PART as a percentage of WHOLE, or NAN if either is unknown or WHOLE is 0. */
double wording_share(double part, double whole);

/* Each of these returns "unknown" for NAN. None rounds a small amount to a plain 0. */
typedef char *Wording(double value);
Wording wording_number;  /* "1,234", "5.6" or "0.07" */
Wording wording_percent; /* "72%" */
Wording wording_seconds; /* "45 s", "12 min" or "3.5 h" */
Wording wording_bytes;   /* "1.46 TB" */

char *wording_money(double amount, const char *currency);

/* Returns text such as "1 job" or "2,000 jobs". */
char *wording_count(double count, const char *one, const char *many);

/* Formats ISO, which is a month, a day or a moment, in its own zone. FORMAT is one of
 * g_date_time_format(). */
char *wording_date(const char *iso, const char *format);

/* Returns the days of REPORT, such as "March 2027" or "1 January to 15 March 2027". */
char *wording_days(const json_t *report);

/* Returns what the type of GPU in ENTRY, of REPORT's "gpu_types", is called. */
char *wording_type(const json_t *report, const json_t *entry);

/* Returns whom REPORT is about: the cluster, or some projects. */
char *wording_subject(const json_t *report);

/* Returns a few sentences with the main figures of REPORT. */
char *wording_summary(const json_t *report);
