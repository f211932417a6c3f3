/* What a rehearsal has made on the host. Each thing is written down before it can outlive its
 * maker, so a stop finds everything after a start that failed or was killed. */
#pragma once

#include <glib.h>
#include <sys/types.h>

/* The machine that holds the network. No host name can be this. */
#define LEDGER_SWITCH "_switch"

/* A user's own computer, which is no part of the cluster. */
#define LEDGER_OUTSIDE "outside"

typedef struct {
    char *name;
    pid_t pid; /* of its first process, as the host sees it */
    char *birthmark;
} LedgerMachine;

typedef struct {
    char *path;
    char *site;          /* the site file's checksum */
    char *head;          /* its name */
    guint per_group;     /* live nodes */
    gboolean is_ready;   /* the start finished */
    GPtrArray *cgroups;  /* words: the rehearsal's directory in each hierarchy */
    GPtrArray *machines; /* of LedgerMachine */
} Ledger;

/* The ledger of STATE; empty if there is none. */
Ledger *ledger_open(const char *state, GError **error);
void ledger_free(Ledger *ledger);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Ledger, ledger_free)

gboolean ledger_save(const Ledger *ledger, GError **error);
gboolean ledger_add_machine(Ledger *ledger, const char *name, pid_t pid, GError **error);
gboolean ledger_machine_is_alive(const LedgerMachine *machine);

/* The live machine called NAME, or the head if NAME is NULL; NULL if there is none. */
const LedgerMachine *ledger_find(const Ledger *ledger, const char *name);
