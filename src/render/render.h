/* Pure functions from a site and a target to everything that configures the cluster. They read and
 * write no file. */
#pragma once

#include "render/target.h"
#include "site/site.h"

#define RENDER_SLURM_USER "slurm"
#define RENDER_MUNGE_USER "munge"
#define RENDER_LINK_USER "tarn-link"
#define RENDER_GATE_USER "tarn-gate"
#define RENDER_PROXY_USER "tarn-proxy"
#define RENDER_PORTAL_USER "tarn-portal"
/* Stands for root in the portal: an administrator with no files, jobs or privilege. */
#define RENDER_OPERATOR_USER "tarn-operator"

typedef struct {
    char *path; /* below the target's root */
    char *text;
    int mode;
    const char *user; /* NULL for the writer */
} RenderedFile;

/* An array of RenderedFile: Slurm's configuration, the job policy, the shells' settings and the
 * services. */
GPtrArray *render_files(const Site *site, const Target *target);

/* An array of AccountingEntry. Limits come before the site's accounts, and those before a personal
 * cluster's user. */
GPtrArray *render_accounting(const Site *site, const Target *target);

/* partitions.lua: all that the job filter knows of the site. */
char *render_policy(const Site *site, const Target *target);

/* The settings that every login shell of a shared cluster starts with. */
char *render_profile(const Site *site, const Target *target);

/* The line of authorized_keys that lets KEY reach the steward as the caller ROLE NAME, and do
 * nothing else. It stops working at EXPIRES, unless that is 0. */
char *render_link_key(const Target *target, const char *key, const char *role, const char *name,
                      gint64 expires);

/* MariaDB's command, as words, for the data in DIRECTORY below the root. */
GPtrArray *render_database_command(const Target *target, const char *directory);

/* The command, as words, of the sshd for a machine that runs none. */
GPtrArray *render_login_command(const Target *target);

/* The QOS that every account may use, separated by commas. */
const char *render_account_qos(const Site *site);

/* In the order in which they start. */
typedef enum {
    SERVICE_MUNGED,
    SERVICE_MARIADB,
    SERVICE_SLURMDBD,
    SERVICE_SLURMCTLD,
    SERVICE_SLURMD,
    SERVICE_STEWARD, /* answers the other machines, as root */
    SERVICE_GATE,    /* keeps people and projects, or relays to the head */
    SERVICE_DESK,    /* answers users about their storage, as root */
    SERVICE_SETUP,   /* sets the limits of each task that starts, as root */
    SERVICE_SSHD,    /* lets the machines reach the steward, without privilege */
    SERVICE_LOGIN,   /* an emulated machine's sshd */
    SERVICE_PROXY,   /* lets jobs reach the listed domains */
    SERVICE_PROBE,   /* drains the nodes that do not answer */
    SERVICE_ALERTS,  /* tells the administrators of failures */
    SERVICE_WATCH,   /* the timer */
    SERVICE_PORTAL,  /* signs people in, and knows the cluster's state */
    SERVICE_NGINX,
    SERVICE_COUNT,
} Service;

const char *service_name(Service service);

/* TRUE if SERVICE must restart when the rendered file PATH changes. */
gboolean service_reads(Service service, const char *path);
gboolean service_runs_on(Service service, const Target *target);
