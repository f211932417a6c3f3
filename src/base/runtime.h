/* The runtime: the programs that a release carries beside tarn, such as Slurm, munge and MariaDB.
 * It is in ../lib/tarn, seen from the running program. A build from source has none, and uses the
 * system's programs. */
#pragma once

#define RUNTIME_PLACE "lib/tarn"

/* The path of RELATIVE in the runtime, or NULL if there is no such file. */
char *runtime_file(const char *relative);

/* The runtime's directory, or NULL. */
char *runtime_directory(void);

/* The path of the program NAME, in the runtime or else on PATH; or NULL. */
char *runtime_find_program(const char *name);
