/* What a job's $SLURM_TMPDIR needs beyond the hook's making and removing: a cap, and the rescue of
 * results. For those the hook leaves the directory in JOBDIR_ENDED, as JOB.RANDOM. */
#pragma once

#include "render/target.h"

/* The hook has these names too. */
#define JOBDIR_ENDED "ended"
#define JOBDIR_WISHES ".tarn-rescue"
#define JOBDIR_CAPS "run/caps" /* there if the disk can cap; has a file for each capped job */

#define JOBDIR_PATIENCE_DAYS 7

/* The megabytes of the file system that has, or will have, the jobs' directories; 0 off a node. */
guint jobdir_disk_size(const Target *target);

/* Tells the hook whether this node's local disk can cap. */
void jobdir_probe(const Target *target);

/* Holds JOB's directory, which is empty, to BYTES. */
gboolean jobdir_cap(const Target *target, guint job, guint64 bytes, GError **error);

/* For the job: asks that NAME in its directory LOCAL be copied to the directory INTO. */
gboolean jobdir_wish(const char *local, const char *name, const char *into, GError **error);

/* The names in JOBDIR_ENDED, as words. */
GPtrArray *jobdir_list_ended(const Target *target);

/* With RESCUES, first carries out the wishes in ENDED, as its owner. If that fails the directory
 * stays, for JOBDIR_PATIENCE_DAYS. */
gboolean jobdir_clear(const Target *target, const char *ended, gboolean rescues, GError **error);

/* Adds a fault for each that stays. */
void jobdir_check(const Target *target, GPtrArray *faults);
