/* This is the table of tarn's programs and plugins. A cluster runs copies of them, which it keeps
 * in STATE_ETC, so that installing or removing the package changes nothing that runs. */
#pragma once

#include "lib/state/machine.h"

/* These are the other names under which the tarn command is installed. */
#define PROGRAM_ALIASES "sinteractive", "myquota", "diskusage_report", "jobinfo"
/* Other programs have these names too, so no package installs them. A cluster links those that are
 * free; see cli/namesakes.h. */
#define PROGRAM_COMMON_NAMES "seff", "sq"

typedef struct {
    const char *name;
    gboolean (*is_needed_on)(const Machine *machine);
} Program;

/* The table has every program but the tarn command itself. Its last row is empty. */
extern const Program programs[];

/* Returns the path of the cluster's copy of the program NAME. */
char *program_path(const Machine *machine, const char *name);
