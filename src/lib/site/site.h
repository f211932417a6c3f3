/* This is the model of a site: its hardware and policy, with every default filled in. */
#pragma once

#include "lib/base/words.h"
#include "lib/site/gpu_sets.h"
#include "lib/site/portal_policy.h"
#include "lib/site/schema.h"
#include "lib/site/software_policy.h"

#define SITE_VERSION 1
#define SITE_MAX_NODES 20000
#define SITE_MAX_TITLE 120
#define SITE_MAX_DESCRIPTION 1000
#define SITE_MAX_SHARE ((guint)schema_key("projects.*", "share")->maximum)
#define SITE_DEFAULT_LOCAL_DISK (schema_key("nodes.*", "local_disk")->default_text)
#define SITE_PREEMPTIBLE "preemptible"
/* A project's jobs on its own nodes have this QOS, which has none of the site's caps. */
#define SITE_OWNER_QOS "owned-nodes"
#define SITE_OWNED_PREFIX "owned-"

/* These names have a meaning of their own in Slurm. */
#define SITE_RESERVED_NAMES WORDS("all", "default", "root", "none")

/* A Place is a position in the site file, counted from 1. Line 0 means that nothing was
 * written. */
typedef struct {
    guint line;
    guint column;
} Place;

/* An Amount is a number from the site file, with its place for later checks. 0 means no
 * limit. */
typedef struct {
    guint64 value;
    Place place;
} Amount;

/* FabricKind, MountKind, Holders and Internet list their values in the order of the choices in
 * share/site.schema.json. */
typedef enum {
    FABRIC_ROCE,
    FABRIC_INFINIBAND,
} FabricKind;

/* A Fabric is the RDMA adapters that carry a node's GPU traffic. */
typedef struct {
    GPtrArray *adapters; /* words; empty if the node has no fabric */
    FabricKind kind;
    double gigabits;     /* each adapter's speed in Gb/s; 0 if not given */
    guint traffic_class; /* 0 if not given */
    gboolean isolated_rails;
} Fabric;

typedef enum {
    CORE_EFFICIENT,
    CORE_FAST,
    CORE_KINDS,
} CoreKind;

typedef struct {
    char *name;
    Place place;
    GPtrArray *hosts;    /* words */
    GPtrArray *features; /* words */
    GPtrArray *packages; /* words */
    char *architecture;
    guint sockets;
    guint cores;
    guint threads_per_core;
    GByteArray *core_kinds; /* a CoreKind for each declared core; empty if they are alike */
    guint64 memory;
    GPtrArray *gpu_sets;     /* of GpuSet; empty if the nodes have no GPUs */
    guint gpus;              /* the whole GPUs among them, which are those that Slurm calls GPUs */
    char *cuda;              /* the newest release that its driver supports; NULL if not given */
    GByteArray *gpu_sockets; /* the socket of each declared GPU; empty if not given */
    Fabric fabric;
    char *local_disk;
    Place local_disk_place;
    guint64 local_disk_size; /* what jobs may reserve; 0 if not given */
    char *owner;             /* the project that has first claim; NULL if all share the nodes */
    Place owner_place;
} NodeGroup;

typedef struct {
    const char *name;
    const NodeGroup *group;
} Node;

typedef struct {
    char *name;
    GPtrArray *nodes; /* of Node */
} Switch;

typedef enum {
    PARTITION_NAMED,       /* users ask for it by name */
    PARTITION_BY_TIME,     /* a job's time limit selects it */
    PARTITION_PREEMPTIBLE, /* its jobs give way to all others */
} PartitionKind;

typedef struct {
    char *name;
    Place place;
    PartitionKind kind;
    GPtrArray *nodes;    /* of Node, in the order of the site file; NULL for all */
    GPtrArray *accounts; /* words; empty admits every project */
    const char *owner;   /* the project whose own nodes these are, or NULL */
    gboolean is_default;
    gboolean whole_nodes;
    Amount jobs_per_gpu; /* above 1, jobs share cores and GPUs */
    Amount max_time;
    Amount default_time;
    Amount max_gpus_per_job;
    Amount max_nodes_per_job;
    Amount max_running_per_user;
} Partition;

/* A TypeCap limits the GPUs or slices of one type. */
typedef struct {
    char *type;
    Amount count;
} TypeCap;

typedef struct {
    char *name;
    char *renamed_from;   /* may be NULL */
    char *title;          /* may be NULL */
    char *description;    /* may be NULL */
    const char *requests; /* "unlisted", "open" or "with-code"; NULL if the file does not say */
    guint share;
} Project;

typedef enum {
    MOUNT_FROM_HEAD, /* the head's own directory, over NFS */
    MOUNT_EXISTING,  /* each machine mounts it by other means; tarn only checks */
    MOUNT_NFS,
    MOUNT_CEPHFS,
    MOUNT_LUSTRE,
} MountKind;

/* Holders says who gets a directory of their own in an area. */
typedef enum {
    HOLDERS_NONE,
    HOLDERS_PEOPLE,
    HOLDERS_PROJECTS,
    HOLDERS_COURSES,
} Holders;

typedef struct {
    char *name;
    char *path;
    Holders holders;
    MountKind mount;
    char *source;  /* as mount(8) takes it; NULL for MOUNT_FROM_HEAD and MOUNT_EXISTING */
    char *options; /* as mount(8) takes them; may be NULL */
    Place place;
    guint64 quota;
    guint64 files;
    /* These say how the head reaches a CephFS with a key that may set quotas. At most one is
     * set. */
    char *quota_options;
    char *quota_path;
    guint64 purge_after; /* seconds, like purge_warning and purge_grace; 0 for never */
    guint64 purge_warning;
    guint64 purge_grace;
    gboolean purge_without_atime;
    gboolean backup;
} StorageArea;

typedef struct {
    char *repository;       /* as restic takes it; NULL for one in the head's state directory */
    char *password_file;    /* NULL for a key that tarn makes */
    char *environment_file; /* may be NULL */
    guint hour;             /* of the local day, for backups and the purge */
    guint daily, weekly, monthly;
} BackupPolicy;

typedef enum {
    INTERNET_OPEN,
    INTERNET_NONE,
    INTERNET_ALLOW_LIST,
} Internet;

#define SITE_INTERNET_NAMES (schema_key("network", "internet")->choices)

typedef struct {
    char *address; /* the name that users type; NULL for the machine's own */
    guint port;    /* 0 for ssh's own */
    gboolean totp;
    guint cores;    /* for one user's logins on one machine; 0 for a quarter of the machine */
    guint64 memory; /* bytes for those logins; 0 for a quarter of the machine */
} LoginPolicy;

typedef struct {
    char *from;  /* NULL for tarn at the head's name */
    char *relay; /* NULL for the machine's sendmail */
    guint port;
    gboolean tls;
    char *user;
    char *password_file;
    GPtrArray *administrators; /* words: addresses */
    char *webhook;             /* a URL, or the path of a file that holds one */
} MailPolicy;

typedef struct {
    double electricity_price; /* of a kWh */
    char *currency;           /* of that price; NULL if there is none */
    GPtrArray *mail_to;       /* words: the addresses that get each month's report */
    gboolean mails_leaders;   /* each gets one on the projects that they lead */
} ReportPolicy;

/* This is what a site adds to its user guide. The paths may be relative to the site file. */
typedef struct {
    char *about;
    char *logo;
    char *pages;
    GPtrArray *contacts; /* words: titles and their texts, in turn */
    Place place;
} GuidePolicy;

typedef struct {
    char *text; /* the file that this was loaded from */
    char *name;
    char *head;
    char *head_address;       /* NULL to find it on the head */
    GPtrArray *logins;        /* words: machines for logging in, which run no jobs */
    GPtrArray *extras;        /* words: further lines for slurm.conf */
    GPtrArray *packages;      /* words: the system's packages for every machine */
    GPtrArray *groups;        /* of NodeGroup */
    GPtrArray *nodes;         /* of Node */
    GHashTable *node_by_name; /* keys in lower case */
    GPtrArray *partitions;    /* of Partition; those selected by time come first, shortest first */
    GPtrArray *projects;      /* of Project; never empty */
    GPtrArray *areas;         /* of StorageArea; always has "home" and "scratch" */
    Amount max_gpus_per_user;
    Amount max_gpus_per_project;
    GArray *user_type_caps; /* of TypeCap, like project_type_caps */
    GArray *project_type_caps;
    Amount max_queued_per_user;   /* never 0 */
    Amount max_processes_per_job; /* 0 to go by the job's memory */
    Amount kept_gpus;             /* GPUs that jobs longer than kept_time leave free */
    Amount kept_cores;          /* for each GPU, from jobs without GPUs; its place says if given */
    Amount kept_time;           /* seconds */
    Amount preempt_warning;     /* seconds; 0 without a preemptible tier */
    Amount idle_warning;        /* seconds for which a job's GPUs may do nothing; 0 for ever */
    Amount idle_end;            /* seconds of idleness until the job is ended; 0 for ever */
    gboolean existing_accounts; /* tarn makes none, and keeps only projects */
    gboolean sign_up;           /* anyone may register, over ssh or in the portal */
    GPtrArray *administrators;  /* words: users who need no root for people and requests */
    LoginPolicy login;
    MailPolicy mail;
    ReportPolicy reports;
    BackupPolicy backup;
    PortalPolicy portal;
    GuidePolicy guide;
    GPtrArray *hooks; /* of Hook; see hooks.h */
    Software software;
    Internet internet;
    GPtrArray *allowed;        /* words: rules, as in domains.h */
    GPtrArray *inside;         /* words: networks that count as part of the cluster */
    gboolean wireguard_is_off; /* the network is private, so traffic needs no encryption */
    char *interface;           /* for general and storage traffic; NULL if not declared */
    GPtrArray *switches;       /* of Switch; a node is in at most one */
} Site;

/* A Capacity is what a set of nodes offers. Per-core and per-GPU figures are those of its
 * leanest node. */
typedef struct {
    guint nodes;
    guint gpus;
    guint gpus_per_node; /* the most on one node */
    guint fewest_gpus;   /* on one node */
    guint cores_per_gpu;
    guint cores_of_kind[CORE_KINDS]; /* the most on one node */
    guint64 memory_per_core;         /* what jobs may use, in bytes */
    guint64 memory_per_gpu_core;     /* memory_per_core among the nodes that have GPUs */
} Capacity;

Site *site_new(void);
void site_free(Site *site);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Site, site_free)

/* These add an empty element, which SITE owns. */
NodeGroup *site_add_group(Site *site, const char *name, Place place);
Partition *site_add_partition(Site *site, const char *name, Place place, PartitionKind kind);
StorageArea *site_add_area(Site *site, const char *name, Place place);
Project *site_add_project(Site *site, const char *name);
Switch *site_add_switch(Site *site, const char *name);
void site_add_node(Site *site, NodeGroup *group, const char *name);

/* These ignore letter case, and return NULL for an unknown name. */
const Node *site_find_node(const Site *site, const char *name);
const StorageArea *site_find_area(const Site *site, const char *name);
const Project *site_find_project(const Site *site, const char *name);

/* Finds a partition by its exact name, as Slurm does. */
const Partition *site_find_partition(const Site *site, const char *name);

/* Returns the area that contains the absolute PATH or is PATH, or NULL if there is none. */
const StorageArea *site_area_of(const Site *site, const char *path);

gboolean site_has_backups(const Site *site);

/* Returns TRUE if SITE names a repository, to which the head's own backups then go too. */
gboolean site_has_repository(const Site *site);
gboolean site_uses_restic(const Site *site);

/* Returns where published datasets are: the area "datasets", or else a directory in scratch. */
char *site_datasets(const Site *site);

/* Returns the site's own spelling of the node or login machine NAME, or NULL. */
const char *site_find_machine(const Site *site, const char *name);

const GPtrArray *site_partition_nodes(const Site *site, const Partition *partition);
Capacity site_capacity(const GPtrArray *nodes);
char *site_hostlist(const GPtrArray *nodes);

/* These return each named type of whole GPU, or of slice, among NODES once, as words. */
GPtrArray *site_gpu_types(const GPtrArray *nodes);
GPtrArray *site_slice_types(const GPtrArray *nodes);

/* Returns a table from each Node of a shared partition to the most jobs that any of its partitions
 * puts on a GPU. */
GHashTable *site_jobs_per_gpu(const Site *site);

/* Returns "efficient" or "fast". */
const char *site_core_kind_name(CoreKind kind);

/* Returns the most cores that divide both PER_SOCKET and every run of alike cores in GROUP. */
guint site_core_block(const NodeGroup *group, guint per_socket);

/* Returns the memory that jobs may use on a node of GROUP. The firmware and the system take the
 * rest. */
guint64 site_job_memory(const NodeGroup *group);

/* Returns TRUE if the jobs that share a GPU in PARTITION share its cores too. Slurm keeps such jobs
 * and all others off one node at once, so this holds only where no node has a second GPU. */
gboolean site_shares_cores(const Site *site, const Partition *partition);

/* Returns the cores that go with each GPU of GROUP, whether it is whole or sliced. */
guint site_cores_per_gpu(const NodeGroup *group);

/* Returns what a job in PARTITION gets for each core if it asks for no memory. */
guint site_default_megabytes(const Site *site, const Partition *partition);

/* These return the tightest limit on the GPUs of one job in PARTITION, or 0 if there is none. The
 * second leaves out the caps on users and projects, which can differ from one to the next. */
Amount site_gpus_per_job(const Site *site, const Partition *partition);
Amount site_partition_gpus_per_job(const Site *site, const Partition *partition);

/* Returns TRUE if the caps on users and projects hold for the jobs of PARTITION. */
gboolean partition_is_capped(const Partition *partition);

gboolean site_has_owners(const Site *site);

/* Returns the partition of all the nodes that PROJECT owns, or NULL if it owns none. */
const Partition *site_owned_partition(const Site *site, const char *project);

/* Returns the whole GPUs of the nodes that no project owns. */
guint site_common_gpus(const Site *site);

/* Returns the GPUs that long jobs may hold together, if the site keeps some for short ones. */
guint site_long_job_gpus(const Site *site);

gboolean partition_is_shared(const Partition *partition);
gboolean partition_has_limits(const Partition *partition);

/* Returns TRUE if PARTITION's jobs may not use the GPUs that are kept for short jobs. */
gboolean site_partition_is_long(const Site *site, const Partition *partition);
