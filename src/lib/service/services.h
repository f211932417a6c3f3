/* This is the table of the services that s6 supervises. Everything that starts, stops, checks or
 * lists services goes by it. lib/render/service_dirs.c has their commands. */
#pragma once

#include "lib/state/machine.h"

/* Within a group, the services start in this order. All services stop in the reverse order. */
typedef enum {
    SERVICE_DISK_RESERVE,
    SERVICE_MUNGED,
    SERVICE_MARIADB,
    SERVICE_SLURMDBD,
    SERVICE_SLURMCTLD,
    SERVICE_SLURMD,
    SERVICE_GPU_METER,
    SERVICE_AGENT,
    SERVICE_ACCOUNTD,
    SERVICE_RELAY,
    SERVICE_STORAGED,
    SERVICE_SSHD,
    SERVICE_LOGIN,
    SERVICE_PROXY,
    SERVICE_NODE_PROBE,
    SERVICE_ALERTS,
    SERVICE_SAMPLER,
    SERVICE_MONITOR,
    SERVICE_PORTAL,
    SERVICE_NGINX,
    SERVICE_COUNT,
} Service;

/* A group says which part of tarn starts a service. */
typedef enum {
    SERVICE_GROUP_SLURM,      /* each is started when the one before it is ready */
    SERVICE_GROUP_CONTROL,    /* these come before Slurm, so that the machine can be reached */
    SERVICE_GROUP_MONITOR,    /* it is never restarted, since it may be what asks for the restart */
    SERVICE_GROUP_PORTAL,     /* the cluster comes up even if these do not */
    SERVICE_GROUP_BACKGROUND, /* s6 or a job starts these, and nothing waits for them */
} ServiceGroup;

typedef enum {
    SERVICE_STARTS_WITH_S6 = 1 << 0,
    SERVICE_STOPS_FOR_UPGRADE = 1 << 1,
    SERVICE_READS_SLURM_FILES = 1 << 2, /* all of STATE_ETC that is no other service's */
    SERVICE_READS_MUNGE_KEY = 1 << 3,
    SERVICE_HOLDS_SLURM_STATE = 1 << 4, /* it must not start with another release of Slurm */
    SERVICE_CONVERTS_DATABASE = 1 << 5, /* it may work for hours after an upgrade */
    SERVICE_KEEPS_NO_LOG = 1 << 6,
    SERVICE_LOGS_NO_TIME = 1 << 7, /* its lines have no time, so the logger adds one */
} ServiceFlags;

/* In a personal cluster, every service runs as the owner, whatever its "user" is. */
typedef struct {
    const char *name; /* also that of its log */
    const char *role; /* what it is, in a few words */
    gboolean (*is_installed_on)(const Machine *machine);
    ServiceGroup group;
    ServiceFlags flags;
    const char *user;   /* the user that it runs as, or NULL for root */
    const char *socket; /* where it listens once it is ready, below the state directory */
    const char *config; /* the start of the paths of its own configuration files */
} ServiceInfo;

/* Returns SERVICE's row of the table. */
const ServiceInfo *service_info(Service service);
const char *service_name(Service service);

/* Returns TRUE if SERVICE has FLAG. */
gboolean service_has(Service service, ServiceFlags flag);

/* Returns TRUE if NAME is a service of this release. */
gboolean service_exists(const char *name);

/* Returns SERVICE's group on MACHINE. In a personal cluster, accountd is in the portal's group. */
ServiceGroup service_group(Service service, const Machine *machine);

/* Returns TRUE if SERVICE must be running whenever MACHINE is up. */
gboolean service_runs_on(Service service, const Machine *machine);

/* Returns the TCP port that SERVICE listens on once it is ready, or 0. */
guint service_port(Service service, const Machine *machine);

/* Returns TRUE if SERVICE must restart when the rendered file PATH changes. */
gboolean service_reads(Service service, const char *path);
