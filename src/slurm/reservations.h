/* Slurm's reservations, and what one must know to place them. ENV reaches the controller. Times
 * are seconds since the epoch. */
#pragma once

#include <glib.h>

typedef struct {
    char *name;
    gint64 start;
    gint64 end;
    char *nodes;    /* a host list; whole nodes are reserved */
    char *users;    /* separated by commas; may be empty */
    char *accounts; /* the same */
    gboolean is_maintenance;
} Reservation;

typedef struct {
    char *id;
    char *user;
    gint64 end;  /* when its time limit is reached; G_MAXINT64 if unknown */
    char *nodes; /* a host list; empty while it waits */
} ReservationJob;

typedef struct {
    char *name;
    gboolean works; /* neither down nor drained */
    guint cores;
    guint gpus;
    char *gpu_type;        /* may be empty */
    GPtrArray *partitions; /* words */
} ReservationNode;

Reservation *reservation_new(void);
void reservation_free(Reservation *reservation);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Reservation, reservation_free)

/* Those that have not ended, earliest first. */
GPtrArray *reservations_list(char **env, GError **error);
GPtrArray *reservations_list_within(char **env, guint timeout, GError **error);

/* Jobs that are in the way go on running. */
gboolean reservations_create(char **env, const Reservation *reservation, GError **error);
gboolean reservations_delete(char **env, const char *name, GError **error);

/* ACCOUNTS are separated by commas. */
gboolean reservations_set_accounts(char **env, const char *name, const char *accounts,
                                   GError **error);

/* An array of ReservationJob: all that run or, with a NAME, all that run or wait in that
 * reservation. */
GPtrArray *reservations_list_jobs(char **env, const char *name, GError **error);

/* An array of ReservationNode. */
GPtrArray *reservations_list_nodes(char **env, GError **error);
