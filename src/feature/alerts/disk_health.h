/* Each machine looks at its own disks, arrays and pools, and the head raises the conditions. */
#pragma once

#include "feature/alerts/conditions.h"

/* Makes those of this machine's checks that are due. */
void disk_health_check_own(const Instance *instance);

/* Returns what they last found, for a member's report to the head. It has an object from
 * disk_faults.h under each kind of fault that could be looked for. */
json_t *disk_health_describe_own(const Instance *instance);

/* Keeps FOUND, which is the member NAME's result of disk_health_describe_own(). */
void disk_health_note(const Instance *instance, const char *name, const json_t *found);

/* Raises and clears the conditions of MACHINE by what it has FOUND. */
void disk_health_judge(json_t *conditions, const char *machine, const json_t *found);

/* Does that for all machines. This runs on the head. */
void disk_health_judge_all(const Instance *instance, json_t *conditions);
