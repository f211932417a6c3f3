/* A condition is a fault of the hardware that the head has raised an alert for. It stays raised
 * until a check clears it, also while nothing is known of it and across restarts. So it causes one
 * message when it starts, and one when it is over. */
#pragma once

#include "feature/alerts/alert_send.h"

typedef struct {
    const char *kind; /* as in a Fault */
    const char *machine;
    const char *name; /* of the GPU or the disk; it stays the same while the condition lasts */
} ConditionKey;

/* Returns the conditions as they were last saved. */
json_t *conditions_load(const Instance *instance);

/* TEXT and OVER are whole clauses, which say that it has started and that it has ended. */
void conditions_raise(json_t *conditions, ConditionKey key, const char *text, const char *remedy,
                      const char *over);

/* This does nothing unless the condition is raised. */
void conditions_clear(json_t *conditions, ConditionKey key);

/* Returns the names of MACHINE's raised conditions of KIND, as words. */
GPtrArray *conditions_list(json_t *conditions, const char *kind, const char *machine);

/* Adds the conditions, and the news of those that are over, to REPORT. It forgets old news and the
 * machines that have left, and saves the rest. */
void conditions_report(const Instance *instance, json_t *conditions, AlertReport *report);

/* Adds a fault to FAULTS for each of MACHINE's raised conditions. This runs on the head. */
void conditions_add_faults(const Instance *instance, const char *machine, GPtrArray *faults);
