/* Pure functions from a site and a target to everything that configures the cluster. They read and
 * write no file. */
#pragma once

#include "render/target.h"
#include "site/site.h"

#define RENDER_SLURM_USER "slurm"
#define RENDER_MUNGE_USER "munge"

typedef struct {
    char *path; /* below the target's root */
    char *text;
    int mode;
    const char *user; /* NULL for the writer */
} RenderedFile;

/* An array of RenderedFile: Slurm's configuration, the job policy and the services. */
GPtrArray *render_files(const Site *site, const Target *target);

/* An array of AccountingEntry. Limits come before the users that they hold. */
GPtrArray *render_accounting(const Site *site, const Target *target);

/* The settings that every login shell of a shared cluster starts with. */
char *render_profile(const Site *site);

/* MariaDB's command, as words, for the data in DIRECTORY below the root. */
GPtrArray *render_database_command(const Target *target, const char *directory);

/* In the order in which they start. */
typedef enum {
    SERVICE_MUNGED,
    SERVICE_MARIADB,
    SERVICE_SLURMDBD,
    SERVICE_SLURMCTLD,
    SERVICE_SLURMD,
    SERVICE_COUNT,
} Service;

const char *service_name(Service service);
gboolean service_runs_on(Service service, const Target *target);
