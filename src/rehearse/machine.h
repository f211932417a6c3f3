/* An emulated machine: a first process with mount, PID, network, host name, IPC and cgroup
 * namespaces of its own. When it dies, the kernel takes down everything in them. */
#pragma once

#include "rehearse/ledger.h"

/* Runs in the new machine, and must leave the host's file systems as they are. */
typedef gboolean (*MachineSetup)(gconstpointer data, GError **error);

/* Enters the machine in LEDGER before it does anything; returns once SETUP has run. */
gboolean machine_create(Ledger *ledger, const char *name, MachineSetup setup, gconstpointer data,
                        GError **error);

/* As fork(), but the child is in MACHINE, and dies with the caller. */
pid_t machine_fork(const Ledger *ledger, const LedgerMachine *machine, GError **error);

/* For a Run's setup: puts the child in the network of MACHINE, a LedgerMachine. */
void machine_enter_network(gpointer machine);

/* Ends every machine and removes what the ledger lists, then the ledger. */
gboolean machine_destroy_all(const Ledger *ledger, GError **error);
